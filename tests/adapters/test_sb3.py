"""The oracle is SB3's own `DummyVecEnv`. Each test imports SB3 itself, as torch loads slowly."""

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from tests.adapters import slider

pytestmark = pytest.mark.slow

ROWS = 4


def test_steps_match_a_dummy_vec_env_with_both_kinds_of_end():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

    ours = pt.to_sb3(pt.batch(slider.make, ROWS), observation="flat")
    makers = [lambda: pt.to_gymnasium(slider.make(), observation="flat", float32=True)] * ROWS
    theirs = VecMonitor(DummyVecEnv(makers))
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.seed(3) == theirs.seed(3)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    flags = set()
    for actions in slider.actions(20, ROWS):
        results = ours.step(actions), theirs.step(actions)
        for info in results[0][3] + results[1][3]:
            if info.get("episode", {}).pop("t", None) is not None:
                assert "terminal_observation" in info
                flags.add(info["TimeLimit.truncated"])
        np.testing.assert_equal(*results)
        assert results[0][1].dtype == results[1][1].dtype
        np.testing.assert_equal(ours.venv.reset_infos, theirs.venv.reset_infos)
    assert flags == {True, False}
    np.testing.assert_equal(ours.reset(), theirs.reset())  # A seed serves only once.


def test_ppo_trains_on_a_dict_with_a_scalar_and_logs_returns():
    from stable_baselines3 import PPO

    envs = pt.to_sb3(suite.load_batch("walker", "walk", 2, task_kwargs={"time_limit": 0.1}))
    assert envs.observation_space["height"].shape == (1,)
    model = PPO("MultiInputPolicy", envs, n_steps=8, batch_size=16, n_epochs=1).learn(16)
    assert [episode["l"] for episode in model.ep_info_buffer] == [4] * 4


def test_ppo_trains_on_pixels():
    from stable_baselines3 import PPO

    view = {"render_mode": "rgb_array", "render_kwargs": {"height": 36, "width": 40}}
    envs = pt.to_sb3(pt.batch(slider.make(edge=9), ROWS), observation="pixels", **view)
    model = PPO("CnnPolicy", envs, n_steps=6, batch_size=24, n_epochs=1).learn(24)
    assert model.rollout_buffer.observations.shape[-3:] == (3, 36, 40)
    assert envs.render().shape == (72, 80, 3)


def test_hindsight_replay_gets_the_tasks_reward_for_new_goals():
    from stable_baselines3 import SAC, HerReplayBuffer

    envs = pt.to_sb3(pt.batch(slider.make, ROWS))
    model = SAC("MultiInputPolicy", envs, buffer_size=99, replay_buffer_class=HerReplayBuffer)
    sample = model.learn(40).replay_buffer.sample(64)
    after = sample.next_observations
    distance = abs(after["achieved_goal"] - after["desired_goal"])
    np.testing.assert_allclose(sample.rewards, -distance, atol=1e-6)
    assert (distance == 0).any()  # Only a relabelled goal is met exactly.
    assert model.ep_success_buffer


def test_a_diverged_row_ends_without_a_time_limit():
    envs = pt.to_sb3(pt.batch(slider.make(limited=False), 1), max_action=1)
    envs.reset()
    _, _, done, (info,) = envs.step(np.array([[9e9]]))
    assert done.all()
    assert (info["diverged"], info["TimeLimit.truncated"]) == (True, False)


def test_unlimited_controls_need_a_bound():
    batch = pt.batch(slider.make(limited=False), 2)
    with pytest.raises(ValueError, match="max_action"):
        pt.to_sb3(batch)
    space = pt.to_sb3(batch, max_action=3).action_space
    assert (space.low, space.high) == (-3, 3)


def test_what_a_batch_cannot_do_is_refused():
    with pytest.raises(TypeError, match=r"pt\.batch"):
        pt.to_sb3(slider.make())
    envs = pt.to_sb3(pt.batch(slider.make, 2))
    assert envs.batch.physics.data.qpos.shape == (2, 1)
    assert not envs.has_attr("action_masks")
    with pytest.raises(AttributeError, match="cannot get 'reset' of a row"):
        envs.env_method("reset", indices=[0])
    with pytest.raises(AttributeError, match="cannot set 'edge' of a row"):
        envs.set_attr("edge", 1)
    envs.set_options({"goal": 0})
    with pytest.raises(ValueError, match="no reset options"):
        envs.reset()
