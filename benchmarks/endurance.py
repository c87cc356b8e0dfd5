"""Long runs, which fail if anything non-finite is returned or anything grows.

python benchmarks/endurance.py actions [TASK ...]
python benchmarks/endurance.py leaks
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
import psutil

from physics_tasks import suite
from physics_tasks.environment.factory import Factory
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.tools import targets
from physics_tasks.tools.policies import UniformActions

STEPS = 200_000
MOST_GROWTH_MB = 10


def abuse(target: Factory) -> bool:
    """One row acts at random, one at its bounds, and one far beyond them."""
    random, sound, diverged = np.random.default_rng(0), True, 0
    with target.batch(3, 0, num_threads=1) as envs:
        low, high = usable_bounds(envs.action_spec())
        envs.reset()
        for step in range(STEPS):
            unit = random.uniform(-1, 1, (3, len(low)))
            if step % 10 == 0:
                held = np.sign(unit[1])
            unit[1], unit[2] = held, unit[2] * 10 ** random.uniform(0.5, 8)
            before = envs.physics.time()
            time_step = envs.step(low + (high - low) * (unit + 1) / 2)
            returned = [time_step.reward, time_step.discount, *time_step.observation.values()]
            # MuJoCo puts a diverged row's clock back to 0, which shows it without our flag.
            late = envs.physics.time() - before - envs.control_timestep()
            restarted = (abs(late) > 1e-6) & ~time_step.first()
            sound &= all(np.isfinite(array).all() for array in returned)
            sound &= not (restarted & ~envs.diverged).any()
            diverged += np.count_nonzero(envs.diverged)
    print(f"{target.name:28}{diverged:6} diverged  {'sound' if sound else 'FAULT'}", flush=True)
    return sound


def flat(name: str, work: Callable[[], object], times: int) -> bool:
    """Compares the process after the first tenth of the work with the process after all of it."""
    process, readings = psutil.Process(), []
    for count in (times // 10, times - times // 10):
        for _ in range(count):
            work()
        readings.append([process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()])
    memory, threads, files = np.subtract(*readings[::-1])
    print(f"{name:44}{memory:+7.1f} MB{threads:+4.0f} threads{files:+4.0f} files", flush=True)
    return memory < MOST_GROWTH_MB and threads <= 0 and files <= 0


def make_and_drop() -> None:
    env, envs = suite.load("reacher", "easy"), suite.load_batch("reacher", "easy", 4)
    env.reset(), env.render(32, 32, 0), envs.reset(), envs.step(np.zeros((4, 2)))


def leaks() -> list[bool]:
    env, envs = suite.load("reacher", "easy"), suite.load_batch("reacher", "easy", 500)
    actions = UniformActions(env.action_spec(), 0)

    def draw(renderer: str) -> Callable[[], object]:
        return lambda: (env.step(actions.draw()), env.render(32, 32, 0, renderer=renderer))

    return [
        flat("10,000,000 steps of a batch", lambda: envs.step(actions.draw(500)), 20_000),
        flat("1,000,000 steps of one environment", lambda: env.step(actions.draw()), 1_000_000),
        flat("10,000 frames, built in", draw("builtin"), 10_000),
        flat("1,000 environments and 1,000 batches dropped", make_and_drop, 1000),
        flat("10,000 frames, OpenGL", draw("opengl"), 10_000),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=("actions", "leaks"))
    parser.add_argument("tasks", nargs="*", default=["all"])
    arguments = parser.parse_args()
    chosen = targets.find_many(arguments.tasks)
    passed = leaks() if arguments.run == "leaks" else [abuse(target) for target in chosen]
    sys.exit(not all(passed))
