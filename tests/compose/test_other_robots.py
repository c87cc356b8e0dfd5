"""Robots that are built otherwise than Go1: two arms, feet that are sites, geoms with no names."""

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import robots
from physics_tasks.compose import ComposedTask, Scene, actions, terms

SHIN = """<mujoco><worldbody>{}<body name="shin" pos="0 0 0.3"><joint type="slide" axis="0 0 1"/>
  <geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.02"/><site name="foot" pos="0 0 -0.2"/>
</body></worldbody></mujoco>"""


def shin(more=""):
    scene = Scene()
    scene.attach("r", mujoco.MjSpec.from_string(SHIN.format(more)))
    return scene


def environment(scene, observations=None, **parts):
    task = ComposedTask(observations or {"time": terms.time()}, terms.time(), **parts)
    return pt.Environment(scene.compile(), task, control_timestep=0.1)


def test_a_site_is_a_foot_that_touches_when_its_body_does():
    feet = (scene := shin()).feet("r/foot")
    env = environment(scene, {"contact": feet.contact, "height": feet.height})
    seen = env.reset().observation
    assert (seen["contact"], seen["height"]) == (False, pytest.approx(0.1))
    for _ in range(5):
        seen = env.step([]).observation
    assert (seen["contact"], seen["height"]) == (True, pytest.approx(0.02, abs=1e-3))


def test_feet_refuses_a_list():
    with pytest.raises(ValueError, match="as an argument"):
        shin().feet(["r/foot"])


def test_a_bodys_name_stands_for_its_geoms_in_randomize():
    env = pt.randomize(environment(shin()), friction={"r/sh*": 2})
    env.reset()
    np.testing.assert_array_equal(env.physics.model.geom_friction[:, 0], [1, 2])


@pytest.mark.parametrize(("touches", "warnings"), [(1, 1), (0, 0)])
def test_a_second_floor_is_logged(caplog, touches, warnings):
    shin(f'<geom type="plane" size="1 1 1" contype="{touches}" conaffinity="0"/>')
    assert caplog.text.count("brings a floor") == warnings


def test_two_arms_of_one_robot_have_names_of_their_own(menagerie):
    scene = Scene()
    scene.attach("r", robots.load("aloha"))
    left, right = (
        [actions.end_effector(f"r/{side}/gripper"), actions.gripper(f"r/{side}/gripper")]
        for side in ("left", "right")
    )
    one, both = (environment(scene, actions=parts).action_spec() for parts in (left, left + right))
    assert pt.action_names(one) == ["r/x", "r/y", "r/z", "r/gripper"]
    assert pt.action_names(both) == [
        f"r/{side}/gripper{axis}" for side in ("left", "right") for axis in ("/x", "/y", "/z", "")
    ]


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_a_model_with_no_actuator_is_traced_once_an_episode_has_started(backend):
    env = environment(shin(), {"height": terms.height("r/foot")})
    env.configure(backend=backend)
    for one in (env, pt.batch(env, 2)):
        assert "reset first" in one.untraced()
        one.reset()
        assert one.untraced() is None
