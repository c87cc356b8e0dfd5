import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.suite import panda
from tests.compare import assert_same_future, assert_same_step, row

pytestmark = pytest.mark.usefixtures("menagerie")
every_task = pytest.mark.parametrize("pair", suite.ROBOTS, ids="-".join)


def test_they_are_listed_apart_from_the_tasks_that_need_nothing():
    assert suite.ROBOTS == (("g1", "walk"), ("go1", "walk"), ("go1", "rough"), ("panda", "lift"))
    assert not set(suite.ROBOTS) & {*suite.ALL_TASKS, *suite.EXTRA}
    assert "go1" not in suite.TASKS_BY_DOMAIN


def test_go1_stands_on_all_four_feet_with_no_action():
    env = suite.load("go1", "walk", {"random": 0, "pushes": False})
    assert {key: spec.shape for key, spec in env.observation_spec().items()} == {
        "actor": (50,),
        "critic": (62,),
    }
    steps = [env.step(np.zeros(12)) for _ in range(50)]
    assert steps[-1].mid()
    assert steps[-1].observation["critic"][50:54].tolist() == [1] * 4
    assert env.info["reward_parts"].keys() == env.info["reward_sums"].keys()


@pytest.mark.slow
@every_task
def test_a_robot_task_is_sound(pair):
    pt.check_task(suite.load(*pair, {"time_limit": 1}))


@pytest.mark.slow
@every_task
@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_a_row_equals_a_single_environment_and_a_snapshot_is_exact(pair, backend):
    settings = {"time_limit": 0.4}
    envs = suite.load_batch(*pair, 5, seed=0, task_kwargs=settings, backend=backend)
    env = suite.load(*pair, settings | {"random": envs.seeds[3]}, backend=backend)
    actions = np.random.RandomState(0).uniform(-1, 1, (40, 5, *env.action_spec().shape))
    for action in actions[:25]:
        assert_same_step(row(envs.step(action), 3), env.step(action[3]), atol=1e-11)
    assert envs.untraced() is None
    other = suite.load_batch(*pair, 5, seed=1, task_kwargs=settings, backend=backend)
    other.restore(envs.snapshot())
    assert_same_future(envs, other, actions[25:])


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_the_expert_lifts_the_cube_and_doing_nothing_does_not(backend):
    envs = suite.load_batch("panda", "lift", 50, seed=7, backend=backend)
    assert pt.run_episodes(envs, panda.expert).success_rate >= 0.9
    assert pt.run_episodes(envs, lambda step: np.zeros((50, 7)), max_steps=20).success_rate == 0


@pytest.mark.slow
def test_the_wrist_camera_sees_the_cube_that_the_actor_is_not_told_of():
    env = suite.load("panda", "lift", {"observation_type": "image", "random": 0})
    step = env.reset()
    for _ in range(35):
        step = env.step(panda.expert(step))
    red, _, blue = np.moveaxis(step.observation["wrist"].astype(int), -1, 0)
    assert np.mean(red - blue > 60) > 0.01
    assert step.observation["actor"].tolist() == step.observation["critic"][12:].tolist()


@pytest.mark.parametrize(
    ("pair", "settings"),
    [(("go1", "walk"), {"pushes": "no"}), (("panda", "lift"), {"observation_type": "pixels"})],
)
def test_a_bad_setting_is_named(pair, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        suite.load(*pair, settings)
