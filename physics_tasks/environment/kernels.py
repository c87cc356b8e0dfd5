"""An environment's way to the kernel of its task, which the default back end never loads."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from physics_tasks.backends.base import Kernels
from physics_tasks.physics.action_specs import EitherPrecision
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree

if TYPE_CHECKING:
    from physics_tasks.environment.traced.renewal import Renewed
    from physics_tasks.environment.traced.steps import StepKernel
    from physics_tasks.tracing.guard import Guard

Owner = TypeVar("Owner")

NO_EPISODE = "no episode has started: reset first, and ask again"


def for_steps(
    physics: Physics, make: Callable[[Owner, "Guard"], "StepKernel"]
) -> "Renewed[Owner, StepKernel] | None":
    """What keeps the kernel up to date, if this back end can run one."""
    if not isinstance(physics.backend, Kernels):
        return None
    from physics_tasks.environment.traced.renewal import Renewed

    return Renewed(make)


@dataclasses.dataclass
class Precision:
    """The type of the latest action. Where a spec takes either, a kernel is for one of them."""

    latest: object = np.dtype(np.float32)

    def of(self, spec: Tree, guard: "Guard") -> Tree:
        """The spec of the actions that a new kernel gets."""
        if not isinstance(spec, EitherPrecision):
            return spec
        guard.attribute(self, "latest", self.latest, "the action's type")
        return spec.replace(dtype=self.latest)


def step_kernel(
    task: Task, physics: Physics, spec: Tree, flattens: bool, guard: "Guard"
) -> "StepKernel":
    """Traces the step-time hooks, compiles them, and compares the two.

    Raises:
        NotTracedError: If they have to run in Python.
    """
    from physics_tasks.environment.traced import comparison, step_trace, steps

    kernel = steps.StepKernel(task, physics, step_trace.trace(task, physics, spec, flattens, guard))
    comparison.compare(kernel, task, physics, spec, flattens)
    return kernel


def why_untraced(task: Task, physics: Physics, spec: Tree, flattens: bool) -> str | None:
    """What stops a trace of the step-time hooks, if anything does. It compiles nothing."""
    from physics_tasks.environment.traced import hooks, step_trace
    from physics_tasks.tracing.guard import Guard

    try:
        step_trace.trace(task, physics, spec, flattens, Guard())
    except hooks.NotTracedError as error:
        return str(error)
    return None
