"""The oracle is Gymnasium's own `SyncVectorEnv` over single environments."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

import physics_tasks as pt
from physics_tasks.adapters.gymnasium.vector import GymnasiumVectorEnv
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.wrappers import action_noise, action_repeat, frame_stack
from tests.adapters import slider

ROWS = 4
CARTPOLE = "physics_tasks/cartpole-swingup-v0"
NEXT_STEP, SAME_STEP, DISABLED = AutoresetMode


def wrapped():
    return frame_stack.Wrapper(action_repeat.Wrapper(action_noise.Wrapper(slider.make()), 2), 3)


def pair(mode, make=slider.make, envs=None, **options):
    ours = pt.to_gymnasium(envs or pt.batch(make, ROWS), autoreset_mode=mode, **options)
    makers = [lambda: pt.to_gymnasium(make(), **options)] * ROWS
    return ours, SyncVectorEnv(makers, autoreset_mode=mode)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected.keys() - {"t"}:  # An episode's wall-clock time.
            if key == "is_success" and f"_{key}" in expected:  # Theirs holds objects.
                assert np.array_equal(actual[key], expected[key].astype(bool))
            else:
                assert_same(actual[key], expected[key])
    elif isinstance(expected, tuple | list) or np.asarray(expected).dtype == object:
        for a, b in [] if expected is None else zip(actual, expected, strict=True):
            assert_same(a, b)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def assert_same_run(ours, theirs, steps=20):
    """Returns how many episodes were terminated, and how many truncated."""
    ends = np.zeros(2, int)
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    for actions in slider.actions(steps, ROWS):
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        ends += np.sum(result[2:4], axis=1)
        done = result[2] | result[3]
        if ours.metadata["autoreset_mode"] is DISABLED and done.any():
            assert_same(*(envs.reset(options={"reset_mask": done}) for envs in (ours, theirs)))
    return ends


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("make", [slider.make, wrapped])
def test_each_autoreset_mode_matches_a_loop_of_single_environments(mode, make):
    ours, theirs = pair(mode, make)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.metadata == theirs.metadata
    assert assert_same_run(ours, theirs).min() >= 2


@pytest.mark.parametrize("mode", AutoresetMode)
def test_so_does_a_looped_batch(mode):
    envs = LoopBatch([slider.make() for _ in range(ROWS)], list(range(ROWS)), seeded=False)
    ours, theirs = pair(mode, envs=envs)
    assert_same_run(ours, theirs)
    assert ours.compute_reward(np.ones(1), np.zeros(1), {}) == -1


@pytest.mark.parametrize("mode", [NEXT_STEP, SAME_STEP])
@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1"])
def test_so_does_a_batch_of_another_librarys_environments(name, mode):
    ours, theirs = pair(mode, lambda: pt.make(name))
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for _ in range(15):
        assert_same(ours.step(np.ones(ROWS, int)), theirs.step(np.ones(ROWS, int)))


def test_so_do_pixels_and_rendering():
    options = {"render_mode": "rgb_array", "render_kwargs": {"height": 16, "width": 16}}
    ours, theirs = pair(SAME_STEP, observation="pixels", **options)
    assert_same_run(ours, theirs, steps=6)
    assert_same(ours.render(), theirs.render())


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize(
    ("wrapper", "observation", "mode"),
    [
        (wrappers.RecordEpisodeStatistics, "dict", NEXT_STEP),
        (wrappers.RecordEpisodeStatistics, "dict", SAME_STEP),
        (wrappers.DictInfoToList, "dict", SAME_STEP),
        (wrappers.FlattenObservation, "dict", NEXT_STEP),
        (
            functools.partial(wrappers.FilterObservation, filter_keys=["observation"]),
            "dict",
            DISABLED,
        ),
        (wrappers.NormalizeObservation, "flat", NEXT_STEP),
        (functools.partial(wrappers.DtypeObservation, dtype=np.float32), "flat", DISABLED),
        (wrappers.NormalizeReward, "flat", SAME_STEP),
        (functools.partial(wrappers.ClipReward, min_reward=-0.3), "flat", NEXT_STEP),
        (wrappers.ClipAction, "flat", NEXT_STEP),
        (functools.partial(wrappers.RescaleAction, min_action=-2, max_action=2), "flat", NEXT_STEP),
    ],
)
def test_gymnasiums_vector_wrappers_see_no_difference(wrapper, observation, mode):
    assert_same_run(*map(wrapper, pair(mode, observation=observation)), steps=12)


def test_seeds_come_as_a_list_with_gaps_and_with_a_mask():
    ours, theirs = pair(NEXT_STEP, wrapped)
    some = np.array([True, False, True, False])
    for seed, mask in [(0, None), ([9, None, 2**40, None], None), (20, some), (None, None)]:
        results = [
            envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})
            for envs in (ours, theirs)
        ]
        assert_same(*results)
        assert_same(ours.step(slider.actions(ROWS)), theirs.step(slider.actions(ROWS)))


def test_make_vec_gives_the_native_batch():
    envs = gymnasium.make_vec(CARTPOLE, 3, num_threads=1, autoreset_mode="SameStep")
    assert isinstance(envs, GymnasiumVectorEnv)
    assert isinstance(envs.env, ArrayBatch)
    assert (envs.env.num_threads, envs.metadata["autoreset_mode"]) == (1, SAME_STEP)
    looped = gymnasium.make_vec(CARTPOLE, 3, vectorization_mode="sync")
    assert_same(envs.reset(seed=1), looped.reset(seed=1))
    assert_same(gymnasium.make_vec(envs.spec).reset(seed=1), looped.reset(seed=1))
    envs.close()
    envs.close()


def test_max_episode_steps_truncates_a_batch():
    envs = gymnasium.make_vec(CARTPOLE, 2, max_episode_steps=7)
    envs.reset()
    assert [envs.step(np.zeros((2, 1)))[3].all() for _ in range(7)] == [False] * 6 + [True]


def test_a_step_is_refused_until_ended_rows_are_reset():
    envs = pt.to_gymnasium(pt.batch(slider.make(edge=0), 2), autoreset_mode=DISABLED)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.zeros((2, 1)))
    envs.reset()
    envs.step(np.zeros((2, 1)))
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(gymnasium.error.ResetNeeded, match=r"rows \[1\]"):
        envs.step(np.zeros((2, 1)))


@pytest.mark.parametrize("mode", [NEXT_STEP, SAME_STEP])
def test_a_diverged_row_is_terminated_and_claims_no_success(mode):
    envs = pt.to_gymnasium(pt.batch(slider.make(limited=False), 2), autoreset_mode=mode)
    envs.reset(seed=0)
    _, _, terminated, truncated, info = envs.step(np.array([[0], [9e9]]))
    assert (terminated.tolist(), truncated.tolist()) == ([False, True], [False, False])
    last = info.get("final_info", info)
    assert last["diverged"].tolist() == last["_diverged"].tolist() == [False, True]
    assert not last.get("_is_success", [False, False])[1]
    assert not last.get("is_success", [False, False])[1]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda envs: pt.to_gymnasium(envs, autoreset_mode="same_step"), "mean 'SameStep'"),
        (lambda envs: pt.to_gymnasium(envs).reset(seed=[1]), "1 seeds for 2 rows"),
        (lambda envs: pt.to_gymnasium(envs).reset(seed=1.5), "got 1.5"),
        (lambda envs: pt.to_gymnasium(envs).reset(options={"mask": 1}), "mean 'reset_mask'"),
        (lambda envs: pt.to_gymnasium(envs).reset(options={"reset_mask": [0, 1]}), "2 booleans"),
    ],
)
def test_bad_arguments_are_refused_by_name(use, message):
    with pytest.raises(ValueError, match=message):
        use(pt.batch(slider.make, 2))


def test_make_and_make_vec_take_a_back_end():
    name = "physics_tasks.adapters.gymnasium:physics_tasks/cartpole-swingup-v0"
    envs = gymnasium.make_vec(name, 2, backend="compiled")
    assert envs.env.backend == gymnasium.make_vec(envs.spec).env.backend == "compiled"
    assert gymnasium.make(name, backend="compiled").unwrapped.env.backend == "compiled"
