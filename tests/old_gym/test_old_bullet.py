"""The environments in the pybullet wheel, which need the old gym. `.ci/old-gym` runs these."""

import copy
import gc
import pickle
import random

import gym
import numpy as np
import pybullet
import pybullet_envs  # noqa: F401
import pytest
from dm_env import specs

import physics_tasks as pt
from physics_tasks.adapters.foreign.bullet_clients import clients_of
from physics_tasks.tools.policies import UniformActions
from tests.compare import assert_same_play, assert_same_step, play, row

CARTPOLE, KUKA = "CartPoleBulletEnv-v1", "KukaBulletEnv-v0"
MINITAUR, RACECAR = "MinitaurBulletEnv-v0", "RacecarBulletEnv-v0"
IDS = [CARTPOLE, KUKA, MINITAUR, RACECAR]


def client(env):
    return clients_of(env.source.unwrapped)[0]._client


def finish(env, action):
    env.reset()
    while not (time_step := env.step(action)).last():
        pass
    return time_step


@pytest.mark.parametrize(("name", "seconds"), [*zip(IDS, [0.02, 1 / 240, 0.01, 0.5], strict=True)])
def test_each_steps_renders_and_closes(name, seconds):
    env = pt.make(name)
    assert env.control_timestep() == pytest.approx(seconds)
    assert env.render(48, 64).std() > 0
    assert play(env, 3)[-1].observation["observations"].dtype == np.float32
    assert env.render(48, 64).shape == (48, 64, 3)
    number = client(env)
    env.close()
    assert not pybullet.isConnected(number)


@pytest.mark.parametrize("name", IDS)
def test_a_seed_fixes_the_episode_and_the_global_generators_are_left_alone(name):
    random.seed(0)
    np.random.seed(0)
    with pt.batch(pt.make(name), 2, seed=0) as envs:
        single = pt.make(name, random=envs.seeds[1])
        for actions in UniformActions(envs.action_spec(), 0).draw(4, 2):
            time_step = envs.step(actions)
            assert_same_step(row(time_step, 1), single.step(actions[1]))
        assert not np.array_equal(*envs.reset().observation["observations"])
    assert random.random() == random.Random(0).random()
    assert np.random.rand() == np.random.RandomState(0).rand()


@pytest.mark.parametrize("name", IDS)
def test_a_copy_has_its_own_client_and_must_be_reset(name):
    env, twin = pt.make(name, random=0), pt.make(name, random=0)
    assert_same_play(env, twin, 2)
    other = pickle.loads(pickle.dumps(env))
    assert client(other) not in (client(env), client(twin))
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        play(other, 1)
    other.reset()
    play(other, 2)
    del other
    gc.collect()
    assert_same_play(env, twin)


def test_kuka_leaves_the_global_client_and_its_neighbours_alone():
    gc.collect()
    first, twin = pt.make(CARTPOLE, random=0), pt.make(CARTPOLE, random=0)
    assert_same_play(first, twin, 2)
    assert client(first) == 0
    kuka = pt.make(KUKA)
    play(kuka, 3)
    other = copy.deepcopy(kuka)
    other.reset()
    kuka.close()
    del kuka, other
    gc.collect()
    assert_same_play(first, twin)


def test_a_kuka_instance_moves_to_a_client_of_its_own_with_its_settings():
    from pybullet_envs.bullet import KukaGymEnv

    env = pt.make(KukaGymEnv(isDiscrete=True, maxSteps=3), random=0)
    assert env.action_spec().num_values == 7
    other = copy.deepcopy(env)
    assert 0 not in (client(env), client(other))
    assert_same_play(env, other, 6)
    del env, other
    gc.collect()
    assert pybullet.isConnected(0)
    pybullet.disconnect(0)


def test_cartpole_has_discrete_actions_and_a_real_end():
    env = pt.make(gym.make(CARTPOLE), random=0)
    assert env.action_spec() == specs.DiscreteArray(2, np.int64)
    assert finish(env, 1).discount == 0


def test_time_limits_keep_the_discount():
    limited = gym.wrappers.TimeLimit(gym.make(CARTPOLE), 2)
    assert finish(pt.make(limited, random=0), 1).discount == 1
    assert finish(pt.make(KUKA, maxSteps=3), np.zeros(3)).discount == 1
    assert finish(pt.make(RACECAR), np.zeros(2)).discount == 1


def test_kukas_grasp_is_a_real_end():
    assert finish(pt.make(KUKA, actionRepeat=20), np.zeros(3)).discount == 0


class Walk(gym.Env):
    action_space, observation_space = gym.spaces.MultiDiscrete([2, 3]), gym.spaces.Box(0, 9, (2,))

    def reset(self, *, seed=None, return_info=False, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2, np.float32)

    def step(self, action):
        return action + self.np_random.random(2), 0, False, {}


def test_other_environments_of_the_old_gym_are_seeded_and_copied():
    gym.register("Walk-v0", entry_point=Walk, max_episode_steps=5)
    env = pt.make("Walk-v0", random=3)
    expected = gym.make("Walk-v0").reset(seed=3)
    assert np.array_equal(env.reset().observation["observations"], expected)
    assert_same_play(env, copy.deepcopy(env), 12)
