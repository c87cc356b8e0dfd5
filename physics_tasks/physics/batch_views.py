"""`physics.model` and `physics.data` in a batch."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.errors import UndeclaredEditError
from physics_tasks.physics.data import DataView
from physics_tasks.physics.model import Model
from physics_tasks.physics.struct_view import StructView, read_only

RowValues = dict[str, np.ndarray]


class _RowsOrShared(StructView):
    """A field has the batch axis if rows have their own values. Otherwise it is read-only.

    A Batch simulates a private copy of the model, so a write to a shared field would be lost.
    """

    _rows: RowValues
    _writable: RowValues
    _prefix = ""

    def _read(self, name: str) -> Any:
        field, rows = self._prefix + name, self._rows
        if field in self._writable:
            value = rows[field]
        elif isinstance(value := rows.get(field, getattr(self._struct, name)), np.ndarray):
            value = read_only(value)
        elif field == "opt" or any(own.startswith(f"{field}.") for own in rows):
            return _RowsOrShared(value, _rows=rows, _writable=self._writable, _prefix=f"{field}.")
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

    def __init__(self, model: mujoco.MjModel, rows: RowValues, writable: RowValues) -> None:
        super().__init__(model, _rows=rows, _writable=writable)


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
