"""`physics.model` and `physics.data` in a batch."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.physics.data import DataView
from physics_tasks.physics.model import Model
from physics_tasks.physics.struct_view import StructView, read_only

RowValues = dict[str, np.ndarray]


class _RowsOrShared(StructView):
    """A field has the batch axis if rows have their own values. Otherwise it is read-only.

    A Batch simulates a private copy of the model, so a write to a shared field would be lost.
    """

    _rows: RowValues
    _prefix = ""

    def _read(self, name: str) -> Any:
        field = self._prefix + name
        value = self._rows[field] if field in self._rows else getattr(self._struct, name)
        if isinstance(value, np.ndarray):
            writable = field in self._rows and field in batch.MODEL_FIELDS
            value = vars(self)[name] = value if writable else read_only(value)
        return value

    def _write_number(self, name: str, value: Any) -> None:
        field = self._prefix + name
        raise ValueError(
            f"the rows of a batch share {field}: list it in the task's model_edits, or call "
            f"physics.expand({field!r}), to give each its own"
        )


class BatchOptions(_RowsOrShared):
    """`physics.model.opt` in a batch."""

    _prefix = "opt."


class BatchModel(_RowsOrShared, Model):
    """`physics.model` in a batch."""

    def __init__(self, model: mujoco.MjModel, rows: RowValues) -> None:
        super().__init__(model, _rows=rows, opt=BatchOptions(model.opt, _rows=rows))


class BatchData(DataView):
    """`physics.data` in a batch: state fields are writable, and derived ones read-only."""

    _bind: Callable[[str], np.ndarray]

    def __init__(self, model: Model, bind: Callable[[str], np.ndarray]) -> None:
        super().__init__(mujoco.MjData(model.ptr), model=model, _bind=bind)

    def _read(self, name: str) -> Any:
        if name not in batch.DATA_FIELDS:
            raise AttributeError(
                f"a batch has no {name}: it keeps only fields of a fixed size. For contacts, read "
                "ncon or a contact sensor"
            )
        vars(self)[name] = self._bind(name)
        return vars(self)[name]
