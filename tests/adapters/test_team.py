import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.environment.array_batch import ArrayBatch
from tests.compare import assert_close

UNEVEN = [["waist"], ["hip", "knee", "ankle"]]


def hopper():
    return pt.make("hopper-hop", time_limit=0.06)


def test_a_step_has_di_engines_form():
    team = pt.to_team(pt.make("cheetah-run", time_limit=0.03), "2x3")
    team.seed(0)
    assert team.num_agents == 2
    assert team.observation_space.contains(team.reset())
    steps = [team.step(team.random_action()) for _ in range(3)]
    assert steps[0]._fields == ("obs", "reward", "done", "info")
    for obs, reward, _, _ in steps:
        assert (obs["agent_state"].shape, obs["global_state"].shape) == ((2, 17), (17,))
        assert team.observation_space.contains(obs)
        assert (reward.shape, reward.dtype) == ((1,), np.float32)
        assert team.reward_space.contains(reward)
    assert [step.done for step in steps] == [False, False, True]
    assert "eval_episode_return" not in steps[1].info
    assert steps[2].info["truncated"]
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        team.step(team.random_action())


def test_the_return_is_each_episodes_own_sum():
    team = pt.to_team("Hopper-v5", "3x1")
    team.seed(0)
    for _ in range(2):
        team.reset()
        steps = [team.step(team.random_action())]
        while not steps[-1].done:
            steps.append(team.step(team.random_action()))
        total = sum(step.reward.item() for step in steps)
        assert steps[-1].info["eval_episode_return"] == pytest.approx(total, rel=1e-5)
        assert not steps[-1].info["truncated"]


def test_uneven_agents_are_padded():
    team, parallel = pt.to_team(hopper(), UNEVEN, 0), pt.to_pettingzoo(hopper(), UNEVEN, 0)
    team.seed(1)
    first, second = team.reset()["agent_state"]
    expected = parallel.reset(seed=1)[0]
    assert_close(first, np.pad(expected["agent_0"], (0, 4)))
    assert_close(second, expected["agent_1"])
    assert team.action_space.shape == (2, 3)
    for action in ([[0.5, 9, 9], [0.25, 0, -1]], [[0.5], [0.25, 0, -1]]):
        team.step(action)
        assert team.env.physics.control().tolist() == [0.5, 0.25, 0, -1]
    for action in (np.zeros(4), [[0], [0, 0]], None):
        with pytest.raises(ValueError, match=r"expected \(2, 3\), or a list .* \[1, 3\]"):
            team.step(action)


@pytest.mark.parametrize("make", [hopper, lambda: pt.batch(hopper(), 2)])
def test_dynamic_seeds_vary_the_episodes_and_static_ones_repeat_them(make):
    def starts(seed, dynamic):
        team = pt.to_team(make(), "4x1")
        team.seed(seed, dynamic_seed=dynamic)
        return [team.reset()["global_state"].tobytes() for _ in range(3)]

    assert starts(0, True) == starts(0, True) != starts(1, True)
    assert len(set(starts(0, True))) == 3
    assert starts(0, False) == starts(0, True)[:1] * 3


def test_numpys_global_generator_is_left_alone():
    def play():
        team = pt.to_team(hopper(), "4x1")
        team.seed(5)
        team.reset()
        return team.step(team.random_action()).obs

    np.random.seed(0)
    first = play()
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert_close(play(), first)


@pytest.mark.parametrize("dynamic", [True, False])
@pytest.mark.parametrize(
    ("name", "limit"), [("ant-run", {"time_limit": 0.3}), ("Ant-v5", {"max_episode_steps": 6})]
)
def test_each_row_of_a_batch_equals_a_single_team(name, limit, dynamic):
    team = pt.to_team(pt.batch(pt.make(name, **limit), 3), "2x4d", 1)
    assert isinstance(team.env, ArrayBatch) == (name == "ant-run")
    team.seed(0, dynamic)
    single = pt.to_team(pt.make(name, **limit), "2x4d", 1)
    single.seed(team.env.seeds[1], dynamic)
    team.reset()
    single.reset()
    # Lifted out of the band of heights, one row ends before the others.
    row = team.env.physics.data.qpos[1] if name == "ant-run" else team.env.rows[1].physics.data.qpos
    row[2] = single.env.physics.data.qpos[2] = 5
    ends, alone = 0, False
    while ends < 3:
        assert_close({k: v[1] for k, v in team.ready_obs.items()}, single.ready_obs, 1e-6)
        actions = team.random_action()
        step, expected = team.step(actions), single.step(actions[1])
        assert_close({k: v[1] for k, v in step.obs.items()}, expected.obs, 1e-6)
        assert_close(step.reward[1], expected.reward, 1e-6)
        assert step.done[1] == expected.done
        if expected.done:
            returns = step.info["eval_episode_return"]
            assert returns[1] == pytest.approx(expected.info["eval_episode_return"])
            assert np.array_equal(np.isnan(returns), ~step.done)
            ends, alone = ends + 1, alone or not step.done.all()
            single.reset()
    assert alone
