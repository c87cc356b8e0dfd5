"""Pickles an `MjData` safely.

MuJoCo's own pickle copies a plugin's pointer, so that the copy crashes, and forgets how many trees
are awake, so that a copy with one asleep cannot step. Its `deepcopy` is right.
"""

import copy
from typing import Any

import mujoco
import numpy as np

from physics_tasks.backends.data_fields import force_fields, integration_state
from physics_tasks.backends.flags import INTEGRATION

_AWAKE = ("ntree_awake", "nbody_awake", "nv_awake")


class Portable:
    """Stands in for `data` in a pickle or a deep copy, and comes out of it as an `MjData`."""

    def __init__(self, data: mujoco.MjData) -> None:
        self._data = data

    def __deepcopy__(self, memo: dict[int, Any]) -> mujoco.MjData:
        return copy.deepcopy(self._data, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        data, model = self._data, self._data.model
        if not model.nplugin:
            return _filled, (data, {name: getattr(data, name) for name in _AWAKE})
        forces = {name: getattr(data, name) for name in force_fields(model)}
        return _rebuilt, (model, integration_state(data), forces)


def _filled(data: mujoco.MjData, values: dict[str, Any]) -> mujoco.MjData:
    for name, value in values.items():
        setattr(data, name, value)
    return data


def _rebuilt(model: mujoco.MjModel, state: np.ndarray, forces: dict[str, Any]) -> mujoco.MjData:
    data = mujoco.MjData(model)
    mujoco.mj_setState(model, data, state, INTEGRATION)
    mujoco.mj_forward(model, data)
    return _filled(data, forces)
