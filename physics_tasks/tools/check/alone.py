"""The checks on one environment."""

import copy
from collections.abc import Callable, Iterator, Sequence

import dm_env

from physics_tasks.backends.data_fields import lives_outside_state
from physics_tasks.environment.single import Environment
from physics_tasks.errors import PhysicsError, RefusalError
from physics_tasks.models import fields
from physics_tasks.models.edits import edit_rules
from physics_tasks.tools.check import outputs, shared, watchers
from physics_tasks.tools.check.problems import Kind, Problem, describe_error, of_refusal
from physics_tasks.tools.policies import UniformActions

SEED = 0

_EPISODES = 2
# The finding and the remedy for each way in which two runs that should be equal can differ.
_DIFFERENCES = {
    Kind.RANDOM: (
        "two environments with the same seed and actions differ in {}.",
        f"{watchers.USE_SELF_RANDOM} Look for default_rng() or a clock, in the hooks and in the "
        "factory.",
    ),
    Kind.SHARED: (
        "running one environment changes the {} of another.",
        "keep nothing of an episode in a global, a closure or the class: use self.episode.",
    ),
    Kind.STATE: (
        "an environment that is restored from another's snapshot differs in {}.",
        "keep what changes in self.episode, where a snapshot finds it.",
    ),
    Kind.CARRY_OVER: (
        "after reset(seed=...), a used environment differs from a new one in {}.",
        "set each value anew in initialize_episode. Scale a model field from "
        "physics.baseline.values, not from the last episode's. Keep what should last, such as a "
        "curriculum, in self.episode.",
    ),
}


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
    drawn_from = shared.watch(shared.streams)
    attributes, edits = watchers.Attributes(env), watchers.ModelEdits(env)
    specs, changed = watchers.Specs(env), shared.watch(lambda: shared.variables(env.task))
    copies = copy.deepcopy(rebuilt), copy.deepcopy(rebuilt)

    def look(time_step: dm_env.TimeStep) -> None:
        attributes.look()
        edits.look()
        specs.look(time_step)

    first = _play(env, SEED, steps, look)
    _play(env, SEED + 1, steps, look)
    for stream in (streams := drawn_from()):
        yield Problem(Kind.RANDOM, f"the task draws from {stream}.", watchers.USE_SELF_RANDOM)
    problems = [*attributes.problems(), *edits.problems(), *specs.problems.values()]
    yield from problems
    kinds = {problem.kind for problem in problems}
    if streams or kinds & {Kind.RANDOM, Kind.STATE}:  # These would explain any difference below.
        return

    if output := _difference(first, _play(rebuilt, SEED, steps)):
        yield _differs(Kind.SHARED if changed() else Kind.RANDOM, output, changed())
    elif output := _difference(first, _play_beside(*copies, steps)):
        yield _differs(Kind.SHARED, output, changed())
    elif output := _lost_by_snapshot(*copies, steps):
        yield _differs(Kind.STATE, output, changed())
    else:
        vars(env.task)["episode"] = variables  # These may count episodes on purpose.
        if output := _difference(first, _play(env, SEED, steps)):
            edited = env.physics.baseline.edited(fields.Views(env.physics.model.ptr))
            suspects = [*attributes.changed, *(n for n in edited if n not in edit_rules.CONSTANTS)]
            yield from attributes.own_streams() or [_differs(Kind.CARRY_OVER, output, suspects)]


def _differs(kind: Kind, output: str, suspects: Sequence[str]) -> Problem:
    finding, remedy = _DIFFERENCES[kind]
    hint = f" These changed along the way: {', '.join(suspects)}." if suspects else ""
    return Problem(kind, finding.format(output) + hint, remedy)


def _lost_by_snapshot(source: Environment, target: Environment, steps: int) -> str | None:
    if lives_outside_state(source.physics.model.ptr):  # It has no snapshots.
        return None
    actions = UniformActions(source.action_spec(), SEED)
    source.reseed(SEED)
    source.reset()
    source.step(actions.draw())
    snapshot, future = source.snapshot(), [actions.draw() for _ in range(steps)]
    expected = [outputs.of_step(source, source.step(action)) for action in future]
    target.restore(snapshot)
    return _difference(expected, [outputs.of_step(target, target.step(a)) for a in future])


def _play_beside(env: Environment, other: Environment, steps: int) -> list[outputs.Outputs]:
    """Plays while another environment steps in between, with other draws."""
    other.reseed(SEED + 1)
    actions = UniformActions(other.action_spec(), SEED + 1)
    return _play(env, SEED, steps, lambda time_step: other.step(actions.draw()))


def _play(
    env: Environment, seed: int, steps: int, look: Callable[[dm_env.TimeStep], object] | None = None
) -> list[outputs.Outputs]:
    """Plays a few episodes, and calls `look` after each reset and step."""
    env.reseed(seed)
    actions, played = UniformActions(env.action_spec(), seed), []
    for _ in range(_EPISODES):
        for step in range(steps + 1):
            time_step = env.step(actions.draw()) if step else env.reset()
            played.append(outputs.of_step(env, time_step))
            if look:
                look(time_step)
            if time_step.last():
                break
    return played


def _difference(a: list[outputs.Outputs], b: list[outputs.Outputs]) -> str | None:
    return next(filter(None, map(outputs.first_difference, a, b)), None)
