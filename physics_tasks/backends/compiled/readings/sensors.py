"""The sensors. See "sensor" in MuJoCo's XML reference."""

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.constraints import scalars
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.model import apply
from physics_tasks.backends.compiled.readings import contact_sensors, ray_sensors, reactions
from physics_tasks.backends.compiled.readings.centres import Centres
from physics_tasks.backends.compiled.readings.reactions import BodyForces, ContactForces
from physics_tasks.backends.compiled.smooth.attachments import SITE
from physics_tasks.backends.compiled.spatial import velocity_at
from physics_tasks.backends.flags import LAST_STAGE
from physics_tasks.caching import cached_property
from physics_tasks.jit.functions import clip, minimum, where
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import cross

_SIGNED = int(mujoco.mjtDataType.mjDATATYPE_REAL)
_POSITIVE = int(mujoco.mjtDataType.mjDATATYPE_POSITIVE)


class Sensors:
    """Those that need `forces` if they are given, and the others if not. Use it in one block."""

    def __init__(
        self,
        job: Job,
        motion: Motion,
        collision: Collision | None,
        forces: Forces | None,
        healthy: Mask,
    ) -> None:
        self._job, self.motion, self._bodies = job, motion, motion.bodies
        self._collision, self._forces, self._healthy = collision, forces, healthy
        model = self.model = motion.bodies.model
        self.centres = Centres(motion)
        self._contact_forces = ContactForces(forces) if forces and collision else None
        names = (mujoco.mjtSensor(kind).name for kind in model.sensor_type)
        self._kinds = [name.removeprefix("mjSENS_").lower() for name in names]

    @cached_property
    def body_forces(self) -> BodyForces:
        assert self._forces
        return BodyForces(self.motion, self._forces, self._contact_forces)

    def readings(self) -> dict[int, Real]:
        """By their places in `sensordata`."""
        model, readings = self.model, {}
        if model.disabled("SENSOR"):
            return {}
        chosen = np.flatnonzero((model.sensor_needstage == LAST_STAGE) == bool(self._forces))
        together = self._together(chosen)
        for sensor in chosen.tolist():
            values = together[sensor] if sensor in together else self._read(sensor)
            for place, value in enumerate(np.asarray(values).ravel(), model.sensor_adr[sensor]):
                readings[place] = self._cut_off(sensor, value)
        return readings

    def _cut_off(self, sensor: int, value: Real) -> Real:
        cutoff, kind = self.model.sensor_cutoff[sensor], self.model.sensor_datatype[sensor]
        if kind not in (_SIGNED, _POSITIVE) or self._kinds[sensor] == "contact":
            return value
        limited = clip(value, -cutoff, cutoff) if kind == _SIGNED else minimum(value, cutoff)
        return where(cutoff > 0, limited, value)

    def _together(self, chosen: np.ndarray) -> dict[int, Real]:
        """The sensors that share one loop."""
        readings: dict[int, Real] = {}
        for kind in ("rangefinder", "touch"):
            sensors = [sensor for sensor in chosen.tolist() if self._kinds[sensor] == kind]
            sites, values = self.model.sensor_objid[sensors], zeros(len(sensors))
            if sensors and kind == "rangefinder":
                values = ray_sensors.ranges(self._job, self._bodies, sites, self._healthy)
            elif sensors and self._collision and self._contact_forces:
                contacts = self._collision, self._contact_forces
                values = ray_sensors.pressures(self._job, self._bodies, sites, *contacts)
            readings |= zip(sensors, values, strict=True)
        return readings

    def _read(self, sensor: int) -> Vector | Real:
        model, kind, index = self.model, self._kinds[sensor], self.model.sensor_objid[sensor]
        motion, state = self.motion, self._bodies.state
        if kind.startswith("frame"):
            return self._of_frame(sensor, kind.removeprefix("frame"))
        if "limit" in kind:
            return self._of_limit("jnt" if kind.startswith("joint") else "tendon", index, kind[-3:])
        if kind == "contact":
            if not self._collision:
                return zeros(model.sensor_dim[sensor])
            return contact_sensors.contact(model, sensor, self._collision, self._contact_forces)
        if model.sensor_objtype[sensor] == SITE:
            return self._in_site(kind, index)
        if kind.endswith("frc"):
            assert self._forces
            actuation = self._forces.actuation
            if kind == "jointactfrc":
                return actuation.force[model.jnt_dofadr[index]]
            return (actuation.forces if kind == "actuatorfrc" else actuation.tendon_forces)[index]
        readers = {
            "jointpos": lambda: state.qpos[model.jnt_qposadr[index]],
            "jointvel": lambda: state.qvel[model.jnt_dofadr[index]],
            "ballquat": lambda: self._bodies.ball(index),
            "ballangvel": lambda: state.qvel[model.jnt_dofadr[index] :][:3],
            "tendonpos": lambda: motion.tendons[index].length,
            "tendonvel": lambda: motion.tendons[index].velocity,
            "actuatorpos": lambda: motion.transmissions[index].length,
            "actuatorvel": lambda: motion.transmissions[index].velocity,
            "subtreecom": lambda: self._bodies.origins[index] + self.centres.positions[index],
            "subtreelinvel": lambda: self.centres.velocity(index),
            "subtreeangmom": lambda: self.centres.angular_momentum(index),
            "e_potential": self.centres.potential_energy,
            "e_kinetic": self.centres.kinetic_energy,
            "clock": lambda: state.time,
        }
        return readers[kind]()

    def _in_site(self, kind: str, site: int) -> Vector:
        """A vector in a site's axes."""
        bodies = self._bodies
        body, (point, axes) = bodies.local(SITE, site)
        if kind in ("force", "torque"):
            force = self.internal_force(body)
            reading = force[3:] if kind == "force" else force[:3] - cross(point, force[3:])
        elif kind == "accelerometer":
            reading = bodies.point_acceleration(body, self.body_forces.accelerations[body], point)
        elif kind == "velocimeter":
            reading = velocity_at(bodies.velocities[body], point)
        else:
            reading = (
                bodies.velocities[body][:3] if kind == "gyro" else self.model.field("opt.magnetic")
            )
        return axes.T @ reading

    def internal_force(self, body: int) -> Vector:
        """For the world, MuJoCo just adds up those of the trees, each about its own centre."""
        internal = self.body_forces.internal
        if body:
            return internal[body]
        roots = np.flatnonzero(self.model.body_parentid == 0)[1:]
        total = sum((self.centres.force(root, internal[root]) for root in roots), zeros(6))
        return spatial.force_at(self.centres.of_tree(0), total[3:], total[:3])

    def _of_frame(self, sensor: int, quantity: str) -> Vector:
        """In the world's frame, or as seen from a reference frame that may move."""
        bodies, model = self._bodies, self.model
        own = model.sensor_objtype[sensor], model.sensor_objid[sensor]
        base = model.sensor_reftype[sensor], model.sensor_refid[sensor]
        base = base if base[1] >= 0 else (int(mujoco.mjtObj.mjOBJ_XBODY), 0)
        (body, frame), (base_body, base_frame) = bodies.local(*own), bodies.local(*base)
        if quantity == "quat":
            inverse = spatial.conjugate(bodies.quaternion(*base))
            return spatial.compose(inverse, bodies.quaternion(*own))
        if quantity.endswith("acc"):
            acceleration = self.body_forces.accelerations[body]
            linear = bodies.point_acceleration(body, acceleration, frame.position)
            return linear if quantity == "linacc" else acceleration[:3]
        velocity, base_velocity = bodies.velocities[body], bodies.velocities[base_body]
        offset = bodies.world(*own).position - bodies.world(*base).position
        carried = velocity_at(base_velocity, base_frame.position + offset)
        readings = {
            "pos": offset,
            "linvel": velocity_at(velocity, frame.position) - carried,
            "angvel": velocity[:3] - base_velocity[:3],
            **dict(zip(("xaxis", "yaxis", "zaxis"), frame.rotation.T, strict=True)),
        }
        return base_frame.rotation.T @ readings[quantity]

    def _of_limit(self, owner: str, index: int, quantity: str) -> Vector:
        """That of the first end that acts, or 0."""
        reading, forces = Real.of(0), self._forces
        limits = scalars.limits(self._bodies, self.motion.tendons)
        for number, limit in reversed(list(enumerate(limits))):
            if (limit.owner, limit.element) == (owner, index):
                if forces:
                    value = limit.side * reactions.scalar_force(forces, forces.limits[number])
                else:
                    speed = limit.side * apply(limit.jacobian, self._bodies.state.qvel)
                    value = limit.depth if quantity == "pos" else speed
                reading = where(limit.depth < 0, value, reading)
        return vector(reading)
