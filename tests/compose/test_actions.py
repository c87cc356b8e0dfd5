import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, Scene, actions, arenas, terms
from tests.compare import assert_same_step, row
from tests.compose.models import arm, environment, hopper, pendulum

MOTOR = '<motor joint="{0}" gear="-4" ctrlrange="-2 2"/>'
KINDS = {
    "motor": MOTOR,
    "servo": '<position joint="{0}" gear="2" kp="100" kv="5" forcerange="-4 4"/>',
    "velocity": '<velocity joint="{0}" gear="0.5" kv="9" forcerange="-16 16"/>',
}  # Each can give its joint 8 N·m.
every_kind = pytest.mark.parametrize("actuator", KINDS.values(), ids=KINDS)


def torques_for(env, action, qpos=0.0, qvel=0.0):
    """Those with which a step starts."""
    env.reset()
    env.physics.data.qpos[:], env.physics.data.qvel[:] = qpos, qvel
    env.task.before_step(np.array(action, float), env.physics)
    env.physics.forward()
    return env.physics.data.qfrc_actuator


@every_kind
def test_joint_targets_make_any_actuator_a_servo_that_is_as_strong(actuator):
    action = actions.joint_targets("r/j[012]", scale={"*": 0.1, "j2": 9}, stiffness=20, damping=3)
    torques = torques_for(environment(arm(actuator), actions=action), [1, -2, 1], 0.05, 0.5)
    np.testing.assert_allclose(torques[:3], [20 * 0.05 - 1.5, 20 * -0.25 - 1.5, 8])


@every_kind
def test_torques_are_a_share_of_the_most_or_of_a_scale(actuator):
    env = environment(arm(actuator), actions=actions.torques("r", scale={"j0": 3}))
    torques = torques_for(env, [0.5, 0.5, -1, 7, 0, 0, 0], 0.3, 0.2)
    np.testing.assert_allclose(torques, [1.5, 4, -8, 8, 0, 0, 0])


@every_kind
def test_velocities_make_any_actuator_follow_a_speed(actuator):
    env = environment(arm(actuator), actions=actions.velocities("r/j1", "r/j0", scale=2, gain=3))
    np.testing.assert_allclose(torques_for(env, [0.5, -1], 0.3, 0.2)[:2], [-6.6, 2.4])


def test_joint_targets_go_by_home_and_keep_the_models_gains_and_range():
    env = environment(hopper(), actions=actions.joint_targets("r", scale=0.5))
    spec = env.action_spec()
    assert pt.action_names(spec) == ["r/back", "r/front"]
    np.testing.assert_allclose([spec.minimum, spec.maximum], [[-2.2, -0.6], [0.6, 2.2]])
    env.reset()
    env.step([0.2, 1])
    np.testing.assert_allclose(env.physics.data.ctrl, [-0.3, 0.9])
    assert env.physics.model.actuator_gainprm[:, 0].tolist() == [30, 30]


def test_a_programs_later_gains_outlast_a_new_seed():
    env = environment(hopper(), actions=actions.joint_targets(stiffness=50))
    env.physics.model.actuator_gainprm[0, 0] = 70
    env.reset(seed=1)
    assert env.physics.model.actuator_gainprm[:, 0].tolist() == [70, 50]


@pytest.mark.parametrize(
    ("delay", "expected"),
    [
        (0, [1, 2, 3, 4]),
        (0.02, [0, 1, 2, 3]),
        (0.005, [0.75, 1.75, 2.75, 3.75]),
        (0.05, [0, 0, 0.5, 1.5]),
    ],
)
def test_a_step_gets_the_mean_of_the_delayed_action(delay, expected):
    env = environment(arm(), actions=actions.joint_targets("r/j0", scale=0.01, delay=delay))
    for _ in range(2):  # Nothing is left over from the first episode.
        env.reset()
        controls = [(env.step([a]), env.physics.data.ctrl[0])[1] for a in (1, 2, 3, 4)]
        np.testing.assert_allclose(controls, 0.01 * np.array(expected), atol=1e-15)


def test_each_episode_draws_a_delay_from_its_range():
    envs = pt.batch(
        environment(arm(), actions=actions.joint_targets("r/j0", delay=(0.004, 0.016))), 99, 0
    )
    envs.reset()
    envs.step(np.full((99, 1), 0.1))
    delays = 0.02 * (1 - envs.physics.data.ctrl[:, 0] / 0.1)
    assert 0.004 <= delays.min() < 0.005 < 0.015 < delays.max() <= 0.016


def test_servos_go_by_their_biased_encoders():
    encoders = terms.encoders("r/j2", "r/j1", bias=0.1)
    action = actions.joint_targets("r/j1", "r/j2", encoders=encoders)
    env = environment(arm(), {"read": encoders}, actions=action)
    bias = env.reset().observation["read"]
    read = [env.step([0.2, -0.3]).observation["read"] for _ in range(50)][-1]
    assert 0.005 < abs(bias).min() <= abs(bias).max() <= 0.1
    np.testing.assert_allclose(read, [-0.3, 0.2], atol=1e-4)
    np.testing.assert_allclose(env.physics.data.qpos[[2, 1]], read - bias)


def test_several_actions_join_after_a_tasks_own():
    class Own(ComposedTask):
        extra_actions = {"stop": (0, 1)}  # noqa: RUF012

    scene = Scene(gravity=(0, 0, 0))
    scene.attach("a", arm(MOTOR))
    scene.attach("b", hopper())
    parts = [actions.gripper("b/front", "b/back", reverse=True), actions.torques("a/j3")]
    env = pt.Environment(scene.compile(), Own({}, terms.constant(0), actions=parts))
    assert env.action_spec().name == "stop\tb/gripper\ta/actuator3"
    env.reset()
    env.step([1, 1, 0.5])
    np.testing.assert_allclose(env.physics.data.ctrl, [0, 0, 0, -1, 0, 0, 0, -1.5, 0.1])


def own_arm():
    spec = pt.load_spec(arenas.XML / "arm.xml")
    spec.option.disableactuator = 1 << 29
    return spec


def effector(model, site, **options):
    scene = Scene()
    scene.attach("r", model, position=(0.3, 0.2, 0), heading=1)
    seen = {"at": terms.position(site), "axes": terms.orientation(site)}
    task = ComposedTask(
        seen, terms.constant(0), actions=actions.end_effector(site, 0.01, **options)
    )
    return pt.Environment(scene.compile(), task, control_timestep=0.04)


@pytest.mark.parametrize(
    ("model", "site", "gains"),
    [
        (arm, "r/tip", {}),
        (lambda: arm('<motor joint="{0}"/>'), "r/tip", {"stiffness": 800, "damping": 40}),
        (own_arm, "r/grip", {}),
    ],
    ids=["joint servos", "motors", "site servos"],
)
def test_an_end_effector_moves_and_turns_along_the_worlds_axes(model, site, gains):
    env, action = (
        effector(model(), site, turn=0.03, **gains),
        np.array([0.3, -0.4, 0.2, 0.4, -0.2, 0.5]),
    )
    assert pt.action_names(env.action_spec()) == ["r/x", "r/y", "r/z", "r/roll", "r/pitch", "r/yaw"]
    first = env.reset().observation
    last = [env.step(action * (step < 10)).observation for step in range(45)][-1]
    np.testing.assert_allclose(last["at"] - first["at"], 0.1 * action[:3], atol=1.5e-3)
    turned = Rotation.from_matrix(last["axes"].reshape(3, 3) @ first["axes"].reshape(3, 3).T)
    np.testing.assert_allclose(turned.as_rotvec(), 0.3 * action[3:], atol=3e-3)


def test_without_turning_an_end_effector_keeps_its_orientation_and_stays_in_its_workspace():
    first = effector(arm(), "r/tip").reset().observation
    env = effector(arm(), "r/tip", workspace=[first["at"] - 0.03, first["at"] + 0.04])
    last = [env.step([-1, 0, 1]).observation for _ in range(40)][-1]
    np.testing.assert_allclose(last["at"] - first["at"], [-0.03, 0, 0.04], atol=1.5e-3)
    np.testing.assert_allclose(last["axes"], first["axes"], atol=3e-3)


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("model", "site"), [(arm, "r/tip"), (own_arm, "r/grip")])
def test_an_end_effector_in_a_row_moves_as_it_does_alone(model, site, backend):
    env = effector(model(), site, turn=0.1, delay=0.01)
    env.configure(backend=backend)
    envs = pt.batch(env, 3)
    for action in np.random.RandomState(0).uniform(-1, 1, (12, 3, 6)):
        assert_same_step(row(envs.step(action), 1), env.step(action[1]), atol=0)
    assert envs.untraced() is None


def test_a_model_without_actuators_gets_motors():
    scene = Scene()
    scene.attach("r", arm(""))
    with pytest.raises(ValueError, match="add_motors"):
        pt.Environment(
            scene.compile(), ComposedTask({}, terms.constant(0), actions=actions.torques("r"))
        )
    scene.add_motors("r", {"j[01]": 5, "j1": 2})
    env = pt.Environment(
        scene.compile(), ComposedTask({}, terms.constant(0), actions=actions.torques("r"))
    )
    assert pt.action_names(env.action_spec()) == ["r/j0", "r/j1"]
    assert torques_for(env, [1, -1])[:3].tolist() == [5, -2, 0]


@pytest.mark.parametrize(
    ("model", "action", "words"),
    [
        (lambda: arm(MOTOR), lambda: actions.joint_targets("r"), "no position servo: .* stiffness"),
        (hopper, lambda: actions.velocities("r"), "no velocity servo"),
        (pendulum, lambda: actions.torques("r"), "no limit to its force"),
        (pendulum, lambda: actions.gripper("r/actuator1"), "no ctrlrange"),
        (hopper, lambda: actions.joint_targets("r/frnt"), "did you mean 'r/front'"),
        (hopper, lambda: actions.joint_targets(around="hom"), "did you mean 'r/home'"),
        (hopper, lambda: actions.joint_targets(scale={"front": 1}), "'r/back' needs a scale"),
        (hopper, lambda: actions.joint_targets(stiffness={"hip": 1}), "in stiffness, unknown name"),
        (hopper, lambda: actions.joint_targets(damping=-1), "damping from 0 up"),
        (hopper, lambda: actions.joint_targets(delay=(0.1, 0)), "delay takes a number or a range"),
        (hopper, lambda: [actions.torques("r"), actions.gripper("r/back")], "two actions drive"),
        (
            hopper,
            lambda: actions.joint_targets(encoders=terms.encoders("r/back_knee", bias=0)),
            "no encoder",
        ),
        (own_arm, lambda: actions.torques("r/gripper"), "drives no hinge or slide"),
        (own_arm, lambda: actions.velocities("r/hand_speed"), "switched off"),
        (
            own_arm,
            lambda: actions.end_effector("r/grip", stiffness=1),
            "on the site 'r/grip' itself",
        ),
        (own_arm, lambda: actions.end_effector("r/origin"), "no actuator drives a joint"),
    ],
)
def test_mistakes_are_named(model, action, words):
    def run():
        env = environment(model(), actions=action())
        env.reset()
        env.step(env.action_spec().generate_value())

    with pytest.raises(ValueError, match=words):
        run()
