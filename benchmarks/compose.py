"""Times composed tasks, with mass and friction randomised, against two yardsticks.

One is a bare `Batch.step` of as many rows. The other is the same task in dm_control's Composer,
which steps one environment. Resets count. The tasks are the rover of examples/own_task.py, whose
physics is light, and `ant run`.

python benchmarks/compose.py [--envs 256] [--threads N] [--repeats 3]
"""

import argparse
import runpy
import statistics
from collections.abc import Callable

import composer_tasks
import mujoco
import numpy as np

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.backends import profiler
from physics_tasks.tools.bench.stepping import Contestant, bare, race
from physics_tasks.tools.policies import UniformActions

Make = Callable[[], pt.Environment]

TASKS = {
    "rover": (
        runpy.run_path(str(composer_tasks.EXAMPLES / "own_task.py"))["make_env"],
        composer_tasks.Chase,
    ),
    "ant run": (lambda: suite.load("ant", "run"), composer_tasks.Run),
}
BATCHED = ("batch", "bare Batch.step")
RATIOS = (
    BATCHED,
    ("batch", "Composer"),
    ("batch", "Composer, compiled once"),
    ("single", "Composer, compiled once"),
)


def check_same_task(make: Make, twin: type[composer_tasks.Randomised]) -> None:
    """From one state and one model, both give the same time steps."""
    ours, theirs = make(), twin().environment()
    ours.reset(seed=0)
    theirs.reset()
    theirs.task.set_model(theirs.physics, 1.0, 1.0)
    theirs.physics.set_state(ours.physics.get_state())
    mujoco.mj_forward(theirs.physics.model.ptr, theirs.physics.data.ptr)
    for action in UniformActions(ours.action_spec(), seed=0).draw(20):
        mine, other = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(mine.reward, other.reward, atol=1e-6)
        for key, value in mine.observation.items():
            np.testing.assert_allclose(value, other.observation[key], atol=1e-6, err_msg=key)


def measure(
    make: Make, twin: type[composer_tasks.Randomised], num_envs: int, num_threads: int | None
) -> dict[str, float]:
    """Steps a second over one episode, in turns and with the same actions."""
    env = pt.randomize(make(), mass=composer_tasks.MASS, friction=composer_tasks.FRICTION)
    singles = {
        "single": env,
        "Composer": twin().environment(recompile=True),
        "Composer, compiled once": twin().environment(),
    }
    actions, steps = UniformActions(env.action_spec(), seed=0), int(env.step_limit)
    with pt.batch(env, num_envs, seed=0, num_threads=num_threads) as envs:
        for each in (envs, *singles.values()):
            each.reset()  # The first reset also builds what later ones reuse.
        contestants = {"batch": Contestant(envs.reset, envs.step), BATCHED[1]: bare(envs)}
        for name, one in singles.items():
            contestants[name] = Contestant(one.reset, lambda rows, one=one: one.step(rows[0]))
            if one is not env:  # dm_control is timed as it ships.
                contestants[name].setting = profiler.running
        race(contestants.values(), lambda count: actions.draw(count, num_envs), steps, steps)
    return {
        name: steps * (num_envs if name in BATCHED else 1) / (each.resetting + each.stepping)
        for name, each in contestants.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--repeats", type=int, default=3, help="the medians are printed")
    args = parser.parse_args()
    for task, pair in TASKS.items():
        check_same_task(*pair)
        runs = [measure(*pair, args.envs, args.threads) for _ in range(args.repeats)]
        print(task)
        for name in runs[0]:
            print(f"  {name}: {statistics.median(run[name] for run in runs):,.0f} steps/s")
        for a, b in RATIOS:
            print(f"  {a} / {b}: {statistics.median(run[a] / run[b] for run in runs):.2f}")
