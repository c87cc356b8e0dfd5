"""Rays meet a mesh where MuJoCo's own do, whatever its tree looks like."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from physics_tasks.render import Camera, render
from tests.render.scenes import SCENES, Physics, model_xml

SIZE = 24


def soup(count, seed):
    """Triangles of all sizes and both facings, which overlap on the screen."""
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-1.5, 0, (count, 1, 1))
    corners = random.uniform(-0.6, 0.6, (count, 1, 3)) + sizes * random.normal(
        0, 0.5, (count, 3, 3)
    )
    faces = np.arange(3 * count).reshape(-1, 3)
    text = lambda array: " ".join(map(str, array.flat))  # noqa: E731
    both = np.vstack([faces, faces[:, ::-1]])
    asset = f'<mesh name="it" inertia="shell" vertex="{text(corners)}" face="{text(both)}"/>'
    return asset, '<geom type="mesh" mesh="it" pos="0 0 .5" contype="0" conaffinity="0"/>'


def terrain(rows, columns):
    heights = " ".join(map(str, np.random.default_rng(rows).random(rows * columns)))
    grid = f'nrow="{rows}" ncol="{columns}" elevation="{heights}"'
    asset = f'<hfield name="it" size="1 .7 .3 .2" {grid}/>'
    return asset, '<geom type="hfield" hfield="it" euler="20 0 30"/>'


SHAPES = {
    **{f"{count} triangles": soup(count, count) for count in (2, 4, 5, 33, 300, 2500)},
    **{f"{r} by {c}": terrain(r, c) for r, c in ((2, 2), (3, 40), (17, 16), (70, 5))},
}


@pytest.mark.parametrize("camera", ["", 'projection="orthographic" fovy="2"', 'fovy="5"'])
@pytest.mark.parametrize("name", SHAPES)
def test_each_pixel_has_the_depth_of_mujocos_ray(name, camera):
    asset, geom = SHAPES[name]
    physics = Physics(model_xml(geom, assets=asset, camera=camera, floor='size="1 1 1" group="5"'))
    view = Camera(physics, SIZE, SIZE, 0)
    depth, eye = view.render(outputs=["depth"])["depth"], view.scene.camera[0]
    mujoco.mj_forward(physics.m, physics.d)
    origin, axes = physics.d.cam_xpos[0], physics.d.cam_xmat[0].reshape(3, 3)
    expected = np.full((SIZE, SIZE), eye.frustum_far)
    for row, column in np.ndindex(SIZE, SIZE):
        across = axes[:, :2] @ (np.array([column + 0.5, SIZE - row - 0.5]) * 2 / SIZE - 1)
        across *= eye.frustum_top / (1 if eye.orthographic else eye.frustum_near)
        ray = (origin + across, -axes[:, 2]) if eye.orthographic else (origin, across - axes[:, 2])
        cast = mujoco.mj_rayHfield if physics.m.nhfield else mujoco.mj_rayMesh
        if (t := cast(physics.m, physics.d, 1, *ray)) > 0:
            expected[row, column] = t
    assert np.isclose(depth, expected, rtol=1e-3).mean() > 0.995


def test_a_terrain_has_an_underside():
    asset, geom = terrain(9, 9)
    below = '<camera name="up" pos="0 0 -2" euler="180 0 0" fovy="10"/>'
    physics = Physics(model_xml(geom.replace('euler="20 0 30"', "") + below, assets=asset))
    np.testing.assert_allclose(render(physics, 8, 8, "up", depth=True), 1.8, rtol=1e-4)


def test_a_mesh_that_an_edit_brings_into_view_shows():
    used, fresh = Physics(SCENES["mesh"]), Physics(SCENES["mesh"])
    used.m.mesh_vert += 100
    empty = render(used, SIZE, SIZE, 0)
    used.m.mesh_vert[:] = fresh.m.mesh_vert
    assert (render(used, SIZE, SIZE, 0) != empty).any()
    assert_array_equal(render(used, SIZE, SIZE, 0), render(fresh, SIZE, SIZE, 0))


@pytest.mark.parametrize("index", [-7, 2**31 - 1])
@pytest.mark.parametrize("field", ["mesh_face", "mesh_facenormal", "mesh_facetexcoord"])
def test_indices_out_of_range_are_survived(field, index):
    physics = Physics(SCENES["mesh_texcoords"])
    sound, kept = render(physics, SIZE, SIZE, 0), getattr(physics.m, field).copy()
    getattr(physics.m, field)[:] = index
    assert render(physics, SIZE, SIZE, 0).any()
    getattr(physics.m, field)[:] = kept
    assert_array_equal(render(physics, SIZE, SIZE, 0), sound)
