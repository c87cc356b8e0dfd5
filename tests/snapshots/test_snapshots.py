import copy
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.wrappers import (
    action_noise,
    action_repeat,
    action_scale,
    flatten,
    float32,
    frame_stack,
)
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step, row
from tests.reference import random_actions

either_kind = pytest.mark.parametrize("task", [toys.Reach, toys.Classic])
WRAPPERS = {
    "noise": lambda env: action_noise.Wrapper(env, 0.2),
    "repeat": lambda env: action_repeat.Wrapper(env, 3),
    "scale": lambda env: action_scale.Wrapper(env, -2, 2),
    "flatten": flatten.Wrapper,
    "float32": float32.Wrapper,
    "stack": lambda env: frame_stack.Wrapper(env, 2),
}


def through_a_file(snapshot, folder):
    snapshot.save(folder / "saved")
    return pt.Snapshot.load(folder / "saved")


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    task=st.sampled_from([toys.Reach, toys.Classic]),
    stack=st.lists(st.sampled_from([*WRAPPERS]), max_size=4),
    rows=st.sampled_from([(), (3,)]),
    moment=st.integers(0, 25),
    how=st.sampled_from(["restore", "file", "pickle", "deepcopy"]),
)
def test_a_copy_from_any_moment_under_any_wrappers_has_the_same_future(
    tmp_path_factory, task, stack, rows, moment, how
):
    def make(seed):
        env = toys.make(task, seed)
        for name in stack:
            env = WRAPPERS[name](env)
        return pt.batch(env, *rows, seed) if rows else env

    env = make(0)
    for action in toys.actions(moment, *rows):
        env.step(action)
    if how in ("restore", "file"):
        other, snapshot = make(1), env.snapshot()
        other.step(None)
        folder = tmp_path_factory.mktemp("snapshot")
        other.restore(through_a_file(snapshot, folder) if how == "file" else snapshot)
    else:
        other = copy.deepcopy(env) if how == "deepcopy" else pickle.loads(pickle.dumps(env))
    assert_same_future(env, other, toys.actions(25, *rows, seed=1))


@pytest.mark.parametrize(
    "name", ["quadruped escape", "finger turn_hard", "lqr lqr_2_1", "manipulator insert_ball"]
)
def test_suite_tasks_continue_through_a_reset_in_one_environment_and_in_rows(name, tmp_path):
    def load(seed):
        env = suite.load(*name.split(), {"random": seed})
        env.configure(time_limit=4 * env.control_timestep())
        return env

    env, other, envs = load(0), load(1), pt.batch(load(2), 2)
    actions = random_actions(env.action_spec(), 0, 10)
    for action in actions[:3]:
        step = env.step(action)
    snapshot = through_a_file(env.snapshot(), tmp_path)
    other.restore(snapshot), envs.restore(snapshot)
    assert_close(other.observe(), step.observation)
    for action in actions[3:]:
        step, steps = env.step(action), envs.step([action] * 2)
        assert_same_step(other.step(action), step)
        assert_same_step(row(steps, 1), step, 1e-12)
        assert_close(envs.physics.get_state()[0], env.physics.get_state())


@either_kind
def test_one_snapshot_fills_every_row_and_one_row_a_single_environment(task):
    env, envs = toys.make(task), pt.batch(toys.make(task), 3)
    for action in toys.actions(3):
        env.step(action)
    snapshot = env.snapshot()
    for _ in range(2):  # Using it does not use it up.
        env.restore(snapshot), envs.restore(snapshot)
        for action in toys.actions(25):
            assert_same_step(row(envs.step([action] * 3), 2), env.step(action), 1e-12)
    envs.reset(seed=5)
    env.restore(envs.snapshot().row(1))
    for actions in toys.actions(25, 3):
        assert_same_step(row(envs.step(actions), 1), env.step(actions[1]), 1e-12)


def test_a_users_model_edits_are_carried_and_undone():
    env, other = toys.make(), toys.make()
    env.reset()
    before = env.snapshot()
    env.physics.model.opt.gravity[2] = 3
    other.restore(env.snapshot())
    assert_same_future(env, other, toys.actions(15))
    other.restore(before)
    assert other.physics.model.opt.gravity[2] == -9.81


def test_a_snapshot_of_something_else_is_refused_with_the_cause():
    env, plain = toys.make(), toys.make()
    heavier = pt.Physics.from_xml_string(toys.SLIDER.replace('mass="1"', 'mass="2"'))
    for other, message in [
        (suite.load("cartpole", "balance"), "another model"),
        (pt.Environment(heavier, toys.Reach()), "another model.*body_mass"),
        (toys.make(toys.Classic), "another task: Classic, not Reach"),
        (toys.make(lambda: toys.Reach(1.0)), "reach is 1.0, not 0.3"),
        (pt.batch(toys.make(), 2), "batch of 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.restore(other.snapshot())
    with pytest.raises(ValueError, match="wrappers"):
        float32.Wrapper(env).restore(plain.snapshot())
    with pytest.raises(TypeError, match=r"Snapshot\.load"):
        env.restore("saved")
    assert_same_future(env, plain, toys.actions(5))


def test_a_damaged_file_is_refused_with_the_cause(tmp_path):
    path = tmp_path / "saved"
    toys.make().snapshot().save(path)
    whole = path.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in [*(whole[:n] for n in range(0, len(whole), 397)), whole[:-1], flipped]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated or damaged"):
            pt.Snapshot.load(path)
    path.write_bytes(pickle.dumps(np.zeros(3)))
    with pytest.raises(ValueError, match="not a snapshot"):
        pt.Snapshot.load(path)


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "saved", "w") as archive:
        header = {"format": "physics_tasks snapshot", "version": 4}
        archive.writestr("snapshot.json", json.dumps(header))
        archive.writestr("arrays.bin", b"")
    with pytest.raises(ValueError, match="format version 4"):
        pt.Snapshot.load(tmp_path / "saved")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    env = toys.make()
    env.snapshot().save(tmp_path / "saved")
    old = (tmp_path / "saved").read_bytes()
    env.reset()

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        env.snapshot().save(tmp_path / "saved")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def test_a_row_with_a_model_of_its_own_fits_that_model_and_no_other():
    def make(random):
        xml = toys.SLIDER.replace('mass="1"', f'mass="{1 + random}"')
        return pt.Environment(pt.Physics.from_xml_string(xml), toys.Classic(random))

    envs, env = pt.batch(make, 3, seed=[0, 1, 2]), make(2)
    envs.reset()
    saved = envs.snapshot().row(2)
    env.restore(saved)
    assert_same_step(env.step([1, 0]), row(envs.step([[1, 0]] * 3), 2))
    with pytest.raises(ValueError, match="another model"):
        make(0).restore(saved)
