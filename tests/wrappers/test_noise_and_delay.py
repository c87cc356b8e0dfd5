import pickle

import numpy as np
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks.wrappers import float32, frame_stack, observation_delay, observation_noise
from tests import toys
from tests.compare import assert_close, assert_same_future, assert_same_step, row

Noise, Delay = observation_noise.Wrapper, observation_delay.Wrapper

WRAPPERS = {
    "noise": lambda env: Noise(env, 0.1),
    "delay": lambda env: Delay(env, {"position": 2, "touch": 1}),
    "all": lambda env: frame_stack.Wrapper(Delay(Noise(float32.Wrapper(env)), 1), 2),
}
each = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


class Bounded(toys.Classic):
    def get_observation(self, physics):
        return {"level": np.ones(200), "count": np.int64(3)}

    def observation_spec(self, physics):
        return {
            "level": specs.BoundedArray((200,), float, 0, 1),
            "count": specs.Array((), np.int64),
        }


def test_noise_has_its_scale_and_changes_nothing_else():
    scales = {"position": [0.1, 2], "goal": 0.5}
    plain, noisy = (
        pt.batch(toys.make(), 50, seed=0),
        Noise(pt.batch(toys.make(), 50, seed=0), scales),
    )
    errors = []
    for action in toys.actions(40, 50):
        a, b = noisy.step(action), plain.step(action)
        errors.append(np.c_[tuple(a.observation.pop(k) - b.observation.pop(k) for k in scales)])
        assert_same_step(a, b)
    errors = np.array(errors) / [0.1, 2, 0.5]
    assert np.allclose(np.cov(errors.reshape(-1, 3).T), np.eye(3), atol=0.1)
    assert abs(np.mean(errors[1:] * errors[:-1])) < 0.05  # New in each step,
    assert abs(np.mean(errors[:, 1:] * errors[:, :-1])) < 0.05  # and in each row.


def test_noise_keeps_bounds_and_leaves_integers_alone():
    seen = Noise(toys.make(Bounded), 0.1).reset().observation
    assert (seen["count"], seen["level"].max()) == (3, 1)
    assert 70 < (seen["level"] < 1).sum() < 130


def test_noise_follows_the_seed():
    env = Noise(toys.make(random=1), 0.1)
    first = env.reset()
    assert_same_step(env.reset(seed=1), first)
    assert env.reset(seed=2).observation["touch"] != first.observation["touch"]


def test_a_delay_gives_earlier_observations_of_the_same_episode():
    plain, late = toys.make(), Delay(toys.make(), {"position": 3, "effort": 1, "goal": 0})
    episodes = []
    for action in toys.actions(40):
        expected = plain.step(action)
        if expected.first():
            episodes.append([])
        episodes[-1].append(dict(expected.observation))
        for key, delay in {"position": 3, "effort": 1}.items():
            expected.observation[key] = episodes[-1][max(0, len(episodes[-1]) - 1 - delay)][key]
        assert_same_step(late.step(action), expected)
    assert len(episodes) > 2


@each
def test_observations_obey_their_spec(wrap):
    env = wrap(toys.make())
    for action in toys.actions(15):
        for key, value in env.step(action).observation.items():
            env.observation_spec()[key].validate(value)


@each
@pytest.mark.parametrize("first_mask", [[True] * 3, [True, False, False]])
def test_rows_equal_single_environments_under_masks(wrap, first_mask):
    envs = pt.batch(wrap(toys.make()), 3, seed=0)
    singles = [wrap(toys.make(random=seed)) for seed in envs.seeds]
    envs.reset(np.array(first_mask))  # The first call starts every row.
    latest = [env.reset() for env in singles]
    masks = np.random.default_rng(0).random((40, 3)) < 0.6
    for step, (action, mask) in enumerate(zip(toys.actions(40, 3), masks, strict=True)):
        resets = step % 9 == 8
        time_step = envs.reset(mask) if resets else envs.step(action, mask)
        for i, env in enumerate(singles):
            if mask[i]:
                latest[i] = env.reset() if resets else env.step(action[i])
            assert_close(row(time_step, i).observation, latest[i].observation)


@each
@pytest.mark.parametrize("rows", [(), (3,)])
def test_snapshots_and_copies_are_exact(wrap, rows, tmp_path):
    def make(seed):
        return wrap(pt.batch(toys.make(), *rows, seed=seed) if rows else toys.make(random=seed))

    env, other = make(0), make(1)
    for action in toys.actions(4, *rows):
        env.step(action)
    env.snapshot().save(tmp_path / "saved")
    other.restore(pt.Snapshot.load(tmp_path / "saved"))
    twin = pickle.loads(pickle.dumps(env))
    if rows:
        nobody = np.zeros(3, bool)
        assert_same_step(other.reset(nobody), env.reset(nobody))
    assert_same_future(twin, other, toys.actions(15, *rows))


@pytest.mark.parametrize(
    ("wrapper", "setting", "words"),
    [
        (Noise, -1, "from 0 up"),
        (Noise, "big", "got 'big'"),
        (Noise, {"position": [1, 2, 3]}, r"shape \(2,\)"),
        (Noise, {"postion": 1}, "did you mean 'position'"),
        (Delay, 0.5, "whole number"),
        (Delay, {"position": -1}, "whole number"),
        (Delay, {"postion": 1}, "did you mean 'position'"),
    ],
)
def test_bad_settings_are_refused(wrapper, setting, words):
    with pytest.raises(ValueError, match=words):
        wrapper(toys.make(), setting)


@pytest.mark.parametrize("wrapper", [Noise, Delay])
def test_a_snapshot_with_other_settings_is_refused(wrapper):
    with pytest.raises(ValueError, match="the snapshot"):
        wrapper(toys.make(), {"goal": 1}).restore(wrapper(toys.make(), 2).snapshot())
