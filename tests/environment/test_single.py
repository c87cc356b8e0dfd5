import unittest

import numpy as np
import pytest
from dm_env import test_utils

import physics_tasks as pt
from physics_tasks import suite
from tests import reference, toys
from tests.compare import assert_close, assert_same_future, assert_same_step


class TestArrayTaskConforms(test_utils.EnvironmentTestMixin, unittest.TestCase):
    def make_object_under_test(self):
        return toys.make(toys.Reach)

    def make_action(self):
        return np.array([1.0, 0])


class TestScalarTaskConforms(TestArrayTaskConforms):
    def make_object_under_test(self):
        return toys.make(toys.Classic, flat_observation=True)


def test_a_task_written_for_dm_control_gives_the_same_numbers():
    from dm_control.suite import base

    hooks = ("get_observation", "get_reward", "get_termination")

    def initialize_episode(self, physics):
        self._goal, self._visited = self.random.uniform(-1, 1), []
        physics.named.data.qvel["x"] = 3 * self.random.randn()

    body = {name: vars(toys.Classic)[name] for name in hooks}
    body["initialize_episode"] = initialize_episode
    ours, theirs = (
        environment(module.Physics.from_xml_string(toys.SLIDER), type("T", (task,), body)(3), 0.25)
        for environment, module, task in [
            (pt.Environment, pt, pt.Task),
            (reference.control.Environment, reference.mujoco, base.Task),
        ]
    )
    assert_same_future(ours, theirs, toys.actions(100))


def length(env):
    env.reset()
    return next(n for n in range(1, 1000) if env.step(np.zeros(env.action_spec().shape)).last())


def test_a_time_limit_is_not_overrun_by_rounding():
    assert length(suite.load("cartpole", "balance", {"time_limit": 0.07})) == 7


def test_a_task_that_ends_on_the_limits_step_gives_its_discount():
    class Ends(toys.Reach):
        def get_termination(self, physics):
            return pt.end_where(physics.data.time > 0.195, discount=0.0)

    env, envs = toys.make(Ends), pt.batch(toys.make(Ends), 2)
    for action in toys.actions(11):
        step, steps = env.step(action), envs.step([action] * 2)
    assert (step.last(), step.discount) == (True, 0)
    assert envs.terminated.all()
    assert not (envs.truncated | steps.discount.astype(bool)).any()


def test_timing_in_environment_kwargs_is_honoured():
    env = suite.load("walker", "walk", None, {"control_timestep": 0.05, "time_limit": 0.5})
    assert (env.control_timestep(), length(env)) == (0.05, 10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"control_timestep": 0.015}, "whole multiple"),
        ({"control_timestep": 0.02, "n_sub_steps": 2}, "not both"),
        ({"n_sub_steps": 0}, "n_sub_steps"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_timing_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        pt.Environment(toys.slider(), toys.Reach(), **settings)


def test_a_seed_at_reset_gives_the_episodes_of_a_new_environment():
    env, fresh = toys.make(random=1), toys.make(random=2)
    for action in toys.actions(5):
        env.step(action)
    assert_same_step(env.reset(seed=2), fresh.reset())
    assert_same_future(env, fresh, toys.actions(30))


@pytest.mark.parametrize("task", [toys.Reach, toys.Classic])
def test_asking_for_specs_changes_nothing(task):
    asked, plain = toys.make(task), toys.make(task)
    asked.observation_spec()
    assert_same_future(asked, plain, toys.actions(30))


def test_observations_are_copies():
    env = toys.make()
    first = env.reset().observation
    before = {key: value.copy() for key, value in first.items()}
    env.step([1, 1])
    assert_close(first, before)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (0.5, "is a scalar.*push, lift"),
        ([0.0], r"shape \(1,\).*push, lift"),
        (np.zeros((1, 2)), r"shape \(1, 2\)"),
        (np.array([0, np.nan]), "'lift' is nan"),
        ([np.inf, 0], "'push' is inf"),
        (["0", "1"], "not numbers"),
        (None, "not numbers"),
        ([1j, 0], "not numbers"),
        ([0, [1]], "ragged"),
    ],
)
def test_a_bad_action_is_refused_by_name_and_changes_nothing(action, message):
    env, plain = toys.make(), toys.make()
    env.reset(), plain.reset()
    with pytest.raises(ValueError, match=message):
        env.step(action)
    assert_same_future(env, plain, toys.actions(15))


@pytest.mark.parametrize("action", [[1, 0], (1.0, 0.0), np.array([1, 0], np.float32)])
def test_lists_and_float32_work(action):
    env, plain = toys.make(), toys.make()
    env.reset(), plain.reset()
    assert_same_step(env.step(action), plain.step(np.array([1.0, 0])))


def test_divergence_raises_every_time_and_reset_mends_it():
    env = toys.make()
    for _ in range(2):
        env.reset()
        with pytest.raises(pt.PhysicsError, match="qacc"):
            env.step(toys.EXPLOSIVE)
    assert_same_step(env.reset(seed=0), (fresh := toys.make()).reset())
    assert_same_future(env, fresh, toys.actions(15))


def test_dm_controls_isinstance_test_passes():
    assert isinstance(toys.make(), reference.control.Environment)
