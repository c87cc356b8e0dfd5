"""Poses a scratch `MjData` from a state, so that drawing never writes to the user's."""

import mujoco
import numpy as np

_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
_SLEEP = int(mujoco.mjtEnableBit.mjENBL_SLEEP)
_RANGEFINDER = int(mujoco.mjtVisFlag.mjVIS_RANGEFINDER)
_DYNAMICS = "CONTACTPOINT CONTACTFORCE ISLAND ACTUATOR CONSTRAINT BODYBVH MESHBVH SDFITER"
_SHOW_DYNAMICS = [int(getattr(mujoco.mjtVisFlag, f"mjVIS_{name}")) for name in _DYNAMICS.split()]
_CONTACT_FRAMES = int(mujoco.mjtFrame.mjFRAME_CONTACT)
_RANGE_SENSOR = int(mujoco.mjtSensor.mjSENS_RANGEFINDER)


class Poser:
    """Owns the scratch `data`."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self.data = mujoco.MjData(model)
        self._state = np.empty(mujoco.mj_stateSize(model, _STATE))
        self._ran_dynamics = False

    def state_of(self, data: mujoco.MjData) -> np.ndarray:
        """The state of `data`, in a buffer that the next call overwrites."""
        mujoco.mj_getState(self._model, data, self._state, _STATE)
        return self._state

    def pose(self, state: np.ndarray, option: mujoco.MjvOption) -> mujoco.MjData:
        """Runs kinematics only, unless `option` shows something that needs the dynamics."""
        model, data = self._model, self.data
        # Contacts and sensor readings would linger, and kinematics skips what is asleep or, with
        # sleep enabled, static.
        if self._ran_dynamics or model.opt.enableflags & _SLEEP:
            mujoco.mj_resetData(model, data)
        mujoco.mj_setState(model, data, state, _STATE)
        self._ran_dynamics = self._needs_dynamics(option)
        if self._ran_dynamics:
            mujoco.mj_forward(model, data)
        else:
            mujoco.mj_fwdKinematics(model, data)
        return data

    def _needs_dynamics(self, option: mujoco.MjvOption) -> bool:
        flags = option.flags.tobytes()
        if option.frame == _CONTACT_FRAMES or any(flags[flag] for flag in _SHOW_DYNAMICS):
            return True
        return bool(flags[_RANGEFINDER]) and _RANGE_SENSOR in self._model.sensor_type
