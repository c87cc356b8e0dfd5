"""How much of a bare batch's speed each interface keeps, on both back ends.

python benchmarks/interfaces.py [DOMAIN-TASK] [--envs 8 4096] [--only sb3 team]

Each interface takes turns with a bare batch through the same random actions, and a reset counts in
proportion to the steps. `collect` and the command line play whole short episodes, their own policy
included, in turns with a bare batch that does the same.
"""

import argparse
import time
from collections.abc import Callable

import gymnasium
import numpy as np
from tabulate import tabulate

import physics_tasks as pt
from physics_tasks import backends, suite
from physics_tasks.adapters.gymnasium import register_tasks
from physics_tasks.suite import common
from physics_tasks.tools import episodes, policies
from physics_tasks.tools.bench.stepping import Contestant, race
from physics_tasks.wrappers import (
    action_noise,
    action_repeat,
    action_scale,
    flatten,
    float32,
    frame_stack,
    observation_delay,
    observation_noise,
)

WORK = {"compiled": 800_000, "mujoco": 40_000}  # Steps of a row, for each figure.
WRAPPERS = {
    "action_scale": lambda envs: action_scale.Wrapper(envs, -1.0, 1.0),
    "action_noise": action_noise.Wrapper,
    "action_repeat": lambda envs: action_repeat.Wrapper(envs, 2),
    "observation_noise": observation_noise.Wrapper,
    "observation_delay": observation_delay.Wrapper,
    "frame_stack": lambda envs: frame_stack.Wrapper(envs, 3),
    "flatten": flatten.Wrapper,
    "float32": float32.Wrapper,
}
WHOLE = ("collect", "run")


def interfaces(task: str, rows: int, backend: str) -> dict[str, Callable[[], Contestant]]:
    """What makes each interface that has a `step`."""

    def bare() -> pt.BatchEnvironment:
        return suite.load_batch(*task.split("-"), rows, 0, backend=backend)

    def of(envs: pt.BatchEnvironment | gymnasium.vector.VectorEnv) -> Contestant:
        return Contestant(envs.reset, envs.step)

    def vector(**options: object) -> Contestant:
        name = f"physics_tasks/{task}-v0"
        return of(gymnasium.make_vec(name, rows, backend=backend, **options))

    def team() -> Contestant:
        names = pt.action_names((envs := bare()).action_spec())
        halves = {"first": names[: len(names) // 2], "second": names[len(names) // 2 :]}
        view = pt.to_team(envs, halves, agent_obsk=1)
        return Contestant(view.reset, lambda actions: view.step(actions.reshape(rows, 2, -1)))

    def model_file() -> Contestant:
        steps, path = bare().like_row(0).physics_steps, f"{task.split('-')[0]}.xml"
        env = pt.load_model(common.folder() / path, frame_skip=steps, reset_noise=True)
        return of(pt.batch(env, rows, 0, backend=backend))

    return {
        "bare": lambda: of(bare()),
        **{name: lambda wrap=wrap: of(wrap(bare())) for name, wrap in WRAPPERS.items()},
        "make_vec": vector,
        "make_vec, flat float32": lambda: vector(observation="flat", float32=True),
        "to_sb3": lambda: of(pt.to_sb3(bare())),
        "to_team": team,
        "load_model": model_file,
    }


def stepping_shares(task: str, rows: int, backend: str, only: list[str], steps: int) -> dict:
    makers = interfaces(task, rows, backend)
    env = pt.make(task)
    actions, shares = policies.UniformActions(env.action_spec(), 0), {}
    bare = makers.pop("bare")()
    for name in (name for name in makers if name in only):
        pair = [bare, makers[name]()]
        for count in (2, steps):  # The first compiles.
            for one in pair:
                one.resetting = one.stepping = 0
            race(pair, lambda n: actions.draw(n, rows), count, env.step_limit)
        ours, theirs = (one.resetting + one.stepping for one in pair)
        shares[name] = ours / theirs * (2 if name == "action_repeat" else 1)
    return {"bare, steps a second": round(rows * steps / ours)} | shares if shares else {}


def whole_shares(task: str, rows: int, backend: str, only: list[str], steps: int) -> dict:
    def run(policy: str) -> None:
        """As `physics-tasks run` does."""
        with suite.load_batch(*task.split("-"), rows, 0, backend=backend) as envs:
            episodes.run_episodes(envs, policies.make_policy(policy, envs, 0), count, steps, False)

    def bare() -> None:
        with suite.load_batch(*task.split("-"), rows, 0, backend=backend) as envs:
            actions = np.random.default_rng(0).uniform(-1, 1, (20, rows, *envs.action_spec().shape))
            for _ in range(count):
                envs.reset()
                for step in range(steps):
                    envs.step(actions[step % len(actions)])

    def collect() -> None:
        options = {"max_steps": steps, "batch_size": rows, "backend": backend, "progress": False}
        pt.collect(task, count * rows, **options)

    count = max(1, WORK[backend] // (10 * rows * steps))
    plays = {"bare": bare, "collect": collect, "run": lambda: run("random")}
    seconds = {name: [] for name in plays if name == "bare" or name in only}
    for _ in range(3 if len(seconds) > 1 else 0):
        for name, times in seconds.items():
            start = time.perf_counter()
            plays[name]()
            times.append(time.perf_counter() - start)
    return {name: min(seconds["bare"]) / min(seconds[name]) for name in WHOLE if name in seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", nargs="?", default="walker-walk")
    parser.add_argument("--envs", type=int, nargs="+", default=[8, 4096])
    parser.add_argument("--backends", nargs="+", default=backends.NAMES)
    parser.add_argument("--only", nargs="+", help="the interfaces to time")
    args = parser.parse_args()
    register_tasks()
    only = args.only or [*interfaces(args.task, 1, backends.DEFAULT), *WHOLE]
    columns = {}
    for backend in args.backends:
        for rows in args.envs:
            case = args.task, rows, backend, only, min(max(WORK[backend] // rows, 10), 1000)
            columns[f"{backend}, {rows:,}"] = stepping_shares(*case) | whole_shares(*case)
    shown = lambda value: f"{value:,}" if isinstance(value, int) else f"{value:.0%}"  # noqa: E731
    names = next(iter(columns.values()))
    table = [[name, *(shown(column[name]) for column in columns.values())] for name in names]
    print(tabulate(table, ["", *columns], "github", stralign="right"))


if __name__ == "__main__":
    main()
