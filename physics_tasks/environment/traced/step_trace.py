"""The step-time hooks of a task as stages, and the kernel that runs those around the physics."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Hashable, Mapping

import numpy as np
from dm_env import specs

from physics_tasks.environment.observations import flatten_observation
from physics_tasks.environment.stepping import final_discounts
from physics_tasks.environment.traced.hooks import NotTracedError, Stage, Tracer
from physics_tasks.jit.control import loop, routine, section, when
from physics_tasks.jit.functions import where
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Ints
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task
from physics_tasks.tracing.arrays import Traced
from physics_tasks.tracing.guard import Guard
from physics_tasks.tracing.stops import stop
from physics_tasks.tracing.ufuncs import truth
from physics_tasks.tree import Tree, map_leaves

# The stages, in their order, each as a bit. The physics comes after the first.
ACT, REWARD, OBSERVE, END, PHYSICS = 1, 2, 4, 8, 16
STAGES = (ACT, REWARD, OBSERVE, END)
ACTION, OBSERVATION = "action ", "observation "  # With a number, they name an array.
_HOOKS = ("before_step", "after_step", "get_reward", "get_observation", "get_termination")


@dataclasses.dataclass
class StepTrace:
    """`layouts` and `sources` are the `Tracer`'s.

    Attributes:
        action: The names of its arrays, in its own form. Likewise `observation`.
    """

    stages: dict[int, Stage]
    layouts: dict[str, tuple[tuple[int, ...], np.dtype]]
    sources: dict[str, np.ndarray]
    action: Tree
    observation: Tree

    def errors(self) -> list[Exception]:
        """Those of all the stages. The kernel numbers them from 1."""
        return [error for stage in self.stages.values() for error in stage.errors]


def hook_calls(task: Task, physics: Physics, flattens: bool) -> dict[int, Callable[..., Tree]]:
    """What each stage runs. The first takes the action."""

    def reward() -> Tree:
        task.after_step(physics)
        return task.get_reward(physics)

    def observe() -> Tree:
        seen = task.get_observation(physics)
        return flatten_observation(seen, batch_shape=physics.batch_shape) if flattens else seen

    return {
        ACT: lambda action: task.before_step(action, physics),
        REWARD: reward,
        OBSERVE: observe,
        END: lambda: task.get_termination(physics),
    }


def _named(prefix: str, tree: Tree) -> Tree:
    numbers = itertools.count()
    return map_leaves(lambda _: f"{prefix}{next(numbers)}", tree)


def trace(task: Task, physics: Physics, spec: Tree, flattens: bool, guard: Guard) -> StepTrace:
    """Traces a step with actions of this spec.

    Raises:
        NotTracedError: If the hooks have to run in Python.
    """
    first = _trace(task, physics, spec, flattens, guard, (3,))
    second = _trace(task, physics, spec, flattens, Guard(), (4,))
    if any(first.stages[bit].formulas != second.stages[bit].formulas for bit in STAGES):
        raise NotTracedError("their numbers depend on the number of rows, or on a row's place")
    return first


def _trace(
    task: Task, physics: Physics, spec: Tree, flattens: bool, guard: Guard, rows: tuple[int]
) -> StepTrace:
    tracer, calls = Tracer(task, physics, guard, rows), hook_calls(task, physics, flattens)
    names, forms = _named(ACTION, spec), []

    def action_input(name: str, part: specs.Array) -> Traced:
        return tracer.inputs.add(name, part.shape, part.dtype).copy()

    def act() -> None:
        calls[ACT](map_leaves(action_input, names, spec, mapping=dict))

    def one_a_row(name: str, value: Tree) -> Mapping[str, Traced]:
        if (array := Traced.of(value)).shape != rows:
            stop(f"gives a {name} that is not one number for each row")
        return {name: array.astype(float)}

    def observe() -> Mapping[str, Traced]:
        arrays: dict[str, Traced] = {}
        forms.append(_named(OBSERVATION, seen := calls[OBSERVE]()))
        map_leaves(lambda name, part: arrays.update({name: Traced.of(part)}), forms[0], seen)
        return arrays

    def end() -> Mapping[str, Traced]:
        final = calls[END]()
        return {} if final is None else one_a_row("termination", final_discounts(final))

    with tracer.tracing("step", *_HOOKS):
        if getattr(physics.step, "__func__", None) is not Physics.step:
            stop("steps a physics that has a step of its own")
        bodies = (act, lambda: one_a_row("reward", calls[REWARD]()), observe, end)
        stages = dict(zip(STAGES, map(tracer.stage, bodies), strict=True))
    return StepTrace(stages, tracer.layouts, tracer.sources, names, forms[0])


def write_kernel(step: StepTrace, job: Job) -> None:
    """Traces the kernel. It runs the stages whose bits are in "stages", "repeats" times.

    Each repeat has its own actions, reward and termination, "row count" rows after the last. Where
    the physics has failed the reward is NaN or, if the kernel "stops", the group is "unfinished".
    """
    errors = itertools.count(1)
    for repeat in loop(job["repeats"]):
        emit = _Emitter(step, job, repeat, errors)
        emit.stage(ACT, Mask.of(False))
        with when((job["stages"] & PHYSICS) > 0):
            job.call("physics")
        failed = job.read("failed", 1, [0])[0] > 0
        with when(unfinished := failed.any() & job.wants("stops")):
            job.publish("unfinished", 1, [0], [Real.of(1)], bool)
        with section() as rest:
            rest.go_on_if(~unfinished)
            for bit in (REWARD, OBSERVE, END):
                emit.stage(bit, failed)


@dataclasses.dataclass
class _Emitter:
    step: StepTrace
    job: Job
    repeat: Int
    error_numbers: "itertools.count[int]"

    def _array(self, name: str) -> tuple[Int, int]:
        """Its address, and the length of a row."""
        shape, dtype = self.step.layouts[name]
        start, length = self.job[name], math.prod(shape)
        if name.startswith((ACTION, "reward", "termination")):
            start += self.repeat * self.job["row count"] * (length * dtype.itemsize)
        return start, length

    def stage(self, bit: int, failed: Mask) -> None:
        job, stage, layouts = self.job, self.step.stages[bit], self.step.layouts
        with when((job["stages"] & bit) > 0), routine("stage"):
            inputs: dict[Hashable, Real] = {}
            for name, places in stage.formulas.inputs.items():
                read = job.read(*self._array(name), places, layouts[name][1])
                inputs |= {(name, place): value for place, value in zip(places, read, strict=True)}
            results = iter(stage.formulas.emit(inputs))
            for name, places in stage.writes.items():
                values = list(itertools.islice(results, len(places)))
                if name == "reward":
                    values = [where(failed, math.nan, values[0])]
                elif name == "termination":
                    with when(values[0].equals(values[0])):
                        Ints(job["events"])[0] = 1
                job.publish(*self._array(name), places, values, layouts[name][1])
            for condition in results:
                with when(truth(condition) & ~failed):
                    Ints(job["events"])[1] = next(self.error_numbers)
