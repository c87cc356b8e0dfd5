import copy
import gc
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pybullet
import pybullet_envs_gymnasium  # noqa: F401
import pytest
from pybullet_envs_gymnasium.gym_locomotion_envs import HopperBulletEnv
from pybullet_utils.bullet_client import BulletClient

import physics_tasks as pt
from physics_tasks.tools.policies import UniformActions
from tests.compare import assert_same_play, assert_same_step, play, row

IDS = [name for name in gymnasium.registry if name.endswith("BulletEnv-v0")]
HOPPER = "HopperBulletEnv-v0"
EVERY_ID = [pytest.param(name, marks=[pytest.mark.slow] * (name != HOPPER)) for name in IDS]


def pickled(env):
    return pickle.loads(pickle.dumps(env))


def client(env):
    return env.source.unwrapped._p._client


def test_the_package_has_thirteen_ids():
    assert len(IDS) == 13


@pytest.mark.parametrize("name", EVERY_ID)
def test_each_id_steps_renders_and_closes(name):
    env = pt.make(name, random=0)
    seconds = env.control_timestep()
    for time_step in play(env, 10):
        env.observation_spec()["observations"].validate(time_step.observation["observations"])
    assert seconds == env.source.unwrapped.scene.dt
    picture = env.render(48, 64)
    assert (picture.shape, picture.dtype) == ((48, 64, 3), np.uint8)
    assert picture.std() > 0
    number = client(env)
    env.close()
    assert not pybullet.isConnected(number)


@pytest.mark.parametrize("name", EVERY_ID)
def test_a_copy_continues_the_episode(name):
    env = pt.make(name, random=0, max_episode_steps=12)
    play(env, 8)
    other = pickled(env)
    assert client(other) != client(env)
    # Bullet does not restore every cached contact, and Thrower has 156 from the start.
    tolerance = 1e-3 if name == "ThrowerBulletEnv-v0" else 0
    assert_same_step(*play(env, 1), *play(other, 1), atol=tolerance)
    assert [step.last() for step in play(env, 6)] == [step.last() for step in play(other, 6)]


@pytest.mark.parametrize("name", [HOPPER, "AntBulletEnv-v0"])
def test_a_copy_of_a_walker_stays_identical_through_later_episodes(name):
    env = pt.make(name, random=0, max_episode_steps=40)
    play(env, 20)
    assert_same_play(env, pickled(env), 70)


def test_episodes_are_the_packages_own():
    ours, theirs = pt.make(HOPPER, random=2), gymnasium.make(HOPPER)
    assert np.array_equal(ours.reset().observation["observations"], theirs.reset(seed=2)[0])
    action, terminated = np.ones(3, np.float32), False
    while not terminated:
        observation, reward, terminated, _, _ = theirs.step(action)
        time_step = ours.step(action)
        assert np.array_equal(time_step.observation["observations"], observation)
        assert (time_step.reward, time_step.discount) == (reward, not terminated)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
@pytest.mark.parametrize("given", [lambda: gymnasium.make(HOPPER), HopperBulletEnv])
def test_stepping_or_deleting_a_copy_leaves_the_original_alone(given, duplicate):
    env, twin = pt.make(given(), random=0), pt.make(given(), random=0)
    assert_same_play(env, twin, 3)
    other = duplicate(env)
    play(other, 5, seed=1)
    number = client(other)
    del other
    gc.collect()
    assert not pybullet.isConnected(number)
    assert_same_play(env, twin, 5)


def test_a_copy_keeps_the_users_settings():
    env = pt.make(HOPPER, random=0)
    env.source.unwrapped.electricity_cost = -50
    for _ in range(2):  # Before it has a client, and after.
        assert_same_play(env, copy.deepcopy(env), 3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_what_leads_to_the_environment_or_its_client_leads_to_the_copys(duplicate):
    env = pt.make(HOPPER, random=0)
    env.reset()
    core = env.source.unwrapped
    core.kept = [core, core.step, core._p]
    other = duplicate(env).source.unwrapped
    assert other.kept == [other, other.step, other._p]
    assert other.physicsClientId == other._p._client != client(env)


def test_each_row_of_a_batch_has_a_client_and_a_seed_of_its_own():
    with pt.batch(pt.make(HOPPER), 3, seed=0) as envs:
        single = pt.make(HOPPER, random=envs.seeds[2])
        for actions in UniformActions(envs.action_spec(), 0).draw(20, 3):
            assert_same_step(row(envs.step(actions), 2), single.step(actions[2]))
        numbers = set(map(client, envs.rows))
        assert len(numbers) == 3
        assert envs.render(8, 8).shape == (3, 8, 8, 3)
    assert not any(map(pybullet.isConnected, numbers))


class Falling(gymnasium.Env):
    """A user's own Bullet environment."""

    action_space = gymnasium.spaces.Discrete(1)
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))

    def __init__(self, gravity):
        self._p = BulletClient(pybullet.DIRECT)
        self._p.setGravity(0, 0, gravity)
        self.ball = self._p.createMultiBody(1, self._p.createCollisionShape(pybullet.GEOM_SPHERE))

    def reset(self, *, seed=None, options=None):
        self._p.resetBaseVelocity(self.ball, (0, 0, 0))
        return np.zeros(3, np.float32), {}

    def step(self, action):
        self._p.stepSimulation()
        return np.float32(self._p.getBaseVelocity(self.ball)[0]), 0, False, False, {}


def test_a_copy_of_a_users_environment_says_that_it_must_be_reset():
    spec = gymnasium.envs.registration.EnvSpec("Falling-v0", Falling)
    env = pt.make(gymnasium.make(spec, gravity=-240))
    play(env, 3)
    other = copy.deepcopy(env)
    assert client(other) != client(env)
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        other.step(0)
    other.reset()
    assert other.step(0).observation["observations"][2] == pytest.approx(-1)


def test_a_copy_is_refused_where_it_would_need_unknown_arguments():
    with pytest.raises(NotImplementedError, match="arguments of its constructor"):
        copy.deepcopy(pt.make(Falling(-10)))


@pytest.mark.slow
def test_a_pickle_continues_in_another_process_and_prints_nothing():
    env = pt.make(HOPPER, random=0)
    play(env, 4)
    script = """
import pickle, sys, physics_tasks as pt
pt.make("ThrowerBulletEnv-v0").reset()  # Bullet has something to say about its file.
print(pickle.load(sys.stdin.buffer).step([1, 1, 1]).reward)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(env))
    assert float(printed) == env.step([1, 1, 1]).reward
