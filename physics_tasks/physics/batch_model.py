"""`physics.model` in a batch."""

import functools
import types
from collections.abc import Callable

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends.base import RowFields
from physics_tasks.errors import RefusalError, UndeclaredEditError
from physics_tasks.models import fields
from physics_tasks.objects import Handle, address, read_only
from physics_tasks.physics.model import Model
from physics_tasks.physics.struct_view import StructView


class _EachRow(np.ndarray):
    """An array with the batch axis in front, for code that was written without knowing so.

    A key indexes each row's part. A part that is as `shared` in every row comes without the axis.
    """

    shared: np.ndarray | None = None

    def __getitem__(self, key: Array) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        rows = np.asarray(self)[:, *items]
        if self.shared is None or items[0] is ... or (rows != self.shared[items]).any():
            return rows
        return rows[0]

    def __array_wrap__(self, array: Array, context: object = None, scalar: bool = False) -> Array:
        return np.asarray(array)[()]


class _Element(Handle):
    """MuJoCo's view of one element, as from `model.body("torso")`. It shows the shared model."""

    _view: object
    _model: mujoco.MjModel
    _rows: RowFields

    def __init__(self, view: object, model: mujoco.MjModel, rows: RowFields) -> None:
        vars(self).update(_view=view, _model=model, _rows=rows)

    def __getattr__(self, name: str) -> Array:
        part = getattr(object.__getattribute__(self, "_view"), name)
        if isinstance(part, np.ndarray):
            for field in self._rows.values:
                if field.endswith(name) and self._differs(part, field):
                    raise RefusalError(
                        f"this element's {name} differs between the rows of a batch",
                        f"read physics.named.model.{field}",
                    )
        return part

    def _differs(self, part: np.ndarray, field: str) -> bool:
        """Whether it lies in that field, and some row has another value there."""
        whole, own = fields.read(self._model, field), self._rows.values[field]
        start = (address(part) - address(whole)) // whole.itemsize
        if not 0 <= start < whole.size:
            return False
        return bool((own.reshape(len(own), -1)[:, start : start + part.size] != part.ravel()).any())

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._view, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._view)

    def __repr__(self) -> str:
        return repr(self._view)


class _RowsOrShared(StructView):
    """A field has the batch axis if rows have their own values. Otherwise it is read-only.

    A back end may simulate its own copy of the model, so a write to a shared field would be lost.
    """

    _rows: RowFields
    _prefix = ""

    def _read(self, name: str) -> Array:
        field, rows = self._prefix + name, self._rows
        if field in rows.undeclared:
            value = read_only(rows.values[field])
            if rows.in_hooks and not self._prefix:
                each = value.view(_EachRow)
                each.shared = getattr(self._struct, name)[: value.shape[1]]
                return each
            return value
        if field in rows.writable:
            rows.lend(field)
            value = rows.values[field]
        elif isinstance(value := rows.values.get(field, getattr(self._struct, name)), np.ndarray):
            value = read_only(value)
        elif isinstance(value, types.MethodType):  # Such as `model.body`.
            return functools.partial(_element, value, self._struct, rows)
        elif field == "opt" or any(own.startswith(f"{field}.") for own in rows.values):
            return _RowsOrShared(value, _rows=rows, _prefix=f"{field}.")
        else:
            return value
        if not self._prefix:  # The views of settings are made anew each time.
            vars(self)[name] = value
        return value

    def _write_number(self, name: str, value: object) -> None:
        field = self._prefix + name
        raise UndeclaredEditError(
            f"the rows of a batch share {field}",
            f"list it in the task's model_edits, or call physics.expand({field!r}), to give each "
            "its own",
        )


def _element(
    find: Callable[..., object],
    model: mujoco.MjModel,
    rows: RowFields,
    *key: object,
    **named: object,
) -> _Element:
    return _Element(find(*key, **named), model, rows)


class BatchModel(_RowsOrShared, Model):
    """`physics.model` in a batch."""

    def __init__(self, model: mujoco.MjModel, rows: RowFields) -> None:
        super().__init__(model, _rows=rows)
