"""`physics.data`: an `MjData` with dm_control's additions."""

import dataclasses
from typing import Any

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.arrays import Array
from physics_tasks.physics import on_demand
from physics_tasks.physics.flags import INTEGRATION
from physics_tasks.physics.model import Model, type_number
from physics_tasks.physics.struct_view import StructView

# What a step leaves from its last substep. The state alone does not determine these.
_FORCES = ("sensordata", "qacc", "qacc_smooth", "act_dot", "actuator_force")
_JOINT_FORCES = ("qfrc_actuator", "qfrc_constraint", "qfrc_smooth")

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
    sensed = on_demand.of_sensors(model)
    return _FORCES + _JOINT_FORCES + tuple(n for n in on_demand.BODY_FORCES if n in sensed)


def integration_state(data: mujoco.MjData) -> np.ndarray:
    """A copy of all that a step goes on from."""
    state = np.empty(mujoco.mj_stateSize(data.model, INTEGRATION))
    mujoco.mj_getState(data.model, data, state, INTEGRATION)
    return state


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


@dataclasses.dataclass(slots=True)
class Lagging:
    """What MuJoCo's latest call left undone in some data.

    Attributes:
        contacts: Whether the contacts that it found still lack their forces.
        watched: Whether a program can read such things without our knowing, so that they must be
            done after every call.
    """

    contacts: bool = False
    watched: bool = False


class Data(DataView):
    """Every field of an `MjData`.

    A step ends by finding the new state's contacts, whose forces nothing has solved for yet. They
    are solved for when something could read them, and never change the trajectory. A field that
    MuJoCo would leave out is computed when it is first read, and after every call from then on.
    """

    _lagging: Lagging
    _on_demand: on_demand.OnDemand
    _exposed: bool
    _demanded: set[str]

    def __init__(
        self, data: mujoco.MjData, model: Model, lagging: Lagging, computer: on_demand.OnDemand
    ) -> None:
        super().__init__(data, model=model, _lagging=lagging, _on_demand=computer)
        vars(self).update(_exposed=False, _demanded=set())

    def _read(self, name: str) -> Any:
        if name.startswith(("efc_", "iefc_", "contact")):
            self._solve_contacts()
        elif name in on_demand.FIELDS:
            self._demanded.add(name)
            self._lagging.watched = True
            # A program that holds the data may have called MuJoCo's function for it just now.
            inverted = name == "qfrc_inverse" and self._struct.qfrc_inverse.any()
            if not (self._exposed and (inverted or on_demand.is_current(self._struct, name))):
                self._compute({name})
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
        vars(self)["_exposed"] = self._lagging.watched = True
        self._solve_contacts()
        return self._struct

    def body(self, key: int | str) -> "BodyView":
        """One body's part of each field, as `MjData.body` gives it."""
        return BodyView(self, self._struct.body(key))

    def contact_force(self, contact_id: int) -> np.ndarray:
        """A contact's force and torque, `(2, 3)`, along its normal and its two tangents."""
        if not 0 <= contact_id < self.ncon:
            raise ValueError(f"there is no contact {contact_id}: the data holds {self.ncon}")
        self._solve_contacts()
        wrench = np.empty(6)
        mujoco.mj_contactForce(self.model.ptr, self._struct, contact_id, wrench)
        return wrench.reshape(2, 3)

    def catch_up(self) -> None:
        """Computes what MuJoCo's latest call left out, of all that a program has asked for."""
        if self._exposed:
            self._solve_contacts()
        if self._demanded:
            self._compute(self._demanded)

    def _compute(self, demanded: set[str]) -> None:
        if names := demanded & self._on_demand.left_out():
            computed = self._on_demand.compute(integration_state(self._struct), names)
            for name in names:
                getattr(self._struct, name)[...] = getattr(computed, name)

    def _solve_contacts(self) -> None:
        unsolved, self._lagging.contacts = self._lagging.contacts, False
        if not (unsolved and self._struct.nefc):
            return
        if "_forces" not in vars(self):
            names = force_fields(self.model.ptr)
            vars(self)["_forces"] = [getattr(self._struct, name) for name in names]
        kept = [(field, field.copy()) for field in self._forces]
        mujoco.mj_forwardSkip(self.model.ptr, self._struct, mujoco.mjtStage.mjSTAGE_VEL, True)
        for field, value in kept:
            field[...] = value


class BodyView:
    """MuJoCo's view of one body, which also has the fields that are computed on demand."""

    def __init__(self, data: Data, view: object) -> None:
        vars(self).update(_data=data, _view=view)

    def __getattr__(self, name: str) -> Any:
        if name in on_demand.FIELDS:
            getattr(self._data, name)
        return getattr(object.__getattribute__(self, "_view"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._view, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._view)
