"""The parts of the state that start at a value of the model's, such as `qpos` at `qpos0`."""

from collections.abc import Collection, Mapping

import mujoco
import numpy as np

POSES = ("qpos", "mocap_pos", "mocap_quat")

_MOCAP = {"body_pos": "mocap_pos", "body_quat": "mocap_quat"}
_FREE = int(mujoco.mjtJoint.mjJNT_FREE)


def may_depend_on(model: mujoco.MjModel, names: Collection[str]) -> bool:
    """Whether a write to one of these fields could give a pose another first value."""
    places_bodies = "body_pos" in names or "body_quat" in names
    return "qpos0" in names or (places_bodies and (model.nmocap > 0 or model.nq > model.nv))


def depends_on(model: mujoco.MjModel, edited: Mapping[str, np.ndarray]) -> bool:
    """Whether any of some fields' elements, as masks, gives part of the state its first value."""
    return any(
        name in ("qpos0", "eq_active0")
        or (name in _MOCAP and model.body_mocapid[elements].max(initial=-1) >= 0)
        for name, elements in edited.items()
    )


def follow(model: mujoco.MjModel, data: mujoco.MjData, old: Mapping[str, np.ndarray]) -> None:
    """Moves whatever still stands at a field's `old` value to its new one.

    A hook edits the model after the reset, and the episode must start as the edited model would.
    """
    if "qpos0" in old:
        free = model.jnt_qposadr[model.jnt_type == _FREE, None] + np.arange(4)
        starts = np.union1d(model.jnt_qposadr, free)  # A quaternion moves whole or not at all.
        unmoved = np.logical_and.reduceat(data.qpos == old["qpos0"], starts)
        np.copyto(data.qpos, model.qpos0, where=unmoved.repeat(np.diff(starts, append=model.nq)))
    if "eq_active0" in old:
        np.copyto(data.eq_active, model.eq_active0, where=data.eq_active == old["eq_active0"])
    for field, name in _MOCAP.items():
        if field in old and model.nmocap:
            bodies, poses = np.flatnonzero(model.body_mocapid >= 0), getattr(data, name)
            unmoved = poses == old[field][bodies]
            whole = unmoved.all(axis=1, keepdims=True) if name == "mocap_quat" else unmoved
            np.copyto(poses, getattr(model, field)[bodies], where=whole)
