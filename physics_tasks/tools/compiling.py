"""Tells how much of an environment runs as compiled code on the compiled back end."""

import dataclasses

from physics_tasks import copies
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import core_of
from physics_tasks.environment.make_batch import batch, on_backend
from physics_tasks.environment.single import Environment
from physics_tasks.errors import RefusalError
from physics_tasks.task.task import ArrayTask
from physics_tasks.tools.policies import UniformActions

_ROWS = 2


@dataclasses.dataclass(frozen=True)
class Compiling:
    """Whether the physics and the step-time hooks are compiled, and if one is not, the reason."""

    physics: bool
    hooks: bool
    reason: str | None = None

    def __str__(self) -> str:
        if self.hooks:
            return "On the compiled back end, its hooks and its physics run as one kernel."
        if self.physics:
            return f"On the compiled back end, its hooks run in Python: {self.reason}."
        return f"It cannot be compiled: {self.reason}."


def find(env: EnvLike, backend: str | None = None) -> Compiling:
    """Traces the hooks of a copy. Only for the back end "compiled" does it build a kernel too."""
    core = core_of(adapt(env))
    try:
        on_backend(
            copies.deep_copy(core, {}) if isinstance(core, Environment) else core, "compiled"
        )
    except RefusalError as error:
        return Compiling(False, False, error.finding)
    if not isinstance(core.task, ArrayTask):
        return Compiling(True, False, f"{core.name} is not an ArrayTask")
    try:
        with batch(core, _ROWS, 0, 1, backend=backend) as envs:
            envs.reset()
            envs.step(UniformActions(envs.action_spec(), 0).draw(_ROWS))  # It may fill a cache.
            reason = envs.untraced()
    except ValueError as error:
        reason = f"in a batch, {error}"
    return Compiling(True, reason is None, reason)
