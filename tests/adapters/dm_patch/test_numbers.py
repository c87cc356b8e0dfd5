"""Under the patch dm_control gives the same numbers and errors, and undoing leaves no trace."""

import copy
import importlib.metadata
import itertools
import os
import pickle
import sys
import types

import mujoco
import numpy as np
import pytest
from dm_control import mjcf, suite
from dm_control.mujoco import engine, index, wrapper
from dm_control.rl import control
from dm_control.utils import rewards
from numpy.testing import assert_array_equal

import physics_tasks as pt


def play(make, steps):
    env, random, record = make(), np.random.RandomState(0), []
    spec = env.action_spec()
    for _ in range(2):
        record.append(env.reset().observation)
        for _ in range(steps):
            time_step = env.step(random.uniform(spec.minimum, spec.maximum).clip(-1, 1))
            record.append([*time_step, env.physics.get_state()])
    return pickle.dumps(record)


def assert_same_bits(make, steps):
    theirs = play(make, steps)
    with pt.patch_dm_control():
        assert play(make, steps) == theirs


@pytest.mark.parametrize(
    "task",
    [
        pytest.param(task, marks=() if task[0] in ("finger", "hopper") else pytest.mark.slow)
        for task in dict(suite.ALL_TASKS).items()
    ],
    ids="-".join,
)
def test_each_domain_gives_the_same_bits(task):
    assert_same_bits(lambda: suite.load(*task, {"random": 0}, visualize_reward=True), 20)


@pytest.mark.slow
def test_composer_gives_the_same_bits():
    from dm_control import manipulation

    assert_same_bits(lambda: manipulation.load("stack_2_bricks_features", seed=0), 5)


def outcome(function, *args):
    try:
        with np.errstate(all="ignore"):
            return pickle.dumps(function(*args))
    except Exception as error:
        return type(error), str(error)


def test_tolerance_gives_the_same_bits_types_and_errors():
    xs = [0.05, -3, 7.3, np.float64(0.4), np.float32(0.4), np.nan, np.inf, np.array([0.3, 2.0])]
    bounds = [(0, 0.1), (0.2, np.inf), (1, 0)]
    sigmoids = ["gaussian", "linear", "cosine", "long_tail", "reciprocal", "no such"]
    cases = list(itertools.product(xs, bounds, [0, 0.7, -1], sigmoids, [0.1, 0]))
    theirs = [outcome(rewards.tolerance, *case) for case in cases]
    with pt.patch_dm_control():
        assert [outcome(rewards.tolerance, *case) for case in cases] == theirs


def test_each_key_means_the_same_however_often_it_is_used():
    physics = suite.load("finger", "spin").physics
    data = physics.named.data
    bodies = ["distal", "spinner"]
    keys = [1, True, 1.0, slice(1, 3), "distal", ("distal", "z"), (slice(1, None), "z"), bodies]
    keys += [(bodies, "x"), np.array(bodies), ([1, 2], ["x", "z"]), tuple(bodies), ["distal"]]
    keys += ["", "toe", None, ..., ("distal", "x", 0), [], "hinge", ["hinge", "proximal"]]
    keys += [np.int64(1), (1, slice(2)), (1, 1, 1), ()]
    cases = list(itertools.product([data.xpos, data.qpos], keys))
    theirs = [outcome(lambda field, key: field[key], *case) for case in cases]
    with pt.patch_dm_control():
        assert [outcome(lambda field, key: field[key], *case) for case in cases * 2] == theirs * 2
        data.qpos[["hinge", "proximal"]] = 1, 2
    assert data.qpos[:].tolist() == [2, 0, 1]


def test_a_list_that_is_changed_after_use_is_not_remembered(patched):
    struct = types.SimpleNamespace(x=np.arange(9).reshape(3, 3))
    field = index.FieldIndexer(struct, "x", [index.UnnamedAxis(), index.RegularNamedAxis("abc")])
    rows = [0, 1]
    assert field[rows, "b"].tolist() == [1, 4]
    rows[0] = 2
    assert field[[0, 1], "b"].tolist() == [1, 4]


def test_bad_physics_raises_once_or_is_suppressed(patched):
    physics = suite.load("pendulum", "swingup").physics
    physics.data.ctrl[0] = np.nan
    with pytest.raises(control.PhysicsError, match="mjWARN_BADCTRL"):
        physics.step()
    assert physics.data.warning.number.sum() == 1
    with physics.suppress_physics_errors():
        physics.step()
    physics.data.ctrl[0] = 0
    physics.step()


def test_pymjcf_writes_the_same_xml_and_binds():
    root = mjcf.RootElement()
    body = root.worldbody.add("body", pos=[0.1, 1e-9, 1 / 3])
    joint, geom = body.add("joint", type="slide"), body.add("geom", size=[0.1], pos=[0.1, 0, -0.0])
    styles = [{}, {"precision": 3}, {"zero_threshold": 1e-6}]
    theirs = [root.to_xml_string(**style) for style in styles]
    with pt.patch_dm_control():
        assert [root.to_xml_string(**style) for style in styles * 2] == theirs * 2
        body.pos[2] = 2
        physics = mjcf.Physics.from_mjcf_model(root)
        physics.bind(joint).qpos = 1
        assert physics.bind([geom]).xpos[0, 2] == physics.bind(geom)["xpos", "z"] == 3


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, engine.Physics.copy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_physics_that_has_drawn_is_copied_and_pickled(patched, twin):
    physics = engine.Physics.from_xml_string(
        '<mujoco><worldbody><body name="b"><freejoint/><geom size="1"/></body></worldbody></mujoco>'
    )
    physics.step(20)
    picture, other = physics.render(16, 16), twin(physics)
    assert_array_equal(other.render(16, 16), picture)
    assert_array_equal(other.named.data.xpos["b"], physics.named.data.xpos["b"])


def everything():
    owners = [mujoco, sys.modules["dm_control.mujoco"], rewards, mjcf.attribute.Array]
    owners += [engine.Physics, engine.Camera, index.FieldIndexer, wrapper.MjModel, wrapper.MjData]
    return [dict(vars(owner)) for owner in owners], dict(os.environ), list(sys.meta_path)


def test_one_undo_restores_everything_after_two_patches():
    pt.patch_dm_control().undo()  # Its imports may add modules to a package.
    before = everything()
    patch = pt.patch_dm_control()
    try:
        during = everything()
        with pt.patch_dm_control():
            assert everything() == during
        assert everything() == during
        assert all(old != new for old, new in zip(before[0], during[0], strict=True))
    finally:
        patch.undo()
    assert everything() == before


def test_a_programs_own_replacement_stays(monkeypatch):
    monkeypatch.setattr(engine.Physics, "render", lambda self: "mine")
    with pt.patch_dm_control():
        assert engine.Physics.render(None) == "mine"


def test_an_untested_version_is_refused_and_nothing_changes(monkeypatch):
    before = everything()
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "1.0.99")
    with pytest.raises(RuntimeError, match=r"tested with dm_control 1\.0\.54, and 1\.0\.99 is"):
        pt.patch_dm_control()
    assert everything() == before
