import copy
import pickle

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.backends import profiler
from tests import reference, toys
from tests.compare import assert_close


def test_it_loads_from_each_kind_of_source(tmp_path):
    (tmp_path / "slider.xml").write_text(toys.SLIDER)
    model = mujoco.MjModel.from_xml_string(toys.SLIDER)
    including = '<mujoco model="slider"><include file="part.xml"/></mujoco>'
    loaded = [
        pt.Physics.from_xml_path(tmp_path / "slider.xml"),
        pt.Physics.from_xml_path(str(tmp_path / "slider.xml")),
        pt.Physics.from_xml_string(including, {"part.xml": toys.SLIDER.encode()}),
        pt.Physics.from_spec(mujoco.MjSpec.from_string(toys.SLIDER)),
        pt.Physics.from_model(model),
        pt.Physics.from_byte_string(pt.Physics.from_model(model).model.to_bytes()),
    ]
    for physics in loaded:
        assert physics.named.data.xpos["puck", "z"] == 0.1
    loaded[4].model.body_mass[1] = 5
    assert model.body_mass[1] == 1


def test_its_methods_give_what_dm_controls_do():
    both = [module.Physics.from_xml_string(toys.SLIDER) for module in (pt, reference.mujoco)]
    for physics in both:
        physics.reset(keyframe_id=0)
        physics.set_control([0.5, 2])
        physics.step(3)
        state = physics.get_state()
        with physics.reset_context():
            physics.set_state(state * 2)
        with physics.model.disable("gravity"):
            physics.forward()
            physics.step()
        physics.forward()
        physics.step()
    ours, theirs = both
    for name in ("get_state", "state", "position", "velocity", "control", "activation", "time"):
        assert_close(getattr(ours, name)(), getattr(theirs, name)(), 0, name)
    assert ours.timestep() == theirs.timestep()
    assert ours.model.id2name(1, "body") == theirs.model.id2name(1, "body")
    assert ours.model.name2id("lift", "actuator") == theirs.model.name2id("lift", "actuator")
    assert_close(*(physics.data.object_velocity("puck", "geom") for physics in both), 1e-15)


@pytest.mark.parametrize(
    "duplicate", [pt.Physics.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_continue_alike_and_apart(duplicate):
    physics = toys.slider()
    physics.set_control([1, 0])
    physics.step(5)
    other = duplicate(physics)
    physics.step(5)
    assert other.time() < physics.time()
    other.step(5)
    assert_close(other.get_state(), physics.get_state())
    other.model.body_mass[1] = 3
    assert physics.model.body_mass[1] == 1


def test_reloading_replaces_the_names():
    physics = toys.slider()
    physics.reload_from_xml_string(toys.SLIDER.replace("puck", "disc"))
    assert physics.named.data.xpos["disc", "z"] == 0.1


@pytest.mark.parametrize("how", ["set_state", "write"])
def test_a_step_after_a_new_state_equals_mujocos_from_that_state(how):
    source = suite.load("walker", "walk", {"random": 1})
    env, envs = suite.load("walker", "walk", {"random": 2}), suite.load_batch("walker", "walk", 2)
    source.reset(), env.reset(), envs.reset()
    data = mujoco.MjData(source.physics.model.ptr)
    data.qpos, data.qvel = source.physics.position(), 0.5
    for physics in (env.physics, envs.physics):
        physics.data.qacc_warmstart = 0
        if how == "write":
            physics.data.qpos[...], physics.data.qvel[...] = data.qpos, data.qvel
        else:
            physics.set_state(np.concatenate([data.qpos, data.qvel]))
            assert np.all(physics.torso_height() == source.physics.torso_height())
    env.step(np.zeros(6)), envs.step(np.zeros((2, 6)))
    mujoco.mj_step(data.model, data, 10)
    assert_close(env.physics.position(), data.qpos)
    assert_close(envs.physics.position()[1], data.qpos)


def test_contact_forces_after_a_step_are_right_and_reading_them_changes_nothing():
    watched, plain = (suite.load("hopper", "hop", {"random": 0}) for _ in range(2))
    forces = []
    for action in reference.random_actions(plain.action_spec(), 0, 120):
        watched.step(action), plain.step(action)
        data = watched.physics.data
        read = [data.contact_force(i).ravel() for i in range(data.ncon)]
        fresh, wrench = copy.copy(plain.physics.backend.raw), np.empty(6)
        mujoco.mj_forward(fresh.model, fresh)
        for i, force in enumerate(read if data.time else []):
            mujoco.mj_contactForce(fresh.model, fresh, i, wrench)
            assert_close(force, wrench, 1e-9)
            forces.append(force[0])
        assert_close(watched.physics.get_state(), plain.physics.get_state())
        assert_close(data.sensordata, plain.physics.data.sensordata)
    assert min(forces) >= 0
    assert np.count_nonzero(forces) > 20


@pytest.mark.parametrize("physics", [toys.slider(), toys.slider().batched(2)])
def test_a_misspelt_field_cannot_be_set(physics):
    with pytest.raises(AttributeError, match="did you mean 'qpos'"):
        physics.data.qpoz = 1
    with pytest.raises(AttributeError, match="did you mean 'body_mass'"):
        physics.model.body_mas = 1


def test_a_batch_refuses_writes_that_it_would_lose():
    physics = toys.slider().batched(2)
    with pytest.raises(ValueError, match="read-only"):
        physics.named.model.body_mass["puck"] = 2
    with pytest.raises(ValueError, match="expand"):
        physics.model.opt.timestep = 1
    physics.expand("opt.gravity")[1] = 0, 0, 10
    physics.step(20)
    low, high = physics.named.data.xpos["puck", "z"]  # First read after the step: not zeros.
    assert 0.09 < low < 0.11 < high


def test_a_wrong_state_or_keyframe_is_refused():
    with pytest.raises(ValueError, match=r"shape \(3,\), not \(4,\)"):
        toys.slider().set_state([0, 0, 0])
    with pytest.raises(ValueError, match="no keyframe 1"):
        toys.slider().reset(1)


def test_mujocos_profiler_is_off_and_can_be_switched_on():
    physics = toys.slider()
    physics.step(50)
    assert physics.data.timer[0].duration == 0
    with profiler.running():
        physics.step(50)
    assert physics.data.timer[0].duration > 0


PLUGIN = """<extension><plugin plugin="mujoco.pid"/></extension>
<actuator><plugin joint="x" plugin="mujoco.pid" actdim="1">
<config key="kp" value="9"/><config key="ki" value="2"/></plugin></actuator>"""
SLEEP = '<option sleep_tolerance=".01"><flag sleep="enable"/></option>'


@pytest.mark.parametrize("addition", [PLUGIN, SLEEP], ids=["plugin", "sleep"])
def test_a_pickle_continues_with_a_plugin_or_a_sleeping_body(addition):
    dropped = '<body pos="0 1 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body></worldbody>'
    xml = toys.SLIDER.replace("</worldbody>", dropped).replace("</mujoco>", f"{addition}</mujoco>")
    physics = pt.Physics.from_xml_string(xml)
    physics.set_control(0.5)
    physics.step(1000)
    assert physics.model.nplugin or physics.data.ntree_awake == 1
    other = pickle.loads(pickle.dumps(physics))
    physics.step(20), other.step(20)
    assert_close(other.get_state(), physics.get_state())


def test_drawing_does_not_make_later_steps_solve_for_contact_forces():
    physics = toys.slider()
    physics.render(8, 8)
    physics.step(5)
    assert physics.backend.unsolved


RESTING = """<mujoco><option integrator="{}"/><worldbody><geom type="plane" size="1 1 1"/>
<body pos="0 0 .099"><joint name="lift" type="slide"/><joint axis="0 1 0"/>
<geom type="box" size=".1 .1 .1"/></body></worldbody>
<actuator><position joint="lift" kp="900" kv="50"/></actuator></mujoco>"""
ROUTES = {
    "itself": lambda physics: physics,
    "copy": pt.Physics.copy,
    "pickle": lambda physics: pickle.loads(pickle.dumps(physics)),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
@pytest.mark.parametrize("integrator", ["Euler", "discrete"])
@pytest.mark.parametrize(("option", "value"), [("solver", 0), ("jacobian", 1), ("cone", 1)])
def test_contact_forces_are_those_of_the_step_whatever_options_are_set_after_it(
    route, integrator, option, value
):
    physics = pt.Physics.from_xml_string(RESTING.format(integrator))
    physics.step(5)
    bare = copy.deepcopy(physics.backend.raw)
    mujoco.mj_forward(bare.model, bare)
    setattr(physics.model.opt, option, value)
    physics = route(physics)
    assert bare.efc_force.any()
    assert_close(physics.data.efc_force, bare.efc_force)
    assert getattr(physics.model.opt, option) == value


def test_a_pickle_goes_on_swinging_beside_a_tree_that_sleeps():
    link = '<body pos=".3 0 0"><joint axis="0 1 0"/><geom size=".1" pos=".3 0 0"/>'
    physics = pt.Physics.from_xml_string(f"""<mujoco><option><flag sleep="enable"/></option>
    <worldbody><geom type="plane" size="5 5 1" pos="0 0 -2"/>
    <body pos="0 1 -1.9"><freejoint/><geom type="box" size=".1 .1 .1"/>
    <body><geom size=".05"/><body><geom size=".04"/></body></body></body>
    {link * 3}{"</body>" * 3}</worldbody></mujoco>""")
    physics.step(1000)
    assert physics.data.ntree_awake == 1
    other = pickle.loads(pickle.dumps(physics))
    physics.step(50), other.step(50)
    assert_close(other.get_state(), physics.get_state())
