import numpy as np
import pytest

from physics_tasks import suite
from tests.suite import arm_scripts


def load(**options):
    return suite.load("rope", "shape", {"random": 0, **options})


def test_the_rope_has_its_stated_size_and_timing():
    env = load()
    observation = env.reset().observation
    links = observation["achieved_goal"].reshape(15, 2)
    np.testing.assert_allclose(np.linalg.norm(np.diff(links, axis=0), axis=1), 0.04, atol=1e-4)
    assert env.physics.named.model.geom_size["rope/link0", 0] == 0.01
    assert (env.physics.timestep(), env.control_timestep(), env.step_limit) == (0.002, 0.04, 200)
    assert env.action_spec().shape == (8,)


def test_making_the_goal_leaves_no_trace_but_its_translucent_rope():
    env = load()
    flags = env.physics.model.opt.disableflags, env.physics.model.opt.disableactuator
    start = env.reset().observation
    model, data = env.physics.model, env.physics.data
    assert (model.opt.disableflags, model.opt.disableactuator) == flags
    assert (data.time, data.qvel.any()) == (0, False)
    np.testing.assert_array_equal(data.qpos[:9], model.qpos0[:9])
    ghosts = model.body_mocapid[model.geom_bodyid] >= 0
    assert (model.geom_rgba[ghosts, 3] < 0.5).all()
    np.testing.assert_allclose(data.geom_xpos[ghosts, :2].ravel(), start["desired_goal"])
    for _ in range(10):
        later = env.step(np.r_[np.zeros(7), -1]).observation
    np.testing.assert_allclose(later["achieved_goal"], start["achieved_goal"], atol=1e-3)
    np.testing.assert_array_equal(later["desired_goal"], start["desired_goal"])


@pytest.mark.parametrize("action_type", ["torque", "velocity", "end_effector"])
def test_the_gripper_lifts_the_rope_holds_it_and_lets_it_go(action_type):
    env = load(action_type=action_type)
    env.reset()
    arm_scripts.lift_rope(env)
    data = env.physics.named.data
    assert data.xpos["rope/link7", "z"] > 0.24
    arm_scripts.travel(env, data.site_xpos["arm/grip"].copy(), 1, gripper=1, rest=20)
    assert data.xpos["rope/link7", "z"] < 0.1


@pytest.mark.parametrize("goals", [5, pytest.param(150, marks=pytest.mark.slow)])
def test_every_goal_starts_unmet_and_can_be_reached(goals):
    env = load(action_type="end_effector")
    for _ in range(goals):
        env.reset()
        assert env.info["distance"] > 0.15
        assert arm_scripts.shape_rope(env).reward == 0
        assert env.info["is_success"]


@pytest.mark.parametrize("action_type", ["torque", "velocity"])
def test_joint_actions_reach_goals_too(action_type):
    env = load(action_type=action_type)
    for _ in range(3):
        env.reset()
        assert arm_scripts.shape_rope(env).reward == 0


def test_an_image_observation_shows_the_rope_and_its_goal():
    env = load(observation_type="image")
    observation = env.reset().observation
    assert {key: value.shape for key, value in observation.items()} == {
        "observation": (84, 84, 3),
        "achieved_goal": (30,),
        "desired_goal": (30,),
    }
    env.observation_spec()["observation"].validate(observation["observation"])
    red, green, _ = observation["observation"].astype(int).reshape(-1, 3).T
    assert (red > green + 40).sum() > 30
    assert (green > red + 30).sum() > 30
