"""The checks on one environment."""

import copy
from collections.abc import Iterator, Sequence

from physics_tasks.backends.data_fields import lives_outside_state
from physics_tasks.environment.single import Environment
from physics_tasks.errors import PhysicsError, RefusalError
from physics_tasks.models import fields
from physics_tasks.models.edits import edit_rules
from physics_tasks.tools.check import outputs, shared, watchers
from physics_tasks.tools.check.problems import (
    Kind,
    Problem,
    describe_error,
    describe_suspects,
    of_refusal,
)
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
    except RefusalError as error:
        return [of_refusal(error)]
    except Exception as error:
        remedy = "make it run, both before a reset (for the specs) and after. Then check again."
        return [Problem(Kind.ERROR, describe_error(error), remedy)]


def _check(env: Environment, rebuilt: Environment, steps: int) -> Iterator[Problem]:
    variables = copy.deepcopy(env.task.episode)
    attributes = watchers.Attributes(env)
    watching: list[watchers.Watcher] = [watchers.GlobalStreams(), attributes]
    watching += watchers.ModelEdits(env), watchers.Specs(env)
    outside = shared.Outside(env.task)
    copies = copy.deepcopy(rebuilt), copy.deepcopy(rebuilt)
    first = _play(env, SEED, steps, watching)
    _play(env, SEED + 1, steps, watching)
    problems = [problem for watcher in watching for problem in watcher.problems()]
    yield from problems
    if any(problem.kind is Kind.RANDOM for problem in problems):
        return

    explained = any(problem.kind is Kind.STATE for problem in problems)
    if difference := _difference(first, _play(rebuilt, SEED, steps)):
        if not explained:
            yield outside.problem(difference) if outside.changed() else _unseeded(difference)
    elif explained:
        return
    elif difference := _difference(first, _play(copies[0], SEED, steps, beside=copies[1])):
        yield outside.problem(difference)
    elif difference := _lost_by_snapshot(*copies, steps):
        yield Problem(
            Kind.STATE,
            f"an environment that is restored from another's snapshot differs in {difference}."
            + describe_suspects(outside.changed()),
            "keep what changes in self.episode, where a snapshot finds it.",
        )
    else:
        vars(env.task)["episode"] = variables  # These may count episodes on purpose.
        if difference := _difference(first, _play(env, SEED, steps)):
            edited = env.physics.baseline.edited(fields.Views(env.physics.model.ptr))
            edited = [name for name in edited if name not in edit_rules.CONSTANTS]
            yield from attributes.own_streams() or [
                _carry_over(difference, [*attributes.changed, *edited])
            ]


def _lost_by_snapshot(source: Environment, target: Environment, steps: int) -> str | None:
    if lives_outside_state(source.physics.model.ptr):  # It has no snapshots.
        return None
    actions = UniformActions(source.action_spec(), SEED)
    source.reset(SEED)
    source.step(actions.draw())
    snapshot, future = source.snapshot(), [actions.draw() for _ in range(steps)]
    expected = [outputs.of_step(source, source.step(action)) for action in future]
    target.restore(snapshot)
    return _difference(expected, [outputs.of_step(target, target.step(a)) for a in future])


def _unseeded(difference: str) -> Problem:
    return Problem(
        Kind.RANDOM,
        f"two environments with the same seed and actions differ in {difference}.",
        f"{watchers.USE_SELF_RANDOM} Look for default_rng() or a clock, in the hooks and in the "
        "factory.",
    )


def _carry_over(difference: str, suspects: list[str]) -> Problem:
    return Problem(
        Kind.CARRY_OVER,
        f"after reset(seed=...), a used environment differs from a new one in {difference}."
        + describe_suspects(suspects),
        "set each value anew in initialize_episode. Scale a model field from "
        "physics.baseline.values, not from the last episode's. Keep what should last, such as a "
        "curriculum, in self.episode.",
    )


def _play(
    env: Environment,
    seed: int,
    steps: int,
    watching: Sequence[watchers.Watcher] = (),
    beside: Environment | None = None,
) -> list[outputs.Outputs]:
    """Plays a few episodes. An environment `beside` it steps in between, with other draws."""
    if beside:
        beside.reseed(seed + 1)
        others = UniformActions(beside.action_spec(), seed + 1)
    env.reseed(seed)
    actions, played = UniformActions(env.action_spec(), seed), []
    for _ in range(_EPISODES):
        for step in range(steps + 1):
            time_step = env.step(actions.draw()) if step else env.reset()
            played.append(outputs.of_step(env, time_step))
            for watcher in watching:
                watcher.look(time_step)
            if beside:
                beside.step(others.draw())
            if time_step.last():
                break
    return played


def _difference(a: list[outputs.Outputs], b: list[outputs.Outputs]) -> str | None:
    return next(filter(None, map(outputs.first_difference, a, b)), None)
