"""Pickles an `MjData` safely.

MuJoCo's own pickle copies a plugin's pointer, so that the copy crashes, and forgets how many trees
are awake, so that a copy with one asleep steps wrongly. Its `deepcopy` is right.
"""

import copy

import mujoco
import numpy as np

from physics_tasks import copies
from physics_tasks.backends.data_fields import force_fields, integration_state
from physics_tasks.backends.flags import INTEGRATION

_AWAKE = ("ntree_awake", "nbody_awake", "nparent_awake", "nv_awake")


def portable(data: mujoco.MjData) -> copies.Proxy:
    """What to pickle or copy in place of `data`."""
    return copies.Proxy(lambda: _reduce(data), lambda memo: copy.deepcopy(data, memo))


def _reduce(data: mujoco.MjData) -> copies.Call:
    if not data.model.nplugin:
        return _filled, (data, {name: getattr(data, name) for name in _AWAKE})
    forces = {name: getattr(data, name) for name in force_fields(data.model)}
    return _rebuilt, (data.model, integration_state(data), forces)


def _filled(data: mujoco.MjData, values: dict[str, object]) -> mujoco.MjData:
    for name, value in values.items():
        setattr(data, name, value)
    return data


def _rebuilt(model: mujoco.MjModel, state: np.ndarray, forces: dict[str, object]) -> mujoco.MjData:
    data = mujoco.MjData(model)
    mujoco.mj_setState(model, data, state, INTEGRATION)
    mujoco.mj_forward(model, data)
    return _filled(data, forces)
