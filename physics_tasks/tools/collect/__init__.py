"""`pt.collect`: evaluates a policy over many tasks and seeds, and can keep the episodes."""

import contextlib
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from physics_tasks.environment.make_batch import usable_processors
from physics_tasks.errors import needs_extra, require_count
from physics_tasks.tools import targets
from physics_tasks.tools.collect.job import Job, make_job
from physics_tasks.tools.collect.play import Played, PolicyError, play
from physics_tasks.tools.collect.summary import Summary
from physics_tasks.tools.episodes import progress_bar

if TYPE_CHECKING:
    from physics_tasks.tools.collect.dataset import Dataset

__all__ = ["PolicyError", "Summary", "collect"]

# Plays these batches of a job's episodes, each on this many threads, and yields them in order.
Runner = Callable[[Job, Iterator[range], int], Generator[Played, None, None]]


def collect(
    tasks: str | Iterable[str],
    episodes: int,
    seed: int = 0,
    dataset: str | None = None,
    policy: str | Callable[..., object] = "random",
    *,
    pixels: Mapping[str, object] | None = None,
    task_kwargs: Mapping[str, object] | None = None,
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
            The episodes that it has are played again first, to prove that it is this job's.
        policy: "random", "zero", "plan", "module:function" or a function from a batch's time step
            to its actions. If it has a parameter `random`, that draws from each episode's stream.
            Actions are clipped to their bounds.
        pixels: Arguments for `Physics.render`, to observe a picture too. By default 84 by 84.
        task_kwargs: For every task.
        max_steps: Cuts episodes off. By default at the time limit, or at 1000 steps without one.
        ray: None for this process, "local" for a cluster on this machine, "HOST:PORT", or "auto"
            for the one that Ray finds or is connected to.
        batch_size: The episodes that are stepped together.
        num_threads: For each batch. By default all processors, and on Ray one CPU a worker.
        progress: Whether to show a progress bar.

    Raises:
        FileExistsError: With the first difference, if the dataset is another job's.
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
        stores: list[Dataset | None] = [None] * len(jobs)
        if dataset is not None:
            from physics_tasks.tools.collect import dataset as datasets

            pairs = zip(datasets.dataset_ids(dataset, names), jobs, strict=True)
            stores = [stack.enter_context(datasets.Dataset(*pair)) for pair in pairs]
        run: Runner = _run_here
        threads, workers = num_threads or usable_processors(), 1
        if ray is not None:
            with needs_extra("ray"):
                from physics_tasks.tools.collect import cluster
            stack.enter_context(cluster.connected(ray))
            run, threads = cluster.run, num_threads or 1
            workers = cluster.workers(threads)
        bar = stack.enter_context(
            progress_bar(progress, total=episodes * len(jobs), unit="episode")
        )

        def batches(
            job: Job, store: "Dataset | None", summary: Summary, stop: int
        ) -> Iterator[Played]:
            size = batch_size or min(job.batch_size(threads), math.ceil(job.episodes / workers))
            size = store.settle_batch_size(size) if store else size
            parts = (range(i, min(i + size, stop)) for i in range(summary.episodes, stop, size))
            for played in stack.enter_context(contextlib.closing(run(job, parts, threads))):
                summary.add(played.results)
                yield played
                bar.update(len(played.episodes))

        summaries = [
            Summary(n, dataset=s.id if s else None) for n, s in zip(names, stores, strict=True)
        ]
        work = list(zip(jobs, stores, summaries, strict=True))
        # A resumed job starts over, so that the policy is called just as if it had never stopped.
        # Every refusal comes before anything is written.
        for job, store, summary in work:
            if store:
                for played in batches(job, store, summary, store.episodes):
                    store.require_same(played)
        for job, store, summary in work:
            for played in batches(job, store, summary, job.episodes):
                if store:
                    store.append(played.files, summary)
    return summaries


def _run_here(job: Job, batches: Iterator[range], threads: int) -> Generator[Played, None, None]:
    for episodes in batches:
        yield play(job, episodes, threads)
