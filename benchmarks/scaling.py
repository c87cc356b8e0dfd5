"""How a batch scales: its serial share, its resets, its threads, and its time and memory a row.

python benchmarks/scaling.py serial|resets|rows|threads|start [TASK ...] [--backend compiled]
"""

import argparse
import concurrent.futures
import ctypes
import gc
import math
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

from tabulate import tabulate

from physics_tasks import backends
from physics_tasks.tools import targets
from physics_tasks.tools.bench import stepping
from physics_tasks.tools.policies import UniformActions


def timed_steps(envs: Any, steps: int) -> tuple[float, float]:
    """The median seconds of a step, and the median share of it spent outside the physics."""
    backend, inside, totals = envs.physics.backend, [], []
    physics_step = backend._step

    def step(*args: object) -> object:
        start = time.perf_counter()
        trouble = physics_step(*args)
        inside.append(time.perf_counter() - start)
        return trouble

    backend._step = step
    actions = UniformActions(envs.action_spec(), seed=0)
    for _ in range(steps):
        action, start = actions.draw(envs.num_envs), time.perf_counter()
        envs.step(action)
        totals.append(time.perf_counter() - start)
    del backend._step
    shares = [1 - part / total for part, total in zip(inside, totals, strict=True)]
    return statistics.median(totals), statistics.median(shares)


def serial(names: list[str], backend: str) -> None:
    """The share of a one-thread step, at 4,096 rows, that more threads cannot shorten."""
    rows = []
    for target in targets.find_many(names or ["benchmarking"]):
        with target.batch(4096, 0, 1, backend=backend) as envs:
            envs.reset()
            rows.append((target.name, 100 * timed_steps(envs, 5)[1]))
    rows.append(("geometric mean", statistics.geometric_mean(share for _, share in rows)))
    print(tabulate(rows, ("task", "serial, %"), floatfmt=".1f"))


def resets(names: list[str], backend: str) -> None:
    """A reset's share of an episode at 256 rows, with the steps' time taken from the first ten."""
    rows = []
    for target in targets.find_many(names or ["all"]):
        with target.batch(256, 0, backend=backend) as envs:
            if math.isinf(envs.step_limit):
                continue
            envs.reset([True] + [False] * 255)  # The first also builds the scratch models.
            start = time.perf_counter()
            envs.reset()
            reset = time.perf_counter() - start
            episode = reset + envs.step_limit * timed_steps(envs, 10)[0]
            rows.append((target.name, 1e3 * reset / 256, 100 * reset / episode))
    print(tabulate(rows, ("task", "ms a row", "of an episode, %"), floatfmt=".2f"))


def threads(names: list[str], backend: str) -> None:
    """Physics alone, 1,024 rows, on two threads and on one, in turns through 1,000 steps."""
    rows = []
    for target in targets.find_many(names or ["benchmarking"]):
        batches = [target.batch(1024, 0, count, backend=backend) for count in (1, 2)]
        actions = UniformActions(batches[0].action_spec(), seed=0)
        for envs in batches:
            envs.reset(), envs.step(actions.draw(1024))
        one, two = (stepping.physics_alone(envs, envs) for envs in batches)
        stepping.race((one, two), lambda steps, draw=actions.draw: draw(steps, 1024), 1000, 1000)
        rows.append((target.name, one.stepping / two.stepping))
    rows.append(("geometric mean", statistics.geometric_mean(gain for _, gain in rows)))
    print(tabulate(rows, ("task", "two threads over one"), floatfmt=".2f"))


def in_new_process(function: Callable[..., Any], *args: object) -> Any:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def first_step(name: str, backend: str) -> float:
    """The seconds from a loaded task to a batch of eight that has taken a step."""
    target = targets.find_one([name])
    actions, start = UniformActions(target().action_spec(), seed=0), time.perf_counter()
    with target.batch(8, 0, backend=backend) as envs:
        envs.reset(), envs.step(actions.draw(8))
        return time.perf_counter() - start


def start(names: list[str], backend: str) -> None:
    """`first_step` with an empty cache of compiled code, with a full one, and on MuJoCo."""
    rows = []
    for name in names or ["cartpole-swingup", "walker-walk", "humanoid-run"]:
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            chosen = backend, backend, backends.DEFAULT
            rows.append((name, *(in_new_process(first_step, name, one) for one in chosen)))
    print(tabulate(rows, ("task", "first, s", "cached, s", "on MuJoCo, s"), floatfmt=".2f"))


class HeapUse(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def allocated() -> int:
    """The bytes in use, by glibc. The resident size would hide those that refill freed memory."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapUse
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # Mapped blocks, and the heap's.


def footprint(name: str, num_envs: int, backend: str) -> tuple[float, float, float]:
    """The process's peak in MB, the kB that the batch takes, and a step's µs."""
    target = targets.find_one([name])
    with target.batch(1, 0, backend=backend) as first:  # Pays for whatever is loaded once.
        first.reset()
        before = allocated()
        with target.batch(num_envs, 0, 1, backend=backend) as envs:
            envs.reset()
            seconds = timed_steps(envs, 20)[0]
            grown = allocated() - before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e3, grown / 1e3, 1e6 * seconds


def rows(names: list[str], backend: str) -> None:
    """Memory a row is what a batch takes beyond a batch of one."""
    sizes = {"cheetah-run": (400, 4000, 4096), "walker-walk": (400, 4000)}
    sizes = dict.fromkeys(names, (400, 4000, 40_000)) or sizes | {"quadruped-escape": (1024,)}
    table = []
    for name, counts in sizes.items():
        base = in_new_process(footprint, name, 1, backend)[1]
        for count in counts:
            peak, grown, micros = in_new_process(footprint, name, count, backend)
            table.append((name, count, peak, (grown - base) / count, micros / count))
    print(tabulate(table, ("task", "rows", "peak, MB", "kB a row", "µs a row"), floatfmt=".2f"))


if __name__ == "__main__":
    measures = {
        "serial": serial,
        "resets": resets,
        "rows": rows,
        "threads": threads,
        "start": start,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--backend", choices=backends.NAMES, default=backends.DEFAULT)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.tasks, arguments.backend)
