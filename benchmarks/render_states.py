"""The states that the rendering benchmarks draw: dm_control's tasks under seeded random actions."""

import os
from collections.abc import Iterator
from typing import Any

os.environ.setdefault("MUJOCO_GL", "egl")

import numpy as np
from dm_control import suite

ALL_TASKS, BENCHMARKING = suite.ALL_TASKS, suite.BENCHMARKING
STEPS_BETWEEN_FRAMES = 20


def random_play(domain: str, task: str, frames: int) -> Iterator[Any]:
    """Yields the task's physics `frames` times, a few random steps apart."""
    env = suite.load(domain, task, task_kwargs={"random": 0})
    random, spec = np.random.default_rng(0), env.action_spec()
    low, high = np.maximum(spec.minimum, -1), np.minimum(spec.maximum, 1)
    env.reset()
    for _ in range(frames):
        for _ in range(STEPS_BETWEEN_FRAMES):
            env.step(random.uniform(low, high))
        yield env.physics
    env.physics.free()
