"""Gymnasium's own environments are the reference for every number."""

import copy
import inspect
import itertools
import logging
import math
import os
import pickle
import shutil
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.adapters.gymnasium_ids import original_id
from physics_tasks.environment import row_resets
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.render.opengl import backends
from physics_tasks.suite.gymnasium import models

TASKS = [task for _, task in suite.GYMNASIUM]
every_task = pytest.mark.parametrize("task", TASKS)

ANIMAL = {"ctrl_cost_weight": 0.3, "reset_noise_scale": 0.03}
ANIMAL |= {"exclude_current_positions_from_observation": False}
RUNNER = ANIMAL | {"forward_reward_weight": 2.5}
MORTAL = RUNNER | {"healthy_reward": 0.7, "healthy_z_range": (0.5, 1.3)}
WALKER = MORTAL | {"healthy_angle_range": (-0.05, 0.1)}
FIGURE = {f"include_{name}_in_observation": False for name in ("cinert", "qfrc_actuator")}
KEYWORDS = {
    "ant": [
        MORTAL | {"contact_cost_weight": 0.1, "contact_force_range": (-3, 20), "main_body": 4},
        {"main_body": "aux_1", "include_cfrc_ext_in_observation": False},
        {"terminate_when_unhealthy": False, "healthy_z_range": (0.7, 0.8)},
    ],
    "half_cheetah": [RUNNER],
    "hopper": [WALKER, {"healthy_state_range": (-2, 3)}, {"xml_file": "walker2d.xml"}],
    "humanoid": [
        MORTAL | FIGURE | {"healthy_z_range": (1.3, 1.5), "contact_cost_weight": 1e-3},
        {"contact_cost_range": (0.01, 0.02), "include_cvel_in_observation": False},
    ],
    "humanoid_standup": [
        ANIMAL | FIGURE | {"impact_cost_weight": 1e-5, "impact_cost_range": (0.5, 3)},
        {"include_cfrc_ext_in_observation": False},
    ],
    "inverted_double_pendulum": [{"healthy_reward": 3, "reset_noise_scale": 0.02}],
    "inverted_pendulum": [{"reset_noise_scale": 0.1}],
    "pusher": [{"reward_near_weight": 2, "reward_dist_weight": 3, "reward_control_weight": 0.7}],
    "reacher": [{"reward_dist_weight": 3, "reward_control_weight": 0.7}],
    "swimmer": [RUNNER],
    "walker2d": [WALKER, {"terminate_when_unhealthy": False, "healthy_z_range": (1.24, 2)}],
}


def both(make, task, *args, ours=(), theirs=(), **keywords):
    return (
        make(f"physics_tasks/{original_id(task)}", *args, **keywords, **dict(ours)),
        make(original_id(task), *args, **keywords, **dict(theirs)),
    )


def assert_same(found, expected, tolerance=1e-9):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key], tolerance)
    elif isinstance(expected, tuple) or getattr(expected, "dtype", None) == np.dtype(object):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
    elif expected is None:
        assert found is None
    else:
        assert np.shape(found) == np.shape(expected)
        gap = abs(np.subtract(found, expected, dtype=float))
        assert (gap <= tolerance).all(), (found, expected)


def actions(space, dtype=np.float32):
    random = np.random.default_rng(1)
    while True:  # Some are out of bounds, and cost the more for it.
        yield random.uniform(1.1 * space.low, 1.1 * space.high).astype(dtype)


def play_alone(ours, theirs, steps, seed=3, dtype=np.float32):
    """Returns the number of episodes that have ended."""
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    ends, draws = 0, actions(theirs.action_space, dtype)
    for _ in range(steps):
        assert_same(ours.step(action := next(draws)), expected := theirs.step(action))
        if expected[2] or expected[3]:
            ends += 1
            assert_same(ours.reset(), theirs.reset())
    return ends


def play_together(ours, theirs, steps, seed=5, dtype=np.float32):
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    draws = actions(theirs.action_space, dtype)
    for _ in range(steps):
        assert_same(ours.step(action := next(draws)), theirs.step(action))


@every_task
def test_one_environment_is_gymnasiums(task):
    ours, theirs = both(gymnasium.make, task, max_episode_steps=12)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.reward_threshold == theirs.spec.reward_threshold
    assert ours.unwrapped.dt == theirs.unwrapped.dt
    if hasattr(theirs.unwrapped, "observation_structure"):
        assert ours.unwrapped.observation_structure == theirs.unwrapped.observation_structure
    assert play_alone(ours, theirs, 30) >= 2
    play_alone(ours, theirs, 5, seed=2**70 + 1, dtype=float)


@every_task
def test_a_batch_is_gymnasiums_and_resets_its_rows_at_once(task, monkeypatch):
    monkeypatch.setattr(row_resets, "_WORTH_TRACING", 6)
    ours, theirs = both(gymnasium.make_vec, task, 6, max_episode_steps=7)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    play_together(ours, theirs, 18)
    play_together(ours, theirs, 2, seed=2**32 - 3, dtype=float)
    assert ours.env._resets._traced.reason == ""


@pytest.mark.slow
@every_task
def test_whole_episodes_are_gymnasiums(task):
    limit = gymnasium.spec(original_id(task)).max_episode_steps
    assert play_alone(*both(gymnasium.make, task), limit + 20, seed=11)
    play_together(*both(gymnasium.make_vec, task, 2), limit + 5, seed=12)
    assert suite.load("gymnasium", task).step_limit == limit


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_row_that_falls_at_the_limit_is_truncated_too(mode):
    theirs = {"vector_kwargs": {"autoreset_mode": mode}}
    options = {"ours": {"autoreset_mode": mode}, "theirs": theirs, "max_episode_steps": 2}
    pair = both(gymnasium.make_vec, "hopper", 8, healthy_angle_range=(-0.01, 0.01), **options)
    play_together(*pair, 12)


@pytest.mark.parametrize(
    ("task", "keywords"), [(task, one) for task in TASKS for one in KEYWORDS[task]]
)
def test_keywords_act_as_in_gymnasium(task, keywords):
    ours, theirs = both(gymnasium.make, task, frame_skip=7, **keywords)
    assert ours.observation_space == theirs.observation_space
    play_alone(ours, theirs, 12)


@every_task
def test_every_keyword_of_gymnasiums_is_taken_with_its_default(task):
    theirs = gymnasium.make(original_id(task)).unwrapped
    keywords = inspect.signature(type(theirs)).parameters
    ours = suite.load("gymnasium", task).task
    for name in keywords.keys() - {"kwargs", "default_camera_config"}:
        assert getattr(ours, name) == keywords[name].default


def test_a_model_file_of_ones_own_is_loaded(tmp_path):
    path = tmp_path / "heavy ant.xml"
    shutil.copy(models.find("ant.xml"), path)
    sensor = '<sensor><framelinacc objtype="body" objname="torso"/></sensor></mujoco>'
    path.write_text(path.read_text().replace('"5.0"', '"9"').replace("</mujoco>", sensor))
    play_alone(*both(gymnasium.make, "ant", xml_file=str(path), max_episode_steps=20), 25)
    play_together(*both(gymnasium.make_vec, "ant", 2, xml_file=str(path), max_episode_steps=20), 25)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "robot"), [("ant", "unitree_go1"), ("humanoid", "unitree_g1")])
def test_a_robot_with_servos_starts_and_steps_as_in_gymnasium(task, robot, menagerie):
    keywords = {"xml_file": str(menagerie / robot / "scene.xml"), "max_episode_steps": 3}
    play_alone(*both(gymnasium.make, task, **keywords), 5)
    play_together(*both(gymnasium.make_vec, task, 2, **keywords), 5)


def test_an_ids_limit_is_in_steps_whatever_the_timing():
    name, slower = "physics_tasks/Swimmer-v5", {"environment_kwargs": {"control_timestep": 0.08}}
    assert gymnasium.make_vec(name, 2, disable_env_checker=True, **slower).env.step_limit == 1000
    for make in (gymnasium.make, gymnasium.make_vec):
        for key in ("task_kwargs", "environment_kwargs"):
            with pytest.raises(ValueError, match="max_episode_steps"):
                make(name, **{key: {"time_limit": 4}})


def test_bad_keywords_are_refused_by_name(caplog):
    with pytest.raises(
        TypeError, match=r"unexpected keyword argument 'healthy_rewards'.*id you mean"
    ):
        gymnasium.make("physics_tasks/Hopper-v5", healthy_rewards=2)
    for name, value in {"frame_skip": 0, "healthy_z_range": 3, "healthy_reward": "a"}.items():
        with pytest.raises(ValueError, match=name):
            suite.load("gymnasium", "hopper", {name: value})
    with pytest.raises(ValueError, match="zoom"):
        suite.load("gymnasium", "hopper", {"default_camera_config": {"zoom": 2}})
    with pytest.raises(FileNotFoundError, match=r"nothing\.xml"):
        suite.load("gymnasium", "hopper", {"xml_file": "nothing.xml"})
    with pytest.raises(AttributeError, match="frame_skip"):
        suite.load("gymnasium", "hopper").task.frame_skip = 2
    with caplog.at_level(logging.WARNING, "physics_tasks"):
        pair = both(gymnasium.make, "humanoid_standup", uph_cost_weight=2)
    assert "uph_cost_weight" in caplog.text
    play_alone(*pair, 2)


@pytest.mark.parametrize("task", ["ant", "reacher"])
def test_the_suites_environment_has_gymnasiums_episodes_for_a_seed(task):
    env, theirs = suite.load("gymnasium", task, {"random": 4}), gymnasium.make(original_id(task))
    assert_same((env.reset().observation["observations"], env.info), theirs.reset(seed=4))
    action = next(actions(theirs.action_space))
    step, expected = env.step(action), theirs.step(action)
    assert_same(
        (step.observation["observations"], step.reward, env.info), (*expected[:2], expected[4])
    )
    assert pt.action_names(env.action_spec())[0] in ("hip_4", "joint0")


def test_a_program_can_reach_into_the_environment_as_into_gymnasiums():
    results = []
    for env in both(gymnasium.make, "hopper"):
        inner, draws = env.unwrapped, actions(env.action_space)
        inner.init_qpos[1] += 0.01
        inner._ctrl_cost_weight *= 50
        inner.np_random = np.random.default_rng(8)
        seen = [env.reset(), inner.np_random.random(), env.reset()]
        inner.set_state(inner.init_qpos + 0.1, inner.data.qvel + 1)
        seen += [inner._get_obs(), inner.state_vector(), inner.get_body_com("foot").copy()]
        seen += [env.step(next(draws)) for _ in range(30)]  # It goes on after the fall.
        assert seen[-2][2]
        results.append((*seen, inner.frame_skip, inner.model.nq, inner.data.xpos))
    assert_same(*results)


@pytest.mark.slow
@pytest.mark.parametrize("view", [{}, {"camera_name": "track"}, {"camera_id": -1}])
def test_pictures_and_depths_are_those_of_gymnasiums_cameras(view, tmp_path):
    view = view | {"render_mode": "rgbd_tuple", "width": 96, "height": 64}
    if "camera_id" in view:
        view["default_camera_config"] = {"distance": 7.0, "azimuth": 20.0}
    program = f"""import gymnasium, numpy, os
env = gymnasium.make("Hopper-v5", **{view})
env.reset(seed=0)
numpy.savez({str(tmp_path / "drawn")!r}, *env.render())
os._exit(0)"""
    environment = os.environ | {"MUJOCO_GL": backends.choose()[0] or pytest.skip("no OpenGL")}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    colour, depth = np.load(tmp_path / "drawn.npz").values()
    envs = gymnasium.make_vec("physics_tasks/Hopper-v5", 2, **view)
    env = gymnasium.make("physics_tasks/Hopper-v5", **view)
    env.reset(seed=0), envs.reset(seed=0)
    for found in (env.render(), envs.render()[0]):
        assert abs(found[0] - colour.astype(float)).mean() < 6
        assert np.median(abs(found[1] - depth)) < 1e-4


def test_gymnasiums_checker_passes():
    check_env(gymnasium.make("physics_tasks/Reacher-v5").unwrapped, skip_render_check=True)


@pytest.mark.parametrize("task", ["ant", "humanoid", "pusher"])
def test_snapshots_and_copies_go_on_alike(task, tmp_path):
    envs = suite.load_batch("gymnasium", task, 2, seed=0, task_kwargs={"time_limit": 1.0})
    draws = actions(pt.to_gymnasium(envs).action_space)
    for _ in range(16):
        envs.step(next(draws))
    envs.snapshot().save(tmp_path / "saved")
    plan, twins = [next(draws) for _ in range(8)], [pickle.loads(pickle.dumps(envs))]

    def future(env, row=...):
        steps = [env.step(action[row]) for action in plan] + [env.reset()]
        return np.array([step.observation["observations"] for step in steps])

    expected, alone = future(envs), suite.load("gymnasium", task, {"time_limit": 1.0})
    envs.restore(saved := pt.Snapshot.load(tmp_path / "saved"))
    alone.restore(saved.row(1))
    for env in (envs, *twins):
        assert np.array_equal(future(env), expected)
    for env in (copy.deepcopy(alone), alone):
        assert np.array_equal(future(env, 1), expected[:, 1])


def test_randomised_rows_equal_single_environments():
    def make():
        env = suite.load("gymnasium", "ant")
        pt.randomize(env, mass=(0.5, 2), friction=(0.5, 1.5))
        return env

    envs, alone, plain = pt.batch(make(), 3, seed=1), make(), suite.load("gymnasium", "ant")
    assert isinstance(envs, ArrayBatch)
    envs.reset(), alone.reset(envs.seeds[2]), plain.reset(envs.seeds[2])
    for _ in range(15):
        rewards = envs.step(np.full((3, 8), 0.3)).reward
        assert rewards[2] == pytest.approx(alone.step(np.full(8, 0.3)).reward, abs=1e-12)
        unvaried = plain.step(np.full(8, 0.3)).reward
    assert unvaried != pytest.approx(rewards[2])


def test_a_row_of_ants_that_diverges_ends_alone():
    envs = suite.load_batch("gymnasium", "ant", 3, seed=0)
    envs.reset()
    envs.physics.data.qvel[1] = math.nan
    assert envs.step(np.zeros((3, 8))).last().tolist() == envs.diverged.tolist() == [0, 1, 0]
    assert not envs.step(np.zeros((3, 8))).last().any()


@pytest.mark.parametrize(
    "task", [pytest.param(t, marks=[pytest.mark.slow] * (t != "reacher")) for t in TASKS]
)
def test_the_task_passes_the_checks(task):
    assert pt.find_problems(suite.load("gymnasium", task)) == []


@pytest.mark.parametrize(
    ("task", "agents", "count"),
    [
        ("ant", "2x4d", 2),
        ("ant", "4x2", 4),
        ("hopper", "3x1", 3),
        ("humanoid", "9|8", 2),
        ("humanoid_standup", "9|8", 2),
    ],
)
def test_a_team_is_on_the_fast_path_and_split_as_gymnasiums_own(task, agents, count):
    team = pt.to_team(pt.batch(pt.make(f"physics_tasks/{original_id(task)}"), 2), agents)
    assert isinstance(team.env, ArrayBatch)
    assert team.controls == pt.to_team(original_id(task), agents).controls
    assert team.reset()["agent_state"].shape[:2] == (2, count)
    assert team.step(team.random_action()).reward.shape == (2, 1)


@pytest.mark.parametrize(
    "task", [pytest.param(t, marks=[pytest.mark.slow] * (t != "inverted_pendulum")) for t in TASKS]
)
def test_compiled_steps_follow_gymnasium_to_rounding(task, monkeypatch):
    """Gymnasium solves to convergence here, and goes on from each of our states."""
    monkeypatch.setattr(row_resets, "_WORTH_TRACING", 4)
    options = {"max_episode_steps": 25, "ours": {"backend": "compiled"}}
    ours, theirs = both(gymnasium.make_vec, task, 4, **options)
    for env in theirs.envs:
        env.unwrapped.model.opt.solver, env.unwrapped.model.opt.tolerance = 2, 1e-14
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    data = ours.env.physics.data
    for dtype in (np.float32, float):
        draws = actions(theirs.action_space, dtype)
        for _ in range(20):
            for row, env in enumerate(theirs.envs):
                own = env.unwrapped.data
                own.qpos[:], own.qvel[:] = data.qpos[row], data.qvel[row]
            assert_same(ours.step(action := next(draws)), theirs.step(action), 1e-5)
        assert ours.env.untraced() is None
        assert ours.env.physics.backend.fuses


@pytest.mark.slow
@pytest.mark.parametrize("task", ["ant", "inverted_double_pendulum"])
def test_a_compiled_row_equals_one_environment_to_the_bit(task, monkeypatch):
    monkeypatch.setattr(row_resets, "_WORTH_TRACING", 4)
    name, keywords = f"physics_tasks/{original_id(task)}", {"max_episode_steps": 14}
    envs = gymnasium.make_vec(name, 5, backend="compiled", **keywords)
    alone = gymnasium.make_vec(name, 5, "sync", backend="compiled", **keywords)
    assert_same(envs.reset(seed=0)[0], alone.reset(seed=0)[0], 0)
    for action in itertools.islice(actions(envs.action_space), 40):
        assert_same(envs.step(action)[:4], alone.step(action)[:4], 0)


@pytest.mark.slow
def test_the_planner_balances_the_pendulum():
    env = suite.load("gymnasium", "inverted_pendulum", {"random": 0, "time_limit": 4})
    step, total = env.reset(), 0
    with pt.Planner(env) as planner:
        while not step.last():
            total += (step := env.step(planner(step))).reward
    assert total == 100
