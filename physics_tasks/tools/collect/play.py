"""Plays some of a job's episodes as one batch. This is all that a worker does."""

import contextlib
import dataclasses
import functools
import inspect
import traceback
from typing import Any

import dm_env
import numpy as np

from physics_tasks.environment.batch import stack
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.observations import leaves, map_leaves
from physics_tasks.environment.seeds import derived_seeds
from physics_tasks.task.row_random import RowRandom
from physics_tasks.tools.collect.job import Job, versions
from physics_tasks.tools.episodes import Results, Watcher, run_episodes
from physics_tasks.tools.policies import Policy, UniformActions, make_policy

_PROBE_STEPS = 5
_STEPS_A_DRAW = 100


class PolicyError(RuntimeError):
    """The user's policy raised. The message holds its traceback."""


@dataclasses.dataclass
class Played:
    """The episodes' results and, if they are kept, their files by path within the dataset."""

    results: Results
    files: dict[str, bytes]


def play(job: Job, episodes: range, threads: int) -> Played:
    """Runs the episodes with these indices."""
    if job.versions != versions():
        raise RuntimeError(f"a worker has {versions()}, and the job needs {job.versions}")
    if not job.stores:
        return Played(_run(job, episodes, threads, job.max_steps, lambda envs: [])[0], {})
    from physics_tasks.tools.collect.trajectories import Trajectories

    results, (kept,) = _run(job, episodes, threads, job.max_steps, lambda e: [Trajectories(e)])
    return Played(results, kept.encode(episodes, results))


def probe(job: Job) -> list[float]:
    """Sums over the first few steps, which tell one policy or task from an edited one."""
    sums: list[float] = []

    def note(time_step: dm_env.TimeStep, action: Any) -> None:
        seen = () if action is None else (action, time_step.reward, time_step.observation)
        sums.extend(float(np.sum(array)) for _, array in leaves(seen))

    _run(job, range(1), 1, min(_PROBE_STEPS, job.max_steps), lambda envs: [note])
    return sums


def _run(job: Job, episodes: range, threads: int, steps: int, watch: Any) -> tuple[Results, Any]:
    # A new batch each time, so that nothing that a task remembers links one episode to another.
    seeds = derived_seeds(job.seed, episodes)
    with contextlib.ExitStack() as stack_:
        envs = stack_.enter_context(batch(job.env, len(seeds), seeds, threads))
        policy = _policy(job, envs, threads)
        if job.policy == "plan":
            stack_.enter_context(policy)  # type: ignore[arg-type]
        watchers: list[Watcher] = watch(envs)
        return run_episodes(envs, policy, 1, steps, watchers=watchers), watchers


def _policy(job: Job, envs: Any, threads: int) -> Policy:
    """The job's policy, drawing for each row from that row's seed alone."""
    if job.policy == "random":
        return _random_policy(envs)
    if isinstance(job.policy, str):
        return make_policy(job.policy, envs, envs.seeds, threads)
    function = job.policy
    if "random" in inspect.signature(function).parameters:
        streams = [np.random.RandomState([seed, 1]) for seed in envs.seeds]  # Not the task's.
        function = functools.partial(function, random=RowRandom(streams))

    def guarded(time_step: dm_env.TimeStep) -> Any:
        try:
            return function(time_step)
        except Exception as error:
            lines = traceback.format_exception(error)
            raise PolicyError(f"the policy raised on {job.name}:\n{''.join(lines)}") from None

    return guarded


def _random_policy(envs: Any) -> Policy:
    rows = [UniformActions(envs.action_spec(), seed) for seed in envs.seeds]

    def draw() -> Any:
        while True:
            block = stack([row.draw(_STEPS_A_DRAW) for row in rows])
            for step in range(_STEPS_A_DRAW):
                yield map_leaves(lambda array, step=step: array[:, step], block)

    actions = draw()
    return lambda time_step: next(actions)
