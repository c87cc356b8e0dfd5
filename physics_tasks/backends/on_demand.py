"""The data fields that MuJoCo leaves at zero unless a sensor or an option asks for them."""

import functools
from collections.abc import Collection

import mujoco
import numpy as np

from physics_tasks.backends import gymnasium_rules
from physics_tasks.backends.flags import INTEGRATION, NO_STAGE, SLEEP
from physics_tasks.caching import cached_property

BODY_FORCES = ("cacc", "cfrc_int", "cfrc_ext")
_MOMENTA = ("subtree_linvel", "subtree_angmom")
FIELDS = frozenset([*BODY_FORCES, *_MOMENTA, "energy", "qfrc_inverse"])

_SENSORS = {
    BODY_FORCES: ("ACCELEROMETER", "FORCE", "TORQUE", "FRAMELINACC", "FRAMEANGACC"),
    _MOMENTA: ("SUBTREELINVEL", "SUBTREEANGMOM"),
}
# `mj_forward` without the sensors, and without the control callback, which may keep state.
_FORWARD = (
    *(mujoco.mj_fwdPosition, mujoco.mj_fwdVelocity, mujoco.mj_fwdActuation),
    *(mujoco.mj_fwdAcceleration, mujoco.mj_fwdConstraint),
)
_DISCRETE = int(mujoco.mjtIntegrator.mjINT_DISCRETE)
_NO_SENSORS = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
_ENERGY = int(mujoco.mjtEnableBit.mjENBL_ENERGY)


def of_sensors(model: mujoco.MjModel) -> frozenset[str]:
    """The fields that the model's sensors have MuJoCo compute whenever it reads them.

    A sensor with a buffer may have a delay, and is then computed only as a step ends.
    """
    is_prompt = (model.sensor_interval[:, 0] == 0) & (model.sensor_history[:, 0] == 0)
    return _of_sensor_types(model.sensor_type[is_prompt].tobytes())


@functools.lru_cache
def _of_sensor_types(packed: bytes) -> frozenset[str]:
    present = {mujoco.mjtSensor(kind).name for kind in np.frombuffer(packed, np.int32).tolist()}
    return frozenset(
        name
        for names, kinds in _SENSORS.items()
        if any(f"mjSENS_{kind}" in present for kind in kinds)
        for name in names
    )


def is_current(data: mujoco.MjData, name: str) -> bool:
    """Whether MuJoCo has computed a field since it last computed what that follows from."""
    if name == "energy":
        return data.flg_energypos and data.flg_energyvel
    return data.flg_rnepost if name in BODY_FORCES else name in _MOMENTA and data.flg_subtreevel


class OnDemand:
    """Computes such fields from a state alone, on data of its own, so no trajectory changes."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._options = model.opt
        self.sums_contacts = gymnasium_rules.sums_contacts(model)
        self._unsummed = FIELDS - {"cfrc_ext"} if self.sums_contacts else FIELDS

    @cached_property
    def _left_by_sensors(self) -> frozenset[str]:
        return self._unsummed - of_sensors(self._model)

    @cached_property
    def _scratch(self) -> mujoco.MjData:
        return mujoco.MjData(self._model)

    def left_out(self) -> frozenset[str]:
        """The fields that a step of the model, as it is now, does not compute."""
        has_no_sensors = self._options.disableflags & _NO_SENSORS
        names = self._unsummed if has_no_sensors else self._left_by_sensors
        return names - {"energy"} if self._options.enableflags & _ENERGY else names

    def poses(self, state: np.ndarray) -> mujoco.MjData:
        """Data that holds every pose for a state, even with sleep enabled, until the next call."""
        flags = self._options.enableflags
        self._options.enableflags = flags & ~SLEEP
        try:
            return self.compute(state, ())
        finally:
            self._options.enableflags = flags

    def _forward(self, data: mujoco.MjData) -> None:
        if self._options.integrator == _DISCRETE:  # It has a stage that MuJoCo does not export.
            mujoco.mj_forwardSkip(self._model, data, NO_STAGE, True)
        else:
            for stage in _FORWARD:
                stage(self._model, data)

    def compute(self, state: np.ndarray, names: Collection[str]) -> mujoco.MjData:
        """Data that holds these fields for an integration state, until the next call."""
        model, data = self._model, self._scratch
        mujoco.mj_setState(model, data, state, INTEGRATION)
        if any(name not in _MOMENTA for name in names):
            self._forward(data)
            mujoco.mj_rnePostConstraint(model, data)
        else:
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
        mujoco.mj_subtreeVel(model, data)
        if "energy" in names:
            mujoco.mj_energyPos(model, data)
            mujoco.mj_energyVel(model, data)
        if "qfrc_inverse" in names:
            mujoco.mj_inverseSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, True)
        return data
