"""The base of `physics.model` and `physics.data`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.errors import unknown
from physics_tasks.objects import Handle


class StructView(Handle):
    """The fields of a MuJoCo struct as attributes, which a misspelt name cannot add to."""

    _struct: Any
    _intercepted: Collection[str] = ()
    _before_read: Callable[[], None] | None = None

    def __init__(self, struct: object, **private: object) -> None:
        vars(self).update(_struct=struct, **private)

    def _read(self, name: str) -> Array:
        """The field's value. An array that never moves may be kept in `vars(self)`."""
        return getattr(self._struct, name)

    def _write_number(self, name: str, value: object) -> None:
        setattr(self._struct, name, value)

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._intercepted and self._before_read:
            self._before_read()
            return getattr(self._struct, name)
        if not hasattr(type(self._struct), name):
            fields = [field for field in dir(self) if not field.startswith("_")]
            raise AttributeError(unknown(f"{type(self._struct).__name__} field", name, fields))
        return self._read(name)

    def __setattr__(self, name: str, value: object) -> None:
        current = getattr(self, name)
        if not isinstance(current, np.ndarray):
            self._write_number(name, value)
        elif value is not current:  # `data.qpos += 1` has already written in place.
            current[...] = value

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *filter(self._has, dir(self._struct))})

    def _has(self, name: str) -> bool:
        """Whether a member of the struct can be read here."""
        return not name.startswith("_")


def intercept(view: StructView, names: Collection[str], before: Callable[[], None] | None) -> None:
    """Has a function called at each read of these fields, in place of any before."""
    vars(view).update(_intercepted=names, _before_read=before)
    for name in names:
        vars(view).pop(name, None)
