"""What a robot needs of a scene: keyframes, cameras, and models from PyMJCF."""

import math

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, Scene, actions, initializers, props, terms
from tests import reference  # noqa: F401 - It imports dm_control without OpenGL.
from tests.compose.models import HOPPER, environment, hopper, pendulum


def moving_keyframe():
    return mujoco.MjSpec.from_string(
        """<mujoco><worldbody>
        <body name="flag" mocap="true"/>
        <body><joint type="ball"/><geom size=".1"/><body><joint/><geom size=".1"/></body></body>
        <body name="box"><freejoint/><geom size=".1"/></body></worldbody>
        <keyframe><key name="go" qpos="1 0 0 0 0.5 1 0 2 0 1 0 0" qvel="0 0 0 0 3 0 0 4 0 0"
        mpos="0 1 0" mquat="1 0 0 0"/></keyframe></mujoco>"""
    )


@pytest.mark.parametrize("on_site", [False, True])
def test_a_keyframe_follows_its_entity_and_goes_by_name(on_site):
    scene = Scene()
    scene.attach("first", hopper())
    scene.spec.worldbody.add_site(name="spot", pos=(2, 1, 0), euler=(0, 0, 90))
    where = {"site": "spot"} if on_site else {"position": (2, 1, 0), "heading": math.pi / 2}
    scene.attach("a", moving_keyframe(), **where)
    physics = scene.compile()
    physics.reset("a/go")
    np.testing.assert_allclose(terms.position("a/box")(physics), (2, 2, 2), atol=1e-12)
    np.testing.assert_allclose(
        terms.orientation("a/box")(physics), [0, 1, 0, 1, 0, 0, 0, 0, -1], atol=1e-12
    )
    np.testing.assert_allclose(terms.velocity("a/box")(physics), (0, 3, 0), atol=1e-12)
    np.testing.assert_allclose(terms.position("a/flag")(physics), (1, 1, 0), atol=1e-12)
    with pytest.raises(ValueError, match="did you mean 'a/go'"):
        physics.reset("go")


def test_a_keyframe_that_gives_only_the_start_of_a_state_follows_too():
    entity, scene = hopper(), Scene()
    entity.add_key(name="high", qpos=(0, 0, 2), qvel=(3,))
    scene.attach("a", entity, position=(5, 0, 0), heading=math.pi / 2)
    physics = scene.compile()
    physics.reset("a/high")
    half = math.sqrt(0.5)
    np.testing.assert_allclose(physics.data.qpos[:7], (5, 0, 2, half, 0, 0, half), atol=1e-12)
    np.testing.assert_allclose(physics.data.qvel[:3], (0, 3, 0), atol=1e-12)


@pytest.mark.filterwarnings("error")
def test_the_keyframes_of_a_model_that_has_parts_attached_follow_too():
    inner, scene = Scene(mujoco.MjSpec()), Scene()
    inner.attach("a", hopper(), position=(5, 0, 0))
    scene.attach("outer", inner.spec, position=(0, 7, 0))
    physics = scene.compile()
    physics.reset("outer/a/home")
    np.testing.assert_allclose(physics.data.qpos, (5, 7, 0.23, 1, 0, 0, 0, 0.4, -0.4))


@pytest.mark.parametrize("backend", ["mujoco", pytest.param("compiled", marks=pytest.mark.slow)])
def test_joint_targets_lie_around_an_entitys_home_even_if_another_has_none(backend):
    homeless, scene = hopper(), Scene()
    homeless.delete(homeless.key("home"))
    scene.attach("a", hopper())
    scene.attach("b", homeless, position=(2, 0, 0))
    task = ComposedTask({}, terms.constant(0), actions=actions.joint_targets(limit=1))
    envs = pt.batch(pt.Environment(scene.compile(), task), 2, backend=backend)
    envs.reset(), envs.step(np.zeros((2, 4)))
    assert envs.physics.data.ctrl.tolist() == [[-0.4, 0.4, 0, 0]] * 2


def test_each_entity_starts_from_its_own_keyframe_with_noise_within_its_limits():
    scene = Scene()
    scene.attach("a", hopper(), position=(1, 0, 0))
    scene.attach("b", hopper(), position=(0, 3, 0))
    starts = [initializers.keyframe("a/home"), initializers.keyframe("b/home", 0.5, 0.2, 1)]
    task = ComposedTask(
        {"a": terms.joint_positions("a", around="home")}, terms.constant(0), initializers=starts
    )
    envs = pt.batch(pt.Environment(scene.compile(), task), 200, seed=0)
    assert not envs.reset().observation["a"].any()
    qpos, ctrl = envs.physics.data.qpos, envs.physics.data.ctrl
    assert (qpos[:, :9] == [1, 0, 0.23, 1, 0, 0, 0, 0.4, -0.4]).all()
    assert (ctrl == [-0.4, 0.4] * 2).all()
    lowest, highest = (
        [-0.2, 2.8, 0.23, -math.sin(0.5), 0.1, -0.9],
        [0.2, 3.2, 0.23, math.sin(0.5), 0.9, -0.1],
    )
    drawn = qpos[:, [9, 10, 11, 15, 16, 17]]
    np.testing.assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], [lowest, highest], atol=0.03)


def test_random_joints_spread_around_home_where_the_models_pose_is_illegal():
    env = environment(
        hopper(),
        {"q": terms.joint_positions()},
        initializers=[initializers.random_joints(spread=0.1)],
    )
    drawn = pt.batch(env, 100, seed=0).reset().observation["q"]
    np.testing.assert_allclose(
        [drawn.min(axis=0), drawn.max(axis=0)], [(0.3, -0.5), (0.5, -0.3)], atol=0.01
    )


def test_a_scene_takes_a_new_keyframe_whose_servos_hold_it():
    scene = Scene()
    scene.attach("r", hopper(), position=(1, 0, 0), heading=math.pi / 2)
    scene.add_keyframe("r/crouch", {"*_knee": 0.7, "back*": -0.6}, position=(0.5, 0, 0.2))
    scene.attach("later", props.ball(0.1), position=(5, 0, 1))
    physics = scene.compile()
    physics.reset("r/crouch")
    np.testing.assert_allclose(physics.data.qpos[[0, 1, 2, 7, 8, 9]], [1, 0.5, 0.2, 0.7, -0.6, 5])
    assert physics.data.ctrl.tolist() == [-0.6, 0.7]


@pytest.mark.parametrize(
    ("keyframe", "numeric", "knee"),
    [
        (None, "", 0.4),
        ("other", "", 1),
        (1, "", 1),
        (False, "", 0),
        (None, "0.2", 0.2),
        ("home", "0.2", 0.4),
    ],
)
def test_load_model_starts_from_home_unless_told_otherwise(keyframe, numeric, knee, tmp_path):
    extra = '<keyframe><key name="other" qpos="0 0 1 1 0 0 0 1 -1"/></keyframe>'
    extra += (
        numeric and f'<custom><numeric name="init_qpos" data="0 0 1 1 0 0 0 {numeric} 0"/></custom>'
    )
    (path := tmp_path / "robot.xml").write_text(HOPPER.replace("</mujoco>", f"{extra}</mujoco>"))
    env = pt.load_model(path, keyframe=keyframe)
    assert env.reset().observation["qpos"][7] == env.physics.init_qpos[7] == knee
    assert env.physics.data.ctrl[1] == (0.4 if knee == 0.4 else 0)
    assert pt.batch(env, 2).reset().observation["qpos"][:, 7].tolist() == [knee] * 2


@pytest.mark.parametrize(
    ("keyframe", "words"),
    [("hom", "did you mean 'home'"), (3, "no keyframe 3"), (True, "whole number")],
)
def test_load_model_names_a_keyframe_that_is_not_there(keyframe, words):
    with pytest.raises(ValueError, match=words):
        pt.load_model(hopper(), keyframe=keyframe)


def test_a_camera_rides_on_a_body_or_follows_it_without_turning():
    scene = Scene()
    scene.attach("box", props.box([0.1] * 3), position=(1, 2, 3), heading=math.pi / 2)
    scene.add_camera("eye", (0.2, 0, 0), look_at=(1, 0, 0), on="box")
    scene.add_camera("chase", (-2, 0, 0), follow="box")
    physics = scene.compile()
    physics.data.qpos[:] = 5, 5, 5, 0, 0, 0, 1  # It faces -x.
    physics.forward()
    np.testing.assert_allclose(physics.data.cam_xpos, [(4.8, 5, 5), (3, 5, 5)], atol=1e-12)
    backs, ups = (physics.data.cam_xmat[:, column::3] for column in (2, 1))
    np.testing.assert_allclose(
        [*backs, *ups], [(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, 1)], atol=1e-12
    )


def test_an_entity_without_self_collisions_still_touches_others():
    counts = []
    for self_collisions in (True, False):
        scene = Scene()
        scene.attach("r", hopper(), self_collisions=self_collisions)
        physics = scene.compile()
        physics.data.qpos[[2, 7, 8]] = 0.05, 1.5, -1.5  # The legs meet, and the trunk is down.
        physics.forward()
        counts.append(
            {frozenset(physics.model.geom_bodyid[c.geom].tolist()) for c in physics.data.contact}
        )
    assert counts == [{frozenset((0, 1)), frozenset((2, 3))}, {frozenset((0, 1))}]


@pytest.mark.parametrize(("self_collisions", "contacts"), [(True, 4), (False, 0)])
def test_self_collisions_cover_named_pairs_and_the_geoms_of_a_free_entitys_root(
    self_collisions, contacts
):
    links = "".join(f'<body><joint/><geom name="{name}" size="0.1"/>' for name in "abc")
    entity = mujoco.MjSpec.from_string(
        f"""<mujoco><worldbody><geom name="root" size="0.2"/>{links}{"</body>" * 3}</worldbody>
        <contact><pair geom1="a" geom2="b"/><pair geom1="root" geom2="c"/></contact></mujoco>"""
    )
    scene = Scene()
    scene.attach("r", entity, (0, 0, 1), free=True, self_collisions=self_collisions)
    assert scene.compile().count_contacts() == contacts


def test_readings_in_a_bodys_frame():
    scene = Scene(gravity=(0, 3, -4))
    scene.attach("r", hopper(), heading=math.pi / 2)
    physics = scene.compile()
    physics.data.qvel[:6], physics.data.qpos[7:] = (1, 2, 3, 4, 5, 6), (1.465, -0.8)
    physics.forward()
    np.testing.assert_allclose(terms.velocity("r", seen_from="r")(physics), (2, -1, 3))
    np.testing.assert_allclose(terms.angular_velocity("r", "xy", "r")(physics), (4, 5))
    np.testing.assert_allclose(terms.gravity("r")(physics), (0.6, 0, -0.8), atol=1e-12)
    np.testing.assert_allclose(terms.limit_nearness("r")(physics), (0.5, 0))
    np.testing.assert_allclose(terms.torques("r")(physics), (-20, 20))


def test_dm_controls_arenas_walkers_and_props_join_a_scene():
    from dm_control.entities.props import Primitive
    from dm_control.locomotion import arenas, walkers

    walker, scene = walkers.Ant(), Scene(arenas.Floor(), timestep=0.005)
    scene.attach("ant", walker, position=(1, 0, 0.5), free=True)
    scene.attach("ball", Primitive("sphere", [0.1]).mjcf_model, position=(-1, 0, 0.5), free=True)
    landed = [scene.touching(name, "groundplane") for name in ("ant", "ball")]
    task = ComposedTask(
        {"at": terms.position("ant"), "landed": terms.joined(*landed)}, terms.constant(0)
    )
    env = pt.Environment(scene.compile(), task, control_timestep=0.05)
    assert pt.action_names(env.action_spec()) == [f"ant/{one.name}" for one in walker.actuators]
    assert env.reset().observation["at"].tolist() == [1, 0, 0.5]
    last = [env.step(np.zeros(8)).observation for _ in range(30)][-1]
    assert last["landed"].tolist() == [1, 1]


def test_a_pymjcf_model_is_taken_wherever_a_model_is():
    from dm_control import mjcf

    root = mjcf.from_xml_string(pendulum().to_xml())
    physics = [
        pt.Physics.from_spec(root),
        pt.Physics.from_mjcf_model(root),
        pt.Physics.from_model(root),
    ]
    physics += [pt.load_model(root).physics, pt.make(root, frame_skip=2).physics]
    assert {one.model.nq for one in physics} == {pt.load_spec(root).compile().nq} == {5}
    with pytest.raises(TypeError, match="an MjSpec or a PyMJCF model"):
        Scene().attach("a", 3)


def test_a_snapshot_opens_if_its_scenes_keyframes_had_not_moved_and_it_has_no_sums():
    def make(moves):
        scene = Scene()
        scene.attach("r", hopper(), position=(2, 0, 0))
        model = scene.spec.compile()
        model.key_qpos[0, 0] *= moves
        task = ComposedTask({}, terms.total(one=terms.constant(1)))
        return pt.Environment(pt.Physics.from_model(model), task)

    old, new = make(False), make(True)
    old.reset(), old.step(np.zeros(2))
    vars(old.task.episode).clear()
    new.restore(old.snapshot())
    assert (new.info["reward_parts"], new.info["reward_sums"]) == ({"one": 1}, {"one": 0})
    assert new.step(np.zeros(2)).reward == new.info["reward_sums"]["one"] == 1
