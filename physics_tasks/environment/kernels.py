"""An environment's way to the kernel of its task, which the default back end never loads."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from physics_tasks.backends.base import Kernels
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree

if TYPE_CHECKING:
    from physics_tasks.environment.traced.renewal import Renewed
    from physics_tasks.environment.traced.steps import StepKernel
    from physics_tasks.tracing.guard import Guard

Owner = TypeVar("Owner")


def for_steps(
    physics: Physics, make: Callable[[Owner, "Guard"], "StepKernel"]
) -> "Renewed[Owner, StepKernel] | None":
    """What keeps the kernel up to date, if this back end can run one."""
    if not isinstance(physics.backend, Kernels):
        return None
    from physics_tasks.environment.traced.renewal import Renewed

    return Renewed(make)


def step_kernel(
    task: Task, physics: Physics, spec: Tree, flattens: bool, guard: "Guard"
) -> "StepKernel":
    """A new `StepKernel`."""
    from physics_tasks.environment.traced.steps import StepKernel

    return StepKernel(task, physics, spec, flattens, guard)


def why_not(kernel: "StepKernel | None", traced: "Renewed[Owner, StepKernel] | None") -> str | None:
    """None if there is a kernel."""
    if traced is None:
        return "the back end is not the compiled one"
    return None if kernel else traced.reason
