"""How many threads can run at once, and sharing rows of work among them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence


def usable_processors() -> int:
    """The processors that this process may run on, which on a cluster are not all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(workers: Sequence[Callable[[Iterator[int]], None]], rows: Sequence[int]) -> None:
    """Calls each worker on a thread of its own, the first on this one, with one shared iterator.

    The first error stops them all and is raised. The threads end with the call, so none is left
    to be lost in a fork.
    """
    waiting = iter(rows)
    errors: list[BaseException] = []

    def run(work: Callable[[Iterator[int]], None]) -> None:
        try:
            work(waiting)
        except BaseException as error:
            errors.append(error)
            list(waiting)  # Leaves the other threads nothing to take.

    threads = [threading.Thread(target=run, args=(work,)) for work in workers[1:]]
    for thread in threads:
        thread.start()
    run(workers[0])
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
