"""Long runs, which fail if anything non-finite is returned or anything grows.

python benchmarks/endurance.py actions [TASK ...] [--backend compiled] [--scale 0.1]
python benchmarks/endurance.py leaks [TASK ...] [--backend compiled] [--only RUN ...]
python benchmarks/endurance.py kernels
"""

import argparse
import logging
import os
import sys
import tempfile
from collections.abc import Iterator

import leaks
import wild_actions

from physics_tasks import backends
from physics_tasks.tools import targets

STEPS, KERNELS = 200_000, 1000


def actions(given: argparse.Namespace) -> Iterator[bool]:
    for target in targets.find_many(given.tasks or ["all"]):
        yield wild_actions.abuse(target, given.backend, round(STEPS * given.scale))


def growth(given: argparse.Namespace) -> Iterator[bool]:
    for target in targets.find_many(given.tasks or ["reacher-easy"]):
        print(f"{target.name} on {given.backend}")
        runs = leaks.runs(target, given.backend)
        for name, prepare, times in [runs[run] for run in given.only or runs]:
            yield leaks.flat(name, prepare(), round(times * given.scale))


def kernels(given: argparse.Namespace) -> Iterator[bool]:
    logging.getLogger("physics_tasks").setLevel(logging.ERROR)  # Each one announces itself.
    with tempfile.TemporaryDirectory() as cache:  # The user's own would fill with these models.
        os.environ["NUMBA_CACHE_DIR"] = cache
        times = round(KERNELS * given.scale)
        yield leaks.flat("models and tasks, compiled and dropped", leaks.kernels(), times)


if __name__ == "__main__":
    commands = {"actions": actions, "leaks": growth, "kernels": kernels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=commands)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--backend", choices=backends.NAMES, default="mujoco")
    parser.add_argument("--scale", type=float, default=1, help="of the length of each run")
    parser.add_argument("--only", nargs="+", metavar="RUN", help="some of the runs of `leaks`")
    arguments = parser.parse_args()
    sys.exit(not all([*commands[arguments.run](arguments)]))
