"""The physics of `load_model`: the full state and observation, and centres of mass."""

import contextlib
from collections.abc import Iterator
from typing import Self

import mujoco
import numpy as np

from physics_tasks.arrays import Array, join, ravel
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import physics_records

_DISTANCE = "geom_distance/"


def add_sensors(spec: mujoco.MjSpec, distances: bool) -> None:
    """Adds what makes MuJoCo compute `cfrc_ext` and, if asked, each geom's nearest contact.

    A batch has no list of contacts and runs no extra pass, but it does run sensors. These come
    after the model's own, and change no trajectory.
    """
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    spec.add_sensor(
        name="cfrc_ext/world",
        type=mujoco.mjtSensor.mjSENS_FRAMELINACC,
        objtype=mujoco.mjtObj.mjOBJ_XBODY,
        objname="world",
    )
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    fields = mujoco.mjtConDataField
    found_and_distance = 1 << int(fields.mjCONDATA_FOUND) | 1 << int(fields.mjCONDATA_DIST)
    for number, geom in enumerate(spec.geoms if distances else ()):
        if geom.contype or geom.conaffinity or geom.name in paired:
            geom.name = geom.name or f"geom/{number}"  # A sensor finds its geom by name.
            spec.add_sensor(
                name=_DISTANCE + geom.name,
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=mujoco.mjtObj.mjOBJ_GEOM,
                objname=geom.name,
                intprm=[found_and_distance, 1, 1],  # Reduced to the least distance, in one slot.
            )


def custom_numbers(model: Model, name: str) -> np.ndarray | None:
    """The data of a `<custom><numeric>` entry, or None without it."""
    if mujoco.mj_name2id(model.ptr, mujoco.mjtObj.mjOBJ_NUMERIC, name) < 0:
        return None
    return model.ptr.numeric(name).data.copy()


class ModelPhysics(Physics):
    """Any model's physics. Each method works on one simulation or a batch.

    A full state is `qpos`, `qvel`, `qacc` and `ctrl`, joined.

    Attributes:
        keyframe: The number of the one that episodes start from, or None.
    """

    keyframe: int | None = None

    @property
    def init_qpos(self) -> np.ndarray:
        """The pose of `keyframe`, or else the model's `init_qpos` entry, or else its `qpos0`."""
        if self.keyframe is not None:
            return self._as_loaded("key_qpos")[self.keyframe]
        given = custom_numbers(self.model, "init_qpos")
        return self._as_loaded("qpos0") if given is None else given

    @property
    def init_damping(self) -> np.ndarray:
        """`dof_damping` as it was loaded."""
        return self._as_loaded("dof_damping")

    @property
    def init_armature(self) -> np.ndarray:
        """`dof_armature` as it was loaded."""
        return self._as_loaded("dof_armature")

    @property
    def init_frictionloss(self) -> np.ndarray:
        """`dof_frictionloss` as it was loaded."""
        return self._as_loaded("dof_frictionloss")

    def _as_loaded(self, field: str) -> np.ndarray:
        return np.array(self.baseline.values.get(field, ()), float)

    # Bodies.

    def get_body_xmat(self, body_name: str) -> Array:
        """A body's rotation matrix, `(..., 3, 3)`."""
        flat = self.data.xmat[..., self.model.name2id(body_name, "body"), :]
        return flat.reshape(*self.batch_shape, 3, 3).copy()

    def get_body_com(self, body_name: str) -> Array:
        """The centre of mass of a body and all that hangs from it, `(..., 3)`."""
        return self.data.subtree_com[..., self.model.name2id(body_name, "body"), :].copy()

    def get_body_comvel(self, body_name: str) -> Array:
        """The velocity of `get_body_com`, `(..., 3)`.

        Each body's momentum is m v + ω × m (p - c), where `cvel` holds ω and v at its tree's
        centre of mass c, and `cinert` ends with m (p - c) and m.
        """
        bodies = _subtree(self.model, body_name)
        velocity, inertia = self.data.cvel[..., bodies, :], self.data.cinert[..., bodies, :]
        mass = inertia[..., 9:]
        momentum = mass * velocity[..., 3:] + np.cross(velocity[..., :3], inertia[..., 6:9])
        # Summed in order, which rounds alike for one simulation and a batch.
        total = np.cumsum(join(momentum, mass), axis=-2)[..., -1, :]
        return total[..., :3] / np.maximum(total[..., 3:], mujoco.mjMINVAL)

    # The full observation.

    def geom_distances(self) -> Array:
        """For each geom its margin or, if that is less, the distance of its nearest contact."""
        geoms, addresses = _distance_sensors(self.model)
        distances = np.empty_like(self.data.qpos, shape=(*self.batch_shape, self.model.ngeom))
        distances[...] = self.model.geom_margin
        readings, margins = self.data.sensordata, distances[..., geoms]
        nearest = np.where(readings[..., addresses], readings[..., addresses + 1], margins)
        distances[..., geoms] = np.minimum(margins, nearest)
        return distances

    def full_observation(self) -> dict[str, Array]:
        """All of the full observation that follows from the physics alone, as vectors."""
        data = self.data
        return {
            "qpos": data.qpos,
            "qvel": data.qvel,
            "cinert": ravel(data.cinert),
            "cvel": ravel(data.cvel),
            "qfrc_actuator": data.qfrc_actuator,
            "cfrc_ext": ravel(data.cfrc_ext),
            "qfrc_constraint": data.qfrc_constraint,
            "geom_distance": self.geom_distances(),
        }

    # The full state.

    def full_state(self) -> Array:
        """A copy of the full state."""
        return join(self.data.qpos, self.data.qvel, self.data.qacc, self.data.ctrl)

    def set_full_state(self, state: Array) -> None:
        """Sets a full state, or its leading parts, and computes what follows from it."""
        self.write_full_state(self.complete_state(state))
        self.forward()

    def complete_state(self, state: Array) -> np.ndarray:
        """Checks a full state, or its leading parts, and gives the missing parts as zeros."""
        given, ends = np.asarray(state, float), self._ends()
        if given.ndim == 0 or given.shape[-1] not in ends:
            raise ValueError(
                f"the state has shape {given.shape}: it must be qpos, qvel, qacc and ctrl joined, "
                f"or the first of them, so one of {', '.join(map(str, ends))} numbers"
            )
        if given.shape[:-1] not in ((), self.batch_shape):
            raise ValueError(
                f"the state has shape {given.shape}: give one, or one for each of a batch's rows"
            )
        if not np.isfinite(given).all():
            raise ValueError(f"the state holds {given[~np.isfinite(given)][0]}: it must be finite")
        return join(given, np.zeros((*given.shape[:-1], ends[-1] - given.shape[-1])))

    def write_full_state(self, state: np.ndarray) -> None:
        """Sets what `complete_state` gave, and computes nothing."""
        data = self.data
        # Acceleration follows from the rest, so qacc is only the solver's first guess.
        fields = (data.qpos, data.qvel, data.qacc_warmstart, data.ctrl)
        for field, part in zip(fields, np.split(state, self._ends()[:-1], axis=-1), strict=True):
            field[...] = part

    def _ends(self) -> list[int]:
        model = self.model
        return np.cumsum([model.nq, model.nv, model.nv, model.nu]).tolist()

    @contextlib.contextmanager
    def temporary_state(self, state: Array | None = None) -> Iterator[Self]:
        """Sets a full state, if given, for a block. However that ends, it leaves no trace."""
        records = physics_records.capture(self)
        try:
            if state is not None:
                self.set_full_state(state)
            yield self
        finally:
            physics_records.restore(self, records)


@per_model
def _subtree(model: Model, body_name: str) -> np.ndarray:
    members = [model.name2id(body_name, "body")]
    for body in range(members[0] + 1, model.nbody):  # Parents come before their children.
        if model.body_parentid[body] in members:
            members.append(body)
    return np.array(members)


@per_model
def _distance_sensors(model: Model) -> tuple[np.ndarray, np.ndarray]:
    ours = [i for i in range(model.nsensor) if model.id2name(i, "sensor").startswith(_DISTANCE)]
    if model.ngeom and not ours and (model.geom_contype.any() or model.geom_conaffinity.any()):
        raise ValueError("geom distances need load_model's sensors: give it no observation=")
    return model.ptr.sensor_objid[ours], model.ptr.sensor_adr[ours]
