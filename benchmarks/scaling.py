"""How a batch scales: its serial share, its resets, and its time and memory a row.

python benchmarks/scaling.py serial|resets|rows
"""

import argparse
import concurrent.futures
import ctypes
import gc
import math
import multiprocessing
import resource
import statistics
import time
from typing import Any

from tabulate import tabulate

from physics_tasks.tools import targets
from physics_tasks.tools.policies import UniformActions


def timed_steps(envs: Any, steps: int) -> tuple[float, float]:
    """The median seconds of a step, and the median share of it spent outside `Batch.step`."""
    backend, inside, totals = envs.physics.backend, [], []
    engine_step = backend.engine.step

    def step(*args: object) -> None:
        start = time.perf_counter()
        engine_step(*args)
        inside.append(time.perf_counter() - start)

    backend.engine.step = step
    actions = UniformActions(envs.action_spec(), seed=0)
    for _ in range(steps):
        action, start = actions.draw(envs.num_envs), time.perf_counter()
        envs.step(action)
        totals.append(time.perf_counter() - start)
    del backend.engine.step
    shares = [1 - part / total for part, total in zip(inside, totals, strict=True)]
    return statistics.median(totals), statistics.median(shares)


def serial(names: list[str]) -> None:
    """The share of a one-thread step, at 4,096 rows, that more threads cannot shorten."""
    rows = []
    for target in targets.find_many(names or ["benchmarking"]):
        with target.batch(4096, 0, 1) as envs:
            envs.reset()
            rows.append((target.name, 100 * timed_steps(envs, 5)[1]))
    rows.append(("geometric mean", statistics.geometric_mean(share for _, share in rows)))
    print(tabulate(rows, ("task", "serial, %"), floatfmt=".1f"))


def resets(names: list[str]) -> None:
    """A reset's share of an episode at 256 rows, with the steps' time taken from the first ten."""
    rows = []
    for target in targets.find_many(names or ["all"]):
        with target.batch(256, 0) as envs:
            if math.isinf(envs.step_limit):
                continue
            envs.reset([True] + [False] * 255)  # The first also builds the scratch models.
            start = time.perf_counter()
            envs.reset()
            reset = time.perf_counter() - start
            episode = reset + envs.step_limit * timed_steps(envs, 10)[0]
            rows.append((target.name, 1e3 * reset / 256, 100 * reset / episode))
    print(tabulate(rows, ("task", "ms a row", "of an episode, %"), floatfmt=".2f"))


class HeapUse(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def allocated() -> int:
    """The bytes in use, by glibc. The resident size would hide those that refill freed memory."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapUse
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # Mapped blocks, and the heap's.


def footprint(name: str, num_envs: int) -> tuple[float, float, float]:
    """In a new process: its peak in MB, the kB that the batch takes, and a step's µs."""
    target = targets.find_one([name])
    with target.batch(1, 0) as first:  # Pays for whatever is loaded once.
        first.reset()
        before = allocated()
        with target.batch(num_envs, 0, 1) as envs:
            envs.reset()
            seconds = timed_steps(envs, 20)[0]
            grown = allocated() - before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e3, grown / 1e3, 1e6 * seconds


def rows(names: list[str]) -> None:
    """Memory a row is what a batch takes beyond a batch of one."""
    sizes = {"cheetah-run": (400, 4000, 4096), "walker-walk": (400, 4000)}
    sizes = dict.fromkeys(names, (400, 4000)) or sizes | {"quadruped-escape": (1024,)}
    table, context = [], multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, counts in sizes.items():
            base = pool.submit(footprint, name, 1).result()[1]
            for count in counts:
                peak, grown, micros = pool.submit(footprint, name, count).result()
                table.append((name, count, peak, (grown - base) / count, micros / count))
    print(tabulate(table, ("task", "rows", "peak, MB", "kB a row", "µs a row"), floatfmt=".1f"))


if __name__ == "__main__":
    measures = {"serial": serial, "resets": resets, "rows": rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.tasks)
