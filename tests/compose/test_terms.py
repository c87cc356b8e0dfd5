import math
import pickle

import mujoco
import numpy as np
import pytest

from physics_tasks.compose import Scene, arenas, props, terms
from tests.compose.models import pendulum

ANGLE, SPEED = 0.3, 2.0
SIN, COS = math.sin(ANGLE), math.cos(ANGLE)
TIP = (-0.5 * SIN, 0, 1 - 0.5 * COS)

EXPECTED = [
    (terms.joint_positions("a"), [ANGLE, 1, 0, 0, 0]),
    (terms.joint_positions(), [ANGLE, 1, 0, 0, 0, 0, 1, 0, 0, 0]),
    (terms.joint_positions("ball/root", "a/swing"), [0, 2, 1, 1, 0, 0, 0, ANGLE]),
    (terms.joint_velocities("ab/swing", "a"), [0, SPEED, 0, 0, 0]),
    (terms.position("a/tip"), TIP),
    (terms.position("ball", "xy"), [0, 2]),
    (terms.position("ball", "y"), 2),
    (terms.position("ab", seen_from="a"), [3 * COS, 0, 3 * SIN]),
    (terms.height("a/rod"), 1 - 0.25 * COS),
    (terms.orientation("a"), [COS, 0, SIN, 0, 1, 0, -SIN, 0, COS]),
    (terms.velocity("a/tip"), [-0.5 * SPEED * COS, 0, 0.5 * SPEED * SIN]),
    (terms.velocity("a", "x"), 0),
    (terms.angular_velocity("a/tip"), [0, SPEED, 0]),
    (terms.distance("a", "ball"), 2),
    (terms.sensor("a/angle"), [ANGLE]),
    (terms.controls("ab"), [0.5, 0]),
    (terms.joined(terms.height("a"), terms.controls("a"), terms.height("a") > 0), [1, 5, 2, 1]),
    (terms.constant(3), 3),
    (terms.upright("a"), (1 + COS) / 2),
    (terms.near("a", "ball", radius=2.1), 1),
    (terms.near("a", "ball", radius=0.5, margin=1.5), 0.1),
    (terms.within(terms.height("a"), low=2, margin=2, sigmoid="linear", value_at_margin=0), 0.5),
    (terms.effort("a"), 1 + 4),  # The first control is clamped to 1.
    (terms.effort(), 5.25),
    (-0.5 * terms.distance("a", "ball"), -1),
    (terms.height("a") < 1.5, True),
    (terms.height("a") > 1.5, False),
    (terms.total(a=terms.height("a") > 0, b=terms.height("a") > 0, c=-terms.constant(5)), -3),
    (2 * terms.product(a=terms.constant(3), b=terms.constant(4)), 24),
    (2 * terms.total(a=terms.constant(3), b=terms.constant(4)), 14),
]


@pytest.fixture(scope="module")
def physics():
    scene = Scene()
    scene.attach("a", pendulum())
    scene.attach("ab", pendulum(), position=(3, 0, 0))
    scene.attach("ball", props.ball(0.1, rgba=(1, 0, 0, 1)), position=(0, 2, 1))
    scene.add_camera("eye", (0, 3, 1), look_at=(0, 2, 1))
    physics = scene.compile()
    physics.data.qpos[0], physics.data.qvel[0], physics.data.ctrl = ANGLE, SPEED, [5, 2, 0.5, 0]
    physics.forward()
    return physics


@pytest.mark.parametrize(("term", "expected"), EXPECTED, ids=[repr(t)[:50] for t, _ in EXPECTED])
def test_a_term_has_its_value_alone_in_a_batch_and_after_pickling(physics, term, expected):
    rows = physics.batched(3, 1)
    rows.forward()
    np.testing.assert_allclose(term(physics), np.array(expected, float), atol=1e-12)
    np.testing.assert_allclose(term(rows), np.array([expected] * 3, float), atol=1e-12)
    assert (np.shape(term(physics)), term(rows).shape[1:]) == (np.shape(expected),) * 2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(term))(physics), term(physics))


def test_an_image_is_its_cameras_view_in_each_row(physics):
    term, rows = terms.image("eye", 24, 32), physics.batched(2, 1)
    rows.named.data.qpos["ball/root"][1, 0] = 5
    picture, pictures = term(physics), term(rows)
    assert (picture.shape, picture.dtype) == ((24, 32, 3), np.uint8)
    np.testing.assert_array_equal(pictures[0], picture)
    red, green = pictures[:, 12, 16, :2].T.astype(int)
    assert (red > 2 * green).tolist() == [True, False]
    assert terms.image("eye", 24, 32, depth=True)(physics)[12, 16] == pytest.approx(0.9, abs=0.01)


def test_terrain_heights_agree_with_rays():
    scene = Scene(arenas.rough_terrain(size=2, height=0.3))
    scene.spec.geom("floor").quat = (math.cos(0.2), 0, 0, math.sin(0.2))
    scene.attach("probe", props.marker(0.01), position=(0.4, -0.3, 1))
    physics, offsets = scene.compile(), np.random.RandomState(0).uniform(-1, 1, (50, 2))
    turned = np.c_[offsets, np.zeros(50)] @ physics.data.geom_xmat[0].reshape(3, 3).T
    model, data, down = physics.model.ptr, physics.data.ptr, np.array([0, 0, -1.0])
    rays = [-mujoco.mj_rayHfield(model, data, 0, p + data.mocap_pos[0], down) for p in turned]
    term = terms.terrain_heights("probe", offsets)
    assert np.ptp(rays) > 0.15
    np.testing.assert_allclose(term(physics), rays, atol=0.01)  # MuJoCo's cells are two triangles.
    for per_row in ((), ("hfield_data",)):
        np.testing.assert_allclose(term(physics.batched(2, 1, per_row)), [term(physics)] * 2)


def test_contacts_are_found_between_entities_bodies_and_geoms():
    pair = mujoco.MjSpec.from_string(
        """<mujoco><worldbody>
        <body name="low" pos="0 0 0.1"><freejoint/>
          <geom name="low_ball" size="0.1" mass="1"/></body>
        <body pos="1 0 0.1"><freejoint/><geom size="0.01" mass="1"/>
          <body><geom size="0.1" mass="1"/></body></body>
        </worldbody></mujoco>"""
    )
    scene = Scene()
    scene.attach("pair", pair)
    scene.attach("lid", props.box((0.05, 0.05, 0.05), mass=4), position=(0, 0, 0.25))
    touches = {
        ("lid", "pair"): True,
        ("pair/low", "lid/geom"): True,
        ("floor", "pair/low_ball"): True,
        ("lid", "floor"): False,
        ("lid", None): True,
        ("pair/body2", "floor"): False,  # Its child touches; it does not.
    }
    weights = {("pair", "floor"): 7, ("floor", "pair"): -7, ("lid", None): 4, ("pair", "lid"): -4}
    touching = [scene.touching(*parts) for parts in [*touches] * 2]
    forces = [scene.contact_force(*parts) for parts in weights]
    single = scene.compile()
    for physics in (single.batched(2, 1), single):
        physics.step(200)
        for term, expected in zip(touching, [*touches.values()] * 2, strict=True):
            assert np.array_equal(term(physics), np.full(physics.batch_shape, expected)), term
        for term, kilos in zip(forces, weights.values(), strict=True):
            expected = np.broadcast_to([0, 0, 9.81 * kilos], (*physics.batch_shape, 3))
            np.testing.assert_allclose(term(physics), expected, atol=0.01)
    with pytest.raises(ValueError, match=r"before its compile\(\)"):
        scene.touching("floor")(single)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda p: terms.height("bal")(p), ValueError, "did you mean 'ball'"),
        (lambda p: terms.height("")(p), ValueError, "unknown entity"),
        (lambda p: terms.joint_positions("swing")(p), ValueError, "did you mean 'a/swing'"),
        (lambda p: terms.joint_positions("ball")(p), ValueError, "did you mean 'ball/root'"),
        (lambda p: terms.position("a", "w")(p), ValueError, "Choose from: x, y, z, xy, xyz"),
        (lambda p: terms.effort("ball")(p), ValueError, "Choose from: a, ab"),
        (lambda p: terms.near("a", terms.height("a"))(p), ValueError, "vectors of one length"),
        (lambda p: terms.height(p, "a"), TypeError, r"write height\(...\)\(physics\)"),
        (lambda p: terms.distance("a"), TypeError, r"distance\(\): missing .* 'other'"),
        (lambda p: 0 < terms.height("a") < 1, TypeError, r"\(low < term\) & "),
        (lambda p: terms.total(alive=1), TypeError, "'alive' .* terms.constant"),
        (lambda p: terms.total(), ValueError, "needs parts"),
        (lambda p: terms.total(at=terms.position("a"))(p), ValueError, r"'at' has shape \(3,\)"),
    ],
)
def test_mistakes_are_named(physics, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(physics)


@pytest.mark.parametrize("backend", ["mujoco", "compiled"])
def test_an_entitys_contacts_with_itself_add_nothing_to_the_force_on_it(backend):
    entity = mujoco.MjSpec.from_string(
        """<mujoco><worldbody><body><freejoint/><geom size="0.1"/>
        <body pos="0 0 1"><joint/><geom size="0.01"/>
          <body pos="0.15 0 -1"><joint type="slide" axis="1 0 0"/><geom size="0.1"/></body>
        </body></body></worldbody></mujoco>"""
    )
    scene = Scene()
    scene.attach("r", entity, position=(0, 0, 0.09))
    whole, from_floor = scene.contact_force("r"), scene.contact_force("r", "floor")
    physics = scene.compile()
    physics.use_backend(backend)
    physics.step()
    assert physics.data.ncon == 3
    assert from_floor(physics)[2] > 1
    np.testing.assert_allclose(whole(physics), from_floor(physics), atol=1e-9)
