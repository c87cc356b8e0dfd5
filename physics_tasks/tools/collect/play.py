"""Plays some of a job's episodes in batches. This is all that a worker does."""

import contextlib
import dataclasses
import functools
import inspect
import operator
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.arrays import clip
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import core_of
from physics_tasks.environment.batch import LAST, BatchEnvironment
from physics_tasks.environment.make_batch import batch
from physics_tasks.physics.action_specs import limits
from physics_tasks.planning.planner import Planner
from physics_tasks.seeds import derived_seeds
from physics_tasks.task.row_twisters import RowTwisters
from physics_tasks.tools.collect.job import Job, versions
from physics_tasks.tools.episodes import Results, run_episodes
from physics_tasks.tools.policies import Policy, UniformActions, make_policy
from physics_tasks.tree import Tree, map_leaves, take

_STEPS_A_DRAW = 100


class PolicyError(RuntimeError):
    """The user's policy raised. The message holds its traceback."""


@dataclasses.dataclass
class Played:
    """The episodes' results and, if they are kept, their files by path within the dataset."""

    episodes: range
    results: Results
    files: dict[str, bytes]


def play(job: Job, parts: Iterable[range], threads: int) -> Generator[Played, None, None]:
    """Runs the episodes with these indices, a batch for each part."""
    if job.versions != versions():
        raise RuntimeError(f"a worker has {versions()}, and the job needs {job.versions}")
    with contextlib.ExitStack() as held:
        envs = None
        for episodes in parts:
            # Nothing that a task remembers may link one episode to another. An `ArrayTask` keeps
            # all in its snapshot, and a new batch would have to trace it again.
            seeds = derived_seeds(job.seed, episodes)
            if envs and envs.num_envs == len(seeds) and isinstance(core_of(envs), ArrayBatch):
                envs.restore(job.env.snapshot())
                envs.reseed(seeds)
            else:
                held.close()
                envs = batch(job.env, len(seeds), seeds, threads, backend=job.backend)
                held.enter_context(envs)
            yield _play(job, envs, episodes, threads)


def _play(job: Job, envs: BatchEnvironment, episodes: range, threads: int) -> Played:
    with contextlib.ExitStack() as cleanup:
        policy = _policy(job, envs, threads)
        if isinstance(policy, Planner):
            cleanup.enter_context(policy)
        if job.policy != "random":
            policy = _within_bounds(policy, ActionCheck(envs.action_spec(), envs.batch_shape))
        if not job.stores:
            return Played(episodes, run_episodes(envs, policy, 1, job.max_steps), {})
        from physics_tasks.tools.collect.trajectories import Trajectories

        kept = Trajectories(envs, policy)
        results = run_episodes(envs, kept.act, 1, job.max_steps, watchers=[kept])
    return Played(episodes, results, kept.encode(episodes, results))


def _within_bounds(policy: Policy, check: ActionCheck) -> Policy:
    """Clips before the step, since a task may read the action or `ctrl` as it was given."""
    clips = map_leaves(_clip_to, check.spec)

    def clipped(step: dm_env.TimeStep) -> Tree:
        running = step.step_type != LAST
        everyone = np.count_nonzero(running) == len(running)
        return map_leaves(operator.call, clips, check(policy(step), None if everyone else running))

    return clipped


def _clip_to(spec: specs.Array) -> Callable[[np.ndarray], np.ndarray]:
    if spec.dtype.kind != "f":  # One that is out of range has been refused.
        return np.asarray
    low, high = limits(spec)
    return lambda action: clip(action, low, high).astype(spec.dtype, copy=False)


def _policy(job: Job, envs: BatchEnvironment, threads: int) -> Policy:
    """The job's policy, drawing for each row from that row's seed alone."""
    if job.policy == "random":
        actions = _random_actions(envs)
        return lambda time_step: next(actions)
    if isinstance(job.policy, str | bytes):
        return make_policy(job.policy, envs, envs.seeds, threads)
    function = job.policy
    if "random" in inspect.signature(function).parameters:
        streams = RowTwisters(envs.num_envs)  # Apart from the task's.
        streams.seed_rows({row: [seed, 1] for row, seed in enumerate(envs.seeds)})
        function = functools.partial(function, random=streams)

    def guarded(time_step: dm_env.TimeStep) -> Tree:
        try:
            return function(time_step)
        except Exception as error:
            lines = traceback.format_exception(error)
            raise PolicyError(f"the policy raised on {job.name}:\n{''.join(lines)}") from None

    return guarded


def _random_actions(envs: BatchEnvironment) -> Iterator[Tree]:
    rows = [UniformActions(envs.action_spec(), seed) for seed in envs.seeds]
    while True:
        block = map_leaves(_by_step, *(row.draw(_STEPS_A_DRAW) for row in rows))
        for step in range(_STEPS_A_DRAW):
            yield take(block, step)


def _by_step(*rows: np.ndarray) -> np.ndarray:
    return np.stack(rows, axis=1)
