"""Assertions on time steps."""

from collections.abc import Mapping

import dm_env
import numpy as np

from physics_tasks.tools.policies import UniformActions


def row(time_step, i):
    """One row of a batch's time step, as a single environment would give it."""
    kind = dm_env.StepType(time_step.step_type[i])
    observation = {key: value[i] for key, value in time_step.observation.items()}
    if kind.first():
        assert (time_step.reward[i], time_step.discount[i]) == (0, 1)
        return dm_env.restart(observation)
    return dm_env.TimeStep(kind, time_step.reward[i], time_step.discount[i], observation)


def assert_close(actual, expected, atol=0.0, what=""):
    """Equal structure, key order, shapes and types, and values within an absolute tolerance."""
    if isinstance(expected, Mapping):
        assert list(actual) == list(expected)
        for key in expected:
            assert_close(actual[key], expected[key], atol, key)
    elif expected is None:
        assert actual is None, what
    else:
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
        assert (abs(actual - 1.0 * expected) <= atol).all(), f"{what}: {actual} != {expected}"


def assert_same_step(actual, expected, atol=0.0):
    assert np.array_equal(actual.step_type, expected.step_type)
    assert_close(actual.reward, expected.reward, atol, "reward")
    assert_close(actual.discount, expected.discount, 0, "discount")
    assert_close(actual.observation, expected.observation, atol)


def assert_same_future(a, b, actions):
    """Two environments or batches stay bit-identical under these actions."""
    for action in actions:
        assert_same_step(a.step(action), b.step(action))
        assert_close(a.physics.get_state(), b.physics.get_state())


def play(env, steps, seed=0):
    """The time steps under seeded random actions."""
    actions = UniformActions(env.action_spec(), seed)
    return [env.step(actions.draw()) for _ in range(steps)]


def assert_same_play(a, b, steps=5):
    for first, second in zip(play(a, steps), play(b, steps), strict=True):
        assert_same_step(first, second)
