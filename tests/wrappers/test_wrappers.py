import copy
import itertools
import pickle

import dm_env
import numpy as np
import pytest
from dm_control.suite.wrappers import action_scale as their_scale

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
from tests import reference, toys
from tests.compare import assert_close, assert_same_future, assert_same_step, row

WRAPPERS = {
    "action_noise": lambda env: action_noise.Wrapper(env, 0.2),
    "action_repeat": lambda env: action_repeat.Wrapper(env, 3),
    "action_scale": lambda env: action_scale.Wrapper(env, -2, 2),
    "flatten": flatten.Wrapper,
    "float32": float32.Wrapper,
    "frame_stack": lambda env: frame_stack.Wrapper(env, 3),
}
each = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


class Counting(dm_env.Environment):
    """Somebody else's wrapper, with state of its own and no `seed` at reset."""

    def __init__(self, env):
        self._env, self._steps = env, 0

    def reset(self):
        return self._env.reset()

    def step(self, action):
        self._steps += 1
        return self._env.step(np.multiply(action, 1 / self._steps))

    def action_spec(self):
        return self._env.action_spec()

    def observation_spec(self):
        return self._env.observation_spec()

    @property
    def physics(self):
        return self._env.physics


@each
def test_it_keeps_the_action_names_and_obeys_its_specs(wrap):
    env = wrap(toys.make())
    assert env.action_spec().name == "push\tlift"
    for action in toys.actions(15):
        step = env.step(action.astype(env.action_spec().dtype))
        assert list(step.observation) == list(env.observation_spec())
        for key, spec in env.observation_spec().items():
            spec.validate(step.observation[key])
        if not step.first():
            env.reward_spec().validate(step.reward)
            env.discount_spec().validate(step.discount)


@each
@pytest.mark.parametrize("task", [toys.Reach, toys.Classic])
@pytest.mark.parametrize("inside", [True, False])
def test_a_row_equals_a_single_environment(wrap, task, inside):
    if inside:
        envs = pt.batch(wrap(toys.make(task)), 3, seed=1)
    else:
        envs = wrap(pt.batch(toys.make(task), 3, seed=1))
    singles = [wrap(toys.make(task, seed)) for seed in envs.seeds]
    masks = np.random.default_rng(0).random((40, 3)) < 0.8
    masks[::2] = True
    for actions, mask in zip(toys.actions(40, 3), masks, strict=True):
        steps = envs.step(actions) if mask.all() else envs.step(actions, mask)
        for i in np.flatnonzero(mask):
            assert_same_step(row(steps, i), singles[i].step(actions[i]), 1e-12)


@each
def test_it_works_around_another_librarys_wrapper(wrap):
    env, other = wrap(Counting(toys.make())), wrap(Counting(toys.make(random=1)))
    assert_same_step(env.reset(seed=4), other.reset(seed=4))
    for action in toys.actions(4):
        env.step(action)
    other.restore(env.snapshot())
    assert_same_future(pickle.loads(pickle.dumps(env)), env, toys.actions(15))
    env.restore(other.snapshot())
    assert_same_future(env, other, toys.actions(15))


@each
def test_it_works_around_dm_controls_environment(wrap):
    theirs = wrap(reference.load("pendulum", "swingup", 0))
    ours = wrap(suite.load("pendulum", "swingup"))
    assert_same_step(ours.reset(seed=2), theirs.reset(seed=2), 1e-9)
    assert_same_step(ours.step([0.5]), theirs.step([0.5]), 1e-9)


@each
def test_a_bad_action_is_still_refused_by_name(wrap):
    env, plain = wrap(toys.make()), wrap(toys.make())
    env.reset(), plain.reset()
    for action, message in [(0.5, "is a scalar"), ([0, np.inf], "'lift' is inf")]:
        with pytest.raises(ValueError, match=message):
            env.step(action)
    assert_same_future(env, plain, toys.actions(5))


def test_scaling_matches_dm_control():
    theirs = their_scale.Wrapper(reference.load("quadruped", "walk", 0), minimum=0, maximum=2)
    ours = action_scale.Wrapper(suite.load("quadruped", "walk", {"random": 0}), 0, 2)
    assert ours.action_spec() == theirs.action_spec()
    for action in reference.random_actions(ours.action_spec(), 0, 5):
        assert_same_step(ours.step(action), theirs.step(action), 1e-9)


class Controls(dm_env.Environment):
    """Gives back the action, for bounds whose difference rounds in float32."""

    def __init__(self, dtype):
        self._spec = dm_env.specs.BoundedArray((3,), dtype, [-1, -0.8, 0.1], [1.1, 0.7, 0.3])

    def action_spec(self):
        return self._spec

    observation_spec = action_spec

    def reset(self):
        return dm_env.restart(self._spec.generate_value())

    def step(self, action):
        return dm_env.transition(0.0, action)


@pytest.mark.parametrize(("spec", "bounds", "actions"), list(itertools.product("fd", repeat=3)))
def test_scaling_rounds_as_dm_controls_in_any_mix_of_types(spec, bounds, actions):
    low, high = np.array([-0.9, 1.3], bounds)
    theirs, ours = (each.Wrapper(Controls(spec), low, high) for each in (their_scale, action_scale))
    for action in np.random.default_rng(0).uniform(-0.9, 1.3, (30, 3)).astype(actions):
        got, wanted = ours.step(action).observation, theirs.step(action).observation
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_noise_has_its_scale_and_a_stream_of_its_own():
    plain = suite.load_batch("cartpole", "swingup", 500, seed=0)
    noisy = action_noise.Wrapper(suite.load_batch("cartpole", "swingup", 500, seed=0), 0.05)
    assert_same_step(noisy.reset(), plain.reset())
    controls = []
    for _ in range(4):
        noisy.step(np.zeros((500, 1)))
        controls.append(noisy.physics.control())
    assert len(np.unique(controls)) == 2000
    assert np.std(controls) == pytest.approx(0.05 * 2, rel=0.05)
    noisy.step(np.ones((500, 1)))
    assert noisy.physics.control().max() == 1
    assert_same_step(noisy.reset(), plain.reset())


def test_repeating_sums_rewards_and_stops_at_the_end():
    plain = toys.make(lambda: toys.Reach(9))
    env = action_repeat.Wrapper(toys.make(lambda: toys.Reach(9)), 4)
    env.reset(), plain.reset()
    for count in (4, 4, 2):
        steps = [plain.step([1, 0]) for _ in range(count)]
        total = sum(step.reward for step in steps)
        assert_same_step(env.step([1, 0]), steps[-1]._replace(reward=total))
    assert (env.step_limit, env.control_timestep()) == (3, 0.08)


def test_stacked_frames_run_from_oldest_to_newest_within_an_episode():
    env, plain = frame_stack.Wrapper(toys.make(), 3, "position"), toys.make()
    for action in toys.actions(30):
        step, alone = env.step(action), plain.step(action)
        if alone.first():
            history = [alone.observation["position"]] * 3
        history.append(alone.observation["position"])
        assert_close(step.observation["position"], np.array(history[-3:]))
        assert_close(step.observation["goal"], alone.observation["goal"])


def test_each_flat_element_has_its_label():
    env, plain = flatten.Wrapper(toys.make()), toys.make()
    flat = dict(zip(env.labels, env.reset().observation["observations"], strict=True))
    parts = plain.reset().observation
    assert (flat["goal"], flat["noise[1]"]) == (parts["goal"], parts["noise"][1])


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: action_noise.Wrapper(env, -1), "scale"),
        (lambda env: action_repeat.Wrapper(env, 0), "num_repeats"),
        (lambda env: action_scale.Wrapper(env, 1, 1), "below maximum"),
        (lambda env: action_scale.Wrapper(env, [0, 0, 0], 1), "shape"),
        (lambda env: frame_stack.Wrapper(env, 2, ["postion"]), "did you mean 'position'"),
    ],
)
def test_bad_settings_are_refused(wrap, message):
    with pytest.raises(ValueError, match=message):
        wrap(toys.make())


def test_scaling_keeps_an_unlimited_control_within_one():
    env = action_scale.Wrapper(toys.make(), 0, 4)
    env.reset(), env.step([3, 3])
    assert env.physics.control().tolist() == [0.5, 0.5]


def their_doubling(env):
    """A wrapper of dm_control's, which passes on every attribute, `__deepcopy__` too."""
    return their_scale.Wrapper(env, minimum=-0.5, maximum=0.5)


STACKS = {
    "theirs": their_doubling,
    "adapted": lambda env: pt.make(their_doubling(env)),
    "ours around theirs": lambda env: flatten.Wrapper(their_doubling(env)),
    "theirs around ours": lambda env: their_doubling(flatten.Wrapper(env)),
}


@pytest.mark.parametrize("wrap", STACKS.values(), ids=STACKS)
def test_a_batch_keeps_a_wrapper_that_passes_on_every_attribute(wrap):
    envs = pt.batch(wrap(suite.load("cartpole", "balance")), 2, seed=0)
    envs.reset(), envs.step([[0.25], [-0.5]])
    assert envs.physics.control().tolist() == [[0.5], [-1]]


@pytest.mark.parametrize("name", ["adapted", "ours around theirs"])
def test_a_copy_keeps_a_wrapper_that_passes_on_every_attribute(name):
    env = STACKS[name](suite.load("cartpole", "balance"))
    other = copy.deepcopy(env)
    env.reset(), other.reset(), other.step([0.25])
    assert (env.physics.control().item(), other.physics.control().item()) == (0, 0.5)


def test_the_planner_plans_through_a_wrapper_that_passes_on_every_attribute():
    env = their_doubling(suite.load("cartpole", "swingup", {"random": 0}))
    plain = suite.load("cartpole", "swingup", {"random": 0})
    halved, action = (pt.Planner(one, 0, samples=8)(one.reset()) for one in (env, plain))
    assert action.any()
    assert_close(2 * halved, action)


def test_an_error_about_a_wrappers_state_names_row_state():
    state = copy.deepcopy(flatten.Wrapper(toys.make())).per_row
    with pytest.raises(ValueError, match=r"per_row\.age has shape \(3,\).*\(1,\)"):
        state.age = np.zeros(3)
    with pytest.raises(AttributeError, match="unknown per_row variable 'age'"):
        _ = state.age
