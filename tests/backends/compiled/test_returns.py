"""Whole episodes have MuJoCo's returns: one by one if they are calm, and in distribution if not."""

import numpy as np
import pytest
from scipy import stats

from physics_tasks import suite

pytestmark = pytest.mark.slow

ROWS = 96


def returns(domain, task, backend, rows):
    """Of random actions, each held for five steps, so that the body gets somewhere."""
    with suite.load_batch(domain, task, rows, seed=0, backend=backend) as envs:
        spec, random = envs.action_spec(), np.random.default_rng(0)
        time_step, total = envs.reset(), np.zeros(rows)
        while not time_step.last().any():
            actions = random.uniform(spec.minimum, spec.maximum, (rows, *spec.shape))
            for _ in range(5):
                total += (time_step := envs.step(actions)).reward
        assert envs.truncated.all()
    assert total.std() > 0
    return total


@pytest.mark.parametrize("name", ["point_mass easy", "reacher easy", "swimmer swimmer6"])
def test_a_calm_episode_has_mujocos_return(name):
    actual, expected = (returns(*name.split(), backend, 16) for backend in ("compiled", "mujoco"))
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-6)


@pytest.mark.parametrize("name", ["cheetah run", "walker walk", "humanoid stand", "finger spin"])
def test_chaotic_episodes_have_mujocos_distribution(name):
    actual, expected = (returns(*name.split(), backend, ROWS) for backend in ("compiled", "mujoco"))
    assert stats.ks_2samp(actual, expected).pvalue > 0.001
    assert abs(np.mean(actual - expected)) <= 4 * stats.sem(actual - expected) + 1e-6
