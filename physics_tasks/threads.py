"""How many threads can run at once, and sharing rows of work among them."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

_MOST_THREADS = 4096  # One is started only when none is idle.


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """Starting a thread for each call would take as long as drawing a few pictures."""
    return ThreadPoolExecutor(_MOST_THREADS, "physics_tasks rows")


if hasattr(os, "register_at_fork"):  # The threads stay behind.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def usable_processors() -> int:
    """The processors that this process may run on, which on a cluster are not all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(workers: Sequence[Callable[[Iterator[int]], None]], rows: Sequence[int]) -> None:
    """Calls each worker on a thread of its own, the first on this one, with one shared iterator.

    A worker that has not started when the first is done is left out. The first error stops them
    all and is raised.
    """
    waiting = iter(rows)
    errors: list[BaseException] = []

    def run(work: Callable[[Iterator[int]], None]) -> None:
        try:
            work(waiting)
        except BaseException as error:
            errors.append(error)
            list(waiting)  # Leaves the other threads nothing to take.

    helpers = []
    with contextlib.suppress(RuntimeError):  # Python is exiting, or can start no more threads.
        for work in workers[1:]:
            helpers.append(_pool().submit(run, work))
    run(workers[0])
    wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[0]
