"""The fields of `MjData` that a kernel can write. Each costs nothing until the caller wants it."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from physics_tasks.backends import on_demand
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.model import FREE
from physics_tasks.backends.compiled.readings.centres import Centres
from physics_tasks.backends.compiled.readings.reactions import BodyForces, ContactForces
from physics_tasks.backends.compiled.readings.sensors import Sensors
from physics_tasks.backends.compiled.smooth.attachments import BODY, GEOM, SITE, XBODY
from physics_tasks.jit.control import routine, when
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.values import Real

_Values: TypeAlias = Iterable[Vector | Real]

# The names below, for a back end to know before anything is traced.
MOTION = frozenset(
    (
        *("xpos", "xipos", "geom_xpos", "site_xpos", "xmat", "ximat", "geom_xmat", "site_xmat"),
        *("xquat", "xanchor", "xaxis", "subtree_com", "cvel", "cinert", "ncon", "energy"),
        *("ten_length", "ten_velocity", "actuator_length", "actuator_velocity"),
        *("qfrc_bias", "qfrc_passive"),
    )
)
WRITTEN = MOTION | {
    *("actuator_force", "qfrc_actuator", "qfrc_smooth", "qfrc_constraint", "act_dot", "qacc"),
    *("qacc_smooth", "sensordata", "subtree_linvel", "subtree_angmom"),
    *("cacc", "cfrc_int", "cfrc_ext"),
}


def _publish(job: Job, name: str, parts: _Values) -> None:
    values = [value for part in parts for value in np.asarray(part).ravel().tolist()]
    dtype = np.int32 if name == "ncon" else float
    job.publish(name, len(values), range(len(values)), values, dtype)


def write(job: Job, fields: Mapping[str, Callable[[], _Values]]) -> None:
    """Each is computed only if it is wanted."""
    for name, compute in fields.items():
        with when(job.wants(name)), routine(name):
            _publish(job, name, compute())


def write_motion(job: Job, motion: Motion, collision: Collision | None) -> None:
    """The fields that follow from positions and velocities."""
    bodies, model, every = motion.bodies, motion.bodies.model, range(motion.bodies.model.nbody)
    counts = {GEOM: len(model.geom_type), SITE: len(model.site_type)}

    def poses(kind: int, part: int) -> Callable[[], _Values]:
        return lambda: (bodies.world(kind, i)[part] for i in range(counts.get(kind, model.nbody)))

    def anchors() -> _Values:
        for body, frame in zip(model.jnt_bodyid, bodies.joint_frames, strict=True):
            yield bodies.origins[body] + frame.position

    def joint_axes() -> _Values:
        for kind, axis, frame in zip(
            model.jnt_type, model.jnt_axis, bodies.joint_frames, strict=True
        ):
            yield axis if kind == FREE else frame.rotation @ axis

    def centred(value: Callable[[Centres, int], Vector]) -> Callable[[], _Values]:
        return lambda: map(functools.partial(value, Centres(motion)), every)

    def energy() -> _Values:
        return Centres(motion).potential_energy(), Centres(motion).kinetic_energy()

    frames = {XBODY: "x", BODY: "xi", GEOM: "geom_x", SITE: "site_x"}
    fields = {
        **{f"{prefix}pos": poses(kind, 0) for kind, prefix in frames.items()},
        **{f"{prefix}mat": poses(kind, 1) for kind, prefix in frames.items()},
        "xquat": lambda: (bodies.quaternion(XBODY, body) for body in every),
        "xanchor": anchors,
        "xaxis": joint_axes,
        "subtree_com": centred(lambda centres, b: bodies.origins[b] + centres.positions[b]),
        "cvel": centred(lambda centres, b: centres.motion(b, bodies.velocities[b])),
        "cinert": centred(Centres.inertia),
        "ten_length": lambda: (tendon.length for tendon in motion.tendons),
        "ten_velocity": lambda: (tendon.velocity for tendon in motion.tendons),
        "actuator_length": lambda: (line.length for line in motion.transmissions),
        "actuator_velocity": lambda: (line.velocity for line in motion.transmissions),
        "qfrc_bias": lambda: motion.bias,
        "qfrc_passive": lambda: motion.passive.force,
        "ncon": lambda: [collision.count() if collision else Real.of(0)],
        "energy": energy,
    }
    write(job, fields)


def write_forces(job: Job, forces: Forces) -> None:
    """The fields that follow from the controls too."""
    solver, actuation = forces.solver, forces.actuation
    fields: dict[str, Callable[[], _Values]] = {
        "act_dot": lambda: actuation.act_dot,
        "actuator_force": lambda: actuation.forces,
        "qfrc_actuator": lambda: actuation.force,
        "qfrc_smooth": lambda: forces.smooth,
        "qfrc_constraint": solver.constraint_force,
        "qacc": lambda: solver.qacc,
        "qacc_smooth": lambda: solver.system.solve_tree(forces.inertia, forces.smooth),
    }
    if contacts := forces.contacts:
        fields["likeness"] = lambda: [contacts.collision.likeness()]  # For the runner, to sort by.
    write(job, fields)


def write_contact_sums(job: Job, motion: Motion, forces: Forces) -> None:
    """`cfrc_ext`, where no sensor need ask for it."""

    def sums() -> _Values:
        found = BodyForces(motion, forces, ContactForces(forces) if forces.contacts else None)
        return map(Centres(motion).force, range(len(found.external)), found.external)

    write(job, {"cfrc_ext": sums})


def _write_readings(job: Job, sensors: Sensors) -> None:
    readings, length = sensors.readings(), sensors.model.mj_model.nsensordata
    job.publish("sensordata", length, list(readings), list(readings.values()))


def write_early_sensors(job: Job, sensors: Sensors) -> None:
    """With the fields that MuJoCo computes for such sensors."""
    _write_readings(job, sensors)
    motion, every = sensors.motion, range(sensors.model.nbody)
    if "subtree_linvel" in on_demand.of_sensors(sensors.model.mj_model):
        write(job, {"subtree_linvel": lambda: map(Centres(motion).velocity, every)})
        write(job, {"subtree_angmom": lambda: map(Centres(motion).angular_momentum, every)})


def write_late_sensors(job: Job, sensors: Sensors) -> None:
    """Likewise."""
    _write_readings(job, sensors)
    if "cacc" not in on_demand.of_sensors(sensors.model.mj_model):
        return
    centres, found, every = sensors.centres, sensors.body_forces, range(sensors.model.nbody)
    fields = {
        "cacc": [centres.motion(body, found.accelerations[body]) for body in every],
        "cfrc_int": [centres.force(body, sensors.internal_force(body)) for body in every],
        "cfrc_ext": [centres.force(body, found.external[body]) for body in every],
    }
    for name, parts in fields.items():
        with when(job.wants(name)):
            _publish(job, name, parts)
