"""Named indexing gives what dm_control's does, alone and in a batch."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import physics_tasks as pt
from physics_tasks import suite
from tests import reference, toys
from tests.compare import assert_close

FIELDS = [
    *(f"data.{name}" for name in ["qpos", "qvel", "ctrl", "act", "xpos", "xmat", "xquat"]),
    *(f"data.{name}" for name in ["geom_xpos", "site_xmat", "sensordata", "subtree_com", "cvel"]),
    *(f"model.{name}" for name in ["body_mass", "geom_size", "geom_rgba", "jnt_range"]),
    *(f"model.{name}" for name in ["dof_damping", "actuator_gear", "cam_pos", "qpos0"]),
]


@functools.cache
def three():
    theirs = reference.load("quadruped", "fetch", 1)
    ours = suite.load("quadruped", "fetch", {"random": 1})
    envs = suite.load_batch("quadruped", "fetch", 2, [0, 1])
    for actions in reference.random_actions(ours.action_spec(), 0, 3, 2):
        theirs.step(actions[1]), ours.step(actions[1]), envs.step(actions)
    return theirs.physics, ours.physics, envs.physics


def indexer(physics, field):
    struct, name = field.split(".")
    return getattr(getattr(physics.named, struct), name)


def key_items(axis, length):
    numbers = st.integers(-length, length - 1)
    bound = st.none() | numbers
    plain = numbers | st.builds(slice, bound, bound) | st.lists(numbers, min_size=2, max_size=2)
    names = [name for name in getattr(axis, "names", [])[:] if name]
    if len(axis.names if names else ()) > length and length < 5:
        names = names[:length]
    if not names:
        return plain
    name = st.sampled_from(names)
    pair = st.lists(name, min_size=2, max_size=2)
    return name | pair | pair.map(np.array) | plain


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FIELDS), st.data())
def test_any_key_reads_and_writes_as_in_dm_control(field, data):
    theirs, ours, rows = (indexer(physics, field) for physics in three())
    lengths = theirs.shape[: data.draw(st.integers(1, theirs.ndim))]
    items = [data.draw(key_items(axis, n)) for axis, n in zip(theirs.axes, lengths, strict=False)]
    key = items[0] if len(items) == 1 else tuple(items)
    expected = theirs[key]
    for form in (key, key, pt.key[key]):  # The second read is from memory.
        assert_close(ours[form], expected, 1e-12)
        assert_close(rows[form][1] if rows.ndim > ours.ndim else rows[form], expected, 1e-12)

    before = [named[:].copy() for named in (theirs, ours)]
    theirs[key] = ours[key] = 7
    assert_close(ours[:], theirs[:], 1e-12)
    theirs[:], ours[:] = before


def test_a_number_is_a_value_and_a_row_is_a_view():
    physics = toys.slider()
    height, position = physics.named.data.xpos["puck", "z"], physics.named.data.qpos["z"]
    position[0] = 1
    physics.forward()
    assert (height, physics.named.data.xpos["puck", "z"]) == (0.1, 1.1)


def test_an_indexer_prints_as_a_table():
    header, _, puck = str(toys.slider().named.data.xpos).splitlines()[1:]
    assert header.split() == ["x", "y", "z"]
    assert puck.replace("[", " ").replace("]", " ").split() == ["1", "puck", "0", "0", "0.1"]


def test_unknown_names_suggest_the_nearest():
    physics = toys.slider()
    with pytest.raises(KeyError, match="did you mean 'puck'"):
        physics.named.data.xpos["pack"]
    with pytest.raises(AttributeError, match="did you mean 'xpos'"):
        physics.named.data.xposs  # noqa: B018
    with pytest.raises(ValueError, match="did you mean 'push'"):
        physics.model.name2id("posh", "actuator")


def test_an_actuator_with_several_controls_has_its_own_slots():
    physics = pt.Physics.from_xml_string(
        toys.SLIDER.replace("<actuator>", '<actuator><pid name="servo" joint="x" kp="1" kv="1"/>')
    )
    control = physics.named.data.ctrl
    control["servo"], control["push"], control["lift"] = (1, 2), 3, 4
    assert physics.data.ctrl.tolist() == [1, 2, 3, 4]
    assert control["servo:vel"] == 2
