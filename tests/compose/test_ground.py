"""Terrains, and what a scan sees of them."""

import functools

import mujoco
import numpy as np
import pytest

from physics_tasks.compose import Scene, arenas, props, terms, terrains
from tests.compose.models import environment, hopper

GEOM = mujoco.mjtGeom
SHAPES = ("BOX", "SPHERE", "ELLIPSOID", "CYLINDER", "CAPSULE", "MESH")


def rays(physics, points):
    """MuJoCo's own heights of the geoms in group 0, below some points."""
    down, groups = np.array([0, 0, -1.0]), np.array([1, 0, 0, 0, 0, 0], np.uint8)
    cast = functools.partial(mujoco.mj_ray, physics.model.ptr, physics.data.ptr)
    return np.array([-cast(point, down, groups, True, -1, None) for point in points])


def cluttered(shapes, seed):
    arena, random = arenas.floor(size=20), np.random.RandomState(seed)
    corners = 0.2 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1.0)])
    arena.add_mesh(name="wedge", uservert=corners.ravel())
    for i, shape in enumerate(shapes):
        quat = (1, 0, 0, 0) if (i + seed) % 3 == 0 else random.randn(4)
        geom = arena.worldbody.add_geom(type=getattr(GEOM, f"mjGEOM_{shape}"), quat=quat)
        geom.pos, geom.size = random.uniform((-0.3, -0.3, 0), 0.3), random.uniform(0.15, 0.3, 3)
        geom.meshname = "wedge" if shape == "MESH" else ""
    scene = Scene(arena)
    scene.attach("probe", props.ball(0.05), position=(0, 0, 2))
    scene.spec.geom("probe/geom").group = 1
    return scene.compile()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shapes", [*([shape] for shape in SHAPES), SHAPES * 3], ids=[*SHAPES, "many"]
)
def test_a_scan_turns_with_its_part_and_agrees_with_rays(shapes, seed):
    physics, scan = cluttered(shapes, seed), terms.height_scan("probe", (1.2, 0.8))
    grid = np.array(
        [(x, y, 0) for x in np.linspace(-0.6, 0.6, 13) for y in np.linspace(-0.4, 0.4, 9)]
    )
    rows, expected = physics.batched(3, 1), []
    for i, (x, heading) in enumerate([(0.03, 0.7), (9, 0), (-0.11, -2.5)]):
        physics.data.qpos[0] = x
        mujoco.mju_euler2Quat(physics.data.qpos[3:], [heading, 0.3, -0.4], "zyx")
        physics.forward()
        rows.data.qpos[i], cos, sin = physics.data.qpos, np.cos(heading), np.sin(heading)
        expected.append(
            rays(physics, grid @ [(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)] + (x, 0, 2))
        )
        np.testing.assert_allclose(scan(physics), expected[-1], atol=1e-6)
    rows.forward()
    np.testing.assert_allclose(scan(rows), expected, atol=1e-6)
    assert np.ptp(expected) > 0.01


def test_a_scan_sees_a_box_on_a_field_and_a_free_one_but_no_roof_and_not_its_own_robot():
    arena = arenas.rough_terrain(size=2)
    arena.worldbody.add_geom(name="step", type=GEOM.mjGEOM_BOX, size=(0.2,) * 3, pos=(1, 0, -0.1))
    arena.worldbody.add_geom(type=GEOM.mjGEOM_BOX, size=(3, 3, 0.1), pos=(0, 0, 2))
    scene = Scene(arena)
    scene.attach("r", hopper())
    scene.attach("crate", props.box([0.1, 0.1, 0.4]), position=(-1, 0, 0.4))
    physics, points = scene.compile(), [(1, 0), (-1, 0), (0.2, 0)]
    step, crate, below = terms.height_scan("r", offsets=points)(physics)
    assert [step, crate] == pytest.approx([-0.4, 0.3])
    assert -0.6 <= below <= -0.5
    for fixed in (
        terms.terrain_heights("r", points),
        terms.height_scan("r", offsets=points, moving=False),
    ):
        assert fixed(physics)[0] == pytest.approx(-0.4)
        assert fixed(physics)[1] <= -0.5
    physics.named.model.geom_size["step", 2] = 0.3
    physics.forward()
    assert terms.terrain_heights("r", points)(physics)[0] == pytest.approx(-0.3)


@pytest.mark.slow
def test_a_scan_of_a_few_boxes_is_traced():
    arena = arenas.rough_terrain(size=2)
    for x in range(4):
        arena.worldbody.add_geom(type=GEOM.mjGEOM_BOX, size=(0.2,) * 3, pos=(x, 1, 0))
    env = environment(hopper(), {"scan": terms.height_scan("r", (1, 1))}, arena=arena)
    env.reset()
    assert env.untraced() is None


def test_the_tiles_of_a_grid_get_harder_and_their_centres_lie_on_the_ground():
    kinds = [terrains.slopes, terrains.inverted(terrains.stairs), terrains.bumps]
    scene = Scene(arenas.terrain_grid(kinds, levels=3, size=4, cell=0.1))
    physics = scene.compile()
    centres = terrains.layout(physics.model).centres.reshape(3, 3, 3)
    heights = lambda points: 5 + rays(physics, points * (1, 1, 0) + (1e-3, 2e-3, 5))  # noqa: E731
    np.testing.assert_allclose(heights(centres.reshape(-1, 3)), centres[..., 2].ravel(), atol=1e-6)
    np.testing.assert_allclose(centres[:, :, 2], np.outer([0, 0.5, 1], [0.4 * 1.15, -0.48, 0]))
    line = np.outer(np.arange(0.1, 2, 0.1), (1, 0, 0))
    steps = heights(centres[2, 1] + line)
    assert set(np.round(steps / 0.12).tolist()) == {-4, -3, -2, -1, 0}
    roughness = [np.ptp(heights(centre + line)) for centre in centres[:, 2]]
    assert roughness[0] < 1e-6 < 0.02 < roughness[2] <= 0.12


def test_off_terrain_holds_near_the_edge():
    scene = Scene(arenas.terrain_grid([terrains.slopes], levels=2, size=2, cell=0.5))
    scene.attach("ball", props.ball(0.1))
    rows = scene.compile().batched(4, 1)
    rows.data.qpos[:, :2] = [(4.4, 2.4), (4.6, 0), (-2.4, 0), (0, -2.6)]
    rows.forward()
    assert terms.off_terrain("ball")(rows).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: arenas.terrain_grid(terrains.stairs), TypeError, "a list of functions"),
        (lambda: arenas.terrain_grid([lambda *args: 0]), ValueError, "a finite height for each"),
        (lambda: arenas.terrain_grid([terrains.stairs], cell=1e-4), ValueError, "a larger cell"),
        (lambda: terms.height_scan("r", offsets=[1, 2]), ValueError, r"\(x, y\) pairs"),
        (lambda: terms.height_scan("r", spacing=1e-7), ValueError, "points"),
        (
            lambda: environment(hopper(), {"x": terms.off_terrain("r")}).reset(),
            ValueError,
            "no edge",
        ),
    ],
)
def test_mistakes_are_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
