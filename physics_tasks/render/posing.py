"""Poses a scratch `MjData` from a state, so that drawing never writes to the user's."""

from collections.abc import Mapping

import mujoco
import numpy as np

from physics_tasks.backends import poses
from physics_tasks.backends.flags import INTEGRATION, SLEEP
from physics_tasks.backends.poses import Poses
from physics_tasks.render.scene import DEFAULT_OPTION

_RANGEFINDER = int(mujoco.mjtVisFlag.mjVIS_RANGEFINDER)
_DYNAMICS = "CONTACTPOINT CONTACTFORCE ISLAND JOINT ACTUATOR CONSTRAINT BODYBVH MESHBVH SDFITER"
_SHOW_DYNAMICS = [int(getattr(mujoco.mjtVisFlag, f"mjVIS_{name}")) for name in _DYNAMICS.split()]
_CONTACT_FRAMES = int(mujoco.mjtFrame.mjFRAME_CONTACT)
_RANGE_SENSOR = int(mujoco.mjtSensor.mjSENS_RANGEFINDER)
_ROUNDING = 1e-9


def needs_dynamics(model: mujoco.MjModel, option: mujoco.MjvOption) -> bool:
    """Whether it shows something that kinematics alone does not give."""
    if model.ncap:  # A tendon with capstan friction is coloured by its tension.
        return True
    if option is DEFAULT_OPTION:
        return False
    flags = option.flags.tobytes()
    if option.frame == _CONTACT_FRAMES or any(flags[flag] for flag in _SHOW_DYNAMICS):
        return True
    return bool(flags[_RANGEFINDER]) and _RANGE_SENSOR in model.sensor_type


class Poser:
    """Owns the scratch `data`."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._options = model, model.opt
        self.data = mujoco.MjData(model)
        self._state = np.empty(mujoco.mj_stateSize(model, INTEGRATION))
        self._span = poses.span(self.data).view(np.float64)
        self._is_spoilt = False

    def pose(
        self,
        state: np.ndarray,
        option: mujoco.MjvOption,
        known: Mapping[str, np.ndarray] | None = None,
    ) -> mujoco.MjData:
        """Runs as little as `option` needs. `known` is a row of a back end's `poses`."""
        model, data = self._model, self.data
        # Contacts and sensor readings would linger, and kinematics skips what is asleep or, with
        # sleep enabled, static.
        if self._is_spoilt or self._options.enableflags & SLEEP:
            mujoco.mj_resetData(model, data)
        mujoco.mj_setState(model, data, state, INTEGRATION)
        self._is_spoilt = needs_dynamics(model, option)
        if self._is_spoilt:
            mujoco.mj_forward(model, data)
        elif not known:
            mujoco.mj_fwdKinematics(model, data)
        else:
            for name, values in known.items():
                getattr(data, name).flat = values
            mujoco.mj_camlight(model, data)
        return data

    def pose_as(
        self, source: mujoco.MjData, own: Poses | None, option: mujoco.MjvOption
    ) -> mujoco.MjData:
        """By the state of `source`, and then by the poses that a program has written to it.

        `own` tells which those are, if the data is this package's.
        """
        mujoco.mj_getState(self._model, source, self._state, INTEGRATION)
        data = self.pose(self._state, option)
        if own is None or own.are_written():
            for name, rows in self._written(source, own).items():
                getattr(data, name)[rows] = getattr(source, name)[rows]
        return data

    def _written(self, source: mujoco.MjData, own: Poses | None) -> dict[str, np.ndarray]:
        """For each field, a mask of its elements."""
        if own is None:
            is_current = poses.span(source).tobytes() == self._span.tobytes()
            return {} if is_current else self._out_of_place(source)
        changed = np.frombuffer(own.live, np.int64) != np.frombuffer(own.computed, np.int64)
        written = {}
        for name in poses.CARRIED:
            part = changed[poses.place_in_span(source, name)]
            written[name] = part.reshape(getattr(source, name).shape).any(axis=1)
        if changed[: poses.place_in_span(source, "xmat").stop].any():  # The bodies have moved too.
            return {name: rows & written[name] for name, rows in self._out_of_place(source).items()}
        return written

    def _out_of_place(self, source: mujoco.MjData) -> dict[str, np.ndarray]:
        """Those that are not where their bodies hold them, when someone else has run MuJoCo.

        The bodies may lag behind the state, as they do after `mj_step`.
        """
        if not source.xquat.any():
            return {}
        model, data, expected = self._model, self.data, {}
        turns = source.xmat.reshape(-1, 3, 3) @ data.xmat.reshape(-1, 3, 3).swapaxes(1, 2)
        for kind in ("geom", "site"):
            bodies = getattr(model, f"{kind}_bodyid")
            offsets = getattr(data, f"{kind}_xpos") - data.xpos[bodies]
            expected[f"{kind}_xpos"] = source.xpos[bodies] + np.matvec(turns[bodies], offsets)
            matrices = turns[bodies] @ getattr(data, f"{kind}_xmat").reshape(-1, 3, 3)
            expected[f"{kind}_xmat"] = matrices.reshape(-1, 9)
        fresh = self._span.copy()
        self._span[:] = poses.span(source).view(np.float64)
        mujoco.mj_camlight(model, data)
        expected |= {
            name: getattr(data, name).copy() for name in poses.CARRIED if name not in expected
        }
        self._span[:] = fresh
        misplaced = {}
        for name, poses_there in expected.items():
            kind = name.partition("_")[0]
            axes = getattr(source, "light_xdir" if kind == "light" else f"{kind}_xmat")
            is_off = (abs(getattr(source, name) - poses_there) > _ROUNDING).any(axis=1)
            misplaced[name] = is_off & axes.any(axis=1)  # Zeros have never been computed.
        return misplaced
