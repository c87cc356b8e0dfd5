"""Times the robots' tasks with everything on, on both back ends, against a bare `Batch.step`.

python benchmarks/robots.py [go1-walk ...] [--envs 1024] [--steps 100] [--threads N]

All take each step in turn. The bare one starts each from the states, models and controls of the
batch on MuJoCo, so it does the same physics. Resets count as they come, and one at a time limit
that is not reached counts in proportion. Actions are uniform within ±1 ("calm"), and within the
spec's bounds ("wild") where those are wider. The last column is the compiled batch through
`pt.to_rsl_rl`, with staggered episodes and their logs.
"""

import argparse
import collections
import time
from collections.abc import Callable

import numpy as np
import torch
from tabulate import tabulate

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.backends.bare import beside

WARM_UP = 50  # Steps, within which the first robots fall.


def measure(name: str, reach: float, rows: int, steps: int, threads: int | None) -> list[str]:
    ours, compiled, served = (
        suite.load_batch(*name.split("-"), rows, 0, threads, backend=backend)
        for backend in ("mujoco", "compiled", "compiled")
    )
    bare, served = (
        beside(ours.physics.backend, ours.like_row(0).physics_steps),
        pt.to_rsl_rl(served),
    )
    random, seconds, resets = np.random.default_rng(0), collections.Counter(), 0

    def timed(key: str, weight: float, call: Callable[..., object], *args: object) -> object:
        start = time.perf_counter()
        result = call(*args)
        seconds[key] += weight * (time.perf_counter() - start)
        return result

    for key, envs in (("mujoco", ours), ("compiled", compiled)):
        envs.reset()  # The first also builds what later ones reuse.
        timed(key, steps / envs.step_limit * (envs.step_limit > WARM_UP + steps), envs.reset)
    for counts in np.arange(-WARM_UP, steps) >= 0:
        actions = random.uniform(-reach, reach, (rows, *ours.action_spec().shape))
        bare.follow()
        restarted = timed("mujoco", counts, ours.step, actions).first()
        resets += counts * restarted.sum()
        bare.controls[:] = ours.physics.data.ctrl
        timed("bare", counts * (1 - restarted.mean()), bare.step)  # Those rows took no step.
        timed("compiled", counts, compiled.step, actions)
        timed("served", counts, served.step, torch.from_numpy(actions).float())
    rate = {key: rows * steps / spent for key, spent in seconds.items()}
    return [
        *(name, "calm" if reach == 1 else "wild", f"{resets / steps:.1f}"),
        *(f"{rate['mujoco']:,.0f}", f"{rate['mujoco'] / rate['bare']:.0%}"),
        *(f"{rate['compiled']:,.0f}", f"{rate['compiled'] / rate['mujoco']:.1f}"),
        f"{rate['served']:,.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks", nargs="*", default=[*map("-".join, suite.ROBOTS)])
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    table = [
        measure(name, reach, args.envs, args.steps, args.threads)
        for name in args.tasks
        for reach in sorted({1, suite.load(*name.split("-")).action_spec().maximum.max()})
    ]
    headings = ("task", "actions", "resets", "MuJoCo", "of bare", "compiled", "times", "rsl_rl")
    print(tabulate(table, headings, disable_numparse=True))
