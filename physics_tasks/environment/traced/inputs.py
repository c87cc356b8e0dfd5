"""The arrays that a trace of a task's hooks starts from."""

import numpy as np

from physics_tasks.tracing.arrays import Traced, unknowns
from physics_tasks.tracing.formulas import unknown


class Inputs(dict[str, Traced]):
    """The arrays that a trace has asked for, by name.

    Attributes:
        rows: The axes in front of each. If there is one, only `own_row` is traced. The other
            rows hold an input named `OTHERS`, which no result may depend on.
        given: The items of each, before any write.
    """

    OTHERS = "another row"

    def __init__(self, rows: tuple[int, ...]) -> None:
        self.rows, self.own_row = rows, sum(rows) // 2
        self.given: dict[str, np.ndarray] = {}

    def add(self, name: str, shape: tuple[int, ...], dtype: np.dtype | type) -> Traced:
        """An array whose rows have this shape."""
        array = own = unknowns(name, shape, dtype)
        if self.rows:
            array = own.like(np.full(self.rows + shape, unknown(self.OTHERS, 0)))
            array[self.own_row] = own
        self[name], self.given[name] = array, array.items.copy()
        return array

    def own(self, items: np.ndarray) -> np.ndarray:
        """The traced row of an array's items, flat."""
        return (items[self.own_row, ...] if self.rows else items).ravel()
