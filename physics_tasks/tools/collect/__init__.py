"""`pt.collect`: evaluates a policy over many tasks and seeds, and can keep the episodes."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from physics_tasks import backends
from physics_tasks.environment.adapted import is_environment
from physics_tasks.errors import needs_extra, require_count
from physics_tasks.threads import usable_processors
from physics_tasks.tools import targets
from physics_tasks.tools.collect.job import Job
from physics_tasks.tools.collect.play import Played, PolicyError, play
from physics_tasks.tools.collect.summary import Summary
from physics_tasks.tools.episodes import progress_bar

__all__ = ["PolicyError", "Summary", "collect"]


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
    backend: str = backends.DEFAULT,
    progress: bool = True,
) -> list[Summary]:
    """Runs `episodes` episodes of each task, and returns a summary for each.

    An episode depends only on `seed`, its index and `backend`, wherever and however it runs.

    Args:
        tasks: Names that `pt.make` takes, a domain, or "benchmarking".
        episodes: Of each task.
        seed: From which the episodes' seeds are derived, as a batch's are.
        dataset: A Minari id such as "mine/random-v0", or None to store nothing. With several
            tasks, each gets "mine/TASK/random-v0". An unfinished dataset of this job is resumed.
            The episodes that it has are played again first, to prove that it is this job's.
        policy: "random", "zero", "plan", "module:function", an ONNX file, or a function from a
            batch's time step to its actions. If that has a parameter `random`, it draws from each
            episode's stream. Actions are clipped to their bounds.
        pixels: Arguments for `Physics.render`, to observe a picture too. By default 84 by 84.
        task_kwargs: For every task.
        max_steps: Cuts episodes off. By default at the time limit, or at 1000 steps without one.
        ray: None for this process, "local" for a cluster on this machine, "HOST:PORT", or "auto"
            for the one that Ray finds or is connected to.
        batch_size: The episodes that are stepped together.
        num_threads: For each batch. By default all processors, and on Ray one CPU a worker.
        backend: Of the batches, as in `pt.batch`.
        progress: Whether to show a progress bar.

    Raises:
        FileExistsError: With the first difference, if the dataset is another job's.
        PolicyError: With its traceback, if the policy raises.
    """
    for name, count in (("batch_size", batch_size), ("num_threads", num_threads)):
        if count is not None:
            require_count(name, count)
    if is_environment(tasks):
        raise TypeError("collect takes a task's name, not an environment: see suite.register")
    found = targets.find_many([tasks] if isinstance(tasks, str) else list(tasks))
    names = list(dict.fromkeys(target.name for target in found))
    if not names:
        raise ValueError("name at least one task")
    settings = (task_kwargs or {}, episodes, seed, policy, pixels, max_steps, dataset is not None)
    jobs = {name: Job(name, *settings, backend) for name in names}
    summaries = {name: Summary(name) for name in names}

    with contextlib.ExitStack() as stack:
        stores = {}
        if dataset is not None:
            from physics_tasks.tools.collect.dataset import Dataset, dataset_ids

            for name, dataset_id in zip(names, dataset_ids(dataset, names), strict=True):
                summaries[name].dataset = dataset_id
                stores[name] = stack.enter_context(Dataset(dataset_id, jobs[name]))
                stores[name].resume()
        threads, workers = num_threads or usable_processors(), 1
        if ray is not None:
            with needs_extra("ray"):
                from physics_tasks.tools.collect import cluster
            stack.enter_context(cluster.connected(ray))
            threads = num_threads or 1
            workers = cluster.workers(threads)
        bar = progress_bar(progress, total=episodes * len(jobs), unit="episode")
        stack.enter_context(bar)

        def play_until(name: str, stop: int) -> Iterator[Played]:
            """Plays a task's next episodes, and yields the batches in order."""
            job, summary = jobs[name], summaries[name]
            size = batch_size or min(job.batch_size(threads), math.ceil(job.episodes / workers))
            size = stores[name].settle_batch_size(size) if stores else size
            parts = (range(i, min(i + size, stop)) for i in range(summary.episodes, stop, size))
            batches = (play if ray is None else cluster.run)(job, parts, threads)
            for played in stack.enter_context(contextlib.closing(batches)):
                summary.add(played.results)
                yield played
                bar.update(len(played.episodes))

        # A resumed job starts over, so that the policy is called just as if it had never stopped.
        # Every refusal comes before anything is written.
        for name, store in stores.items():
            for played in play_until(name, store.episodes):
                store.require_same(played)
        for name, job in jobs.items():
            for played in play_until(name, job.episodes):
                if stores:
                    stores[name].append(played.files, summaries[name])
    return list(summaries.values())
