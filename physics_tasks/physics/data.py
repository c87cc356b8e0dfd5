"""`physics.data`: an `MjData` with dm_control's additions."""

from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.arrays import Array
from physics_tasks.physics.model import Model, type_number
from physics_tasks.physics.struct_view import StructView

# What a step leaves from its last substep. The state alone does not determine these.
_FORCES = ("sensordata", "qacc", "qacc_smooth", "act_dot", "actuator_force")
_JOINT_FORCES = ("qfrc_actuator", "qfrc_constraint", "qfrc_smooth")
_BODY_FORCES = ("cacc", "cfrc_int", "cfrc_ext")

# For each kind of element: the prefix of its model fields, and its position and orientation.
_FRAMES = {
    int(mujoco.mjtObj.mjOBJ_BODY): (None, "xipos", "ximat"),
    int(mujoco.mjtObj.mjOBJ_XBODY): (None, "xpos", "xmat"),
    int(mujoco.mjtObj.mjOBJ_GEOM): ("geom", "geom_xpos", "geom_xmat"),
    int(mujoco.mjtObj.mjOBJ_SITE): ("site", "site_xpos", "site_xmat"),
    int(mujoco.mjtObj.mjOBJ_CAMERA): ("cam", "cam_xpos", "cam_xmat"),
}


def force_fields(model: mujoco.MjModel) -> tuple[str, ...]:
    """The data fields that belong to the last substep, not to the state after it."""
    has_force_sensors = (model.sensor_needstage == int(mujoco.mjtStage.mjSTAGE_ACC)).any()
    return _FORCES + _JOINT_FORCES + (_BODY_FORCES if has_force_sensors else ())


class DataView(StructView):
    """What the data of one simulation and of a batch have in common."""

    model: Model

    def object_velocity(
        self, object_id: int | str, object_type: int | str, local_frame: bool = False
    ) -> Array:
        """An element's linear and angular velocity, `(..., 2, 3)`, in the world's frame or its own.

        `cvel` is a body's velocity at the centre of mass c of its tree: v(p) = v + ω × (p - c).
        """
        model, kind = self.model, type_number(object_type)
        if kind not in _FRAMES:
            raise ValueError(f"only bodies, geoms, sites and cameras move, not {object_type!r}")
        index = model.name2id(object_id, kind) if isinstance(object_id, str) else object_id
        prefix, position, orientation = _FRAMES[kind]
        body = getattr(model, f"{prefix}_bodyid")[index] if prefix else index
        centre = self.subtree_com[..., model.body_rootid[body], :]
        offset = getattr(self, position)[..., index, :] - centre
        angular, linear = self.cvel[..., body, :3], self.cvel[..., body, 3:]
        velocity = np.stack([linear + np.cross(angular, offset), angular], axis=-2)
        if local_frame:
            frame = getattr(self, orientation)[..., index, :]
            return velocity @ frame.reshape(*frame.shape[:-1], 3, 3)
        return velocity


class Data(DataView):
    """Every field of an `MjData`.

    A step ends by finding the new state's contacts, whose forces nothing has solved for yet. They
    are solved for when something could read them, and never change the trajectory.
    """

    _unsolved: bool
    _exposed: bool

    def __init__(self, data: mujoco.MjData, model: Model) -> None:
        super().__init__(data, model=model, _unsolved=False, _exposed=False)

    def _read(self, name: str) -> Any:
        if name.startswith(("efc_", "iefc_", "contact")):
            self._solve_contacts()
        value = getattr(self._struct, name)
        if name in batch.DATA_FIELDS and isinstance(value, np.ndarray):
            vars(self)[name] = value
        return value

    @property
    def time(self) -> float:
        """The simulated time, in seconds."""
        return self._struct.time

    @property
    def ptr(self) -> mujoco.MjData:
        """The data itself, for MuJoCo's functions."""
        vars(self)["_exposed"] = True  # From now on, the forces can be read without our knowing.
        self._solve_contacts()
        return self._struct

    def contact_force(self, contact_id: int) -> np.ndarray:
        """A contact's force and torque, `(2, 3)`, along its normal and its two tangents."""
        if not 0 <= contact_id < self.ncon:
            raise ValueError(f"there is no contact {contact_id}: the data holds {self.ncon}")
        self._solve_contacts()
        wrench = np.empty(6)
        mujoco.mj_contactForce(self.model.ptr, self._struct, contact_id, wrench)
        return wrench.reshape(2, 3)

    def _contacts_found(self, solved: bool) -> None:
        self.__dict__["_unsolved"] = not solved
        if self._exposed:
            self._solve_contacts()

    def _solve_contacts(self) -> None:
        unsolved, vars(self)["_unsolved"] = self._unsolved, False
        if not (unsolved and self._struct.nefc):
            return
        if "_forces" not in vars(self):
            vars(self)["_forces"] = [getattr(self, name) for name in force_fields(self.model.ptr)]
        kept = [(field, field.copy()) for field in self._forces]
        mujoco.mj_forwardSkip(self.model.ptr, self._struct, mujoco.mjtStage.mjSTAGE_VEL, True)
        for field, value in kept:
            field[...] = value
