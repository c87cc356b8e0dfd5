"""The costs of `collect` on walker walk: of Ray, of storing, and of the driver's writing.

python benchmarks/collect.py speed|memory
"""

import argparse
import concurrent.futures
import multiprocessing
import os
import resource
import statistics
import tempfile
import time

import ray

import physics_tasks as pt
from physics_tasks.tools.collect import cluster
from physics_tasks.tools.collect.dataset import Dataset
from physics_tasks.tools.collect.job import Job
from physics_tasks.tools.collect.play import play
from physics_tasks.tools.collect.summary import Summary

TASK, EPISODES, ROUNDS = "walker-walk", 128, 3


def rate(**options: object) -> float:
    start = time.perf_counter()
    (summary,) = pt.collect(TASK, EPISODES, progress=False, **options)
    return summary.steps / (time.perf_counter() - start)


def speed() -> None:
    """Steps a second in alternating runs, on a cluster that is already up and warm."""
    rates: dict[str, list[float]] = {}
    with cluster.connected("local"):
        pt.collect(TASK, 2, dataset="warm-v0", ray="auto", progress=False)
        for i in range(ROUNDS):
            ways = {
                "in process": {},
                "on Ray": {"ray": "auto"},
                "in process, storing": {"dataset": f"here-v{i}"},
                "on Ray, storing": {"ray": "auto", "dataset": f"ray-v{i}"},
            }
            for name, options in ways.items():
                rates.setdefault(name, []).append(rate(**options))
        for name, values in rates.items():
            ratio = statistics.median(
                a / b for a, b in zip(values, rates["in process"], strict=True)
            )
            print(f"{name:22}{statistics.median(values):10,.0f} steps/s{ratio:7.0%}")
        driver()


def driver() -> None:
    """What the driver can carry: it fetches a finished batch from Ray, and writes it."""
    job = Job(TASK, {}, 64, 0, "random", None, None, stores=True)
    [played], seconds = play(job, [range(64)], 2), []
    for i in range(5):
        ref = ray.put(played)
        with Dataset(f"driver-v{i}", job) as dataset:
            dataset.append({}, Summary(TASK))
            start = time.perf_counter()
            dataset.append(ray.get(ref).files, Summary(TASK))
            seconds.append(time.perf_counter() - start)
    each, size = statistics.median(seconds) / 64, sum(map(len, played.files.values())) / 64
    print(
        f"driver: {1 / each:,.0f} episodes/s of {size / 1e3:.0f} kB, {size / each / 1e6:.0f} MB/s"
    )


def peak(episodes: int, on: str | None) -> float:
    name = f"memory-{on}-v{episodes}"
    pt.collect("cartpole-swingup", episodes, dataset=name, ray=on, progress=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def memory() -> None:
    """The driver's peak, each job in a new process."""
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for on in (None, "local"):
            for episodes in (500, 5000):
                megabytes = pool.submit(peak, episodes, on).result()
                print(
                    f"{'on Ray' if on else 'in process':12}{episodes:6} episodes{megabytes:6.0f} MB"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("speed", "memory"))
    with tempfile.TemporaryDirectory() as os.environ["MINARI_DATASETS_PATH"]:
        {"speed": speed, "memory": memory}[parser.parse_args().measure]()
