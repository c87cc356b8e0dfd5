"""Finds the mistakes that authors of tasks make, and says how to mend each."""

import copy

from physics_tasks import backends
from physics_tasks.environment.adapted import adapt, is_environment
from physics_tasks.environment.base import core_of
from physics_tasks.environment.make_batch import EnvOrFactory, as_factory
from physics_tasks.environment.single import Environment
from physics_tasks.errors import require_count, type_name
from physics_tasks.task.task import ArrayTask
from physics_tasks.tools.check import alone, batched, unused
from physics_tasks.tools.check.problems import Kind, Problem, TaskCheckError

__all__ = ["Kind", "Problem", "TaskCheckError", "check_task", "find_problems"]

STEPS = 10


def check_task(
    env_or_factory: EnvOrFactory, steps: int = STEPS, *, backend: str = backends.DEFAULT
) -> None:
    """Raises `TaskCheckError`, which lists each problem and its remedy, unless the task is sound.

    Args:
        env_or_factory: An environment, which is copied, or a function that makes one. If the
            function has a parameter `random`, it gets a seed. Wrappers are left out.
        steps: The most steps of random actions in each trial episode.
        backend: One that must run the task too, as in `pt.batch`.
    """
    if problems := find_problems(env_or_factory, steps, backend=backend):
        raise TaskCheckError(problems)


def find_problems(
    env_or_factory: EnvOrFactory, steps: int = STEPS, *, backend: str = backends.DEFAULT
) -> list[Problem]:
    """As `check_task`, but returns the problems. Each has a `kind`, a `finding` and a `remedy`."""
    require_count("steps", steps)
    backends.check_name(backend)
    env = _build(env_or_factory)
    problems = alone.check(copy.deepcopy(env), _build(env_or_factory), steps)
    # Most other faults would make a batch differ from its rows too.
    if isinstance(env.task, ArrayTask) and all(problem.kind is Kind.SPEC for problem in problems):
        problems += batched.check(env, steps)
    if backend != backends.DEFAULT and all(problem.kind is Kind.SPEC for problem in problems):
        problems += batched.check_backend(env, steps, backend)
    # Other faults may keep the task from running at all.
    return problems or [*unused.misspelt_hooks(env.task), *unused.ignored_actions(env, steps)]


def _build(env_or_factory: EnvOrFactory) -> Environment:
    env = as_factory(env_or_factory)[0](alone.SEED)
    core = core_of(adapt(env)) if is_environment(env) else None
    if not isinstance(core, Environment):
        raise TypeError(
            "check_task takes one pt.Environment, or a function that makes one, and got a "
            f"{type_name(env)}"
        )
    return core
