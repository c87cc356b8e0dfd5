"""Compares the rows of a batch with the same environments alone."""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np

from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import Env
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.single import Environment
from physics_tasks.environment.stepping import final_discounts
from physics_tasks.errors import RefusalError
from physics_tasks.tools.check import outputs
from physics_tasks.tools.check.outputs import Outputs
from physics_tasks.tools.check.problems import Kind, Problem, describe_error, of_refusal
from physics_tasks.tools.policies import UniformActions
from physics_tasks.tree import take

_SEEDS = [0, 1, 2]
_TOLERANCE = 1e-6  # A task may round otherwise on a batch.
_SCRAMBLES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_HOOKS = {
    "state": "before_step or after_step",
    "observation": "get_observation",
    "reward": "get_reward",
    "termination": "get_termination",
    "discount": "get_termination",
    "info": "get_info",
}
_REMEDY = (
    "index from the end, as in qpos[..., 0], give every sum, norm, any and max axis=-1, and use "
    "np.where in place of if. Or derive from pt.Task, "
    "which batches in a slower loop."
)

Pair = tuple[Outputs, list[Outputs]]  # Of the batch, and of each row alone.


def check(env: Environment, steps: int) -> list[Problem]:
    """The first way in which a batch of this `ArrayTask` fails, or differs from its rows."""
    singles = [copy.deepcopy(env) for _ in _SEEDS]
    try:
        with batch(env, len(_SEEDS), _SEEDS, num_threads=1) as envs:
            if not isinstance(envs, ArrayBatch):
                return []
            for trial in (_episodes(envs, singles, steps), _scrambles(envs, singles)):
                if finding := next(filter(None, map(_compare, trial)), None):
                    return [Problem(Kind.AXIS, finding, _REMEDY)]
    except RefusalError as error:  # Of something that no watcher saw change.
        return [of_refusal(error)]
    except Exception as error:
        hint = _integers_hint(env) if isinstance(error, TypeError) else ""
        return [Problem(Kind.AXIS, f"in a batch, {describe_error(error)}", hint + _REMEDY)]
    return []


def _integers_hint(env: Environment) -> str:
    """`+=` turns one environment's integer into a float, and cannot do that to a batch's array."""
    (fresh := copy.deepcopy(env)).reset()
    names = [name for name, value in vars(fresh.task.episode).items() if value.dtype.kind == "i"]
    listed = " or ".join(f"self.episode.{name}" for name in names)
    return f"if {listed} is to hold fractions, start it as 0.0, not 0. Otherwise " if names else ""


def check_backend(env: Environment, steps: int, backend: str) -> list[Problem]:
    """Why another back end does not run the task. Its rounding rules out comparing the rows."""
    actions = UniformActions(env.action_spec(), 0)
    try:
        with batch(env, len(_SEEDS), _SEEDS, num_threads=1, backend=backend) as envs:
            envs.reset()
            for _ in range(steps):
                envs.step(actions.draw(len(_SEEDS)))
    except ValueError as error:
        return [Problem(Kind.BACKEND, f"{error}.", "change that, or keep to the default back end.")]
    return []


def _compare(pair: Pair) -> str | None:
    together, alone = pair
    expected = {name: np.stack([row[name] for row in alone]) for name in alone[0]}
    name = outputs.first_difference(together, expected, _TOLERANCE)
    if name is None:
        return None
    start = f"in a batch, {name} from {_HOOKS[name.partition('[')[0]]}"
    if name not in together or name not in expected:
        return f"{start} is {'missing' if name in expected else 'there, and is missing alone'}."
    got, wanted = together[name], expected[name]
    if got.shape != wanted.shape:
        return f"{start} has shape {got.shape}, not {wanted.shape}."
    where = tuple(np.argwhere(~np.isclose(got, wanted, _TOLERANCE, _TOLERANCE, equal_nan=True))[0])
    return f"{start} holds {got[where]} in row {where[0]}, and that row alone has {wanted[where]}."


def _episodes(envs: ArrayBatch, singles: list[Environment], steps: int) -> Iterator[Pair]:
    """Random play, and again after one row's reset has put the rows out of step."""
    actions = UniformActions(envs.action_spec(), 0)
    latest = [env.reset(seed) for env, seed in zip(singles, _SEEDS, strict=True)]
    time_step = envs.reset()
    for step in range(2 * steps + 1):
        yield outputs.of_step(envs, time_step), list(map(outputs.of_step, singles, latest))
        if step == steps:
            latest = [singles[0].reset(), *(one._replace(reward=0.0) for one in latest[1:])]
            time_step = envs.reset(np.arange(len(singles)) == 0)
            continue
        action = actions.draw(len(singles))
        own = copy.deepcopy(action)  # A task may write to its action.
        latest = [env.step(take(own, row)) for row, env in enumerate(singles)]
        time_step = envs.step(action)


def _scrambles(envs: ArrayBatch, singles: list[Environment]) -> Iterator[Pair]:
    """States far from the start, where episodes end and sparse rewards may be earned."""
    random = np.random.default_rng(0)
    for scale in _SCRAMBLES:
        with contextlib.ExitStack() as stack:
            for physics in (env.physics for env in singles):
                stack.enter_context(physics.suppress_physics_errors())
                for field in (physics.data.qpos, physics.data.qvel):
                    field += random.normal(0, scale, field.shape)
            states = np.stack([env.physics.backend.read_state() for env in singles])
            envs.physics.backend.write_state(states)
            envs.physics.forward()
            for env in singles:
                env.physics.forward()
            try:
                alone = [_ask(env) for env in singles]
            except Exception:  # A task need not cope with states that it never reaches.
                return
        yield _ask(envs), alone


def _ask(env: Env) -> Outputs:
    task, physics = env.task, env.physics
    with np.errstate(all="ignore"):
        reward, observation = task.get_reward(physics), task.get_observation(physics)
        end, info = task.get_termination(physics), task.get_info(physics)
    discounts = np.full(physics.batch_shape, np.nan) if end is None else final_discounts(end)
    return outputs.table(observation=observation, reward=reward, termination=discounts, info=info)
