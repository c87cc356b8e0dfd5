"""Steps a second, for one environment and for a batch."""

import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import Callable, Collection, Iterable
from typing import cast

import numpy as np

from physics_tasks import backends
from physics_tasks.backends import profiler
from physics_tasks.backends.bare import Bare, beside
from physics_tasks.environment.adapted import adapt
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.factory import Factory
from physics_tasks.environment.single import Environment
from physics_tasks.errors import RefusalError
from physics_tasks.log import logger
from physics_tasks.task.task import Task
from physics_tasks.tools.bench import Figures, peers
from physics_tasks.tools.episodes import episode_steps
from physics_tasks.tools.policies import UniformActions
from physics_tasks.tree import Tree, take

_STEPS_A_TURN = 50
_WARM_UP_STEPS = 2
_SINGLE_EPISODES = 3  # One alone is over in milliseconds.


@dataclasses.dataclass
class Contestant:
    """Something that runs episodes, within `setting`, and the time that it has taken."""

    reset: Callable[[], object]
    step: Callable[[np.ndarray], object]
    setting: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    counts_resets: bool = True
    resetting: float = 0
    stepping: float = 0


def race(
    contestants: Iterable[Contestant], actions: Callable[[int], Tree], steps: int, limit: int
) -> None:
    """Runs one episode of each, in turns and with the same actions.

    If `steps` stops short of the episode's `limit`, the reset is charged in proportion.
    """
    order = list(contestants)
    for contestant in order:
        with contestant.setting():
            start = time.perf_counter()
            contestant.reset()
            if contestant.counts_resets:
                contestant.resetting += (time.perf_counter() - start) * steps / limit
    for done in range(0, steps, _STEPS_A_TURN):
        count = min(_STEPS_A_TURN, steps - done)
        drawn = actions(count)
        turn = [take(drawn, i) for i in range(count)]
        order = order[1:] + order[:1]
        for contestant in order:
            with contestant.setting():
                step, start = contestant.step, time.perf_counter()
                for action in turn:
                    step(action)
                contestant.stepping += time.perf_counter() - start


def bare(env: Environment | ArrayBatch) -> Contestant:
    """MuJoCo and nothing else, from the states and models that `env` resets to."""
    one = env.like_row(0) if isinstance(env, ArrayBatch) else env
    return _stepping(beside(env.physics.backend, one.physics_steps), env)


def physics_alone(envs: ArrayBatch, leader: ArrayBatch) -> Contestant:
    """A batch's own back end, with no hook around a step, under the actions of `leader`."""
    step = functools.partial(envs.physics.backend.step, envs.like_row(0).physics_steps, True)
    return _stepping(Bare(envs.physics.data.ctrl, step, envs.reset), leader)


def _stepping(physics: Bare, env: Environment | ArrayBatch) -> Contestant:
    """Only sets the controls and steps, under the actions of `env`."""
    controls, advance, follow = physics
    width, ours = controls.shape[-1], env.physics.data.ctrl
    # If an action does not end in MuJoCo's controls, the bare loop holds our latest ones.
    direct = type(env.task).action_spec is Task.action_spec

    def step(action: np.ndarray) -> None:
        controls[:] = action[..., action.shape[-1] - width :] if direct else ours
        advance()

    return Contestant(follow, step, counts_resets=False)


def _rates(
    env: Env, contestants: dict[str, Contestant], episodes: int, max_steps: int | None
) -> Figures:
    """Each contestant's steps a second, over episodes as long as those of `env`."""
    actions, limit = UniformActions(env.action_spec(), seed=0), episode_steps(env)
    steps = min(limit, max_steps or limit)
    for _ in range(episodes):
        race(contestants.values(), lambda n: actions.draw(n, *env.batch_shape), steps, limit)
    total = episodes * steps * math.prod(env.batch_shape)
    return {name: total / (one.resetting + one.stepping) for name, one in contestants.items()}


def measure_single(target: Factory[Env], max_steps: int | None, names: Collection[str]) -> Figures:
    """Steps a second of one environment: on the named back ends, dm_control's and bare MuJoCo."""
    env, contestants = adapt(target(random=0)), {}
    if backends.DEFAULT in names:
        contestants["single"] = Contestant(env.reset, env.step)
        if isinstance(core := core_of(env), Environment):  # No other says how it steps its physics.
            contestants["bare_mujoco"] = bare(core)
    with contextlib.suppress(RefusalError):  # `measure_batch` says why.
        if "compiled" in names:
            (compiled := target(random=0, backend="compiled")).reset()
            contestants["compiled_single"] = Contestant(compiled.reset, compiled.step)
    if contestants and (theirs := peers.dm_control_env(target.name)):
        contestants["dm_control"] = Contestant(theirs.reset, theirs.step, profiler.running)
    return _rates(env, contestants, _SINGLE_EPISODES, max_steps)


def measure_batch(
    target: Factory[Env], num_envs: int, threads: int, max_steps: int | None, names: Collection[str]
) -> Figures:
    """Steps a second of a batch on each of the named back ends, and of EnvPool and a bare Batch.

    The compiled back end also runs without its task. The resets' share is of the first batch.
    """
    with contextlib.ExitStack() as stack:

        def make(name: str) -> BatchEnvironment:
            return stack.enter_context(target.batch(num_envs, 0, threads, backend=name))

        batches = {"batch": make(backends.DEFAULT)} if backends.DEFAULT in names else {}
        if "compiled" in names:
            try:
                batches |= {"compiled": make("compiled"), "compiled_physics": make("compiled")}
            except ValueError as refusal:
                logger.warning("%s is not timed as compiled code: %s", target.name, refusal)
        if not batches:
            return {}
        for envs in batches.values():
            _warm_up(envs)
        contestants = {key: Contestant(envs.reset, envs.step) for key, envs in batches.items()}
        first, ours = next(zip(batches.values(), contestants.values(), strict=True))
        if isinstance(core := core_of(first), ArrayBatch):
            contestants["bare_batch"] = bare(core)
            if "compiled_physics" in batches:
                alone = cast(ArrayBatch, core_of(batches["compiled_physics"]))
                contestants["compiled_physics"] = physics_alone(alone, core)
        if "batch" in batches:
            pool = peers.envpool_envs(target.name, num_envs, first.num_threads)
            if pool is not None:
                contestants["envpool"] = Contestant(pool.reset, pool.step)
        rates = _rates(first, contestants, 1, max_steps)
    return rates | {"reset_share": ours.resetting / (ours.resetting + ours.stepping)}


def _warm_up(envs: BatchEnvironment) -> None:
    """Builds the scratch models of resets, and compiles for the fields that the task reads."""
    actions = UniformActions(envs.action_spec(), seed=0)
    envs.reset()
    for _ in range(_WARM_UP_STEPS):
        envs.step(actions.draw(envs.num_envs))
