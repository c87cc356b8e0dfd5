import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env, data_equivalence

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.adapters.gymnasium import register_tasks
from physics_tasks.suite import registry
from physics_tasks.wrappers import action_noise, action_repeat
from tests import reference
from tests.adapters import slider

# Gymnasium reports most faults as warnings. These two are advice on what a task should be.
pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:.*value is -?infinity",
    "ignore:.*recommend using a symmetric",
    "ignore::DeprecationWarning:dm_control",
)

WALKER = "physics_tasks/walker-walk-v0"
CARTPOLE = "physics_tasks/cartpole-swingup-v0"
SMALL = {"height": 24, "width": 32}


def test_every_task_has_an_id():
    names = {f"physics_tasks/{domain}-{task}-v0" for domain, task in suite.ALL_TASKS + suite.ROBOTS}
    assert len(names) >= 51
    assert names <= set(gymnasium.registry)


@pytest.mark.parametrize("start", ["import gymnasium", "import physics_tasks, gymnasium"])
def test_an_id_with_the_packages_name_needs_no_import(start):
    program = f"""{start}, sys
assert "physics_tasks.suite.walker" not in sys.modules
assert type(gymnasium.__loader__).__name__ == "SourceFileLoader"
for name in ("Hopper-v5", "walker-walk-v0"):
    gymnasium.make("physics_tasks:physics_tasks/" + name).reset()
assert "physics_tasks.suite.dog" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_ids_are_made_from_a_list_of_all_stock_tasks():
    for domain, tasks in registry.STOCK_TASKS.items():
        assert tasks.split() == list(registry.tasks_of(domain))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["-".join(pair) for pair in suite.ALL_TASKS])
def test_every_task_passes_check_env(name):
    with gymnasium.make(f"physics_tasks/{name}-v0", render_kwargs=SMALL) as env:
        check_env(env.unwrapped)


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["dict", "flat", "pixels"])
@pytest.mark.parametrize("float32", [False, True])
def test_every_option_passes_check_env(observation, float32):
    options = {"observation": observation, "float32": float32, "render_kwargs": SMALL}
    check_env(gymnasium.make("physics_tasks/pendulum-swingup-v0", **options).unwrapped)


def test_a_seed_gives_dm_controls_episode_which_ends_truncated():
    env = gymnasium.make(WALKER, task_kwargs={"time_limit": 0.25})
    theirs = reference.load("walker", "walk", 7, time_limit=0.25)
    observation, _ = env.reset(seed=7)
    assert list(observation) == list(theirs.reset().observation)
    for i, action in enumerate(reference.random_actions(theirs.action_spec(), 0, 10)):
        observation, reward, terminated, truncated, _ = env.step(action)
        expected = theirs.step(action)
        assert reward == pytest.approx(expected.reward, abs=1e-12)
        assert np.array_equal(observation["velocity"], expected.observation["velocity"])
        assert terminated is False
        assert truncated is (i == 9)


def test_a_real_end_is_terminated_and_the_next_step_is_refused():
    env = pt.to_gymnasium(slider.make(edge=0))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0.0])
    env.reset()
    assert env.step([0.0])[2:4] == (True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0.0])


def test_a_refused_action_keeps_the_episode_and_a_divergence_ends_it():
    env = pt.to_gymnasium(slider.make(limited=False))
    env.reset(seed=0)
    with pytest.raises(ValueError, match="'push' is nan"):
        env.step([np.nan])
    env.step([0.0])
    with pytest.raises(pt.PhysicsError):
        env.step([9e9])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0.0])


def test_render_fps_follows_the_time_between_actions():
    assert gymnasium.make(WALKER).metadata["render_fps"] == 40
    held = action_repeat.Wrapper(suite.load("walker", "walk"), 3)
    assert pt.to_gymnasium(held).metadata["render_fps"] == pytest.approx(40 / 3)


def test_flat_float32_observations_join_the_dict_in_order():
    flat = gymnasium.make(WALKER, observation="flat", float32=True)
    parts, _ = gymnasium.make(WALKER).reset(seed=1)
    assert flat.observation_space == Box(-np.inf, np.inf, (24,), np.float32)
    assert flat.action_space.dtype == np.float32
    assert np.array_equal(flat.reset(seed=1)[0], np.hstack([*parts.values()]).astype(np.float32))


def test_pictures_come_from_the_first_camera():
    env = gymnasium.make(CARTPOLE, observation="pixels", render_mode="rgb_array")
    observation, _ = env.reset(seed=0)
    physics = env.unwrapped.env.physics
    assert env.observation_space == Box(0, 255, (84, 84, 3), np.uint8)
    assert np.array_equal(observation, physics.render(84, 84, camera_id=0))
    assert np.array_equal(env.render(), physics.render(camera_id=0))


def test_gymnasium_adds_its_list_of_frames():
    env = gymnasium.make(CARTPOLE, render_mode="rgb_array_list", render_kwargs=SMALL)
    env.reset()
    env.step([0.0])
    assert np.shape(env.render()) == (2, 24, 32, 3)


def test_a_seed_reaches_the_wrappers_and_may_have_any_size():
    env = pt.to_gymnasium(action_noise.Wrapper(slider.make(), 0.1))

    def reward(seed):
        env.reset(seed=seed)
        return env.step([0.0])[1]

    assert reward(5) == reward(np.int64(5))
    assert reward(2**40 + 5) == reward(2**40 + 5) != reward(5)


def test_dm_controls_own_environment_converts_too():
    env, ours = pt.to_gymnasium(reference.load("cartpole", "swingup", 0)), gymnasium.make(CARTPOLE)
    assert data_equivalence(env.reset(seed=3), ours.reset(seed=3), exact=True)
    assert data_equivalence(env.step(np.ones(1)), ours.step(np.ones(1)), exact=True)


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1"])
def test_a_gymnasium_environment_survives_the_round_trip(name):
    env, theirs = pt.to_gymnasium(pt.make(name), observation="flat"), gymnasium.make(name)
    assert env.action_space == theirs.action_space
    assert np.array_equal(env.reset(seed=2)[0], np.ravel(theirs.reset(seed=2)[0]))
    ended = False
    while not ended:
        observation, *rest = env.step(1)
        expected, *expected_rest = theirs.step(1)
        assert np.array_equal(observation, np.ravel(expected))
        assert rest == expected_rest
        ended = rest[1] or rest[2]


def test_a_copy_and_a_saved_spec_give_the_same_environment():
    env = gymnasium.make(CARTPOLE, observation="flat")
    rebuilt = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert np.array_equal(env.reset(seed=0)[0], rebuilt.reset(seed=0)[0])
    assert data_equivalence(copy.deepcopy(env).step([1.0]), env.step([1.0]), exact=True)


@pytest.mark.parametrize("name", ["arm-reach", pytest.param("rope-shape", marks=pytest.mark.slow)])
def test_a_goal_task_follows_the_goal_convention(name):
    env = gymnasium.make(f"physics_tasks/{name}-v0").unwrapped
    env.reset(seed=0)
    observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
    assert set(observation) == {"observation", "achieved_goal", "desired_goal"}
    achieved, desired = observation["achieved_goal"], observation["desired_goal"]
    assert env.compute_reward(achieved, desired, info) == reward
    assert env.compute_terminated(achieved, desired, info) is terminated
    assert env.compute_truncated(achieved, desired, info) is truncated
    assert not info["is_success"]

    pairs = np.stack([achieved, achieved]), np.stack([desired, achieved]), [info, info]
    assert env.compute_reward(*pairs).tolist() == [-1, 0]
    assert env.compute_terminated(*pairs).tolist() == [False, False]


def test_only_an_environment_that_observes_goals_looks_like_a_goal_task():
    assert hasattr(pt.to_gymnasium(slider.make()), "compute_reward")
    assert not hasattr(pt.to_gymnasium(slider.make(), observation="flat"), "compute_reward")
    assert not hasattr(gymnasium.make(CARTPOLE).unwrapped, "compute_reward")


def test_another_librarys_goal_task_stays_one():
    env = pt.to_gymnasium(pt.make(pt.to_gymnasium(slider.make())))
    assert env.compute_reward(np.ones(1), np.zeros(1), {}) == -1


def test_a_goal_task_that_ends_must_say_when():
    env = pt.to_gymnasium(slider.make())
    with pytest.raises(NotImplementedError, match="Slide may end its episodes"):
        env.compute_terminated(np.ones(1), np.zeros(1), {})
    env.env.task.compute_terminated = lambda achieved, desired, info: abs(achieved[0]) > 0.5
    assert env.compute_terminated(np.ones(1), np.zeros(1), {})


def test_a_task_registered_later_gets_an_id(monkeypatch):
    monkeypatch.setitem(registry.DOMAINS, "slider", {})
    suite.register("slider", "slide")(slider.make)
    register_tasks()
    spec = gymnasium.registry.pop("physics_tasks/slider-slide-v0")
    check_env(gymnasium.make(spec, render_kwargs=SMALL).unwrapped)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda env: pt.to_gymnasium(env, observation="pixel"), "did you mean 'pixels'"),
        (lambda env: pt.to_gymnasium(env, autoreset_mode="SameStep"), "is for a batch"),
        (lambda env: pt.to_gymnasium(env, render_mode="rgb"), "unknown render_mode 'rgb'"),
        (lambda env: pt.to_gymnasium(env).render(), "render_mode='rgb_array'"),
        (lambda env: pt.to_gymnasium(env).reset(seed=-1), "from 0 up, got -1"),
        (lambda env: pt.to_gymnasium(env).reset(options={"goal": 1}), "reset option 'goal'"),
        (lambda env: pt.to_gymnasium("walker-walk"), "load it with suite.load"),
    ],
)
def test_bad_arguments_are_refused_by_name(use, message):
    with pytest.raises((ValueError, TypeError), match=message):
        use(slider.make())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "name", "extra"),
    [("gymnasium", "to_gymnasium", "gymnasium"), ("stable_baselines3", "to_sb3", "sb3")],
)
def test_a_missing_extra_is_named_with_its_command(package, name, extra, pytestconfig):
    code = f"import sys; sys.modules[{package!r}] = None; import physics_tasks as pt; pt.{name}"
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=pytestconfig.rootpath
    )
    assert f'pip install ".[{extra}]"' in run.stderr
