"""The whole kernel: it reads a group of rows, steps them, and writes them back.

The dynamics are traced once, in a loop of passes. A step takes one pass, or four with RK4. A last
pass may follow, which only brings the fields up to date. Its `ending` says how far it goes.
"""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from physics_tasks.backends import on_demand
from physics_tasks.backends.compiled import integrators, outputs, pairs
from physics_tasks.backends.compiled.collision import Collision
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.job import Job
from physics_tasks.backends.compiled.model import Model, State
from physics_tasks.backends.compiled.sensors import Sensors
from physics_tasks.backends.compiled.spatial import choose, dot, joined
from physics_tasks.backends.flags import INTEGRATION
from physics_tasks.jit.control import Variable, loop, routine, when
from physics_tasks.jit.functions import either, where
from physics_tasks.jit.memory import Reals, Vector
from physics_tasks.jit.values import Mask, Real
from physics_tasks.models import fields

_STAGE = mujoco.mjtStage
_LATE, _CONTACT = int(_STAGE.mjSTAGE_ACC), int(mujoco.mjtSensor.mjSENS_CONTACT)
_EVOLVING = ("time", "qpos", "qvel", "act", "warmstart")


def trace(compiled: mujoco.MjModel, varying: Mapping[str, Sequence[int]]) -> list[str]:
    """Traces the kernel, and returns the names of its arguments.

    `varying` has the flat entries of model fields that each row has its own values of.
    """
    job, length = Job(), mujoco.mj_stateSize(compiled, INTEGRATION)
    columns = _state_columns(compiled)
    evolving = [column for name in _EVOLVING for column in columns[name]]
    for _ in job.groups():
        with routine("read"):
            inputs = {}
            for name, entries in varying.items():
                values = _read(job, f"own {name}", fields.read(compiled, name).size, entries)
                inputs[name] = dict(zip(entries, values, strict=True))
            model, memory = Model(compiled, inputs), Reals(len(evolving))
            job.rows("state", length).read(evolving, memory)
            given = {
                n: _read(job, "state", length, c) for n, c in columns.items() if n not in _EVOLVING
            }
            pushed = (~sum(abs(given["xfrc_applied"]), Real.of(0)).equals(0)).any()
            sane = _is_sane(given["ctrl"])
        healthy = _passes(job, model, memory, given, pushed, sane)
        with routine("write"):
            with when(~healthy):  # MuJoCo will run those rows instead, from where they were.
                before = _read(job, "state", length, evolving)
                memory.write(choose(healthy, memory.read(len(evolving)), before))
            with when(job["steps"] > 0):
                job.rows("state", length).write(evolving, memory)
            job.publish("failed", 1, [0], [where(healthy, 0, 1)])
    return job.names


def _state_columns(compiled: mujoco.MjModel) -> dict[str, range]:
    bits = {
        name: int(getattr(mujoco.mjtState, f"mjSTATE_{name.upper()}")) for name in State._fields
    }
    ends = {name: mujoco.mj_stateSize(compiled, 2 * bit - 1) for name, bit in bits.items()}
    return {n: range(mujoco.mj_stateSize(compiled, bits[n] - 1), ends[n]) for n in State._fields}


def _read(job: Job, name: str, length: int, columns: Sequence[int]) -> Vector:
    job.rows(name, length).read(columns, memory := Reals(len(columns)))
    return memory.read(len(columns))


def _is_sane(values: Vector) -> Mask:
    """False wherever MuJoCo would warn of a NaN or a huge value."""
    return dot(values, values) < 0.99 * mujoco.mjMAXVAL**2


def _passes(
    job: Job, model: Model, memory: Reals, given: dict[str, Vector], pushed: Mask, sane: Mask
) -> Mask:
    """Returns the lanes in which nothing went wrong."""
    compiled, stages, healthy = model.compiled, integrators.stages(model), Variable(sane)
    sizes = [len(_state_columns(compiled)[name]) for name in _EVOLVING]
    candidates = [pairs.Pair(*pair) for pair in pairs.candidates(compiled).tolist()]
    senses_contacts = any((model.sensor_type == _CONTACT) & (model.sensor_needstage != _LATE))

    stepping, ending = job["steps"] * stages, job["ending"]
    ends = ending > int(_STAGE.mjSTAGE_NONE)
    last, last_step = stepping - either(ends, 0, 1), stepping - stages
    last_solved = either(ending.equals(_LATE), last, stepping - 1)
    for index in loop(last + 1):
        parts = np.split(memory.read(sum(sizes)), np.cumsum(sizes)[:-1])
        state = State(**dict(zip(_EVOLVING, parts, strict=True)), **given)
        healthy.value &= _is_sane(joined(state.qpos, state.qvel))
        solves, fine = ~(index > last_solved), healthy.value

        motion = Motion(model, state, solves | outputs.wants_any(job, "qfrc_bias", "qfrc_passive"))
        collision = None
        if candidates:
            with when(solves | job.wants("ncon") | senses_contacts):
                collision = Collision(job, motion.bodies, candidates, fine)
        with when(index.equals(last)):
            outputs.write_motion(job, motion, collision)
        # As in MuJoCo, RK4 reads the sensors in its first stage, and leaves the rest from its last.
        with when(index.equals(either(ends, last, last_step))), routine("early sensors"):
            sensors = Sensors(job, motion, collision, None, fine)
            outputs.write_sensors(job, sensors, compiled.nsensordata)
            if "subtree_linvel" in on_demand.of_sensors(compiled):
                outputs.write_momenta(job, motion)

        with when(solves):
            forces = Forces(motion, collision, pushed, fine)
            healthy.value &= _is_sane(forces.solver.qacc)
            with when(index.equals(last_solved)):
                outputs.write_forces(job, forces)
                if collision:
                    outputs.write(job, {"likeness": lambda: [collision.likeness()]})
            sensed = either(ending.equals(_LATE), last, last_step)
            with when(index.equals(sensed)), routine("late sensors"):
                sensors = Sensors(job, motion, collision, forces, fine)
                outputs.write_sensors(job, sensors, compiled.nsensordata)
                if "cacc" in on_demand.of_sensors(compiled):
                    outputs.write_body_forces(job, sensors, model.nbody)
            with when(index < stepping), routine("integrate"):
                after, rewritten = integrators.advance(motion, forces, index & (stages - 1))
                with when(index.equals(last_solved)):
                    outputs.write(job, {name: values.copy for name, values in rewritten.items()})
                memory.write(joined(*(getattr(after, name) for name in _EVOLVING)))
    return healthy.value
