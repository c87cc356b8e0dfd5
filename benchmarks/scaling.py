"""How a batch scales: against peers, its serial share, its fixed costs, its threads and its rows.

python benchmarks/scaling.py peers|serial|fixed|resets|rows|threads|start [TASK ...] [--backend B]
"""

import argparse
import concurrent.futures
import contextlib
import ctypes
import functools
import gc
import math
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
from tabulate import tabulate

from physics_tasks import backends
from physics_tasks.backends import profiler
from physics_tasks.backends.mujoco_batch import MujocoBatch
from physics_tasks.jit.crew import Crew
from physics_tasks.tools import targets
from physics_tasks.tools.bench import peers, stepping
from physics_tasks.tools.policies import UniformActions


def timed(function: Callable[[], object], count: int) -> float:
    """The median seconds of a call."""
    times = []
    for _ in range(count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def timed_steps(envs: Any, steps: int) -> float:
    """The median seconds of a step."""
    actions = iter(UniformActions(envs.action_spec(), seed=0).draw(steps, envs.num_envs))
    return timed(lambda: envs.step(next(actions)), steps)


def ratio_to_peer(name: str, rows: int, backend: str) -> float:
    """Over EnvPool, or with no rows over dm_control. Many rows play a tenth of an episode."""
    target = targets.find_one([name])
    if rows:
        ours, theirs = target.batch(rows, 0, 2, backend=backend), peers.envpool_envs(name, rows, 2)
    else:
        ours, theirs = target(random=0, backend=backend), peers.dm_control_env(name)
    setting = contextlib.nullcontext if rows else profiler.running
    actions, limit = UniformActions(ours.action_spec(), seed=0), ours.step_limit
    pair = (
        stepping.Contestant(ours.reset, ours.step),
        stepping.Contestant(theirs.reset, theirs.step, setting),
    )
    plays = [limit // 10] if rows > 256 else [limit] * (1 if rows else 3)
    for turn, steps in enumerate([2, 2, *plays]):  # The first two compile.
        for one in pair if turn == 2 else ():
            one.resetting = one.stepping = 0
        stepping.race(pair, lambda count: actions.draw(count, *ours.batch_shape), steps, limit)
    own, other = (one.resetting + one.stepping for one in pair)
    return other / own


def against_peers(names: list[str], backend: str) -> None:
    """Resets count. Each figure has a process of its own, as EnvPool may take 12 GB."""
    rows = [
        (
            target.name,
            *(in_new_process(ratio_to_peer, target.name, n, backend) for n in (1024, 16, 0)),
        )
        for target in targets.find_many(names or ["benchmarking"])
    ]
    _, *columns = zip(*rows, strict=True)
    rows.append(("geometric mean", *map(statistics.geometric_mean, columns)))
    headings = ("task", "1,024 rows / EnvPool", "16 rows / EnvPool", "one / dm_control")
    print(tabulate(rows, headings, floatfmt=".1f"))


@contextlib.contextmanager
def on_threads() -> Iterator[list[float]]:
    """Gives the seconds of each call within the block that a batch's threads would share."""
    times = []

    def timing(method: Callable[..., object]) -> Callable[..., object]:
        def call(*args: object) -> object:
            start = time.perf_counter()
            result = method(*args)
            times.append(time.perf_counter() - start)
            return result

        return call

    with (
        mock.patch.object(Crew, "run", timing(Crew.run)),
        mock.patch.object(MujocoBatch, "_on_engine", timing(MujocoBatch._on_engine)),
    ):
        yield times


def serial(names: list[str], backend: str) -> None:
    """The share of a one-thread episode, at 4,096 rows, that more threads cannot shorten.

    The steps' time is taken from the first few. A reset that runs row by row counts as serial.
    """
    rows, count = [], 5 if backend == backends.DEFAULT else 40
    for target in targets.find_many(names or ["benchmarking"]):
        with target.batch(4096, 0, 1, backend=backend) as envs:
            envs.reset(), timed_steps(envs, 2)
            actions = UniformActions(envs.action_spec(), seed=0).draw(count, envs.num_envs)
            shared = total = 0
            for weight, calls in (
                (1, [envs.reset]),
                (envs.step_limit / count, [functools.partial(envs.step, a) for a in actions]),
            ):
                with on_threads() as times:
                    total += weight * sum(timed(call, 1) for call in calls)
                shared += weight * sum(times)
            rows.append((target.name, 100 * (1 - shared / total)))
    rows.append(("geometric mean", statistics.geometric_mean(share for _, share in rows)))
    print(tabulate(rows, ("task", "serial, %"), floatfmt=".1f"))


def fixed(names: list[str], backend: str) -> None:
    """The µs a row, of 4,096 on one thread, and the whole time of resetting only some."""
    rows = []
    for target in targets.find_many(names or ["cartpole-swingup"]):
        with target.batch(4096, 0, 1, backend=backend) as envs:
            envs.reset()
            restore = functools.partial(envs.restore, envs.snapshot())
            each = [timed(call, 9) / 4096 for call in (envs.reset, envs.snapshot, restore)]
            masks = [np.arange(4096) % (4096 // count) == 0 for count in (1, 64, 1024)]
            some = [timed(functools.partial(envs.reset, mask), 9) for mask in masks]
            rows.append((target.name, *(1e6 * seconds for seconds in each + some)))
    headings = ("task", "reset", "snapshot", "restore", "reset 1", "reset 64", "reset 1,024")
    print(tabulate(rows, headings, floatfmt=".1f"))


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
            episode = reset + envs.step_limit * timed_steps(envs, 10)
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
            seconds = timed_steps(envs, 20)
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
        "peers": against_peers,
        "serial": serial,
        "fixed": fixed,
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
