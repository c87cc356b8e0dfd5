import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.compose import terms
from physics_tasks.wrappers import pixels
from tests.compose.models import environment, hopper

pytestmark = pytest.mark.slow  # Importing torch takes seconds.


@pytest.fixture
def torch():
    pytest.importorskip("rsl_rl")
    return pytest.importorskip("torch")


def make(rows, **options):
    """It fails once its first control is above 0.5, and otherwise lasts for 5 steps."""
    env = environment(
        hopper(),
        {"time": terms.time(), "controls": terms.controls()},
        terms.total(one=terms.constant(1)),
        terminations={"pushed": terms.controls()[0] > 0.5},
        success=terms.time() > 0.09,
    )
    env.configure(time_limit=0.1)
    return pt.to_rsl_rl(pt.batch(env, rows, seed=0), **options)


def test_an_episode_that_ends_is_logged_and_the_next_starts_within_the_step(torch):
    envs, actions = make(3, stagger=False), torch.zeros(3, 2)
    assert (envs.num_envs, envs.num_actions, envs.max_episode_length) == (3, 2, 5)
    envs.step(actions)
    held = envs.get_observations()
    seen, rewards, dones, extras = envs.step(torch.tensor([[1.0, 0], [0, 0], [0, 0]]))
    assert held["time"].ravel().tolist() == pytest.approx([0.02] * 3)
    assert (dones.tolist(), extras["time_outs"].tolist()) == ([1, 0, 0], [False] * 3)
    assert seen["actor"].ravel().tolist() == pytest.approx([0, 0, 0, 0.04, 0, 0, 0.04, 0, 0])
    assert extras["final_obs"]["critic"][0].tolist() == pytest.approx([0.04, 1, 0])
    assert (rewards.tolist(), rewards.dtype, seen["actor"].dtype) == ([1] * 3, *[torch.float32] * 2)
    assert {key: value.tolist() for key, value in extras["log"].items()} == {
        "ended_by/diverged": [0],
        "ended_by/pushed": [1],
        "ended_by/time_limit": [0],
        "episode/is_success": [0],
        "reward_sums/one": [2],
    }
    *_, (_, _, dones, extras) = [envs.step(actions) for _ in range(3)]
    assert dones.tolist() == extras["time_outs"].tolist() == [0, 1, 1]
    assert extras["log"]["reward_sums/one"].tolist() == [5, 5]
    assert envs.episode_length_buf.tolist() == [3, 0, 0]


@pytest.mark.parametrize("by_runner", [False, True])
def test_first_episodes_are_staggered_and_later_ones_are_whole(by_runner, torch):
    envs = make(40, stagger=not by_runner)
    if by_runner:
        envs.episode_length_buf = torch.arange(40) % 5
    steps = [envs.step(torch.zeros(40, 2)) for _ in range(10)]
    dones = np.array([step[2].numpy() for step in steps])
    assert dones[:5].any(axis=1).all()
    assert (dones[:5].sum(axis=0) == 1).all()
    assert (dones[:5] == dones[5:]).all()
    assert (dones == [step[3]["time_outs"].numpy() for step in steps]).all()
    assert all(step[3]["log"]["ended_by/time_limit"].all() for step in steps)


def test_a_row_that_diverges_has_failed_and_is_logged_as_that_alone(torch):
    envs = make(2, stagger=False)
    envs.batch.physics.data.qvel[0] = np.nan
    seen, _, dones, extras = envs.step(torch.zeros(2, 2))
    assert (dones.tolist(), extras["time_outs"].tolist()) == ([1, 0], [False, False])
    assert {key: value.tolist() for key, value in extras["log"].items()} == {
        "ended_by/diverged": [1]
    }
    assert seen["actor"].isfinite().all()


def test_a_picture_is_a_group_with_its_channels_first(torch):
    envs = pixels.Wrapper(
        suite.load_batch("cartpole", "swingup", 2), False, {"height": 8, "width": 6}
    )
    seen = pt.to_rsl_rl(envs).get_observations()
    assert (seen["pixels"].shape, seen["actor"].shape) == ((2, 3, 8, 6), (2, 5))
    assert 0.1 < seen["pixels"].max() <= 1


def test_one_environment_is_refused(torch):
    with pytest.raises(TypeError, match="takes a batch"):
        pt.to_rsl_rl(suite.load("cartpole", "swingup"))
