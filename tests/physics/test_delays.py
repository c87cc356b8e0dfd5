"""A delayed control or reading starts from its first value, where MuJoCo starts it at zero."""

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, terms

XML = """<mujoco><option timestep=".005" gravity="0 0 0"/>
<worldbody><body><joint name="j" type="slide"/><geom size=".1" mass="1"/></body></worldbody>
<actuator><position joint="j" kp="100" nsample="6" delay=".02"/></actuator>
<sensor><jointpos name="late" joint="j" nsample="4" delay=".02"/></sensor>
<keyframe><key qpos="1" ctrl="1"/></keyframe></mujoco>"""


def hold(physics, random):
    physics.data.qpos[:] = physics.data.ctrl[:] = 1


def from_keyframe(physics, random):
    physics.reset(0)


def settle(physics, random):
    hold(physics, random)
    physics.step(10)


def make(start):
    senses = {"speed": terms.joint_velocities(), "late": terms.sensor("late")}
    task = ComposedTask(senses, terms.constant(0), initializers=[start])
    return pt.Environment(pt.Physics.from_xml_string(XML), task, control_timestep=0.02)


@pytest.mark.parametrize("start", [hold, from_keyframe, settle])
@pytest.mark.parametrize("shape", [(), (2,)])
def test_a_servo_at_its_set_point_stays_and_a_new_one_is_still_delayed(start, shape):
    env = pt.batch(make(start), 2) if shape else make(start)
    for _ in range(2):
        assert (env.reset().observation["late"] == 1).all()
        first, second = (env.step(np.full((*shape, 1), 2.0)).observation for _ in range(2))
        assert (first["speed"] == 0).all()
        assert (first["late"] == 1).all()
        assert (second["speed"] > 1).all()


@pytest.mark.parametrize("rows", [0, 2])
def test_a_bare_physics_starts_from_a_keyframes_control(rows):
    physics = pt.Physics.from_xml_string(XML)
    physics = physics.batched(rows) if rows else physics
    physics.reset(0)
    physics.step(4)
    assert not physics.data.qvel.any()


@pytest.mark.parametrize("rows", [0, 2])
def test_a_bare_physics_starts_from_the_control_that_it_has_after_a_reset(rows):
    physics = pt.Physics.from_xml_string(XML)
    physics = physics.batched(rows) if rows else physics
    with physics.reset_context():
        hold(physics, None)
    physics.step(4)
    assert not physics.data.qvel.any()


def test_a_past_that_a_hook_gives_stands():
    def own_past(physics, random):
        mujoco.mj_initCtrlHistory(physics.model.ptr, physics.data.ptr, 0, None, np.ones((6, 1)))

    env = make(own_past)
    env.reset()
    assert env.step([0.0]).observation["speed"] > 1
