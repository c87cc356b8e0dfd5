import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import test_parallel_env as check_state

import physics_tasks as pt
from physics_tasks.wrappers import action_scale
from tests import reference

ANTS = [("ant-run", "2x4"), ("Ant-v5", "2x4"), ("quadruped-walk", "2x6")]
HOPPER = [["thigh_joint"], ["foot_joint", "leg_joint"]]

# Two arms on the world. The first is pulled by a tendon, and has a ball joint with three controls.
ARMS = """<mujoco><default><geom size=".1" pos=".2 0 0"/></default><worldbody>
<body><joint name="a"/><geom/><site name="top" pos="0 0 .1"/>
  <body pos=".3 0 0"><geom/><body pos=".3 0 0"><joint name="b"/><geom/><site name="end"/>
    <body pos=".3 0 0"><joint name="c" type="ball"/><geom/></body></body></body></body>
<body pos="0 1 0"><joint name="d"/><geom/><site name="jet"/></body></worldbody>
<tendon><spatial name="cord"><site site="top"/><site site="end"/></spatial></tendon>
<actuator><motor name="pull" tendon="cord"/><orientation name="aim" joint="c" kp="1"/>
<motor name="thrust" site="jet"/></actuator></mujoco>"""


def zeros(env):
    return {agent: np.zeros(env.action_space(agent).shape) for agent in env.possible_agents}


def legs_moved_by(name, configuration):
    """For each agent, where the joints lie that its actions push, seen from above the torso."""
    env = pt.to_pettingzoo(name, configuration)
    physics, places = env.env.physics, []
    for agent in env.possible_agents:
        env.reset(seed=0)
        env.step(zeros(env) | {agent: 0.5 * env.action_space(agent).high})
        pushed = physics.copy()
        controls = pushed.control()
        with pushed.reset_context():
            pushed.data.ctrl[:] = controls
            pushed.data.act[:] = controls[: pushed.model.na]
        pushed.forward()
        joints = pushed.model.dof_jntid[np.flatnonzero(pushed.data.qfrc_actuator)]
        offsets = pushed.data.xanchor[joints, :2] - pushed.data.qpos[:2]
        places.append({tuple(np.sign(offset)) for offset in offsets})
    return places


@pytest.mark.parametrize(("name", "configuration"), ANTS)
def test_the_diagonal_configuration_drives_diagonal_legs(name, configuration):
    assert legs_moved_by(name, f"{configuration}d") == [{(1, 1), (-1, -1)}, {(-1, 1), (1, -1)}]


@pytest.mark.parametrize(("name", "configuration"), ANTS)
def test_the_plain_configuration_drives_neighbouring_legs(name, configuration):
    assert legs_moved_by(name, configuration) == [{(1, 1), (-1, 1)}, {(-1, -1), (1, -1)}]


@pytest.mark.parametrize(
    ("name", "configuration", "first_agent"),
    [
        ("ant-run", "4x2", "ant/front_left_hip ant/front_left_knee"),
        ("Ant-v5", "4x2", "hip_1 ankle_1"),
        ("cheetah-run", "2x3", "bthigh bshin bfoot"),
        ("HalfCheetah-v5", "2x3", "bthigh bshin bfoot"),
        ("HalfCheetah-v5", "6x1", "bthigh"),
        ("hopper-hop", "4x1", "waist"),
        ("Hopper-v5", "3x1", "thigh_joint"),
        ("walker-walk", "2x3", "right_hip right_knee right_ankle"),
        ("Walker2d-v5", "2x3", "thigh_joint leg_joint foot_joint"),
        ("reacher-easy", "2x1", "shoulder"),
        ("Reacher-v5", "2x1", "joint0"),
        ("Swimmer-v5", "2x1", "motor1_rot"),
        ("swimmer-swimmer15", "7x2", "motor_0 motor_1"),
    ],
)
def test_named_configurations_follow_the_limbs(name, configuration, first_agent):
    env = pt.to_pettingzoo(name, configuration, 1)
    agents, size = map(int, configuration.split("x"))
    assert [len(names) for names in env.controls.values()] == [size] * agents
    assert env.controls["agent_0"] == first_agent.split()
    env.reset(seed=0)
    for agent, observation in env.step(zeros(env))[0].items():
        assert env.observation_space(agent).contains(observation)


@pytest.mark.parametrize(
    ("name", "configuration"), [("Humanoid-v5", "9|8"), ("humanoid-run", "9|12")]
)
def test_a_humanoid_splits_into_upper_body_and_legs(name, configuration):
    upper, legs = pt.to_pettingzoo(name, configuration).controls.values()
    assert all(any(part in name for part in ("abdomen", "shoulder", "elbow")) for name in upper)
    assert all(any(part in name for part in ("hip", "knee", "ankle")) for name in legs)


@pytest.mark.filterwarnings("error::UserWarning:pettingzoo")
@pytest.mark.parametrize(
    ("make", "agents", "obsk"),
    [
        (lambda: pt.make("ant-run", time_limit=1), "2x4d", 1),
        (lambda: pt.make("walker-walk", time_limit=0.5), "2x3", None),
        (lambda: "Humanoid-v5", "9|8", 0),
        (lambda: "Hopper-v5", HOPPER, 2),
        (lambda: reference.load("reacher", "easy", None, time_limit=0.2), "2x1", 1),
    ],
)
def test_pettingzoos_own_tests_pass(make, agents, obsk):
    def build():
        return pt.to_pettingzoo(make(), agents, obsk)

    parallel_api_test(build(), num_cycles=50)
    parallel_seed_test(build, num_cycles=10)
    check_state(build())


def test_the_agents_together_play_the_undivided_episode():
    env, whole = pt.to_pettingzoo("Hopper-v5", HOPPER), pt.make("Hopper-v5", random=3)
    env.reset(seed=3)
    whole.reset()
    while env.agents:
        seen, rewards, terminated, truncated, infos = env.step(
            {"agent_1": [0.3, -0.2], "agent_0": [-0.9]}
        )
        expected = whole.step([-0.9, -0.2, 0.3])
        state = expected.observation["observations"].astype(np.float32)
        assert all(np.array_equal(vector, state) for vector in (env.state(), *seen.values()))
        assert rewards == {"agent_0": expected.reward, "agent_1": expected.reward}
        assert infos["agent_1"] == whole.info
    assert (set(terminated.values()), set(truncated.values())) == ({True}, {False})
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step(zeros(env))


def test_a_time_limit_truncates_and_wrappers_set_the_bounds():
    scaled = action_scale.Wrapper(pt.make("reacher-easy", time_limit=0.02), 0.0, 5.0)
    env = pt.to_pettingzoo(scaled, {"upper": ["shoulder"], "lower": ["wrist"]})
    assert env.action_space("lower").high == 5
    env.reset()
    _, _, terminated, truncated, _ = env.step({"upper": [5], "lower": [0]})
    assert scaled.physics.control().tolist() == [1, -1]
    assert (terminated, truncated) == (
        {"upper": False, "lower": False},
        {"upper": True, "lower": True},
    )
    assert env.render().shape == (240, 320, 3)


@pytest.mark.parametrize(
    ("hops", "neighbours"),
    [
        (0, ""),
        (1, "bshin"),
        (2, "bthigh bshin"),
        (3, "bthigh bshin fthigh"),
        (10**9, "bthigh bshin fthigh fshin ffoot"),
    ],
)
def test_an_agent_sees_its_joint_its_neighbours_and_the_root(hops, neighbours):
    env = pt.to_pettingzoo("cheetah-run", "6x1", hops)
    seen = env.reset(seed=0)[0]["agent_2"]
    data, root = env.env.physics.named.data, ["rootx", "rootz", "rooty"]
    parts = [data.qpos["bfoot"], data.qvel["bfoot"], data.qpos[neighbours.split()]]
    assert np.array_equal(seen, np.hstack([*parts, data.qpos[root], data.qvel[root]], dtype="f"))


def test_neighbours_come_from_any_models_tree(tmp_path):
    (path := tmp_path / "arms.xml").write_text(ARMS)
    names = pt.action_names(pt.make(path).action_spec())
    agents = [["pull"], names[1:4], ["thrust"]]

    def widths(hops):
        env = pt.to_pettingzoo(path, agents, hops)
        return [len(seen) for seen in env.reset()[0].values()]

    # All see the root, a. The cord spans only b, and the world makes nothing a neighbour of d.
    assert widths(0) == [2 + 2, 7 + 2, 2 + 2]
    assert widths(1) == [2 + 4 + 2, 7 + 1 + 2, 2 + 2]


def test_a_task_with_some_of_the_models_controls_is_split_by_name():
    env = pt.to_pettingzoo(pt.make("rope-shape", action_type="torque"), "8x1", 0)
    assert env.controls["agent_3"] == ["arm/elbow"]
    env.reset(seed=0)
    seen = env.step(zeros(env) | {"agent_3": [1]})[0]["agent_3"]
    data = env.env.physics.named.data
    assert np.array_equal(
        seen, np.hstack([data.qpos["arm/elbow"], data.qvel["arm/elbow"]], dtype="f")
    )


@pytest.mark.parametrize(
    ("agents", "obsk", "message"),
    [
        ([["waist", "hip"], ["knee"]], None, "no agent has 'ankle'"),
        (
            [["waist", "hip"], ["hip", "knee", "ankle"]],
            None,
            "'hip' is given to agent_0 and to agent_1",
        ),
        (
            [["waist", "hip", "knee", "ankle", "knee"]],
            None,
            "'knee' is given to agent_0 and to agent_0",
        ),
        ([["waist", "hip"], ["kne", "ankle"]], None, "agent_1 .* 'kne'; did you mean 'knee'"),
        ([["waist", "hip", "knee", "ankle"], []], None, "agent_1 needs a list"),
        (["waist", "hip", "knee", "ankle"], None, "agent_0 needs a list"),
        ("3x1", None, "unknown configuration '3x1'.* 1x4, 4x1, 2x2"),
        ("4x1", -1, "agent_obsk .* got -1"),
        ("4x1", 1.5, "agent_obsk .* got 1.5"),
    ],
)
def test_a_bad_partition_is_refused_by_name(agents, obsk, message):
    with pytest.raises(ValueError, match=message):
        pt.to_pettingzoo("hopper-hop", agents, obsk)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agent_1": [0.0]}, r"agent_1: the action has shape \(1,\)"),
        ({"agent_1": [0, np.nan]}, "agent_1: the action for 'leg_joint' is nan"),
        ({"agent_2": [0.0]}, "unknown agent 'agent_2'"),
        ({}, "no action for agent_1"),
    ],
)
def test_a_bad_action_is_refused_and_the_episode_goes_on(change, message):
    env = pt.to_pettingzoo("Hopper-v5", HOPPER)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step({"agent_0": [0.0]} | change)
    assert env.env.physics.time() == 0
    env.step(zeros(env))


def test_a_model_without_controls_has_no_configurations(tmp_path):
    (tmp_path / "bare.xml").write_text("<mujoco/>")
    with pytest.raises(ValueError, match=r"unknown configuration '1x1'\. There are none"):
        pt.to_pettingzoo(tmp_path / "bare.xml", "1x1")


def test_what_cannot_be_split_is_refused():
    with pytest.raises(TypeError, match="only a MuJoCo environment"):
        pt.to_pettingzoo("Pendulum-v1", "1x1")
    with pytest.raises(TypeError, match=r"use pt\.to_team"):
        pt.to_pettingzoo(pt.batch(pt.make("reacher-easy"), 2), "2x1")
