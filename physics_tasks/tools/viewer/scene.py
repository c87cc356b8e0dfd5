"""Keeps Studio's copy of the model and the state the same as the environment's."""

import copy
from collections.abc import Callable

import mujoco
import numpy as np
from mujoco.studio import batch_fields, messages

from physics_tasks.backends.data_fields import integration_state
from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.models.edits.watch import Watch

_POSE = int(mujoco.mjtState.mjSTATE_QPOS)
_ASSETS = ("hfield_data", "hfield_size", "mesh_vert", "skin_vert", "tex_data")


class Scene:
    """Only reads the environment: Studio's `set_model` would run `mj_forward` on its data.

    Tasks move targets and change colours by editing the model. Studio takes such edits without
    loading the model again only for a batch, so the state goes as the one row shown of two.
    """

    def __init__(self, model: mujoco.MjModel, send: Callable[[messages.Message], None]) -> None:
        """Studio already has `model`, as it is now."""
        self._send = send
        self._watch(model)

    def _watch(self, model: mujoco.MjModel) -> None:
        self._model: mujoco.MjModel | None = model
        self._edited: set[str] = set()
        self._assets = Watch(model, _ASSETS)
        self._looks = Watch(model, batch_fields.SUPPORTED_MODEL_FIELDS)

    def new_episode(self, model: mujoco.MjModel) -> None:
        """Has the model sent again if its assets changed, which take long to compare."""
        if model is self._model and self._assets.changed():
            self._model = None

    def show(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Sends the state, and whatever has changed in the model."""
        row = np.zeros(1, np.int64)
        if model is not self._model:
            self._watch(model)
            self._send(messages.ModelEvent(model=copy.copy(model)))
            self._send(messages.BatchModelFieldsSnapshot({}, row))
        self._edited.update(self._looks.changed())
        if self._edited:
            values = {name: getattr(model, name)[None].copy() for name in sorted(self._edited)}
            self._send(messages.BatchModelFieldsSnapshot(values, row))
        rows = messages.BatchStates(row, data.qpos[None].copy(), _POSE, active_sim=0, nsim=2)
        self._send(messages.StateSnapshot(integration_state(data), INTEGRATION, rows))
