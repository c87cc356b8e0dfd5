import math

import mujoco
import numpy as np
import pytest

from physics_tasks import randomizers
from physics_tasks.compose import Scene, initializers, props, terms
from tests.compose.models import pendulum


@pytest.fixture
def physics():
    scene = Scene()
    scene.attach("a", pendulum(), position=(5, 0, 0))
    scene.attach("b", pendulum(), position=(7, 0, 0))
    scene.attach("box", props.box((0.1, 0.1, 0.1)), position=(0, 0, 0.1))
    scene.attach("ball", props.ball(0.1), position=(1, 0, 0.1))
    scene.attach("goal", props.marker(0.1))
    return scene.compile()


def draws(physics, initializer, reader, count=200):
    random, values = np.random.RandomState(0), []
    for _ in range(count):
        with physics.reset_context():
            initializer(physics, random)
        values.append(np.copy(reader(physics)))
    return np.array(values)


def assert_fills(values, low, high):
    slack = 0.05 * np.subtract(high, low) + 1e-12
    assert (abs(values.min(axis=0) - low - slack / 2) <= slack / 2 + 1e-12).all()
    assert (abs(high - values.max(axis=0) - slack / 2) <= slack / 2 + 1e-12).all()


@pytest.mark.parametrize("part", ["box", "goal/body"])
def test_place_fills_its_box_and_its_range_of_turns(physics, part):
    place = initializers.place(part, (-1, 2, 3), (1, 2, 4), turn=0.5)
    poses = draws(physics, place, terms.joined(terms.position(part), terms.orientation(part)))
    assert_fills(poses[:, :3], (-1, 2, 3), (1, 2, 4))
    assert_fills(np.arcsin(poses[:, 6]), -0.5, 0.5)


@pytest.mark.parametrize(
    ("spread", "hinge", "ball"),
    [(None, math.pi / 4, math.pi), (0.1, 0.1, 0.1), (1, math.pi / 4, 1)],
)
def test_random_joints_keep_to_the_limits_the_spread_and_the_entity(physics, spread, hinge, ball):
    qpos = draws(physics, initializers.random_joints("a", spread=spread), lambda p: p.data.qpos)
    assert_fills(qpos[:, 0], -hinge, hinge)
    assert_fills(2 * np.arccos(qpos[:, 1]), 0, ball)
    assert (qpos[:, 5:] == physics.model.qpos0[5:]).all()


def test_an_unlimited_hinge_takes_any_angle_and_an_unlimited_slide_stays():
    spec = mujoco.MjSpec.from_string(
        '<mujoco><worldbody><body><joint/><joint type="slide"/><geom size="1"/></body></worldbody>'
        "</mujoco>"
    )
    qpos = draws(Scene(spec).compile(), initializers.random_joints(), terms.joint_positions())
    assert_fills(qpos, (-math.pi, 0), (math.pi, 0))


def test_random_velocities_have_their_deviation(physics):
    qvel = draws(physics, initializers.random_velocities("b", deviation=2), lambda p: p.data.qvel)
    assert qvel[:, 4:8].std() == pytest.approx(2, rel=0.1)
    assert not np.delete(qvel, np.s_[4:8], axis=1).any()


def test_collision_free_placement_lets_things_rest_but_not_overlap(physics):
    place = initializers.place("ball", (-0.3, 0, 0.1), (0.3, 0, 0.1))
    gap = terms.distance("ball", "box")
    assert draws(physics, place, gap).min() < 0.05
    assert_fills(draws(physics, initializers.collision_free(place), gap), 0.2, 0.3)


def test_a_rejected_try_leaves_nothing_behind(physics):
    def nudge(physics, random):
        physics.named.data.qpos["ball/root"][0] -= random.choice([1, 0.5])

    xs = draws(physics, initializers.collision_free(nudge), terms.position("ball", "x"), 20)
    assert (xs == 0.5).all()


def test_an_overlap_that_no_try_mends_is_named_or_left_aside(physics, monkeypatch):
    monkeypatch.setattr(randomizers, "MOST_TRIES", 20)
    tries = (
        initializers.place("box", (0, 0, 0.05)),
        initializers.place("ball", (0, 0, 0.1), (0.4, 0, 0.1)),
    )
    with pytest.raises(RuntimeError, match="'floor' and 'box/geom' overlapped"):
        draws(physics, initializers.collision_free(*tries), terms.height("box"))
    only_ball = initializers.collision_free(*tries, part="ball")
    assert_fills(draws(physics, only_ball, terms.position("ball", "x")), 0.2, 0.4)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: initializers.place("a", (0, 0, 0)), "'a' cannot be placed"),
        (lambda: initializers.place("box/geom", (0, 0, 0)), "cannot be placed"),
        (lambda: initializers.place("box", (0, 0)), "3 numbers each"),
        (lambda: initializers.place("box", (1, 0, 0), (0, 0, 0)), "low first"),
        (lambda: initializers.random_joints("box/root"), r"move its body with place\(\)"),
        (lambda: initializers.random_joints(spread=-1), "spread must be"),
    ],
)
def test_mistakes_are_named(physics, make, words):
    with pytest.raises(ValueError, match=words):
        make()(physics, np.random.RandomState(0))
