"""Runs a policy for whole episodes, on one environment or a batch."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterable

import dm_env
import numpy as np
import tqdm

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import Env
from physics_tasks.environment.batch import LAST, BatchEnvironment
from physics_tasks.errors import require_count
from physics_tasks.tools.policies import Policy
from physics_tasks.tree import Tree

STEPS_WITHOUT_LIMIT = 1000

# Called with each time step, and the action that led to it: None after a reset.
Watcher = Callable[[dm_env.TimeStep, Tree], None]


@dataclasses.dataclass
class Results:
    """An entry for each episode, row after row, and the time taken, with resets and policy.

    Attributes:
        successes: Whether `info["is_success"]` held as each ended, or None if the task has none.
    """

    returns: list[float]
    lengths: list[int]
    diverged: list[bool]
    seconds: float
    successes: list[bool] | None = None

    @property
    def success_rate(self) -> float | None:
        """The share of the episodes that ended in success, or None if the task tells of none."""
        return None if self.successes is None else sum(self.successes) / len(self.successes)

    @property
    def steps_per_second(self) -> float:
        """Control steps a second, over all rows."""
        return sum(self.lengths) / self.seconds


def episode_steps(env: Env, max_steps: int | None = None) -> int:
    """`max_steps` if given, or else the environment's step limit or `STEPS_WITHOUT_LIMIT`."""
    if max_steps is not None:
        return require_count("max_steps", max_steps)
    return STEPS_WITHOUT_LIMIT if math.isinf(env.step_limit) else int(env.step_limit)


def run_episodes(
    env: EnvLike,
    policy: Policy,
    episodes: int = 1,
    max_steps: int | None = None,
    progress: bool = False,
    watchers: Iterable[Watcher] = (),
) -> Results:
    """Runs a policy for whole episodes, and returns what each earned.

    The rows of a batch start each episode together: one that ends early waits for the others.

    Args:
        env: One environment or a batch.
        policy: A function from a time step to an action.
        episodes: How many each row runs.
        max_steps: Cuts an episode off. By default the time limit or, without one, 1,000 steps.
        progress: Whether to show a bar on standard error.
        watchers: Functions, such as a `Recorder`, that get each time step and the action that led
            to it, which is None after a reset.
    """
    require_count("episodes", episodes)
    env = adapt(env, "run_episodes")
    envs = env if isinstance(env, BatchEnvironment) else None
    steps, shape, watchers = episode_steps(env, max_steps), env.batch_shape, list(watchers)
    returns, lengths = np.zeros((episodes, *shape)), np.zeros((episodes, *shape), int)
    diverged = np.zeros((episodes, *shape), bool)
    successes = []
    rows, start = math.prod(shape), time.perf_counter()
    with progress_bar(progress, total=episodes * steps * rows, unit="step", unit_scale=True) as bar:
        for episode in range(episodes):
            time_step, running = env.reset(), np.ones(shape, bool)
            for watch in watchers:
                watch(time_step, None)
            earned, length, left = returns[episode, ...], lengths[episode, ...], rows
            for _ in range(steps):
                action = policy(time_step)
                time_step = envs.step(action, running) if envs and left < rows else env.step(action)
                earned += time_step.reward
                length += running
                running &= np.not_equal(time_step.step_type, LAST)
                for watch in watchers:
                    watch(time_step, action)
                if progress:
                    bar.update(rows)
                if not (left := int(np.count_nonzero(running))):
                    break
            diverged[episode] = envs.diverged if envs else False
            if (success := env.info.get("is_success")) is not None:
                successes.append(np.logical_and(success, ~diverged[episode]))
            bar.update((episode + 1) * steps * rows - bar.n)
    seconds = time.perf_counter() - start
    returns, lengths, diverged = returns.T.ravel(), lengths.T.ravel(), diverged.T.ravel()
    succeeded = np.transpose(successes).ravel().tolist() if len(successes) == episodes else None
    return Results(returns.tolist(), lengths.tolist(), diverged.tolist(), seconds, succeeded)


def progress_bar(shown: bool, **settings: object) -> tqdm.tqdm:
    """A bar on standard error, which work that fails or ends at once never shows."""
    return tqdm.tqdm(disable=not shown, delay=0.2, mininterval=0.2, **settings)
