import copy
import pickle

import numpy as np
import pytest

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.compose import ComposedTask, GoalTask, Scene, initializers, props, terms
from tests.compare import assert_close, assert_same_future, assert_same_step, row
from tests.compose.models import pendulum

ACTIONS = np.random.RandomState(0).uniform(-1, 1, (40, 3, 2))


@compose.term
def swing(physics, power):
    return physics.data.qpos[..., 0] ** power


def resize_ball(physics, random):
    physics.named.model.geom_size["ball/geom", 0] = random.uniform(0.05, 0.1)


def make_env(**changes):
    scene = Scene(timestep=0.01)
    scene.attach("a", pendulum())
    scene.attach("ball", props.ball(0.1), position=(1, 0, 0.1))
    scene.attach("goal", props.marker(0.1))
    definition = {
        "observations": {"joints": terms.joint_positions("a"), "goal": terms.position("goal")},
        "reward": terms.total(
            pose=terms.product(near=terms.near("a/tip", "goal"), up=terms.upright("a")),
            landed=scene.touching("ball", "floor"),
            swing=-2 * swing(2),
        ),
        "terminations": [swing(1) > 0.5, swing(1) < -0.5],
        "initializers": [
            resize_ball,
            initializers.random_joints("a", spread=0.45),
            initializers.random_velocities("a", deviation=2),
            initializers.place("goal", (-1, 0, 0), (1, 0, 1)),
        ],
        "success": terms.distance("a/tip", "goal") < 0.5,
        "model_edits": ["geom_size"],
        "random": 0,
    }
    task = ComposedTask(**definition | changes)
    return pt.Environment(scene.compile(), task, time_limit=0.5, control_timestep=0.04)


def test_a_composed_task_is_a_sound_array_task():
    env = make_env()
    assert isinstance(env.task, pt.ArrayTask)
    assert list(env.observation_spec()) == ["joints", "goal"]
    pt.check_task(env)


def test_the_rewards_parts_are_reported_by_name():
    env = make_env(terminations=[])
    env.reset()
    for action in ACTIONS[:10, 0]:
        reward, parts = env.step(action).reward, env.info["reward_parts"]
        assert list(parts) == ["pose", "pose/near", "pose/up", "landed", "swing"]
        assert reward == parts["pose"] + parts["landed"] + parts["swing"]
        assert parts["pose"] == parts["pose/near"] * parts["pose/up"]
        assert parts["swing"] == pytest.approx(-2 * env.physics.data.qpos[0] ** 2)
    assert parts["landed"] == 1


@pytest.mark.parametrize("angle", [0.6, -0.6])
def test_any_termination_ends_the_episode_with_discount_zero(angle):
    env = make_env(initializers=[])
    env.reset()
    assert env.step(np.zeros(2)).mid()
    env.physics.data.qpos[0] = angle
    time_step = env.step(np.zeros(2))
    assert time_step.last()
    assert time_step.discount == 0


def test_each_row_of_a_randomised_batch_equals_a_single_environment():
    def make():
        return pt.randomize(make_env(), mass=(0.5, 2), friction=(0.5, 1.5))

    envs = pt.batch(make(), 3, seed=1, num_threads=1)
    assert envs.physics.batch_shape == (3,)
    singles, discounts = [make() for _ in envs.seeds], set()
    for env, seed in zip(singles, envs.seeds, strict=True):
        env.reseed(seed)
    for actions in ACTIONS:
        time_step, info = envs.step(actions), envs.info
        discounts |= {*time_step.discount[time_step.step_type == 2]}
        for i, env in enumerate(singles):
            assert_same_step(row(time_step, i), env.step(actions[i]), atol=1e-12)
            parts = {name: values[i] for name, values in info["reward_parts"].items()}
            assert_close(parts, env.info["reward_parts"], atol=1e-12)
            assert info["is_success"][i] == env.info["is_success"]
    assert discounts == {0, 1}


def through_file(env, tmp_path):
    env.snapshot().save(tmp_path / "saved")
    other = make_env(random=5)
    other.restore(pt.Snapshot.load(tmp_path / "saved"))
    return other


@pytest.mark.parametrize(
    "clone",
    [
        lambda env, _: copy.deepcopy(env),
        lambda env, _: pickle.loads(pickle.dumps(env)),
        through_file,
    ],
    ids=["deepcopy", "pickle", "snapshot"],
)
def test_a_copy_has_the_same_future(clone, tmp_path):
    env = make_env()
    for action in ACTIONS[:3, 0]:
        env.step(action)
    assert_same_future(env, clone(env, tmp_path), ACTIONS[:, 1])


def test_a_snapshot_never_replaces_a_tasks_functions():
    env, other = make_env(), make_env(observations={"z": terms.height("a")}, terminations=[])
    env.reset()
    other.restore(env.snapshot())
    assert other.step(np.zeros(2)).observation == {"z": 1}


def test_lambdas_are_terms_too():
    reward = 2 * terms.total(one=lambda physics: 1 + 0 * physics.data.time)
    envs = pt.batch(make_env(reward=reward, observations={"t": lambda p: p.data.time}), 3, seed=0)
    envs.reset()
    time_step = envs.step(ACTIONS[0])
    assert time_step.reward.tolist() == envs.info["reward_parts"]["one"].tolist() == [2] * 3
    assert time_step.observation["t"].tolist() == [0.04] * 3


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"observations": [terms.height("a")]}, TypeError, "map names to functions"),
        ({"observations": {"x": 1}}, TypeError, r"observations\['x'\] must be a function"),
        ({"terminations": swing(1) > 1}, TypeError, "terminations must be a list"),
        ({"reward": terms.position("a")}, ValueError, r"the reward has shape \(3, 3\)"),
        ({"terminations": [lambda p: False]}, ValueError, r"a termination has shape \(\)"),
        ({"terminations": [terms.height("a")]}, TypeError, "a termination .* true or false"),
        ({"model_edits": []}, ValueError, r"model_edits = \('geom_size',\)"),
    ],
)
def test_mistakes_are_named(changes, error, words):
    def run():
        envs = pt.batch(make_env(**changes), 3, seed=0)
        envs.reset()
        envs.step(ACTIONS[0])

    with pytest.raises(error, match=words):
        run()


def goal_task(**options):
    return GoalTask(terms.height("a"), terms.position("a/tip"), terms.position("goal"), **options)


def test_compute_reward_takes_any_leading_axes():
    achieved = np.array([[[0, 0.3], [0.3, 0.4]], [[0.6, 0.8], [0, 0]]], np.float32)
    sparse, dense = goal_task(distance_threshold=0.4), goal_task(reward_type="dense")
    assert sparse.compute_reward(achieved, [0, 0], None).tolist() == [[0, -1], [-1, 0]]
    np.testing.assert_allclose(
        dense.compute_reward(achieved, np.zeros((2, 2, 2)), [{}]), [[-0.3, -0.5], [-1, 0]], 1e-6
    )
    assert sparse.compute_reward([0, 0.5], [0, 0], {}) == -1
    with pytest.raises(ValueError, match="vectors of one length"):
        sparse.compute_reward(achieved, [0], None)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"reward_type": "shaped"}, "sparse, dense"), ({"distance_threshold": 0}, "above 0")],
)
def test_a_bad_goal_option_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        goal_task(**options)
