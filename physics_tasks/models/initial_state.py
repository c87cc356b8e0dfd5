"""The parts of the state that start at a value of the model's, such as `qpos` at `qpos0`."""

from collections.abc import Collection, Mapping

import mujoco
import numpy as np

_MOCAP = {"body_pos": "mocap_pos", "body_quat": "mocap_quat"}
_FREE = int(mujoco.mjtJoint.mjJNT_FREE)


def depends_on(model: mujoco.MjModel, names: Collection[str]) -> bool:
    """Whether any of these fields gives some part of the state its first value."""
    return any(n in ("qpos0", "eq_active0") or (n in _MOCAP and model.nmocap) for n in names)


def follow(model: mujoco.MjModel, data: mujoco.MjData, old: Mapping[str, np.ndarray]) -> None:
    """Moves whatever still stands at a field's `old` value to its new one.

    A hook edits the model after the reset, and the episode must start as the edited model would.
    """
    if "qpos0" in old:
        # A position and a quaternion each move whole or not at all.
        starts = np.union1d(model.jnt_qposadr, model.jnt_qposadr[model.jnt_type == _FREE] + 3)
        unmoved = np.logical_and.reduceat(data.qpos == old["qpos0"], starts)
        np.copyto(data.qpos, model.qpos0, where=unmoved.repeat(np.diff(starts, append=model.nq)))
    if "eq_active0" in old:
        np.copyto(data.eq_active, model.eq_active0, where=data.eq_active == old["eq_active0"])
    for field, name in _MOCAP.items():
        if field in old and model.nmocap:
            bodies, poses = np.flatnonzero(model.body_mocapid >= 0), getattr(data, name)
            unmoved = (poses == old[field][bodies]).all(axis=1)
            poses[unmoved] = getattr(model, field)[bodies[unmoved]]
