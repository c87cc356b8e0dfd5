"""`physics.model` and `physics.data` in a batch."""

import dataclasses
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.errors import UndeclaredEditError
from physics_tasks.physics.data import DataView
from physics_tasks.physics.model import Model
from physics_tasks.physics.struct_view import StructView, read_only


@dataclasses.dataclass
class RowFields:
    """The model fields in which the rows of a batch differ.

    Attributes:
        values: Each with the batch axis in front.
        writable: Those that a program may write in place: all but the assets.
        undeclared: Those that came to differ without being asked for, as by following from others.
        in_hooks: Whether a task's hooks are running, which cannot know that those have the axis.
    """

    values: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    writable: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    undeclared: set[str] = dataclasses.field(default_factory=set)
    in_hooks: bool = False


class _EachRow(np.ndarray):
    """An array with the batch axis in front, for code that was written without knowing so.

    A key indexes each row's part. A part that is as `shared` in every row comes without the axis.
    """

    shared: np.ndarray | None = None

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        rows = np.asarray(self)[:, *items]
        if self.shared is None or items[0] is ... or (rows != self.shared[items]).any():
            return rows
        return rows[0]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


class _RowsOrShared(StructView):
    """A field has the batch axis if rows have their own values. Otherwise it is read-only.

    A Batch simulates a private copy of the model, so a write to a shared field would be lost.
    """

    _rows: RowFields
    _prefix = ""

    def _read(self, name: str) -> Any:
        field, rows = self._prefix + name, self._rows
        if field in rows.undeclared:
            value = read_only(rows.values[field])
            if rows.in_hooks and not self._prefix:
                each = value.view(_EachRow)
                each.shared = getattr(self._struct, name)[: value.shape[1]]
                return each
            return value
        if field in rows.writable:
            value = rows.values[field]
        elif isinstance(value := rows.values.get(field, getattr(self._struct, name)), np.ndarray):
            value = read_only(value)
        elif field == "opt" or any(own.startswith(f"{field}.") for own in rows.values):
            return _RowsOrShared(value, _rows=rows, _prefix=f"{field}.")
        else:
            return value
        if not self._prefix:  # The views of settings are made anew each time.
            vars(self)[name] = value
        return value

    def _write_number(self, name: str, value: Any) -> None:
        field = self._prefix + name
        raise UndeclaredEditError(
            f"the rows of a batch share {field}",
            f"list it in the task's model_edits, or call physics.expand({field!r}), to give each "
            "its own",
        )


class BatchModel(_RowsOrShared, Model):
    """`physics.model` in a batch."""

    def __init__(self, model: mujoco.MjModel, rows: RowFields) -> None:
        super().__init__(model, _rows=rows)


class BatchData(DataView):
    """`physics.data` in a batch: state fields are writable, and derived ones read-only."""

    _bind: Callable[[str], np.ndarray]

    def __init__(self, model: Model, bind: Callable[[str], np.ndarray]) -> None:
        super().__init__(mujoco.MjData(model.ptr), model=model, _bind=bind)

    def _has(self, name: str) -> bool:
        return name in batch.DATA_FIELDS

    def _read(self, name: str) -> Any:
        if not self._has(name):
            raise AttributeError(
                f"a batch has no {name}: it keeps only fields of a fixed size. For contacts, read "
                "ncon or a contact sensor"
            )
        vars(self)[name] = self._bind(name)
        return vars(self)[name]
