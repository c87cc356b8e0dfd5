"""What every registered task promises."""

import copy
import re
import subprocess
import sys

import dm_env
import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.tools.description import describe
from tests.compare import assert_same_step, row
from tests.reference import random_actions


@pytest.mark.parametrize(
    ("domain", "task"),
    [
        pytest.param(*pair, marks=[pytest.mark.slow] * (pair[0] == "dog"))
        for pair in suite.ALL_TASKS
    ],
)
def test_a_task_keeps_the_contract(domain, task):
    env = suite.load(domain, task, {"random": 1})
    env.configure(time_limit=3 * env.control_timestep())
    envs = pt.batch(env, 2, seed=[0, 1])
    assert isinstance(envs, ArrayBatch)

    action_spec, observation_spec = env.action_spec(), env.observation_spec()
    assert type(action_spec) is specs.BoundedArray
    assert len(set(action_spec.name.split("\t"))) == action_spec.shape[0]
    text = describe(env)["description"]
    _, observations, _ = re.split(r"\n\nObservations:|\n\nReward:", text)
    assert [key for key in observation_spec if f"`{key}`" not in observations] == []

    kinds = []
    for actions in random_actions(action_spec, 0, 6, 2):
        if len(kinds) == 2:
            env = copy.deepcopy(env)
            envs.restore(envs.snapshot())
        step = env.step(actions[1])
        assert_same_step(row(envs.step(actions), 1), step, 1e-12)
        assert list(step.observation) == list(observation_spec)
        for key, spec in observation_spec.items():
            assert np.isfinite(spec.validate(step.observation[key])).all()
        assert step.first() or (np.isfinite(step.reward) and step.discount in (0, 1))
        kinds.append(dm_env.StepType(step.step_type).name)
    assert kinds == ["FIRST", "MID", "MID", "LAST", "FIRST", "MID"]


@pytest.mark.slow
def test_every_task_loads_with_no_display_no_opengl_and_no_warning():
    program = """
import os, sys
os.environ.pop("DISPLAY", None)
import mujoco
before = set(sys.modules)
import physics_tasks
assert not {"llvmlite", "scipy", "gymnasium", "OpenGL", "glfw"} & (set(sys.modules) - before)
from physics_tasks import suite
for pair in suite.ALL_TASKS:
    suite.load(*pair).reset()
assert not {"dm_control", "llvmlite", "OpenGL", "glfw"} & (set(sys.modules) - before)
"""
    done = subprocess.run(
        [sys.executable, "-Werror", "-c", program], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
