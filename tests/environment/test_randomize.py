import copy

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.models import fields
from physics_tasks.models.edits import variations
from physics_tasks.wrappers import float32
from tests.compare import assert_close, assert_same_future, assert_same_step, row
from tests.reference import random_actions

MODEL = """
<mujoco>
  <option gravity="0 0 {gravity}"/>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 1" friction=".1"/>
    <body name="cart" pos="0 0 .3">
      <freejoint/>
      <geom name="box" type="box" size="{size} {size} {size}" friction="{friction} 0 0" mass="0"/>
      <inertial pos="0 0 0" mass="{mass}" diaginertia="{inertia} {inertia} {inertia}"/>
      <body pos="0 .4 0">
        <joint name="arm" axis="0 1 0" damping="{damping}" armature="{armature}"/>
        <geom type="capsule" fromto="0 0 0 .3 0 0" size=".04" friction=".1"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="arm" kp="{kp}" kv="{kv}" ctrlrange="-3 3"/></actuator>
</mujoco>"""
PLAIN = {"gravity": -9, "size": 0.125, "friction": 0.25, "mass": 2, "inertia": 0.02}
PLAIN |= {"damping": 0.1, "armature": 0.01, "kp": 4, "kv": 0.25}
EVERYTHING = {
    name: (-0.1, 0.1) if kind.width else (0.8, 1.25) for name, kind in variations.KINDS.items()
}
EVERYTHING["added_mass"] = (0, 0.1)


class Watch(pt.Task):
    def get_observation(self, physics):
        return {"state": physics.get_state()}

    def get_reward(self, physics):
        return 0.0


def cart(**changes):
    physics = pt.Physics.from_xml_string(MODEL.format(**PLAIN | changes))
    return pt.Environment(physics, Watch(0), time_limit=1, n_sub_steps=5)


@pytest.mark.parametrize(
    ("ranges", "doubled"),
    [
        ({"mass": {"cart": 2}}, ["mass", "inertia"]),
        ({"friction": {"box": 2}}, ["friction"]),
        ({"damping": 2}, ["damping"]),
        ({"armature": 2}, ["armature"]),
        ({"gain": 2}, ["kp", "kv"]),
        ({"size": {"b?x": 2}}, ["size"]),
        ({"gravity": 2}, ["gravity"]),
    ],
)
def test_doubling_gives_the_trajectory_of_a_file_with_it_doubled(ranges, doubled):
    varied, plain = pt.randomize(cart(), **ranges), cart()
    written = cart(**{name: 2 * PLAIN[name] for name in doubled})
    differs = False
    for action in random_actions(plain.action_spec(), 0, 250):  # Three episodes: no compounding.
        step = varied.step(action)
        assert_same_step(step, written.step(action))
        differs |= (step.observation["state"] != plain.step(action).observation["state"]).any()
    assert differs


@pytest.mark.parametrize(
    "name", ["walker walk", "reacher easy", "cheetah run", "finger spin", "quadruped escape"]
)
@pytest.mark.parametrize("when", ["before batching", "after"])
def test_rows_differ_and_each_equals_a_single_environment(name, when):
    def load(seed):
        env = suite.load(*name.split(), {"random": seed})
        env.configure(time_limit=3 * env.control_timestep())
        return env

    if when == "after":
        envs = pt.randomize(pt.batch(load(None), 2, [4, 5]), **EVERYTHING)
    else:
        envs = pt.batch(pt.randomize(load(None), **EVERYTHING), 2, [4, 5])
    env, masses = pt.randomize(load(5), **EVERYTHING), set()
    for actions in random_actions(env.action_spec(), 0, 10, 2):
        assert_same_step(row(envs.step(actions), 1), env.step(actions[1]), 1e-12)
        assert_close(envs.physics.get_state()[1], env.physics.get_state())
        masses.update(envs.physics.model.body_mass.sum(axis=1).tolist())
    assert len(masses) == 2 * 3
    assert_close(envs.render(32, 32, 0)[1], env.render(32, 32, 0))


def test_the_tasks_own_stream_is_left_alone():
    plain = suite.load("walker", "walk", {"random": 1})
    varied = pt.randomize(suite.load("walker", "walk", {"random": 1}), **EVERYTHING)
    for _ in range(3):
        plain.reset(), varied.reset()
        assert_close(varied.physics.position(), plain.physics.position())


@pytest.mark.parametrize("name", variations.KINDS)
def test_each_quantity_changes_its_fields_within_its_range(name):
    env = suite.load("walker", "walk", {"random": 0})
    model, field = env.physics.model.ptr, variations.KINDS[name].edits[-(name == "light")]
    model.dof_frictionloss[:] = 0.1
    before = fields.read(model, field).copy()
    pt.randomize(env, **{name: EVERYTHING[name]})
    for _ in range(20):
        env.reset()
    after = fields.read(model, field)
    assert (after != before).any()
    if not variations.KINDS[name].width:
        assert (abs(before) * 0.8 <= abs(after)).all()
        assert (abs(after) <= abs(before) * 1.25).all()
    elif name != "colour":
        assert abs(after - before).max() <= 0.1


def test_colours_start_from_what_is_shown():
    env = suite.load("walker", "walk", {"random": 0})
    env.reset(seed=0)
    before = env.render(48, 48, 0)
    pt.randomize(env, colour=0).reset(seed=0)
    assert_close(env.render(48, 48, 0), before)


def test_reseeding_copies_and_snapshots_repeat_the_draws():
    def load(seed):
        return suite.load("stacker", "stack_2", {"random": seed, "time_limit": 0.03})

    env, fresh = (pt.randomize(float32.Wrapper(load(s)), mass=(0.5, 2)) for s in (0, 1))
    actions = random_actions(env.action_spec(), 0, 9)
    for action in actions:
        env.step(action)
    env.reset(seed=1), fresh.reset()
    assert_same_future(env, fresh, actions)
    assert_same_future(copy.deepcopy(env), env, actions)
    envs = pt.batch(float32.Wrapper(load(7)), 2)
    envs.restore(env.snapshot())
    for action in actions:
        assert_same_step(row(envs.step([action] * 2), 1), env.step(action), 1e-6)
        assert_close(envs.physics.get_state()[1], env.physics.get_state())


def test_a_batch_that_was_randomised_after_it_was_made_can_be_copied():
    envs = pt.randomize(suite.load_batch("cartpole", "swingup", 2, seed=0), mass=(0.5, 2))
    envs.reset()
    other = copy.deepcopy(envs)
    for _ in range(2):
        assert_same_future(other, envs, np.ones((3, 2, 1)))
        envs.reset(), other.reset()


def test_a_scalar_task_varies_in_a_looped_batch():
    envs = pt.randomize(pt.batch(cart(), 3, seed=0), mass=(0.5, 2))
    envs.reset()
    assert len(set(envs.physics.named.model.body_mass["cart"])) == 3


def test_a_second_call_adds_ranges_and_keeps_the_originals():
    env = pt.randomize(cart(), mass={"cart": 2}, gravity=3)
    env.reset()
    pt.randomize(env, mass={"cart": 4}).reset()
    assert env.physics.named.model.body_mass["cart"] == 8
    assert env.physics.model.opt.gravity[2] == -27


def test_muscles_and_explicit_pairs_follow():
    spec = mujoco.MjSpec.from_string(MODEL.format(**PLAIN))
    spec.add_pair(geomname1="floor", geomname2="box", friction=[0.5] * 5)
    spec.joint("arm").range = -60, 60
    muscle = spec.add_actuator(target="arm", trntype=mujoco.mjtTrn.mjTRN_JOINT, lengthrange=[-1, 1])
    muscle.set_to_muscle(tausmooth=0, force=5)
    env = pt.Environment(pt.Physics.from_spec(spec), Watch())
    forces = []
    for factor in (1, 2):
        pt.randomize(env, gain=factor, friction={"box": factor}).reset()
        env.physics.data.act = 1
        env.physics.forward()
        forces.append(env.physics.data.actuator_force[1])
    assert forces[1] == 2 * forces[0] != 0
    assert (env.physics.model.pair_friction == 1).all()


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"mas": 2}, "did you mean 'mass'"),
        ({"mass": {"crat": 2}}, "did you mean 'cart'"),
        ({"mass": (2, 1)}, r"range \(low, high\)"),
        ({"mass": "12"}, r"range \(low, high\)"),
        ({"mass": (0, 1)}, "factors above 0"),
        ({"friction": (-0.1, 0.1)}, "factors above 0"),
        ({"size": {"floor": 2}}, "no geom that matches 'floor' has a size"),
        ({"gravity": 2, "light": 2}, "no light"),
    ],
)
def test_a_bad_range_is_refused_and_changes_nothing(ranges, message):
    env = cart()
    with pytest.raises((ValueError, TypeError), match=message):
        pt.randomize(env, **ranges)
    env.reset()
    assert not env.physics.baseline.edited(fields.Views(env.physics.model.ptr))


def test_a_size_that_the_task_sets_collides_at_that_size():
    class Resizes(Watch):
        def initialize_episode(self, physics):
            physics.named.model.geom_size["box"] = 0.125

    env, plain = pt.Environment(cart().physics, Resizes(), n_sub_steps=5), cart()
    assert_same_future(pt.randomize(env, size={"box": 0.5}), plain, np.zeros((60, 1)))


def test_a_weld_keeps_the_pose_that_was_set():
    welded = MODEL.replace("</mujoco>", '<equality><weld body1="cart"/></equality></mujoco>')
    env = pt.Environment(pt.Physics.from_xml_string(welded.format(**PLAIN)), Watch())
    env.physics.model.eq_data[0, 3:6] = 0
    pt.randomize(env, mass=2).reset()
    assert not env.physics.model.eq_data[0, 3:6].any()


def test_an_actuators_damping_and_armature_follow_its_joints():
    xml = MODEL.replace("<position ", '<position damping="1" armature="2" ').format(**PLAIN)
    env = pt.Environment(pt.Physics.from_xml_string(xml), Watch())
    pt.randomize(env, damping=3, armature={"arm": 4}).reset()
    assert (env.physics.model.actuator_damping[0], env.physics.model.actuator_armature[0]) == (3, 8)


SPRINGS = """<mujoco><worldbody>
<body name="arm"><joint name="j" type="slide" {spring}/><geom size=".1" mass="{mass}"/></body>
</worldbody><actuator><position joint="j" kp="{kp}" dampratio=".8"/></actuator></mujoco>"""


@pytest.mark.parametrize(
    ("ranges", "written"),
    [
        ({"mass": 2}, {"mass": 2}),
        ({"gain": 3}, {"kp": 300}),
        ({"mass": 2, "gain": 3}, {"mass": 2, "kp": 300}),
        ({"mass": 2, "damping": 3}, {"mass": 2, "spring": 'stiffness="32" damping="24"'}),
    ],
)
def test_a_damping_ratio_and_a_springs_time_constant_are_kept(ranges, written, tmp_path):
    def load(**changes):
        values = {"mass": 1, "kp": 100, "spring": 'springdamper=".5 .5"'} | changes
        (tmp_path / "model.xml").write_text(SPRINGS.format(**values))
        return pt.load_model(tmp_path / "model.xml", time_limit=0.05)

    varied, expected = pt.randomize(load(), **ranges), load(**written)
    envs = pt.batch(varied, 2)
    for action in random_actions(varied.action_spec(), 0, 80).clip(-1, 1):
        step = expected.step(action)
        assert_same_step(varied.step(action), step, 1e-9)
        assert_same_step(row(envs.step([action] * 2), 1), step, 1e-9)


def test_a_damping_that_a_program_set_is_scaled_as_any_other():
    xml = SPRINGS.format(mass=1, kp=100, spring='springdamper=".5 .5"')
    env = pt.Environment(pt.Physics.from_xml_string(xml), Watch(0))
    model = env.physics.model
    model.actuator_biasprm[0, 2], model.dof_damping[0] = -1, 1
    pt.randomize(env, mass=3, gain=4, damping=2).reset()
    assert (model.actuator_biasprm[0, 2], model.dof_damping[0]) == (-4, 2)


FEET = """<mujoco><worldbody><geom name="floor" type="plane" size="1 1 1"/>
<camera name="aimed" mode="targetbody" target="robot"/><light name="off" active="false"/>
<body name="post"><geom name="post" size=".1" pos="1 0 1" contype="0" conaffinity="0"/></body>
<body name="robot" pos="0 0 .09"><freejoint name="root"/>
  <geom name="foot" size=".1" priority="{}" friction=".8"/><geom name="shin" size=".05"/>
</body></worldbody></mujoco>"""


def feet(priority):
    return pt.Environment(pt.Physics.from_xml_string(FEET.format(priority)), Watch(0))


@pytest.mark.parametrize(
    ("priority", "ranges", "message"),
    [
        (1, {"friction": {"floor": 2}}, "friction of 'floor' does not count against.*'foot'"),
        (0, {"friction": {"foot": (0.5, 1.2)}}, "friction of 'foot' would change nothing"),
        (0, {"friction": {"post": 2}}, "friction of 'post' would change nothing"),
        (0, {"mass": {"post": 2}}, "never moves"),
        (0, {"mass": 2, "damping": {"root": 2}}, "damping of 'root' would change nothing: it is 0"),
        (0, {"damping": 2, "armature": 2}, "damping would change nothing"),
        (0, {"camera_angle": 5}, "aims at its target"),
        (0, {"light": 2}, "switched off"),
    ],
)
def test_a_range_that_would_change_nothing_is_refused(priority, ranges, message):
    env = feet(priority)
    with pytest.raises(ValueError, match=message):
        pt.randomize(env, **ranges)
    assert_same_future(env, feet(priority), np.zeros((3, 0)))


@pytest.mark.parametrize(
    ("priority", "friction", "expected"),
    [(1, {"foot": 2}, 1.6), (1, 2, 1.6), (1, {"floor": 2, "foot": 1}, 0.8), (0, {"floor": 2}, 2)],
)
def test_a_friction_that_counts_reaches_the_contact(priority, friction, expected):
    env = pt.randomize(feet(priority), friction=friction)
    env.reset()
    assert env.physics.data.contact.friction[0, 0] == expected


def test_one_set_of_ranges_may_name_a_quantity_that_a_model_lacks(caplog):
    env = pt.randomize(feet(0), mass={"robot": 2}, damping=2)
    env.reset()
    assert env.physics.model.body_mass[2] == 2 * feet(0).physics.model.body_mass[2]
    assert "damping would change nothing" in caplog.text


def test_draws_start_from_the_values_that_each_row_had():
    envs = suite.load_batch("cartpole", "swingup", 3, seed=0)
    envs.physics.expand("body_mass")[:, 1] = 1, 2, 3
    pt.randomize(envs, mass=2)
    env = suite.load("cartpole", "swingup")
    for _ in range(2):
        envs.reset()
        assert envs.physics.model.body_mass[:, 1].tolist() == [2, 4, 6]
    env.restore(envs.snapshot().row(2)), env.reset()
    assert env.physics.model.body_mass[1] == 6


def test_draws_start_from_what_each_seed_built():
    class Built(pt.ArrayTask):
        model_edits = ("body_mass",)
        get_observation = Watch.get_observation

        def initialize_model(self, physics):
            physics.model.body_mass[1] = self.random.uniform(1, 2)

        def get_reward(self, physics):
            return physics.time()

    env = pt.randomize(pt.Environment(cart().physics, Built(0)), mass=2)
    envs, expected = (
        pt.batch(env, 2, [3, 4]),
        [np.random.RandomState(s).uniform(1, 2) for s in (3, 4)],
    )
    for _ in range(2):
        envs.reset(), env.reset(seed=4)
        assert (envs.physics.model.body_mass[:, 1] / 2).tolist() == expected
        assert env.physics.model.body_mass[1] / 2 == expected[1]


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("saved", [{}, {"gravity": 2}, {"mass": {"cart": 2}}])
def test_a_snapshot_that_would_switch_randomisation_off_is_refused(rows, saved):
    def load():
        env = suite.load("cartpole", "swingup", {"random": 0})
        return pt.randomize(pt.batch(env, rows) if rows else env, mass=(0.5, 2))

    env, source = load(), pt.randomize(suite.load("cartpole", "swingup"), **saved)
    with pytest.raises(ValueError, match="varies mass where the snapshot does not"):
        env.restore(source.snapshot())
    assert_same_future(env, load(), np.zeros((3, rows, 1) if rows else (3, 1)))


def test_added_mass_adds_to_the_factors_and_a_centre_of_mass_moves_as_in_a_file():
    def make(xml):
        return pt.Environment(pt.Physics.from_xml_string(xml), Watch(), n_sub_steps=20)

    def loss(text, value):
        return text.replace('<joint name="arm"', f'<joint frictionloss="{value}" name="arm"')

    env = make(loss(MODEL.format(**PLAIN), 0.25))
    ranges = {"mass": {"cart": 2}, "added_mass": {"cart": 0.5}, "centre_of_mass": {"cart": 0.03125}}
    pt.randomize(env, **ranges, friction_loss=3)
    text = MODEL.format(**PLAIN | {"mass": 4.5, "inertia": 0.04})
    other = make(
        loss(text.replace('inertial pos="0 0 0"', f'inertial pos="{"0.03125 " * 3}"'), 0.75)
    )
    for _ in range(2):  # The draws never compound.
        env.reset(), other.reset()
        for action in np.linspace(-3, 3, 15)[:, None]:
            assert_same_step(env.step(action), other.step(action), atol=1e-9)


def test_a_shared_range_gives_its_elements_one_draw_and_lasts_through_a_file(tmp_path):
    def make():
        envs = suite.load_batch("walker", "walk", 20, seed=0)
        return pt.randomize(envs, mass={"*": (0.5, 2), ("*_foot", "torso"): pt.shared(0.5, 2)})

    envs, other = make(), pt.randomize(make(), mass={"left_*": (0.5, 2)})
    masses = envs.physics.baseline.values["body_mass"]
    envs.snapshot().save(tmp_path / "saved")
    envs.reset(), other.reset()
    torso, right_thigh, _, right_foot, left_thigh, _, left_foot = (
        envs.physics.model.body_mass[:, 1:] / masses[1:]
    ).T
    np.testing.assert_allclose([right_foot, left_foot], [torso, torso])
    assert torso.std() > 0.2
    assert (abs(left_thigh - right_thigh) > 1e-6).all()
    assert (abs(other.physics.named.model.body_mass["left_foot"] / masses[-1] - torso) > 1e-6).all()
    other.restore(pt.Snapshot.load(tmp_path / "saved"))
    other.reset()
    assert_close(other.physics.model.body_mass, envs.physics.model.body_mass)


@pytest.mark.parametrize(
    ("ranges", "words"),
    [
        ({"added_mass": {"torso": (-11, 0)}}, "could fall to 0"),
        ({"added_mass": {"torso": (-6, 0)}, "mass": (0.5, 1)}, "could fall to 0"),
        ({"friction_loss": (0.5, 2)}, "it is 0"),
        ({"centre_of_mass": {"world": 0.1}}, "no mass"),
        ({"delay": (0, 0.02)}, "actions.joint_targets"),
        ({"encoder_bias": 0.01}, "terms.encoders"),
    ],
)
def test_a_robots_range_that_cannot_work_is_refused(ranges, words):
    with pytest.raises((ValueError, TypeError), match=words):
        pt.randomize(suite.load("walker", "walk"), **ranges)


def test_the_first_state_of_a_gymnasium_task_does_not_tell_its_masses():
    env = pt.randomize(suite.load("gymnasium", "hopper"), mass=(0.5, 1.5))
    drawn = []
    for seed in range(40):
        env.reset(seed)
        drawn.append([*env.physics.model.body_mass[1:], *env.physics.data.qpos])
    assert abs(np.corrcoef(np.transpose(drawn))[:4, 4:]).max() < 0.6
