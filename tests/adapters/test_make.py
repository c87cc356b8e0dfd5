import copy
import math
import pickle
import subprocess
import sys
import threading
import warnings
from typing import ClassVar

import dm_env
import gymnasium
import numpy as np
import pytest
from dm_env import specs
from gymnasium import spaces

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.tools.policies import UniformActions
from physics_tasks.tools.video import Recorder
from physics_tasks.wrappers import (
    action_noise,
    action_repeat,
    action_scale,
    flatten,
    float32,
    frame_stack,
    pixels,
)
from tests import reference
from tests.compare import assert_close, assert_same_play, assert_same_step, play, row

SLIDER = """<mujoco><worldbody><body><joint name="x" type="slide"/><geom size=".1"/></body>
</worldbody><actuator><motor name="push" joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""


class Echo(gymnasium.Env):
    """Observes its last action, and draws one white column."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def __init__(self, space=None):
        self.action_space = self.observation_space = space or spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.column = int(self.np_random.integers(8))
        return self.observation_space.sample(), {"column": self.column}

    def step(self, action):
        assert self.action_space.contains(action)
        return action, 1, False, False, {}

    def render(self):
        assert self.render_mode == "rgb_array"
        picture = np.zeros((8, 8, 3), np.uint8)
        picture[:, self.column] = 200
        return picture


class OldStyle:
    """The old gym's interface. Action 1 ends the episode, and so does the third step."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def seed(self, seed):
        self.random = np.random.RandomState(seed)

    def reset(self):
        self.steps = 0
        return self.random.rand(1)

    def step(self, action):
        self.steps += 1
        info = {"TimeLimit.truncated": action == 0} if self.steps == 3 else {}
        return self.random.rand(1), 1, action == 1 or self.steps == 3, info


class Dice(dm_env.Environment):
    """Observes one bare array, which it overwrites."""

    def __init__(self):
        self._random, self._buffer = np.random.default_rng(), np.zeros(2)

    def reset(self):
        return dm_env.restart(self._random.random(out=self._buffer))

    def step(self, action):
        return dm_env.transition(1.0, self._random.random(out=self._buffer), 0.9)

    def action_spec(self):
        return specs.DiscreteArray(2)

    def observation_spec(self):
        return specs.Array((2,), float)


def composer_task():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from dm_control import composer
        from dm_control.locomotion.arenas import floors
        from dm_control.locomotion.tasks import go_to_target
        from dm_control.locomotion.walkers import jumping_ball
    walker = jumping_ball.RollingBallWithHead()
    task = go_to_target.GoToTarget(walker, floors.Floor())
    return composer.Environment(task, time_limit=0.2, strip_singleton_obs_buffer_dim=True)


def scaled_cartpole():
    from dm_control.suite.wrappers.action_scale import Wrapper

    return Wrapper(reference.load("cartpole", "swingup", 0), 0.0, 3.0)


def test_a_task_name_gives_the_suites_environment():
    env = pt.make("walker-walk", random=3, time_limit=1)
    assert env.step_limit == 40
    assert_same_play(env, suite.load("walker", "walk", {"random": 3}))


@pytest.mark.parametrize("kind", [str, lambda path: path])
def test_a_model_file_gives_an_environment(tmp_path, kind):
    (path := tmp_path / "slider.xml").write_text(SLIDER)
    assert pt.make(kind(path), random=0).action_spec().name == "push"


def test_our_own_environments_pass_through():
    foreign = pt.make("CartPole-v1")
    for env in (pt.make("pendulum-swingup"), foreign, float32.Wrapper(foreign)):
        assert pt.make(env) is env


@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5", "FrozenLake-v1", "Blackjack-v1"])
@pytest.mark.parametrize("given", [lambda name: name, gymnasium.make], ids=["id", "instance"])
def test_episodes_are_gymnasiums_own(name, given):
    ours, theirs = pt.make(given(name), random=5), gymnasium.make(name)
    theirs.action_space.seed(0)
    expected, info = theirs.reset(seed=5)
    time_step, ends = ours.reset(), 0
    while ends < 2:
        assert np.array_equal(np.hstack([*time_step.observation.values()]), np.hstack([expected]))
        assert str(ours.info) == str(info)
        action = theirs.action_space.sample()
        if time_step.last():
            (expected, info), time_step, ends = theirs.reset(), ours.step(None), ends + 1
            assert time_step.first()
            continue
        expected, reward, terminated, truncated, info = theirs.step(action)
        time_step = ours.step(action)
        assert (time_step.reward, time_step.last()) == (reward, terminated or truncated)
        assert time_step.discount == (not terminated)


def test_a_time_limit_keeps_the_discount_and_a_real_end_does_not():
    def last_step(limit):
        env = pt.make("CartPole-v1", random=0, max_episode_steps=limit)
        assert env.step_limit == limit
        steps = 0
        env.reset()
        while not (time_step := env.step(1)).last():
            steps += 1
        return steps + 1, time_step.discount

    falls, discount = last_step(100)
    assert discount == 0
    assert last_step(falls - 1) == (falls - 1, 1)
    assert last_step(falls) == (falls, 0)


def test_the_old_interface_tells_a_time_limit_from_an_end():
    env = pt.make(OldStyle(), random=4)
    expected = np.random.RandomState(4).rand(1).astype(np.float32)
    assert_close(env.reset().observation, {"observations": expected})
    for actions, discount in (([1], 0), ([0, 0, 0], 1), ([0, 0, 1], 0)):
        env.reset()
        time_step = [env.step(action) for action in actions][-1]
        assert (time_step.last(), time_step.discount) == (True, discount)


@pytest.mark.parametrize(
    ("space", "keys"),
    [
        (spaces.Box(-2, 3, (2, 3)), ["observations"]),
        (spaces.Box(-np.inf, np.inf, ()), ["observations"]),
        (spaces.Box(0, 255, (2,), np.uint8), ["observations"]),
        (spaces.Discrete(4), ["observations"]),
        (spaces.Discrete(3, start=-5), ["observations"]),
        (spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[0, 1], [-7, 3]]), ["observations"]),
        (spaces.MultiBinary(3), ["observations"]),
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (2,))]), ["0", "1"]),
        (
            spaces.Dict(arm=spaces.Tuple([spaces.Discrete(2)] * 2), grip=spaces.Box(0, 1, (1,))),
            ["arm/0", "arm/1", "grip"],
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_spaces_convert_both_ways_alone_and_in_a_batch(space, keys):
    env = pt.make(Echo(space))
    spec = env.observation_spec()
    assert list(spec) == keys
    for time_step in play(env, 30):
        for key, value in time_step.observation.items():
            spec[key].validate(value)
    envs = flatten.Wrapper(pt.batch(env, 2))
    envs.reset()
    flat = envs.step(UniformActions(envs.action_spec(), 0).draw(2)).observation["observations"]
    assert flat.shape == (2, len(envs.labels))


def test_discrete_bounds_are_inclusive_and_enforced():
    env = pt.make(Echo(spaces.Discrete(3, start=-5)))
    assert (env.action_spec().minimum, env.action_spec().maximum) == (-5, -3)
    env.reset()
    with pytest.raises(ValueError, match="range is -5 to -3"):
        env.step(-2)
    assert env.step(-3).observation["observations"] == -3


def test_every_wrapper_takes_a_foreign_environment():
    def wrapped():
        env = action_noise.Wrapper(action_scale.Wrapper(pt.make("Hopper-v5"), 0.0, 1.0), 0.1)
        env = pixels.Wrapper(action_repeat.Wrapper(env, 2), False, {"height": 8, "width": 8})
        env = float32.Wrapper(flatten.Wrapper(frame_stack.Wrapper(env, 2)))
        env.reset(seed=1)
        return env

    env = wrapped()
    assert_same_play(env, wrapped())
    assert env.observation_spec()["observations"].shape == (2 * (11 + 8 * 8 * 3),)
    assert "x_position" in env.info
    assert env.control_timestep() == pytest.approx(0.016)


@pytest.mark.parametrize(
    "make",
    [lambda: "Hopper-v5", Dice, scaled_cartpole, lambda: "physics_tasks/pendulum-swingup-v0"],
    ids=["gymnasium", "dm_env", "dm_control", "round_trip"],
)
def test_a_row_of_a_batch_equals_one_environment_with_its_seed(make):
    envs = pt.batch(pt.make(make()), 2, seed=0)
    single = pt.make(make(), random=envs.seeds[1])
    actions = UniformActions(envs.action_spec(), 0)
    for _ in range(30):
        both = actions.draw(2)
        time_step = envs.step(both)
        assert_same_step(row(time_step, 1), single.step(both[1]))
    first, second = next(iter(time_step.observation.values()))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_mujoco_environment_keeps_its_episode_and_its_edits(duplicate):
    env = pt.make("Ant-v5", random=0)
    env.source.unwrapped.model.body_mass[1] *= 3
    play(env, 5)
    other = duplicate(env)
    assert_same_play(env, other, 20)
    assert other.physics.model.ptr is other.source.unwrapped.model is not env.physics.model.ptr


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_dm_control_task_keeps_its_episode(duplicate):
    env = pt.make(reference.load("hopper", "hop", 0))
    play(env, 5)
    assert_same_play(env, duplicate(env), 20)


class Rebuilt(Echo, gymnasium.utils.EzPickle):
    def __init__(self):
        Echo.__init__(self)
        gymnasium.utils.EzPickle.__init__(self)


def test_a_copy_that_lost_its_episode_says_so():
    env = pt.make(Rebuilt())
    env.reset()
    other = copy.deepcopy(env)
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        other.step(0)
    other.reset()
    assert other.step(0).mid()


def test_mujoco_environments_are_drawn_as_they_are_and_left_alone():
    watched, unwatched = (pt.make("Ant-v5", random=0) for _ in range(2))
    assert_same_play(watched, unwatched)
    before = watched.render(24, 32, "track")
    assert_same_play(watched, unwatched)
    assert before.shape == (24, 32, 3)
    assert (before != watched.render(24, 32, "track")).any()
    assert watched.physics.data.ptr is watched.source.unwrapped.data
    assert pt.action_names(watched.action_spec())[:2] == ["hip_4", "ankle_4"]


def test_other_pictures_are_resized_even_before_a_reset():
    env = pt.make(Echo(), random=0)
    small, large = env.render(4, 4), env.render(16, 16)
    env.reset()
    column = env.info["column"]
    assert small[0, :, 0].tolist() == [100 * (i == column // 2) for i in range(4)]
    assert large[0, :, 0].tolist() == [200 * (i // 2 == column) for i in range(16)]


@pytest.mark.parametrize("size", [None, 2])
@pytest.mark.parametrize("make", [lambda: "InvertedPendulum-v5", Echo], ids=["mujoco", "other"])
def test_frames_and_videos_can_be_made(tmp_path, make, size):
    env = pt.make(make())
    env.source.unwrapped.metadata = env.source.metadata | {"render_fps": 30}
    env = pt.batch(env, size) if size else env
    (frames,) = zip(*pt.iter_frames(env, 2, height=16, width=16, seed=0), strict=True)
    assert np.shape(frames) == (2, *[size] * bool(size), 16, 16, 3)
    with Recorder(env, tmp_path / "a.gif", height=16, width=16) as recorder:
        recorder(env.reset())
    assert recorder.frames == 1


def test_a_dm_env_keeps_its_discount_and_gives_observations_that_last():
    first, second = play(pt.make(Dice()), 2)
    assert second.discount == 0.9
    assert (first.observation["observations"] != second.observation["observations"]).all()


class GlobalDice(Dice):
    def step(self, action):
        return dm_env.transition(1.0, np.random.rand(2))


def test_a_refused_action_leaves_a_seeded_episode_as_it_was():
    env, other = (pt.make(GlobalDice(), random=0) for _ in range(2))
    assert_same_step(env.reset(), other.reset())
    with pytest.raises(ValueError, match="range is 0 to 1"):
        env.step(2)
    assert_same_step(env.step(0), other.step(0))


def test_a_dm_control_task_keeps_its_numbers_and_its_limit():
    env = pt.make(reference.load("cartpole", "swingup", 0, time_limit=0.05), random=7)
    assert (env.step_limit, env.control_timestep()) == (5, 0.01)
    assert env.action_spec().name == "slide"
    assert_same_play(env, reference.load("cartpole", "swingup", 7, time_limit=0.05), 8)


@pytest.mark.slow
def test_a_composer_task_is_seeded_drawn_and_batched():
    env = pt.make(composer_task(), random=1)
    steps = play(env, env.step_limit + 1)
    assert [step.last() for step in steps].index(True) == env.step_limit
    assert steps[-1].discount == 1
    earlier = env.physics
    env.reset()  # It compiles a new model.
    assert env.physics is not earlier
    assert env.render(16, 16).std() > 0

    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        play(copy.deepcopy(env), 1)
    with pytest.raises(TypeError, match="pickle a function that makes it"):
        pickle.dumps(env)
    envs = pt.batch(copy.deepcopy(env), 2, seed=[0, 1])
    actions = UniformActions(env.action_spec(), 0)
    for expected in steps:
        action = actions.draw()
        assert_same_step(row(envs.step([-action, action]), 1), expected)


def test_what_cannot_be_copied_is_batched_from_a_function():
    def locked():
        source = Dice()
        source.lock = threading.Lock()
        return pt.make(source)

    with pytest.raises(NotImplementedError, match=r"give pt\.batch a function"):
        pt.batch(locked(), 2)
    assert pt.batch(locked, 2).reset().observation["observations"].shape == (2, 2)


def test_what_a_foreign_environment_cannot_do_is_refused_clearly():
    env = pt.make(OldStyle(), random=0)
    assert math.isinf(env.step_limit)
    for error, message, call in [
        (NotImplementedError, "no exact snapshots", env.snapshot),
        (NotImplementedError, "no exact snapshots", float32.Wrapper(env).snapshot),
        (NotImplementedError, "no exact snapshots", pt.batch(env, 2).snapshot),
        (NotImplementedError, "draws no picture", env.render),
        (NotImplementedError, "depth", lambda: env.render(depth=True)),
        (NotImplementedError, "camera 'side'", lambda: env.render(camera_id="side")),
        (AttributeError, "does not run on MuJoCo", lambda: env.physics),
        (AttributeError, "how long a step takes", lambda: env.control_timestep()),
    ]:
        with pytest.raises(error, match=message):
            call()
    env.close()
    with pytest.raises(RuntimeError, match="is closed"):
        env.reset()


@pytest.mark.parametrize(
    ("what", "error", "message"),
    [
        (lambda: "walker-wlak", ValueError, "did you mean 'walker-walk'"),
        (lambda: "walker", ValueError, "stand, walk, run"),
        (lambda: "Hoper-v5", ValueError, "did you mean 'Hopper-v5'"),
        (lambda: "missing.xml", FileNotFoundError, "missing.xml"),
        (lambda: "KukaBulletEnv-v0", ImportError, "pip install gym==0.23.1"),
        (lambda: 3, TypeError, "got 3"),
        (lambda: Echo, TypeError, "got <class"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), TypeError, "many environments"),
        (lambda: Echo(spaces.Text(5)), TypeError, "the space Text"),
    ],
)
def test_bad_input_is_refused_by_name(what, error, message):
    with pytest.raises(error, match=message):
        pt.make(what())


def test_keywords_for_an_instance_are_not_dropped():
    with pytest.raises(TypeError, match="time_limit cannot be applied"):
        pt.make(Echo(), time_limit=3)


@pytest.mark.slow
def test_each_missing_extra_is_named_and_our_own_tasks_need_none():
    script = """
import sys
sys.modules.update(dict.fromkeys(["gymnasium", "pettingzoo", "pybullet_envs_gymnasium"]))
import physics_tasks as pt
pt.make("pendulum-swingup").reset()
calls = lambda: pt.make("Ant-v5"), lambda: pt.make("AntBulletEnv-v0")
for call in (*calls, lambda: pt.to_pettingzoo, lambda: pt.to_team):
    try:
        call()
    except ImportError as error:
        print(str(error).split("run ")[-1])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    extras = ["gymnasium", "bullet", "pettingzoo", "gymnasium"]
    assert printed.splitlines() == [f'pip install ".[{extra}]"' for extra in extras]
