"""An edited model behaves as one compiled from a source with the same value."""

import copy
import functools
import pickle
import re
from pathlib import Path

import mujoco
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, terms
from physics_tasks.tools.check import find_problems
from tests.compare import assert_close, assert_same_step, row
from tests.models import edited
from tests.models.edited import EDITS, Watching, environment

ACTION, STEPS, ROUNDING = np.array([0.3, 0.5, 0.2]), 6, 1e-7

every_edit = pytest.mark.parametrize("edit", EDITS, ids=str)


def play(env):
    """An episode's first steps: of one environment, or of a batch's last row."""
    if not hasattr(env, "num_envs"):
        return [env.reset(), *(env.step(ACTION) for _ in range(STEPS))]
    steps = [env.reset(), *(env.step([ACTION] * env.num_envs) for _ in range(STEPS))]
    return [row(step, -1) for step in steps]


@functools.cache
def expected(edit):
    return play(environment(spec=edit.source() if edit else None))


def assert_plays_as_compiled(steps, edit):
    for actual, wanted in zip(steps, expected(edit), strict=True):
        assert_same_step(actual, wanted, ROUNDING)


def editing(edit, base=Watching):
    class Edits(base):
        model_edits = (edit.field,) if issubclass(base, pt.ArrayTask) else ()

        def initialize_episode(self, physics):
            edit.write(getattr(physics.model, edit.field))

    return Edits()


class Scalar(pt.Task):
    get_observation, get_reward = Watching.get_observation, Watching.get_reward


def by_plain_write(edit):
    env = environment()
    env.reset(), env.step(ACTION)
    edit.write(getattr(env.physics.model, edit.field))
    return env


def by_bare_model(edit):
    env = environment()
    edit.write(getattr(env.physics.model.ptr, edit.field))
    return env


def by_initializer(edit):
    def write(physics, random):
        edit.write(getattr(physics.model, edit.field))

    readers = {name: lambda p, name=name: getattr(p.data, name) for name in edited.POSES}
    reward = functools.partial(Watching.get_reward, None)
    return environment(
        ComposedTask(readers, reward, initializers=[write], model_edits=[edit.field])
    )


def by_expand(edit):
    envs = pt.batch(environment(), 2)
    envs.reset()
    if edit.field.startswith("hfield"):
        with pytest.raises(ValueError, match=f"{edit.field}.*model_edits"):
            envs.physics.expand(edit.field)
        return pt.batch(by_plain_write(edit), 2)
    edit.write(envs.physics.expand(edit.field)[1])
    return envs


def by_snapshot(target):
    def restored(edit):
        env = target(edit)
        env.restore(by_plain_write(edit).snapshot())
        return env

    return restored


def declaring(edit):
    return environment(type("Watching", (Watching,), {"model_edits": (edit.field,)})())


ROUTES = {
    "a Task's hook": lambda edit: environment(editing(edit, Scalar)),
    "an ArrayTask's hook": lambda edit: environment(editing(edit)),
    "a hook in a batch": lambda edit: pt.batch(environment(editing(edit)), 2),
    "an initialiser in a batch": lambda edit: pt.batch(by_initializer(edit), 2),
    "a plain write": by_plain_write,
    "a write to the bare model": by_bare_model,
    "a write before batching": lambda edit: pt.batch(by_plain_write(edit), 2),
    "a write before copying": lambda edit: copy.deepcopy(by_plain_write(edit)),
    "a write before pickling": lambda edit: pickle.loads(pickle.dumps(by_plain_write(edit))),
    "expand": by_expand,
    "a snapshot": by_snapshot(lambda edit: environment()),
    "a snapshot in a batch": by_snapshot(lambda edit: pt.batch(declaring(edit), 2)),
}
EVERYDAY_ROUTES = ("a hook in a batch", "a plain write")


@every_edit
@pytest.mark.parametrize(
    "route",
    [pytest.param(r, marks=() if r in EVERYDAY_ROUTES else pytest.mark.slow) for r in ROUTES],
)
def test_an_edit_plays_as_its_source_by_every_route(edit, route):
    env = ROUTES[route](edit)
    for _episode in range(2):
        assert_plays_as_compiled(play(env), edit)


@every_edit
def test_an_edit_gives_the_fields_of_its_source(edit):
    env, source = by_plain_write(edit), edit.source().compile()
    env.reset()
    tree = ("bvh_aabb", "bvh_nodeid", "body_bvhadr", "body_bvhnum")  # The compiler sorts it anew.
    names = {*mujoco.MjModel._setconst_outputs, edit.field, "qpos0", "qpos_spring"} - {*tree}
    names |= {"actuator_biasprm", "dof_damping", "jnt_stiffness", "tendon_lengthspring"}
    assert not np.array_equal(getattr(source, edit.field), getattr(edited._MODEL, edit.field))
    for name in names - {"eq_data", "site_sameframe"}:  # A marker's flag is only cleared.
        assert_close(getattr(env.physics.model, name), getattr(source, name), 1e-9, name)


@pytest.mark.parametrize("edit", [e for e in EDITS if e.kind != "hfield"], ids=str)
def test_an_edit_to_one_row_spares_the_others_and_equals_the_edit_alone(edit):
    envs, env, plain = pt.batch(environment(), 2), environment(), environment()
    for one in (envs, env, plain):
        one.reset()
    edit.write(envs.physics.expand(edit.field)[1])  # In mid-episode.
    edit.write(getattr(env.physics.model, edit.field))
    for _ in range(STEPS):
        steps = envs.step([ACTION] * 2)
        assert_same_step(row(steps, 0), plain.step(ACTION))
        assert_same_step(row(steps, 1), env.step(ACTION))


def _write(field, index, value):
    def write(model):
        getattr(model, field)[index] = value

    return field, write


REFUSED = [
    (*_write("body_mass", 3, -1), "of 'ball' is negative"),
    (*_write("body_mass", 3, 0), "of 'ball' is 0"),
    (*_write("body_mass", 3, np.nan), "of 'ball' is NaN"),
    (*_write("body_inertia", 3, (1, 1, 3)), "no rigid body"),
    (*_write("body_ipos", 4, 0.1), 'simple="false"'),
    (*_write("body_quat", 1, 0), "of 'table' is all zeros"),
    (*_write("body_parentid", 3, 1), "structure"),
    (*_write("jnt_type", 3, 2), "structure"),
    (*_write("body_subtreemass", 3, 7), "follows from other fields"),
    (*_write("body_contype", 3, 0), "follows from other fields"),
    (*_write("bvh_aabb", 0, 9), "follows from other fields"),
    (*_write("geom_size", 1, 0.4), "of 'hills'.*hfield_size"),
    (*_write("geom_size", 2, 0.4), "of 'rock'"),
    (*_write("geom_type", 0, 2), "only between primitives"),
    (*_write("geom_contype", 3, 1), "of 'ornament' was compiled not to collide"),
    (*_write("geom_dataid", 2, 1), "of 'rock' can only give another mesh"),
    (*_write("jnt_range", 3, (1, -1)), "of 'shoulder' runs backwards"),
    (*_write("geom_condim", 0, 2), "1, 3, 4 or 6"),
    (*_write("geom_matid", 0, 2), "refers to nothing"),
    (*_write("actuator_delay", 0, 0.1), "nsample"),
    (*_write("hfield_data", 0, 1.5), "outside 0 to 1"),
    (*_write("mesh_scale", 0, 2), "of 'rock'"),
    (*_write("mesh_pos", 0, 2), "of 'rock'"),
    (*_write("mesh_quat", 0, edited.TURN), "of 'rock'"),
    (*_write("mesh_vert", 0, 2), "collides"),
    (*_write("mesh_normal", 0, 0.5), "collides"),
    (*_write("mesh_face", 0, 0), "collides"),
    (*_write("mesh_polynormal", 0, 0.5), "compiler"),
]
each_refusal = pytest.mark.parametrize(
    ("field", "write", "cause"), REFUSED, ids=[f"{field}: {cause}" for field, _, cause in REFUSED]
)


@each_refusal
def test_an_edit_that_cannot_work_is_refused_by_name_and_undone(field, write, cause):
    env = environment()
    write(env.physics.model)
    with pytest.raises(ValueError, match=f"(?s){field}.*{cause}"):
        env.reset()
    assert_plays_as_compiled(play(env), None)


@each_refusal
def test_it_is_refused_in_a_batch_and_named_by_the_check(field, write, cause):
    class Edits(Watching):
        model_edits = (field,)

        def initialize_episode(self, physics):
            write(physics.model)

    with pytest.raises(ValueError, match=f"(?s){field}.*{cause}"):
        pt.batch(environment(Edits()), 2).reset()
    (problem,) = find_problems(environment(Edits()))
    assert (problem.kind, field in problem.finding) == ("impossible model edit", True)
    if field in mujoco.batch.MODEL_FIELDS:
        envs = pt.batch(environment(), 2)
        write(type("Row", (), {field: envs.physics.expand(field)[1]}))
        with pytest.raises(ValueError, match=f"(?s)in row 1.*{field}.*{cause}"):
            envs.reset()
        assert_plays_as_compiled(play(envs), None)


def test_every_field_in_mujocos_list_of_changes_has_a_test():
    manual = (Path(mujoco.__file__).parent / "doc/programming/simulation.rst").read_text()
    section = manual[manual.index("mjModel changes\n~") : manual.index("Data layout\n~")]
    listed = {
        n for line in re.findall(r"\* - +(``.*)", section) for n in re.findall(r"``(\w+)", line)
    }
    tested = {edit.field for edit in EDITS} | {field for field, *_ in REFUSED} | {*ELSEWHERE}
    patterns = (name.replace("XXX", r"\w+") for name in listed)
    assert len(listed) > 50
    assert not [p for p in patterns if not any(re.fullmatch(p, field) for field in tested)]


FLEX = """<mujoco><worldbody><geom type="plane" size="1 1 1" friction=".2"/>
<flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" pos="0 0 .01" dim="2"
  radius=".01"><edge equality="true"/><contact {}="{}"/></flexcomp></worldbody></mujoco>"""
FLEX_EDITS = {"contype": (1, 0), "conaffinity": (1, 0), "condim": (3, 1), "priority": (0, -1)}
ELSEWHERE = [f"flex_{name}" for name in FLEX_EDITS]
ELSEWHERE += ["site_sameframe", "mat_texid", "tex_data", "oct_aabb", "oct_coeff"]


@pytest.mark.parametrize("name", FLEX_EDITS)
def test_an_edit_to_a_flex_plays_as_its_source(name):
    old, new = FLEX_EDITS[name]
    physics, source = (pt.Physics.from_xml_string(FLEX.format(name, v)) for v in (old, new))
    getattr(physics.model, f"flex_{name}")[0] = new
    for one in (physics, source):
        one.data.qvel[::3] = 1
        one.step(30)
    assert_close(physics.get_state(), source.get_state())


def test_a_shortcut_flag_that_is_set_by_hand_is_put_right():
    physics = environment().physics
    physics.named.model.site_sameframe["hook"] = 1
    physics.forward()
    assert_close(physics.named.data.site_xpos["hook"], [0, 1, 1.4])


@pytest.mark.parametrize("field", ["oct_aabb", "oct_coeff"])
def test_an_octree_cannot_be_edited(field):
    physics = pt.Physics.from_xml_string(
        '<mujoco><asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>'
        '<worldbody><geom type="sdf" mesh="m"/></worldbody></mujoco>'
    )
    getattr(physics.model, field)[0] = 5
    with pytest.raises(ValueError, match=field), physics.reset_context():
        pass


@pytest.mark.parametrize("field", ["tex_data", "mat_texid", "mesh_vert"])
def test_an_undeclared_edit_to_looks_is_drawn_and_carried_by_a_snapshot(field):
    env, other = environment(Scalar()), environment(Scalar())
    env.physics.named.model.geom_matid["ball"] = 1
    before, values = env.snapshot(), getattr(env.physics.model, field)
    values[len(values) // 2 :] = {"tex_data": 7, "mat_texid": -1, "mesh_vert": 0.5}[field]
    env.reset()
    other.restore(env.snapshot())
    assert_close(getattr(other.physics.model, field), values)
    other.restore(before)
    assert_close(getattr(other.physics.model, field), getattr(edited._MODEL, field))


def test_an_edit_at_step_time_takes_effect_in_that_step_in_the_rows_that_step():
    class Grows(Watching):
        model_edits = ("site_pos", "body_mass")

        def before_step(self, action, physics):
            physics.named.model.site_pos["goal", "x"] = action[..., 0]
            physics.named.model.body_mass["lower"] = 1 + action[..., 0]

    envs, singles = pt.batch(environment(Grows()), 2), [environment(Grows()) for _ in range(2)]
    for env in (envs, *singles):
        env.reset()
    for actions, mask in zip(
        np.random.RandomState(0).rand(4, 2, 3), np.eye(4, 2) == 0, strict=True
    ):
        steps = envs.step(actions, mask)
        for i in np.flatnonzero(mask):
            assert_same_step(row(steps, i), singles[i].step(actions[i]))
            assert steps.observation["site_xpos"][i, 0, 0] == actions[i, 0]


def test_a_value_that_a_program_sets_stops_following_its_convention():
    physics = environment().physics
    physics.named.model.actuator_biasprm["shoulder", 2] = -0.25
    physics.named.model.eq_data["glue", 3] = 0.5
    physics.forward()
    cord = physics.named.model.actuator_biasprm["cord", 2]
    physics.named.model.body_mass["lower"] = physics.named.model.body_pos["marker", "x"] = 4
    physics.forward()
    assert physics.named.model.actuator_biasprm["shoulder", 2] == -0.25
    assert physics.named.model.eq_data["glue", 3] == 0.5
    assert physics.named.model.actuator_biasprm["cord", 2] < cord


def test_undoing_an_edit_gives_back_the_loaded_model_to_the_bit():
    env = environment()
    for mass in (3, 0.5):
        env.physics.named.model.body_mass["lower"] = mass
        env.reset()
    assert not env.snapshot().rows[0]["physics"]["model"]


def test_a_state_that_a_hook_sets_stands_over_the_edited_default():
    class Both(Watching):
        def initialize_episode(self, physics):
            physics.named.model.body_pos[["ball", "pebble"], "z"] = 2
            physics.data.qpos[2] = 1

    heights = environment(Both()).reset().observation["xpos"][3:5, 2]
    assert heights.tolist() == [1, 2]


def test_a_static_pose_follows_in_a_model_that_sleeps():
    physics = pt.Physics.from_xml_string(
        '<mujoco><option><flag sleep="enable"/></option><worldbody><geom name="post" size=".1"/>'
        '<body pos="1 0 0"><freejoint/><geom size=".1"/></body></worldbody></mujoco>'
    )
    physics.step(3)
    physics.named.model.geom_pos["post", "y"] = 2
    physics.step()
    assert physics.named.data.geom_xpos["post", "y"] == 2
    assert physics.time() == pytest.approx(4 * physics.timestep())


def test_a_model_that_was_edited_before_loading_is_brought_up_to_date():
    model = mujoco.MjModel.from_xml_string(edited.XML)
    model.site("goal").pos[0] = 0.5
    physics = pt.Physics.from_model(model)
    assert physics.named.data.site_xpos["goal", "x"] == 0.5


def test_a_binary_holds_what_follows_from_an_edit():
    model = environment().physics.model
    model.site_pos[0, 0] = 0.5
    assert pt.Physics.from_byte_string(model.to_bytes()).named.data.site_xpos["goal", "x"] == 0.5


def test_a_write_to_the_model_that_rows_share_is_refused_and_undone():
    envs = pt.batch(environment(), 2)
    envs.physics.model.body("ball").mass = 5
    with pytest.raises(ValueError, match=r"expand\('body_mass'\)"):
        envs.reset()
    assert_plays_as_compiled(play(envs), None)


def test_a_placement_is_tested_against_the_size_that_was_just_set():
    def grow(physics, random):
        physics.named.model.geom_size["top"] = 0.5, 0.5, 0.2
        contacts.append(physics.count_contacts())

    contacts, zero = [], terms.constant(0)
    env = environment(ComposedTask({}, zero, initializers=[grow], model_edits=["geom_size"]))
    before = env.physics.count_contacts()
    env.reset()
    assert contacts[0] > before


SMALL = """<mujoco><worldbody><site name="hook" pos="0 0 {hook}"/><site name="goal"/>
<body name="mark" mocap="true" pos="{mark} 0 0"/>
<body name="ball" pos="1 0 {height}"><freejoint/><geom size=".1"/></body>
<body><joint name="arm" axis="0 1 0" range="-40 40"/><geom size=".05" pos=".2 0 0"/>
  <site name="tip" pos=".2 0 0"/><body><joint name="free" limited="false"/><geom size=".05"/></body>
</body></worldbody>
<tendon><spatial name="cord"><site site="hook"/><site site="tip"/></spatial></tendon>
<actuator><muscle tendon="cord"/></actuator>
<sensor><framepos objtype="site" objname="{seen}"/></sensor>
<keyframe><key/></keyframe></mujoco>"""


def small(**changes):
    values = {"hook": 0.2, "mark": 0, "height": 1, "seen": "hook"} | changes
    return pt.Physics.from_xml_string(SMALL.format(**values))


def test_keyframes_a_muscles_range_and_a_sensor_follow_and_a_flag_that_was_given_stays():
    physics, source = small(), small(hook=0.4, mark=2, height=3, seen="tip")
    model = physics.named.model
    model.site_pos["hook", "z"], model.body_pos["mark", "x"], model.body_pos["ball", "z"] = (
        0.4,
        2,
        3,
    )
    model.sensor_objid[0], model.jnt_range["free"] = physics.model.name2id("tip", "site"), (0, 1)
    for one in (physics, pt.Physics.from_model(physics.model), source):
        one.reset(0)
        assert_close(one.model.actuator_lengthrange, source.model.actuator_lengthrange, 1e-9)
        assert one.named.data.xpos[["mark", "ball"]].tolist() == [[2, 0, 0], [1, 0, 3]]
        assert one.data.sensordata.tolist() == [0.2, 0, 0]
        assert not one.named.model.jnt_limited["free"]


@pytest.mark.parametrize("base", [Watching, Scalar])
@pytest.mark.parametrize("rows", [0, 2])
def test_a_hook_that_moves_a_default_pose_and_adds_to_it_starts_from_the_new_one(base, rows):
    class Drops(base):
        model_edits = ("body_pos",)

        def initialize_episode(self, physics):
            physics.named.model.body_pos["ball", "z"] = self.random.uniform(1, 2)
            physics.data.qpos[:3] += 0.5

    env = pt.Environment(small(), Drops())
    env = pt.batch(env, rows) if rows else env
    for seed in (0, 1, 0):
        start = env.reset(seed=[seed] * rows if rows else seed).observation["qpos"]
        assert (start[..., 2] == np.random.RandomState(seed).uniform(1, 2) + 0.5).all()


def test_a_model_file_starts_from_its_edited_pose(tmp_path):
    (tmp_path / "model.xml").write_text(edited.XML)
    env = pt.load_model(tmp_path / "model.xml")
    env.physics.named.model.body_pos["ball", "z"] = 3
    assert env.reset().observation["qpos"][2] == 3


def test_a_hook_indexes_a_field_that_followed_its_edit_as_it_would_alone():
    class Weighs(Watching):
        model_edits = ("body_mass",)

        def initialize_episode(self, physics):
            physics.named.model.body_mass["lower"] = self.random.uniform(1, 2)

        def get_observation(self, physics):
            masses, servos = physics.model.body_subtreemass, physics.model.actuator_biasprm
            arm = physics.named.model.body_subtreemass["upper"]
            return {"front": masses[6], "back": masses[..., 6], "named": arm, "kv": servos[:, 2]}

        def get_reward(self, physics):
            return physics.time() * physics.model.body_subtreemass[3:5].sum()  # Of other bodies.

    envs, env = pt.batch(environment(Weighs()), 3, [0, 1, 2]), environment(Weighs())
    assert_same_step(row(envs.reset(), 2), env.reset(seed=2))
    assert_same_step(row(envs.step([ACTION] * 3), 2), env.step(ACTION))
    assert_close(envs.physics.model.body_subtreemass[2], env.physics.model.body_subtreemass)


def test_a_moving_marker_lets_bodies_sleep():
    physics = pt.Physics.from_xml_string(
        '<mujoco><option><flag sleep="enable"/></option><worldbody><site name="goal"/>'
        '<geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/><geom size=".1"/></body>'
        "</worldbody></mujoco>"
    )
    for step in range(500):
        physics.named.model.site_pos["goal", "x"] = step
        physics.step()
        assert physics.named.data.site_xpos["goal", "x"] == step
    assert physics.data.tree_asleep[0] >= 0


def test_a_terrain_and_an_inertia_that_are_only_a_little_off_are_taken():
    physics = environment().physics
    physics.model.hfield_data[0], physics.model.body_inertia[3] = 1.15, (1, 1, 2.1)
    physics.reset()
    assert (physics.model.hfield_data[0], physics.model.body_inertia[3, 2]) == (
        np.float32(1.15),
        2.1,
    )


PARTS = """<mujoco><worldbody><site name="hook" pos="1 .3 1"/>
<camera name="coarse" resolution="2 2"/><camera name="fine" resolution="9 9"/>
<camera name="spare" resolution="2 2"/>
<body name="ball" {0}><freejoint/><geom size=".1"/><site name="rim" pos=".1 .1 0"/></body>
<body name="puck" pos="2 0 0" {0}><joint name="x" type="slide" axis="1 0 0"/>
  <joint name="z" type="slide"/><joint name="spin" axis="0 1 0"/><geom size=".1"/></body>
<body name="wheel" pos="4 0 0" {0}><joint name="axle" stiffness="1"/><geom size=".1"/></body>
</worldbody>
<tendon><spatial name="cord"><site site="hook"/><site site="rim"/></spatial>
  <fixed name="belt"><joint joint="x" coef="1"/></fixed></tendon>
<equality><connect body1="ball" anchor="0 0 0" active="false"/>
  <joint joint1="z" joint2="axle" active="false"/></equality>
<actuator><motor tendon="cord"/></actuator>
<sensor><rangefinder camera="coarse"/></sensor></mujoco>"""
COUPLING = [
    ("jnt_pos", 3, (0.7, 0, 0)),
    ("jnt_axis", 2, (0.6, 0, 0.8)),
    ("tendon_armature", 0, 0.7),
    ("actuator_armature", 0, 0.7),
]


@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.parametrize(
    ("field", "index", "value", "cause"),
    [
        *((*edit, 'simple="false"') for edit in COUPLING),
        ("eq_obj1id", 0, 10**6, "can join"),
        ("eq_obj2id", 0, -1, "can join"),
        ("eq_obj1id", 1, 0, "can join"),
        ("cam_resolution", 0, 300, "rays"),
        ("sensor_objid", 0, 1, "rays"),
        ("site_type", 0, 7, "primitives"),
        ("actuator_gaintype", 0, 5, "controls"),
        ("actuator_biastype", 0, 3, "controls"),
        ("jnt_springyield", 4, 0.1, "plastic"),
        ("tendon_springyield", 0, 0.1, "plastic"),
    ],
)
def test_an_edit_that_the_compiled_layout_has_no_room_for_is_refused(
    field, index, value, cause, rows
):
    physics = pt.Physics.from_xml_string(PARTS.format(""))
    physics = physics.batched(rows, 1) if rows else physics
    (physics.expand(field)[1] if rows else getattr(physics.model, field))[index] = value
    with pytest.raises(ValueError, match=f"{field}.*{cause}"):
        physics.step()
    physics.step()


@pytest.mark.parametrize(
    ("simple", "field", "index", "value"),
    [
        *(('simple="false"', *edit) for edit in COUPLING),
        ("", "jnt_pos", 4, (0.7, 0, 0)),
        ("", "jnt_axis", 2, (0, 0.6, 0.8)),
        ("", "tendon_armature", 1, 0.7),
        ("", "eq_obj2id", 1, -1),
        ("", "eq_obj1id", 0, 2),
        ("", "sensor_objid", 0, 2),
        ("", "cam_resolution", 1, 300),
        ("", "actuator_biastype", 0, 1),
    ],
)
def test_such_an_edit_that_fits_plays_as_in_a_model_with_no_simple_body(
    simple, field, index, value
):
    both = [pt.Physics.from_xml_string(PARTS.format(s)) for s in (simple, 'simple="false"')]
    for physics in both:
        getattr(physics.model, field)[index] = value
        physics.data.qvel[:] = physics.data.ctrl[:] = 1
        physics.step(20)
    assert_close(both[0].get_state(), both[1].get_state(), 1e-12)


def test_copying_a_model_leaves_an_edit_to_move_the_state_that_stood_on_it():
    physics = environment().physics
    physics.named.model.body_pos["marker"] = 1, 2, 3
    physics.model.copy()
    physics.forward()
    assert physics.data.mocap_pos[0].tolist() == [1, 2, 3]


def test_an_elements_view_in_a_batch_never_gives_the_shared_value_for_a_rows_own():
    physics = environment().physics.batched(2, 1, ["body_mass"])
    ball = physics.model.body("ball")
    physics.model.body_mass[1, ball.id] = 3
    physics.forward()
    assert physics.model.body("pebble").mass.tolist() == [0.1]
    for name in ("mass", "subtreemass"):
        with pytest.raises(ValueError, match=rf"physics\.named\.model\.body_{name}"):
            getattr(ball, name)
