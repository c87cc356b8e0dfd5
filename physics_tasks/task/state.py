"""`State`: the named arrays that a task, its randomisation or a wrapper keeps for each row.

Every attribute of one is a variable, so what can be done with it is a function here.
"""

import contextlib
from collections.abc import Collection, Iterator

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.errors import RefusalError, unknown
from physics_tasks.table import Table, by_row, stacked

Variables = dict[str, Array]


class State:
    """Numbers and arrays as attributes, each with `batch_shape` in front.

    They last until their owner sets them again, so it decides which outlive an episode. Assignment
    copies, so a variable never follows the simulation's arrays by accident.
    """

    __slots__ = ("__dict__", "_batch_shape", "_name")
    _batch_shape: tuple[int, ...]
    _name: str  # What an error calls it.

    def __init__(self, batch_shape: tuple[int, ...] = (), name: str = "episode") -> None:
        object.__setattr__(self, "_batch_shape", batch_shape)
        object.__setattr__(self, "_name", name)

    def __setattr__(self, name: str, value: object) -> None:
        array = np.array(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{self._name}.{name} must be a number or numeric array, got {value!r}")
        if self._batch_shape:
            old = vars(self).get(name)
            if old is not None and array.ndim < old.ndim:  # One value for every row.
                array = np.array(np.broadcast_to(array, old.shape))
            if array.shape[:1] != self._batch_shape:
                raise ValueError(
                    f"{self._name}.{name} has shape {array.shape}, and needs a value for each "
                    f"environment: put the batch shape, {self._batch_shape}, in front"
                )
        vars(self)[name] = array if array.ndim else array[()]

    def __getattr__(self, name: str) -> Array:
        raise AttributeError(unknown(f"{self._name} variable", name, vars(self)))

    def __contains__(self, name: str) -> bool:
        """Far quicker than `hasattr`, whose error searches for a like name."""
        return name in vars(self)

    def __reduce__(self) -> tuple[object, ...]:
        return State, (self._batch_shape, self._name), dict(vars(self))

    def __repr__(self) -> str:
        return f"State({vars(self)})"


def read_row(state: State, row: int) -> Variables:
    """A copy of one row's variables."""
    return {name: values[row].copy() for name, values in vars(state).items()}


def write_rows(state: State, rows: int | np.ndarray, variables: Variables) -> None:
    """Sets the variables of one row or of several, making room for any that are new."""
    stored = vars(state)
    for name, value in variables.items():
        shape = value.shape[np.ndim(rows) :]
        if name not in stored:
            stored[name] = np.zeros(state._batch_shape + shape, value.dtype)
        elif stored[name].shape[1:] != shape:
            raise RefusalError(
                f"episode.{name} has shape {shape} in row {np.ravel(rows)[0]}, and "
                f"{stored[name].shape[1:]} elsewhere",
                "in a batch its shape cannot vary, so pad it to the largest",
            )
        elif stored[name].dtype != value.dtype:
            stored[name] = stored[name].astype(np.result_type(stored[name], value), copy=False)
        stored[name][rows] = value


def save(state: State) -> Table:
    """A copy of the variables of each row, or of the one environment, all as arrays."""
    copied = {name: np.array(value) for name, value in vars(state).items()}
    return by_row(copied, *state._batch_shape) if state._batch_shape else Table.of([copied])


def load(state: State, rows: Table) -> None:
    """The reverse of `save`. No other variable is left."""
    vars(state).clear()
    if not state._batch_shape:
        vars(state).update((name, value.copy()[()]) for name, value in rows[0].items())
    elif rows.is_even:
        vars(state).update(stacked(rows))
    else:
        for row, variables in enumerate(rows):
            write_rows(state, row, variables)


@contextlib.contextmanager
def masked(state: State, rows: np.ndarray, but: Collection[str] = ()) -> Iterator[None]:
    """Undoes what the block does to the rows outside a mask, in all but some variables."""
    stored, others = vars(state), np.flatnonzero(~rows)
    kept = {name: values.take(others, 0) for name, values in stored.items() if name not in but}
    try:
        yield
    finally:
        for name, values in kept.items():
            stored[name][others] = values
