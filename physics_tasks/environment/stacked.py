"""`envs.physics` for a batch of separate environments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.objects import read_only


class Stacked:
    """Objects of one kind as one: reading gives a read-only copy with a leading axis.

    Attributes, calls and indexing apply to each. Assignment takes a value for each.
    """

    _parts: Sequence[Any]

    def __init__(self, parts: Sequence[object]) -> None:
        vars(self)["_parts"] = parts

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        return _gather([getattr(part, name) for part in self._parts])

    def __call__(self, *args: object, **kwargs: object) -> Array:
        return _gather([part(*args, **kwargs) for part in self._parts])

    def __getitem__(self, key: object) -> Array:
        return _gather([part[key] for part in self._parts])

    def __setattr__(self, name: str, value: Array) -> None:
        values = np.broadcast_to(value, getattr(self, name).shape)
        for part, row in zip(self._parts, values, strict=True):
            setattr(part, name, row)

    def __setitem__(self, key: object, value: Array) -> None:
        for part, row in zip(self._parts, np.broadcast_to(value, self[key].shape), strict=True):
            part[key] = row


def _gather(values: list[Array]) -> Array:
    if isinstance(values[0], np.ndarray | np.generic | int | float | str):
        return read_only(np.stack(values))
    return None if values[0] is None else Stacked(values)
