"""How much faster a dm_control program runs under `physics-tasks exec`, resets included.

    python benchmarks/dm_patch.py                      # all four groups
    python benchmarks/dm_patch.py state --turns 5

The same program runs in two processes, one patched and one on dm_control's OpenGL. They take turns,
with the same seeds and actions, and must end each turn in the same state. A turn is whole episodes.
Only the Control Suite from pixels is cut short, at 50 steps, which gives resets more weight.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

os.environ.setdefault("MUJOCO_GL", "egl")

import dm_env
import numpy as np

GROUPS = ("pixels", "reach_duplo_vision", "run_walls", "state")
PIXEL_STEPS = 50


def load(group: str, task: str) -> dm_env.Environment:
    if group == "reach_duplo_vision":
        from dm_control import manipulation

        return manipulation.load(group, seed=0)
    if group == "run_walls":
        from dm_control.locomotion.examples import basic_cmu_2019

        return basic_cmu_2019.cmu_humanoid_run_walls(np.random.RandomState(0))
    from dm_control import suite
    from dm_control.suite.wrappers import pixels

    env = suite.load(*task.split(), task_kwargs={"random": 0})
    view = {"height": 84, "width": 84, "camera_id": 0}
    return pixels.Wrapper(env, render_kwargs=view) if group == "pixels" else env


def play(env: dm_env.Environment, seed: int, episodes: int, most_steps: int) -> dict[str, object]:
    spec, random, steps = env.action_spec(), np.random.RandomState(seed), 0
    actions = random.uniform(spec.minimum, spec.maximum, (most_steps, *spec.shape))
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(episodes):
        env.reset()
        for action in actions:
            steps += 1
            if env.step(action).last():
                break
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    state = hashlib.sha256(env.physics.get_state().tobytes()).hexdigest()
    return {"wall": wall, "cpu": cpu, "steps": steps, "state": state}


def serve() -> None:
    """The program under test. It loads a task or plays it, as each line of its input says."""
    for line in sys.stdin:
        order = json.loads(line)
        if "group" in order:
            env = load(**order)
            order = {"seed": 0, "episodes": 1, "most_steps": 2}  # Starts the renderer.
        print(json.dumps(play(env, **order)), flush=True)


def start(*launcher: str) -> Callable[..., dict]:
    command = [sys.executable, *launcher, __file__, "--serve"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(**order: object) -> dict:
        print(json.dumps(order), file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())

    return ask


def race(sides: list[Callable[..., dict]], group: str, task: str, turns: int) -> list[float]:
    """Prints both speeds, and returns the gains in wall time and in CPU time."""
    for ask in sides:
        ask(group=group, task=task)
    episodes, most_steps = 4 if group == "run_walls" else 1, 1000
    if group == "pixels":
        most_steps = PIXEL_STEPS
    pairs = [
        [ask(seed=seed, episodes=episodes, most_steps=most_steps) for ask in sides]
        for seed in range(turns)
    ]
    if any(theirs["state"] != ours["state"] for theirs, ours in pairs):
        sys.exit(f"{group} {task}: the states differ")
    gains = [statistics.median(a[kind] / b[kind] for a, b in pairs) for kind in ("wall", "cpu")]
    theirs, ours = (
        sum(turn["steps"] for turn in side) / sum(turn["wall"] for turn in side)
        for side in zip(*pairs, strict=True)
    )
    print(f"{group} {task}".ljust(34), f"{theirs:9.1f} {ours:9.1f} {gains[0]:7.2f} {gains[1]:7.2f}")
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument("--turns", type=int, default=3, help="the median of so many is given")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        return serve()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"unknown groups: {', '.join(unknown)}")
    from dm_control import suite

    sides = [start(), start("-m", "physics_tasks", "exec")]
    print(f"{'steps a second':34} {'unpatched':>9} {'patched':>9} {'wall x':>7} {'CPU x':>7}")
    for group in args.groups:
        tasks = map(" ".join, suite.BENCHMARKING) if group in ("pixels", "state") else [""]
        gains = [race(sides, group, task, args.turns) for task in tasks]
        if len(gains) > 1:
            for name, pick in (("geometric mean", statistics.geometric_mean), ("lowest", min)):
                wall, cpu = map(pick, zip(*gains, strict=True))
                print(f"{group}, {name}".ljust(54), f"{wall:7.2f} {cpu:7.2f}", flush=True)
    return None


if __name__ == "__main__":
    main()
