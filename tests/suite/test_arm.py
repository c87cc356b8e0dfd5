import sys

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.suite import arm_base
from tests.suite import arm_scripts

GOAL_TASKS = [("arm", "reach"), ("arm", "push"), ("rope", "shape")]


def load(task="reach", **options):
    env = suite.load("arm", task, {"random": 0, **options})
    env.reset()
    return env


def successes(env, policy, episodes):
    count = 0
    for _ in range(episodes):
        time_step = env.reset()
        assert not env.info["is_success"]
        while not time_step.last():
            time_step = env.step(policy(time_step.observation))
        assert time_step.discount == 1  # Success does not end it.
        count += env.info["is_success"]
    return count


@pytest.mark.parametrize("task", ["reach", "push"])
@pytest.mark.parametrize("episodes", [5, pytest.param(40, marks=pytest.mark.slow)])
def test_a_script_succeeds_where_random_play_does_not(task, episodes):
    env, random = load(task), np.random.RandomState(0)
    assert successes(env, getattr(arm_scripts, task), episodes) == episodes
    assert successes(env, lambda _: random.uniform(-1, 1, 3), episodes) <= episodes // 10


def test_the_arm_has_seven_joints_a_parallel_gripper_and_no_meshes():
    physics = load().physics
    assert (physics.model.nmesh, physics.data.ncon) == (0, 0)
    assert physics.model.jnt_type.tolist() == [3] * 7 + [2] * 2


@pytest.mark.parametrize("action_type", ["torque", "velocity", "end_effector"])
@pytest.mark.parametrize("use_dof", ["both", "arm", "gripper"])
def test_use_dof_chooses_what_moves_and_the_rest_keeps_still(action_type, use_dof):
    env = load(action_type=action_type, use_dof=use_dof)
    arm = 0 if use_dof == "gripper" else 3 if action_type == "end_effector" else 7
    names = pt.action_names(env.action_spec())
    assert names[arm:] == ([] if use_dof == "arm" else ["arm/gripper"])
    for _ in range(6):
        env.step(np.ones(len(names)))
    moved = abs(env.physics.data.qpos - env.physics.model.qpos0)
    assert moved[:7].max() > 0.1 if arm else moved[:7].max() < 1e-3
    np.testing.assert_allclose(moved[7:], 0 if use_dof == "arm" else 0.035, atol=2e-3)


def test_an_end_effector_action_is_a_displacement_that_keeps_the_gripper_down():
    env, action = load(), np.array([0.5, -1, -0.25])
    start = env.observe()["achieved_goal"]
    for step in range(14):
        end = env.step(action * (step < 6)).observation["achieved_goal"]
    np.testing.assert_allclose(end - start, 6 * 0.025 * action, atol=1e-3)
    assert env.physics.named.data.site_xmat["arm/grip", "zz"] < -0.999


@pytest.mark.parametrize("way", [(-9, 9, -9), (9, -9, 9), (9, 9, -9), (-9, -9, 9)])
def test_the_grip_reaches_the_corners_of_its_workspace_and_no_further(way):
    env = load()
    for _ in range(45):
        grip = env.step(np.array(way)).observation["achieved_goal"]
    corner = np.where(np.less(way, 0), *arm_base.WORKSPACE)
    np.testing.assert_allclose(grip, corner, atol=3e-3)


def test_a_velocity_action_sets_the_joints_speeds():
    env, action = load(action_type="velocity"), np.array([1, -0.5, 0.3, -0.3, 0.5, -1, 0.2])
    for _ in range(5):
        env.step(action)
    np.testing.assert_allclose(env.physics.data.qvel[:7], 1.5 * action, rtol=0.06)


def test_a_torque_action_is_all_that_drives_the_joints():
    env, action = load(action_type="torque"), np.array([1, -0.5, 0.3, -0.3, 0.5, -3, 0.2])
    env.step(action)
    np.testing.assert_allclose(env.physics.data.qfrc_actuator[:7], [20, -10, 3, -3, 2, -4, 0.8])


@pytest.mark.parametrize("name", GOAL_TASKS, ids=" ".join)
@pytest.mark.parametrize("reward_type", ["sparse", "dense"])
def test_compute_reward_and_success_agree_with_the_rewards_paid(name, reward_type):
    threshold = 0.3 if name[0] == "rope" else 0.12  # Some rows start within it.
    options = {"reward_type": reward_type, "distance_threshold": threshold}
    envs = suite.load_batch(*name, 4, seed=0, num_threads=1, task_kwargs=options)
    envs.reset()
    time_step = envs.step(np.zeros((4, *envs.action_spec().shape)))
    _, achieved, desired = time_step.observation.values()
    gaps = np.linalg.norm(achieved - desired, axis=1)
    assert envs.info["is_success"].tolist() == (gaps < threshold).tolist()
    assert 0 < envs.info["is_success"].sum() < 4
    expected = -gaps if reward_type == "dense" else (gaps < threshold) - 1
    np.testing.assert_allclose(time_step.reward, expected)
    np.testing.assert_array_equal(envs.task.compute_reward(achieved, desired, {}), time_step.reward)


@pytest.mark.parametrize("name", GOAL_TASKS, ids=" ".join)
@pytest.mark.parametrize(
    ("option", "valid"),
    [
        ("action_type", "torque, velocity, end_effector"),
        ("use_dof", "both, arm, gripper"),
        ("observation_type", "state, image"),
        ("reward_type", "sparse, dense"),
    ],
)
def test_a_bad_option_lists_the_valid_ones(name, option, valid):
    with pytest.raises(ValueError, match=f"unknown {option} 'bad'.*Choose from: {valid}"):
        suite.load(*name, {option: "bad"})


@pytest.mark.parametrize("name", [*GOAL_TASKS, ("ant", "run"), ("ant", "hill")], ids=" ".join)
def test_our_own_domains_need_no_dm_control(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "dm_control", None)
    with pytest.raises(ModuleNotFoundError):
        suite.load("walker", "walk")
    assert suite.load(*name).reset().first()
