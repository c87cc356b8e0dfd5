"""The kernel of the physics: it reads a group of rows, steps them, and writes them back.

The dynamics are traced once, in a loop of passes. A step takes one pass, or four with RK4. A last
pass may follow, which only brings the fields up to date. Its `ending` says how far it goes.
"""

import functools
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends import gymnasium_rules
from physics_tasks.backends.compiled import integrators, support
from physics_tasks.backends.compiled.collision import pairs
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.model import Model, Specialisation, State
from physics_tasks.backends.compiled.readings import outputs
from physics_tasks.backends.compiled.readings.sensors import Sensors
from physics_tasks.backends.compiled.spatial import joined
from physics_tasks.backends.flags import INTEGRATION, LAST_STAGE, NO_STAGE
from physics_tasks.jit.control import Variable, loop, routine, when
from physics_tasks.jit.functions import either, where
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Ints, Reals, Vector
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import choose, dot
from physics_tasks.models import fields

_CONTACT = int(mujoco.mjtSensor.mjSENS_CONTACT)
_EVOLVING = ("time", "qpos", "qvel", "act", "warmstart")


def trace(specialisation: Specialisation, job: Job) -> None:
    """Traces the kernel."""
    support.check_declarations()
    with routine("read"):
        inputs = {
            name: job.read(f"own {name}", fields.read(specialisation.model, name).size, entries)
            for name, entries in specialisation.varying.items()
        }
        group = _Group(job, Model(specialisation, inputs))
    group.take_passes()
    with routine("write"):
        group.write_back()


def _is_sane(values: Vector) -> Mask:
    """False wherever MuJoCo would warn of a NaN or a huge value."""
    return dot(values, values) < 0.99 * mujoco.mjMAXVAL**2


def _is_sane_state(state: State) -> Mask:
    return _is_sane(joined(state.qpos, state.qvel, state.act))


class _Schedule(NamedTuple):
    """How many passes step, and the index of each pass that writes something.

    As in MuJoCo, RK4 reads the sensors in its first stage, and leaves the rest from its last.
    """

    stepping: Int
    last: Int
    last_solved: Int
    early_sensors: Int
    late_sensors: Int

    @staticmethod
    def of(job: Job, stages: int) -> "_Schedule":
        stepping, ends, solves = (
            job["steps"] * stages,
            job["ending"] > NO_STAGE,
            job["ending"].equals(LAST_STAGE),
        )
        last_pass, last_step = stepping - 1, stepping - stages
        return _Schedule(
            stepping,
            last=either(ends, stepping, last_pass),
            last_solved=either(solves, stepping, last_pass),
            early_sensors=either(ends, stepping, last_step),
            late_sensors=either(solves, stepping, last_step),
        )


class _Group:
    """The rows in the lanes. One that is no longer `healthy` is left to MuJoCo."""

    def __init__(self, job: Job, model: Model) -> None:
        self._job, self._model = job, model
        size = functools.partial(mujoco.mj_stateSize, model.mj_model)
        bits = {n: int(getattr(mujoco.mjtState, f"mjSTATE_{n.upper()}")) for n in State._fields}
        self._length = size(INTEGRATION)
        self._parts = {name: range(size(bit - 1), size(2 * bit - 1)) for name, bit in bits.items()}
        self._columns = [column for name in _EVOLVING for column in self._parts[name]]
        self._memory = Reals(len(self._columns))
        rows = job.rows("state", self._length)
        rows.look_ahead()  # Many rows outgrow the CPU's caches.
        rows.read(self._columns, self._memory)
        self._given = {
            name: job.read("state", self._length, columns)
            for name, columns in self._parts.items()
            if name not in _EVOLVING
        }
        self._pushed = (~sum(abs(self._given["xfrc_applied"]), Real.of(0)).equals(0)).any()
        self._healthy = _is_sane(self._given["ctrl"])
        is_early = model.sensor_needstage != LAST_STAGE
        self._senses_contacts = any(is_early & (model.sensor_type == _CONTACT))

    def _state(self) -> State:
        ends = np.cumsum([len(self._parts[name]) for name in _EVOLVING])
        parts = np.split(self._memory.read(ends[-1]), ends[:-1])
        return State(**dict(zip(_EVOLVING, parts, strict=True)), **self._given)

    def take_passes(self) -> None:
        schedule = _Schedule.of(self._job, integrators.stages(self._model))
        healthy = Variable(self._healthy & _is_sane_state(self._state()))
        for index in loop(schedule.last + 1):
            state, solves = self._state(), ~(index > schedule.last_solved)
            self._healthy = healthy.value
            motion, collision = self._move(state, solves, index, schedule)
            if collision and not collision.crowded.never:  # `ncon` is right even so.
                matters = (solves | self._senses_contacts) & ~self._job.wants("approximates")
                healthy.value &= ~(collision.crowded & matters)
            with when(solves):
                forces = self._solve(motion, collision, index, schedule)
                healthy.value &= _is_sane(forces.solver.qacc) & forces.solver.converged
                with when(index < schedule.stepping):
                    with routine("integrate"):
                        self._integrate(motion, forces, index, schedule)
                    healthy.value &= _is_sane_state(self._state())
        self._healthy = healthy.value

    def _move(
        self, state: State, solves: Mask, index: Int, schedule: _Schedule
    ) -> tuple[Motion, Collision | None]:
        job, model, collision = self._job, self._model, None
        motion = Motion(model, state, solves | job.wants("qfrc_bias") | job.wants("qfrc_passive"))
        if candidates := [pairs.Pair(*pair) for pair in pairs.candidates(model.mj_model).tolist()]:
            with when(solves | job.wants("ncon") | self._senses_contacts):
                collision = Collision(job, motion.bodies, candidates, self._healthy)
        with when(index.equals(schedule.last)):
            outputs.write_motion(job, motion, collision)
        with when(index.equals(schedule.early_sensors)), routine("early sensors"):
            outputs.write_early_sensors(job, Sensors(job, motion, collision, None, self._healthy))
        return motion, collision

    def _solve(
        self, motion: Motion, collision: Collision | None, index: Int, schedule: _Schedule
    ) -> Forces:
        job, forces = self._job, Forces(motion, collision, self._pushed, self._healthy)
        with when(index.equals(schedule.last_solved)):
            outputs.write_forces(job, forces)
        with when(index.equals(schedule.late_sensors)), routine("late sensors"):
            outputs.write_late_sensors(job, Sensors(job, motion, collision, forces, self._healthy))
        if gymnasium_rules.sums_contacts(self._model.mj_model):
            with when(index.equals(schedule.stepping - 1)):
                outputs.write_contact_sums(job, motion, forces)
        return forces

    def _integrate(self, motion: Motion, forces: Forces, index: Int, schedule: _Schedule) -> None:
        stage = index & (integrators.stages(self._model) - 1)
        after, rewritten = integrators.advance(motion, forces, stage)
        self._memory.write(joined(*(getattr(after, name) for name in _EVOLVING)))
        with when(index.equals(schedule.last_solved)):
            outputs.write(self._job, {name: values.copy for name, values in rewritten.items()})

    def write_back(self) -> None:
        job, memory, healthy = self._job, self._memory, self._healthy
        with when(~healthy):  # MuJoCo will run those rows instead, from where they were.
            before = job.read("state", self._length, self._columns)
            memory.write(choose(healthy, memory.read(len(before)), before))
            job.publish("failed", 1, [0], [where(healthy, 0, 1)])
            Ints(job["failures"]).exchange(1)
        with when(job["steps"] > 0):
            job.rows("state", self._length).write(self._columns, memory)
