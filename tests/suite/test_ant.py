import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite


def trot(step):
    """Diagonal legs lift and swing forward together."""
    phase = 2 * np.pi * step / 10 + np.pi * np.array([0, 1, 0, 1])
    left, back = np.array([1, 1, -1, -1]), np.array([0, 1, 1, 0])
    return np.c_[-left * np.cos(phase), -np.sin(phase + back)].ravel()


def play(env, policy, steps):
    env.reset(seed=0)
    return [env.step(policy(step)) for step in range(steps)]


def test_each_leg_lies_where_its_name_says():
    env = suite.load("ant", "run")
    for name in pt.action_names(env.action_spec()):
        x, y, _ = env.physics.named.data.xanchor[name]
        assert (x > 0, y > 0) == ("front" in name, "left" in name)


@pytest.mark.parametrize("task", ["run", "hill"])
def test_a_trot_earns_far_more_than_standing(task):
    env = suite.load("ant", task)
    standing = play(env, lambda _: np.zeros(8), 100)
    trotting = play(env, trot, 100)
    assert all(time_step.mid() for time_step in standing + trotting)
    assert sum(time_step.reward for time_step in standing) < 7
    assert sum(time_step.reward for time_step in trotting) > 30
    assert env.physics.named.data.xpos["ant/torso", "x"] > 1.5


def test_the_reward_is_speed_less_costs_plus_a_bonus():
    env = suite.load("ant", "run")
    last = play(env, trot, 26)[-1]
    parts, contacts = env.info["reward_parts"], last.observation["contacts"]
    assert parts == pytest.approx(
        {
            "forward": env.physics.named.data.subtree_linvel["ant/torso", "x"],
            "control": -0.005 * (trot(25) ** 2).sum(),
            "contact": -0.0005 * (contacts**2).sum(),
            "alive": 0.05,
        }
    )
    assert contacts.any()
    assert last.reward == pytest.approx(sum(parts.values()))


@pytest.mark.parametrize("task", ["run", "hill"])
@pytest.mark.parametrize("pose", [(0.3, 0, 1, 0, 0), (1.2, 1, 0, 0, 0)], ids=["flipped", "high"])
def test_the_episode_ends_outside_the_band_of_heights(task, pose):
    env = suite.load("ant", task)
    env.reset(seed=0)
    env.physics.data.qpos[2:7] = pose
    assert 0 in [env.step(np.zeros(8)).discount for _ in range(10)]


def test_difficulty_scales_the_hills_and_height_is_above_the_ground():
    relief = {}
    for difficulty in (0, 1, 3):
        env = suite.load("ant", "hill", {"difficulty": difficulty})
        env.reset(seed=0)
        env.physics.data.qpos[:3] = 8, 0, 2
        env.physics.forward()
        seen = env.observe()
        assert seen["height"] == -seen["terrain"][4]
        relief[difficulty] = seen["terrain"] + 2
    np.testing.assert_allclose(relief[0], 0, atol=1e-8)
    np.testing.assert_allclose(relief[3], 3 * relief[1])
    assert 0.1 < np.ptp(relief[1]) < relief[1].max() <= 0.5


@pytest.mark.parametrize("difficulty", [-1, "hard", float("nan")])
def test_a_bad_difficulty_is_refused(difficulty):
    with pytest.raises(ValueError, match="difficulty must be a finite number from 0"):
        suite.load("ant", "hill", {"difficulty": difficulty})
