"""Times Gymnasium's MuJoCo tasks through `gymnasium.make_vec`, against EnvPool and Gymnasium.

python benchmarks/gymnasium_tasks.py [Hopper-v5 ...] [--envs 256] [--steps 200] [--threads N]

All get the same random actions, in turns of ten steps, and resets count as they come. Gymnasium's
own vector takes one step in forty. The last columns are for one environment from
`gymnasium.make`, on MuJoCo and compiled, against Gymnasium's.
"""

import argparse
import collections
import statistics
import time
from collections.abc import Callable

import gymnasium
import numpy as np
from tabulate import tabulate

from physics_tasks import suite
from physics_tasks.adapters.gymnasium_ids import original_id
from physics_tasks.threads import usable_processors

BACKENDS = ("mujoco", "compiled")
TURN, WARM_UP = 10, 120  # Steps. Within the latter, rows fall out of step and resets are traced.


def rates(steppers: dict[str, Callable], space: gymnasium.Space, steps: int) -> dict[str, float]:
    """The calls a second of each."""
    random, seconds, calls = np.random.default_rng(0), collections.Counter(), collections.Counter()
    for turn in range(-WARM_UP // TURN, steps // TURN):
        actions = random.uniform(space.low, space.high, (TURN, *space.shape)).astype(np.float32)
        for name, step in steppers.items():
            taken = actions if name != "vector" else actions[: int(turn % 4 == 0)]
            start = time.perf_counter()
            for action in taken:
                step(action)
            seconds[name] += (turn >= 0) * (time.perf_counter() - start)
            calls[name] += (turn >= 0) * len(taken)
    return {name: calls[name] / seconds[name] for name in steppers}


def resetting(env: gymnasium.Env) -> Callable[[np.ndarray], object]:
    env.reset(seed=0)
    return lambda action: any(env.step(action)[2:4]) and env.reset()


def measure(name: str, rows: int, steps: int, threads: int) -> list[float]:
    import envpool

    ours = f"physics_tasks/{name}"
    many = {b: gymnasium.make_vec(ours, rows, num_threads=threads, backend=b) for b in BACKENDS}
    many["envpool"] = envpool.make_gymnasium(name, num_envs=rows, num_threads=threads, seed=0)
    many["vector"] = gymnasium.make_vec(name, rows)
    for key, envs in many.items():
        envs.reset() if key == "envpool" else envs.reset(seed=0)
    batch = rates(
        {key: envs.step for key, envs in many.items()}, many["vector"].action_space, steps
    )
    one = {b: gymnasium.make(ours, backend=b) for b in BACKENDS} | {"own": gymnasium.make(name)}
    alone = rates({k: resetting(env) for k, env in one.items()}, one["own"].action_space, 5 * steps)
    return [
        rows * batch["envpool"],
        *(batch[b] / batch[peer] for peer in ("envpool", "vector") for b in BACKENDS),
        *(alone[b] / alone["own"] for b in BACKENDS),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ids", nargs="*", default=[original_id(t) for _, t in suite.GYMNASIUM])
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--threads", type=int, default=usable_processors())
    args = parser.parse_args()
    table = {name: measure(name, args.envs, args.steps, args.threads) for name in args.ids}
    table["geometric mean"] = [*map(statistics.geometric_mean, zip(*table.values(), strict=True))]
    peers = ("EnvPool", "make_vec", "make")
    headings = ("id", "EnvPool, steps/s", *(f"{b}\n/ {peer}" for peer in peers for b in BACKENDS))
    formats = ("", ",.0f", *[".2f"] * 6)
    print(tabulate([[name, *row] for name, row in table.items()], headings, floatfmt=formats))
