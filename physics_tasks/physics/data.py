"""`physics.data`: an `MjData` with dm_control's additions."""

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import Backend, SingleBackend, data_fields, on_demand
from physics_tasks.physics.model import Model, type_number
from physics_tasks.physics.struct_view import StructView

# For each kind of element: the prefix of its model fields, and its position and orientation.
_FRAMES = {
    int(mujoco.mjtObj.mjOBJ_BODY): (None, "xipos", "ximat"),
    int(mujoco.mjtObj.mjOBJ_XBODY): (None, "xpos", "xmat"),
    int(mujoco.mjtObj.mjOBJ_GEOM): ("geom", "geom_xpos", "geom_xmat"),
    int(mujoco.mjtObj.mjOBJ_SITE): ("site", "site_xpos", "site_xmat"),
    int(mujoco.mjtObj.mjOBJ_CAMERA): ("cam", "cam_xpos", "cam_xmat"),
}


class Data(StructView):
    """The fields of a back end. In a batch those of the state are writable, and no others."""

    model: Model
    _backend: Backend

    def __init__(self, backend: Backend, model: Model, struct: mujoco.MjData) -> None:
        """`struct` tells which names there are."""
        super().__init__(struct, model=model, _backend=backend)

    def _has(self, name: str) -> bool:
        return name in data_fields.FIXED_SIZE

    def _read(self, name: str) -> Array:
        value = self._backend.field(name)
        if isinstance(value, np.ndarray) and self._backend.stays_live(name):
            vars(self)[name] = value
        return value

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


class SingleData(Data):
    """Every field of an `MjData`."""

    _backend: SingleBackend

    def __init__(self, backend: SingleBackend) -> None:
        super().__init__(backend, Model(backend.model, backend), backend.raw)

    def __reduce__(self) -> tuple[object, ...]:
        return SingleData, (self._backend,)

    def move_to(self, backend: SingleBackend) -> None:
        """Goes on with another back end for the same data, which learns what a program may hold."""
        vars(self)["_backend"] = vars(self.model)["_owner"] = backend
        for name in data_fields.FIXED_SIZE.intersection(vars(self)):
            backend.field(name)

    def _has(self, name: str) -> bool:
        return not name.startswith("_")

    @property
    def time(self) -> float:
        """The simulated time, in seconds."""
        return self._struct.time

    @property
    def ptr(self) -> mujoco.MjData:
        """The data itself, for MuJoCo's functions."""
        return self._backend.expose()

    def body(self, key: int | str) -> "BodyView":
        """One body's part of each field, as `MjData.body` gives it."""
        return BodyView(self, self._backend.field("body")(key))

    def contact_force(self, contact_id: int) -> np.ndarray:
        """A contact's force and torque, `(2, 3)`, along its normal and its two tangents."""
        if not 0 <= contact_id < self.ncon:
            raise ValueError(f"there is no contact {contact_id}: the data holds {self.ncon}")
        self._backend.solve_contacts()
        wrench = np.empty(6)
        mujoco.mj_contactForce(self.model.ptr, self._struct, contact_id, wrench)
        return wrench.reshape(2, 3)


class BodyView:
    """MuJoCo's view of one body, which also has the fields that are computed on demand."""

    def __init__(self, data: Data, view: object) -> None:
        vars(self).update(_data=data, _view=view)

    def __getattr__(self, name: str) -> Array:
        if name in on_demand.FIELDS:
            getattr(self._data, name)
        return getattr(object.__getattribute__(self, "_view"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._view, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._view)
