"""`pt.collect`: evaluates a policy over many tasks and seeds, and can keep the episodes."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from physics_tasks.environment.make_batch import usable_processors
from physics_tasks.errors import needs_extra, require_count
from physics_tasks.tools import targets
from physics_tasks.tools.collect.job import Job, make_job
from physics_tasks.tools.collect.play import Played, PolicyError, play
from physics_tasks.tools.collect.summary import Summary
from physics_tasks.tools.episodes import progress_bar

__all__ = ["PolicyError", "Summary", "collect"]

# Plays a job's episodes from the given one on, and yields them in order.
Runner = Callable[[Job, int], Iterable[Played]]


def collect(
    tasks: str | Iterable[str],
    episodes: int,
    seed: int = 0,
    dataset: str | None = None,
    policy: str | Callable[..., Any] = "random",
    *,
    pixels: Mapping[str, Any] | None = None,
    task_kwargs: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    ray: str | None = None,
    batch_size: int | None = None,
    num_threads: int | None = None,
    progress: bool = True,
) -> list[Summary]:
    """Runs `episodes` episodes of each task, and returns a summary for each.

    An episode depends only on `seed` and its index, wherever and however it runs.

    Args:
        tasks: Names that `pt.make` takes, a domain, or "benchmarking".
        episodes: Of each task.
        seed: From which the episodes' seeds are derived, as a batch's are.
        dataset: A Minari id such as "mine/random-v0", or None to store nothing. With several
            tasks, each gets "mine/TASK/random-v0". An unfinished dataset of this job is resumed.
        policy: "random", "zero", "plan", "module:function" or a function from a batch's time step
            to its actions. If it has a parameter `random`, that draws from each episode's stream.
        pixels: Arguments for `Physics.render`, to observe a picture too. By default 84 by 84.
        task_kwargs: For every task.
        max_steps: Cuts episodes off. By default at the time limit, or at 1000 steps without one.
        ray: None for this process, "local" for a cluster on this machine, "HOST:PORT", or "auto"
            for the one that Ray finds or is connected to.
        batch_size: The episodes that are stepped together.
        num_threads: For each batch. By default all processors, and on Ray one CPU a worker.
        progress: Whether to show a progress bar.

    Raises:
        PolicyError: With its traceback, if the policy raises.
    """
    for name, count in (("batch_size", batch_size), ("num_threads", num_threads)):
        if count is not None:
            require_count(name, count)
    found = targets.find_many([tasks] if isinstance(tasks, str) else list(tasks))
    names = list(dict.fromkeys(target.name for target in found))
    if not names:
        raise ValueError("name at least one task")
    settings = (task_kwargs or {}, episodes, seed, policy, pixels, max_steps, dataset is not None)
    jobs = [make_job(name, *settings) for name in names]

    with contextlib.ExitStack() as stack:
        stores: list[Any] = [None] * len(jobs)
        if dataset is not None:  # Every refusal comes before any work.
            from physics_tasks.tools.collect.dataset import Dataset, dataset_ids

            pairs = zip(dataset_ids(dataset, names), jobs, strict=True)
            stores = [stack.enter_context(Dataset(*pair)) for pair in pairs]
        run: Runner = functools.partial(_run_here, batch_size, num_threads or usable_processors())
        if ray is not None:
            with needs_extra("ray"):
                from physics_tasks.tools.collect import cluster
            stack.enter_context(cluster.connected(ray))
            run = functools.partial(cluster.run, batch_size, num_threads or 1)

        summaries = [s.summary if s else Summary(n) for s, n in zip(stores, names, strict=True)]
        done, total = sum(summary.episodes for summary in summaries), episodes * len(jobs)
        bar = stack.enter_context(progress_bar(progress, initial=done, total=total, unit="episode"))
        for job, store, summary in zip(jobs, stores, summaries, strict=True):
            for played in stack.enter_context(contextlib.closing(run(job, summary.episodes))):  # type: ignore[type-var]
                summary.add(played.results)
                if store:
                    store.append(played.files)
                bar.update(len(played.results.returns))
    return summaries


def _run_here(batch_size: int | None, threads: int, job: Job, start: int) -> Iterable[Played]:
    for episodes in job.batches(start, batch_size or job.batch_size(threads)):
        yield play(job, episodes, threads)
