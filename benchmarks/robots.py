"""Times the robots' tasks with everything on, on both back ends, against a bare `Batch.step`.

python benchmarks/robots.py [go1-walk ...] [--envs 1024] [--steps 150] [--threads N]

The three take each step in turn. The bare one starts each from the states, models and controls of
the batch on MuJoCo, so it does the same physics. Resets count: episodes end when the robot falls,
and at time limits that are staggered as in training. Actions are uniform within ±1 ("calm"), and
within the spec's bounds ("wild") where those are wider.
"""

import argparse
import collections
import time
from collections.abc import Callable

import numpy as np
from tabulate import tabulate

from physics_tasks import suite
from physics_tasks.backends.bare import beside

WARM_UP = 50  # Steps, within which the first robots fall.


def measure(name: str, reach: float, rows: int, steps: int, threads: int | None) -> list[str]:
    batches = {
        backend: suite.load_batch(*name.split("-"), rows, 0, threads, backend=backend)
        for backend in ("mujoco", "compiled")
    }
    leader, random = batches["mujoco"], np.random.default_rng(0)
    bare = beside(leader.physics.backend, leader.like_row(0).physics_steps)
    ages = random.integers(leader.step_limit, size=rows)
    seconds, resets = collections.Counter(), 0

    def timed(key: str, call: Callable[..., object], *args: object) -> object:
        start = time.perf_counter()
        result = call(*args)
        seconds[key] += (time.perf_counter() - start) * (step >= 0)
        return result

    for envs in batches.values():
        envs.reset()
    for step in range(-WARM_UP, steps):
        actions = random.uniform(-reach, reach, (rows, *leader.action_spec().shape))
        bare.follow()
        for backend, envs in batches.items():
            ended = timed(backend, envs.step, actions).last()
            ended |= (ages + step) % leader.step_limit == 0
            if envs is leader:
                bare.controls[:] = leader.physics.data.ctrl
                resets += ended.sum() * (step >= 0)
            if ended.any():
                timed(backend, envs.reset, ended)
        timed("bare", bare.step)
    on_mujoco, compiled = (rows * steps / seconds[backend] for backend in batches)
    share = seconds["bare"] / seconds["mujoco"]
    rates = [f"{on_mujoco:,.0f}", f"{share:.0%}", f"{compiled:,.0f}", f"{compiled / on_mujoco:.1f}"]
    return [name, "calm" if reach == 1 else "wild", f"{resets / steps:.1f}", *rates]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", default=[*map("-".join, suite.ROBOTS)])
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    table = [
        measure(name, reach, args.envs, args.steps, args.threads)
        for name in args.tasks
        for reach in sorted({1, suite.load(*name.split("-")).action_spec().maximum.max()})
    ]
    headings = (
        "task",
        "actions",
        "resets a step",
        "MuJoCo, steps/s",
        "of bare",
        "compiled",
        "times",
    )
    print(tabulate(table, headings, disable_numparse=True))
