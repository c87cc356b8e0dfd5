"""The model fields that differ between the rows of a batch."""

import copy
from collections.abc import Iterable

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.models import binary, fields


class RowModels:
    """Holds `values[name]`, of shape `(N, ...)`, and sees that row i is simulated with its own.

    A Batch expands most fields itself. It cannot expand assets such as `hfield_data`: once one of
    those is asked for, each row gets a whole model without textures, kept in step by `flush`.
    """

    def __init__(self, engine: batch.Batch, names: Iterable[str]) -> None:
        self._engine = engine
        self.values: dict[str, np.ndarray] = {}
        self._models: list[mujoco.MjModel] = []
        self._flushed: dict[str, np.ndarray] = {}
        names = list(names)
        for name in names:
            fields.check_name(name)
        if any(name not in batch.MODEL_FIELDS for name in names):
            light = binary.without_textures(engine.model)
            self._models = [copy.copy(light) for _ in range(engine.nsim)]
            engine.set_models(self._models)
        for name in names:
            self.expand(name)

    def expand(self, name: str) -> np.ndarray:
        """Gives each row its own value of a field, starting from the shared one."""
        if name in self.values:
            return self.values[name]
        fields.check_name(name)
        if self._models:
            shared = fields.read(self._engine.model, name)
            self.values[name] = np.repeat(shared[None], len(self._models), axis=0)
            if name in batch.MODEL_FIELDS:
                self._flushed[name] = self.values[name].copy()
        elif name in batch.MODEL_FIELDS:
            self.values[name] = self._engine.expand(name)
        else:
            raise ValueError(
                f"{name} can differ between rows only if the task's model_edits has it"
            )
        return self.values[name]

    def store(self, row: int, name: str, value: np.ndarray) -> None:
        """Sets one row's value. This is the only way to write an asset."""
        self.values[name][row] = value
        # A row's model has no pixels: `values` holds them for the renderer.
        if self._models and name not in self._flushed and not name.startswith("tex_"):
            fields.write(self._models[row], name, value)

    def flush(self) -> None:
        """Passes on the writes made straight to `values`."""
        for name, flushed in self._flushed.items():
            values = self.values[name]
            for row in np.flatnonzero((values != flushed).reshape(len(values), -1).any(axis=1)):
                fields.write(self._models[row], name, values[row])
                flushed[row] = values[row]
