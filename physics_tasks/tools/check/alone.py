"""The checks on one environment."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

from physics_tasks.environment.single import Environment
from physics_tasks.errors import PhysicsError
from physics_tasks.tools.check import outputs, watchers
from physics_tasks.tools.check.problems import Kind, Problem, describe_error
from physics_tasks.tools.policies import UniformActions

SEED = 0

_EPISODES = 2


def check(env: Environment, rebuilt: Environment, steps: int) -> list[Problem]:
    """Runs an environment under the watchers, and compares it with a second build and itself."""
    try:
        return list(_check(env, rebuilt, steps))
    except PhysicsError as error:
        remedy = (
            "limit the actuators with ctrlrange, add damping or armature, shorten the timestep, "
            "or start episodes free of deep contacts."
        )
        return [Problem(Kind.DIVERGENCE, f"under random actions, {error}.", remedy)]
    except Exception as error:
        remedy = "make it run, both before a reset (for the specs) and after. Then check again."
        return [Problem(Kind.ERROR, describe_error(error), remedy)]


def _check(env: Environment, rebuilt: Environment, steps: int) -> Iterator[Problem]:
    variables = copy.deepcopy(env.task.episode)
    attributes = watchers.Attributes(env)
    watching: list[Any] = [watchers.GlobalStreams(), attributes]
    watching += watchers.ModelEdits(env), watchers.Specs(env)
    first = _play(env, SEED, steps, watching)
    _play(env, SEED + 1, steps, watching)
    problems = [problem for watcher in watching for problem in watcher.problems()]
    yield from problems
    if any(problem.kind is Kind.RANDOM for problem in problems):
        return

    if difference := _difference(first, _play(rebuilt, SEED, steps)):
        yield Problem(
            Kind.RANDOM,
            f"two environments with the same seed and actions differ in {difference}.",
            f"{watchers.USE_SELF_RANDOM} Look for default_rng(), a clock or a global variable, "
            "in the hooks and in the factory.",
        )
    elif not any(problem.kind is Kind.STATE for problem in problems):
        vars(env.task)["episode"] = variables  # These may count episodes on purpose.
        if difference := _difference(first, _play(env, SEED, steps)):
            edited = env.physics.baseline.edited(env.physics.model.ptr)
            yield from attributes.own_streams() or [
                _carry_over(difference, [*attributes.changed, *edited])
            ]


def _carry_over(difference: str, suspects: list[str]) -> Problem:
    return Problem(
        Kind.CARRY_OVER,
        f"after reset(seed=...), a used environment differs from a new one in {difference}."
        + (f" These changed along the way: {', '.join(suspects)}." if suspects else ""),
        "set each value anew in initialize_episode. Scale a model field from "
        "physics.baseline.values, not from the last episode's. Keep what should last, such as a "
        "curriculum, in self.episode.",
    )


def _play(
    env: Environment, seed: int, steps: int, watching: Sequence[Any] = ()
) -> list[outputs.Outputs]:
    env.reseed(seed)
    actions, played = UniformActions(env.action_spec(), seed), []
    for _ in range(_EPISODES):
        for step in range(steps + 1):
            time_step = env.step(actions.draw()) if step else env.reset()
            played.append(outputs.of_step(env, time_step))
            for watcher in watching:
                watcher.look(time_step)
            if time_step.last():
                break
    return played


def _difference(a: list[outputs.Outputs], b: list[outputs.Outputs]) -> str | None:
    return next(filter(None, map(outputs.first_difference, a, b)), None)
