"""A data field is right when it is read, whether or not a sensor needs it."""

import copy

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.backends import on_demand
from tests.compare import assert_close, assert_same_future, assert_same_step, row

XML = """<mujoco><worldbody><geom type="plane" size="5 5 1"/>
<body name="base" pos="0 0 .1"><freejoint/><geom size=".1" mass="2"/><site name="skin" size=".2"/>
  <body pos="0 0 .3"><joint name="arm"/><geom size=".05" pos=".1 0 0" mass="1"/></body>
</body></worldbody><actuator><position joint="arm" kp="2" ctrlrange="-1 1"/></actuator>
<sensor><touch site="skin"/>{}</sensor></mujoco>"""
ACTIONS = np.random.RandomState(0).uniform(-1, 1, (12, 2, 1))

every_field = pytest.mark.parametrize("field", sorted(on_demand.FIELDS))


class Reads(pt.ArrayTask):
    model_edits = ("body_mass",)

    def __init__(self, *fields):
        self.fields = fields

    def initialize_episode(self, physics):
        physics.data.qvel[:] = 0.2 * self.random.randn(7)
        physics.data.qpos[2] = 0.099
        physics.model.body_mass[2] = self.random.uniform(1, 2)

    def get_observation(self, physics):
        return {name: getattr(physics.data, name) for name in ("qpos", *self.fields)}

    def get_reward(self, physics):
        return physics.time()


def make(*fields, seed=0, sensors=""):
    physics = pt.Physics.from_xml_string(XML.format(sensors))
    env = pt.Environment(physics, Reads(*fields), time_limit=0.05, n_sub_steps=5)
    env.reseed(seed)
    return env


def by_mujoco(physics):
    model, data = physics.model.ptr, copy.copy(physics.backend.raw)
    for function in ("forward", "rnePostConstraint", "subtreeVel", "energyPos", "energyVel"):
        getattr(mujoco, f"mj_{function}")(model, data)
    mujoco.mj_inverse(model, inverse := copy.copy(data))
    data.qfrc_inverse = inverse.qfrc_inverse
    return data


@every_field
def test_a_field_is_that_of_the_state_at_first_read_and_in_a_view_that_was_kept(field):
    env, plain = make(), make()
    for action in ACTIONS[:2, 0]:
        env.step(action), plain.step(action)
    kept = getattr(env.physics.data, field)
    nonzero = False
    for action in ACTIONS[:, 0]:
        assert_close(kept, getattr(by_mujoco(env.physics), field), 1e-9)
        assert_same_step(env.step(action), plain.step(action))
        nonzero |= kept.any()
    assert nonzero


@every_field
def test_rows_snapshots_and_copies_agree_on_it(field):
    envs, env, other = pt.batch(make(field), 2, [0, 1]), make(field, seed=1), make(field, seed=5)
    for actions in ACTIONS:
        step = env.step(actions[1])
        assert_same_step(row(envs.step(actions), 1), step)
        other.restore(envs.snapshot().row(1))
        assert_close(other.observe(), step.observation)
    assert_same_future(copy.deepcopy(env), env, ACTIONS[:, 0])


def test_a_resting_body_is_held_up_by_its_weight_however_that_is_read():
    physics = pt.Physics.from_xml_string(XML.replace('pos=".1 0 0"', "").format(""))
    physics.step(500)
    for force in (physics.copy().data.body("base").cfrc_ext, physics.named.data.cfrc_ext["base"]):
        assert force[5] == pytest.approx(3 * 9.81)


def test_a_sensors_fields_stay_as_mujoco_leaves_them_until_sensors_are_off():
    env = make(sensors='<accelerometer site="skin"/>')
    env.reset()
    model, bare = env.physics.model.ptr, copy.copy(env.physics.backend.raw)
    env.step([0.0]), mujoco.mj_step(model, bare, 5)
    assert_close(env.physics.data.cacc, bare.cacc)
    with env.physics.model.disable("sensor"):
        env.step([1.0])
        assert_close(env.physics.data.cacc, by_mujoco(env.physics).cacc, 1e-9)


def test_reading_a_field_calls_no_controller():
    physics, calls = make().physics, []
    mujoco.set_mjcb_control(lambda model, data: calls.append(data.time))
    try:
        assert physics.data.cacc.any()
    finally:
        mujoco.set_mjcb_control(None)
    assert not calls


def test_what_a_program_had_mujoco_compute_is_left_as_it_is():
    physics = make().physics
    physics.data.qacc[:] = 3
    mujoco.mj_inverse(physics.model.ptr, physics.data.ptr)
    mine = physics.data.ptr.qfrc_inverse.copy()
    assert_close(physics.data.qfrc_inverse, mine)


def test_another_librarys_environment_has_them_too():
    env = pt.make("Hopper-v5", random=0)
    env.reset()
    for _ in range(2):
        env.step(np.ones(3))
        assert_close(env.physics.data.subtree_linvel, by_mujoco(env.physics).subtree_linvel, 1e-12)
        assert env.physics.data.subtree_linvel.any()


@every_field
def test_a_field_is_right_under_the_discrete_integrator(field):
    xml = XML.format("").replace("<worldbody>", '<option integrator="discrete"/><worldbody>')
    physics = pt.Physics.from_xml_string(xml.replace('kp="2"', 'kp="200" kv="1"'))
    physics.set_control(1)
    for _ in range(3):
        physics.step(2)
        assert_close(getattr(physics.data, field), getattr(by_mujoco(physics), field), 1e-9)


@pytest.mark.parametrize("field", ["cacc", "subtree_linvel"])
def test_a_sensor_with_a_delay_leaves_no_field_stale(field):
    delay = 'delay=".004" nsample="3"'
    sensors = f'<accelerometer site="skin" {delay}/><subtreelinvel body="base" {delay}/>'
    envs, env = pt.batch(make(field, sensors=sensors), 2, [0, 1], 1), make(field, sensors=sensors)
    for actions in ACTIONS[:3]:
        assert_same_step(row(envs.step(actions), 0), env.step(actions[0]))
    env.physics.data.qvel[:] = 1
    env.physics.forward()
    assert_close(getattr(env.physics.data, field), getattr(by_mujoco(env.physics), field), 1e-9)
