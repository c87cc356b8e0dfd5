"""The package keeps to itself, and lists only what it has."""

import subprocess
import sys

import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.wrappers import float32


def test_warnings_leave_the_root_logger_to_the_program():
    program = """
import logging, numpy as np, physics_tasks as pt
from physics_tasks import suite
envs = suite.load_batch("cartpole", "swingup", 2)
envs.reset()
envs.physics.data.qvel[0] = np.nan
envs.step(np.zeros((2, 1)))
assert not logging.root.handlers and logging.root.level == logging.WARNING
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "1 of 2 rows diverged" in done.stderr


def _parts(env):
    physics = env.physics
    views = (physics.model, physics.data, physics.named)
    return env, env.task, env.task.episode, physics, *views, *(views[2].model, views[2].data)


@pytest.mark.parametrize("rows", [0, 2])
def test_whatever_dir_lists_can_be_read(rows):
    env = suite.load("cartpole", "swingup")
    env = float32.Wrapper(pt.batch(env, rows) if rows else env)
    env.reset()
    more = (pt, suite, env.physics.model.opt, env.physics.named.data.qpos)
    for owner in (*_parts(env), *more):
        assert not [name for name in dir(owner) if not hasattr(owner, name)], owner
    assert {"qpos", "cfrc_ext"} < {*dir(env.physics.named.data)} & {*dir(env.physics.data)}
