"""Steps a second, for one environment and for a batch."""

import contextlib
import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from physics_tasks.backends import profiler
from physics_tasks.backends.bare import beside
from physics_tasks.environment.adapted import (
    adapt,
)
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.factory import Factory
from physics_tasks.environment.single import Environment
from physics_tasks.task.task import Task
from physics_tasks.tools.bench import peers
from physics_tasks.tools.episodes import episode_steps
from physics_tasks.tools.policies import UniformActions
from physics_tasks.tree import Tree, take

_STEPS_A_TURN = 50
_SINGLE_EPISODES = 3  # One alone is over in milliseconds.

# Each ratio's numerator and denominator.
RATIOS = {
    "single_vs_dm_control": ("single", "dm_control"),
    "batch_vs_envpool": ("batch", "envpool"),
    "batch_vs_bare": ("batch", "bare_batch"),
}


@dataclasses.dataclass
class Contestant:
    """Something that runs episodes, within `setting`, and the time that it has taken."""

    reset: Callable[[], object]
    step: Callable[[np.ndarray], object]
    setting: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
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
    controls, advance, follow = beside(env.physics.backend, one.n_sub_steps)
    width, ours = controls.shape[-1], env.physics.data.ctrl
    # If an action does not end in MuJoCo's controls, the bare loop holds our latest ones.
    direct = type(env.task).action_spec is Task.action_spec

    def step(action: np.ndarray) -> None:
        controls[:] = action[..., action.shape[-1] - width :] if direct else ours
        advance()

    return Contestant(follow, step)


def _rates(contestants: dict[str, Contestant], steps: int) -> dict[str, float]:
    return {name: steps / (c.resetting + c.stepping) for name, c in contestants.items()}


def measure_single(target: Factory[Env], max_steps: int | None = None) -> dict[str, float]:
    """Steps a second of one environment: ours, dm_control's and bare MuJoCo."""
    env = adapt(target(random=0))
    contestants = {"single": Contestant(env.reset, env.step)}
    if isinstance(core := core_of(env), Environment):  # No other says how it steps its physics.
        contestants["bare_mujoco"] = bare(core)
    if theirs := peers.dm_control_env(target, seed=0):
        contestants["dm_control"] = Contestant(theirs.reset, theirs.step, profiler.running)
    actions, limit = UniformActions(env.action_spec(), seed=0), episode_steps(env)
    steps = min(limit, max_steps or limit)
    for _ in range(_SINGLE_EPISODES):
        race(contestants.values(), actions.draw, steps, limit)
    return _rates(contestants, steps * _SINGLE_EPISODES)


def measure_batch(
    target: Factory[Env], num_envs: int, num_threads: int | None, max_steps: int | None = None
) -> dict[str, float]:
    """Steps a second of a batch: ours, EnvPool's and a bare Batch. Also our resets' share."""
    with target.batch(num_envs, 0, num_threads) as envs:
        envs.step(None)  # A batch's first reset also builds its scratch models.
        ours = Contestant(envs.reset, envs.step)
        contestants = {"batch": ours}
        if isinstance(core := core_of(envs), ArrayBatch):
            contestants["bare_batch"] = bare(core)
        if (pool := peers.envpool_envs(target, num_envs, envs.num_threads, seed=0)) is not None:
            contestants["envpool"] = Contestant(pool.reset, pool.step)
        actions, limit = UniformActions(envs.action_spec(), seed=0), episode_steps(envs)
        steps = min(limit, max_steps or limit)
        race(contestants.values(), lambda count: actions.draw(count, num_envs), steps, limit)
    share = ours.resetting / (ours.resetting + ours.stepping)
    return _rates(contestants, steps * num_envs) | {"reset_share": share}


def measure(
    target: Factory[Env], num_envs: int, num_threads: int | None, max_steps: int | None = None
) -> dict[str, Any]:
    """One task's row of the report: steps a second, and the `RATIOS` of those present."""
    row = measure_single(target, max_steps) | measure_batch(
        target, num_envs, num_threads, max_steps
    )
    ratios = {name: row[a] / row[b] for name, (a, b) in RATIOS.items() if b in row}
    return {"task": target.name, **row, **ratios}


def geometric_means(rows: list[dict[str, Any]]) -> dict[str, float]:
    """Each column's geometric mean, over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row if name != "task")
    columns = {name: [row[name] for row in rows if name in row] for name in names}
    return {
        name: statistics.geometric_mean(values)
        for name, values in columns.items()
        if all(0 < value < math.inf for value in values)
    }
