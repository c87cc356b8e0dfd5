"""Wrappers that users write, on our base class or on `dm_env`'s."""

import copy

import dm_env
import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks.render import Camera
from physics_tasks.wrappers import action_noise, action_repeat, base, flatten
from tests import toys
from tests.compare import assert_same_future


class Keeper(base.Wrapper):
    def __init__(self, env, scale=1):
        super().__init__(env, scale=scale)
        self.scale, self.seen, self.ticks = scale, [], (i for i in range(99))
        self.data = env.physics.data

    def _observe(self, time_step, mask):
        self.seen.append(self.data.qpos.copy())
        return time_step


def test_a_snapshot_holds_a_wrappers_data_and_leaves_its_settings_and_objects(tmp_path):
    env, other = Keeper(toys.make()), Keeper(toys.make(), scale=5)
    env.reset()
    env.snapshot().save(tmp_path / "file")
    next(other.ticks)
    other.restore(pt.Snapshot.load(tmp_path / "file"))
    assert (len(other.seen), other.scale, next(other.ticks)) == (1, 5, 1)


def test_the_data_that_a_wrapper_keeps_is_that_of_each_copy():
    env = Keeper(toys.make())
    del env.ticks
    other = copy.deepcopy(env)
    other.reset(), other.step([1, 0])
    assert other.seen[-1][0] == other.physics.data.qpos[0] != env.physics.data.qpos[0]


class Preset(base.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self._env = action_repeat.Wrapper(action_noise.Wrapper(env, 0.2), 2)


def test_wrappers_that_a_subclass_puts_within_itself_are_seeded_and_saved():
    env, seeded, restored = (Preset(toys.make(random=seed)) for seed in range(3))
    assert env.control_timestep() == 2 * toys.make().control_timestep()
    env.reset(seed=5), seeded.reset(seed=5)
    assert_same_future(env, seeded, toys.actions(2) * [1, 0])
    restored.restore(env.snapshot())
    assert_same_future(env, restored, toys.actions(3) * [1, 0])


class Ageing(base.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.age = np.zeros(self.batch_shape or 1)

    def reset(self):
        self.age += 1
        return self._env.reset()

    def row_state(self):
        return {"age": self.age}

    def set_row_state(self, state):
        self.age = state["age"]


def test_a_wrapper_may_hand_over_its_row_state_itself():
    env, envs = Ageing(toys.make()), pt.batch(Ageing(toys.make()), 2)
    env.reset()
    envs.restore(env.snapshot())
    assert envs.age.tolist() == [1, 1]


def test_the_adapters_call_a_reset_that_takes_no_argument():
    env, envs = Ageing(toys.make()), pt.batch(Ageing(toys.make()), 2)
    pt.to_team(env, [["push"], ["lift"]]).reset()
    pt.to_gymnasium(envs).reset()
    assert (env.age.tolist(), envs.age.tolist()) == ([1], [1, 1])


class Gain(dm_env.Environment):
    gain, options = 1, None

    def __init__(self, env):
        self._env = env

    def reset(self, options=None):
        self.options = options
        return self._env.reset()

    def step(self, action, more=1):
        return self._env.step(action)._replace(reward=self.gain * more)

    def render(self):
        return np.zeros((4, 4, 3), np.uint8)

    def action_spec(self):
        return self._env.action_spec()

    def observation_spec(self):
        return self._env.observation_spec()


def test_an_adapted_wrapper_keeps_its_attributes_keywords_and_picture():
    env = pt.make(Gain(toys.make()))
    env.gain = 3
    env.reset(seed=1, options="mine")
    assert (env.options, env.step([0, 0], more=2).reward) == ("mine", 6)
    assert flatten.Wrapper(env).render().shape == (4, 4, 3)


def test_a_camera_refuses_a_batch():
    with pytest.raises(TypeError, match="the physics is a batch"):
        Camera(pt.batch(toys.make(), 2).physics).render()
