"""Counts divergences of our own domains under uniformly random actions.

python benchmarks/stability.py [--steps 100000]
"""

import argparse

import numpy as np

from physics_tasks import suite

CASES = [("ant", "run", {}), ("ant", "hill", {}), ("ant", "hill", {"difficulty": 3})] + [
    (domain, task, {"action_type": action_type, "use_dof": "both"})
    for domain, task in (("arm", "reach"), ("arm", "push"), ("rope", "shape"))
    for action_type in ("torque", "velocity", "end_effector")
]


def play(domain: str, task: str, options: dict, steps: int, rows: int = 50) -> tuple[int, float]:
    """The number of steps that diverged, and the highest speed of any degree of freedom."""
    random, diverged, fastest = np.random.default_rng(0), 0, 0.0
    with suite.load_batch(domain, task, rows, seed=0, task_kwargs=options) as envs:
        envs.reset()
        while steps > 0:
            time_step = envs.step(random.uniform(-1, 1, (rows, *envs.action_spec().shape)))
            steps -= np.count_nonzero(~time_step.first())
            diverged += np.count_nonzero(envs.diverged)
            fastest = max(fastest, abs(envs.physics.data.qvel).max())
    return diverged, fastest


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000, help="for each case")
    steps = parser.parse_args().steps
    for domain, task, options in CASES:
        diverged, fastest = play(domain, task, options, steps)
        print(f"{domain} {task} {options}: {diverged} diverged, top qvel {fastest:.0f}", flush=True)
