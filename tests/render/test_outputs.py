"""Colour, depth and segmentation from one pass."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks.render import Camera, render
from tests.render.scenes import SCENES, Physics, model_xml

VIEW = (30, 42, 0)
ALL = ["rgb", "depth", "segmentation"]
RENDERERS = ["builtin", pytest.param("opengl", marks=pytest.mark.slow)]


@pytest.mark.parametrize("renderer", RENDERERS)
@pytest.mark.parametrize("name", ["transparency", "mesh", "sky_and_haze", "floor_reflection"])
def test_colour_and_segmentation_are_as_if_drawn_alone(name, renderer):
    physics = Physics(SCENES[name])
    both = render(physics, *VIEW, renderer=renderer, outputs=ALL)
    assert list(both) == ALL
    assert_array_equal(both["rgb"], render(physics, *VIEW, renderer=renderer), strict=True)
    labels = render(physics, *VIEW, renderer=renderer, segmentation=True)
    assert_array_equal(both["segmentation"], labels, strict=True)
    for kind in ALL:
        (alone,) = Camera(physics, *VIEW, renderer=renderer).render(outputs=[kind]).values()
        assert_array_equal(alone, both[kind], strict=True)


@pytest.mark.parametrize("renderer", RENDERERS)
def test_each_pixels_depth_is_that_of_the_object_that_it_names(renderer):
    slabs = """<camera name="down" pos="0 0 3"/>
      <geom type="box" size=".5 .3 .001" pos="-.3 0 1" euler="0 0 25"/>
      <geom type="box" size=".2 .2 .001" pos=".1 0 2" euler="0 0 -10" rgba="1 0 0 .3"/>"""
    physics = Physics(model_xml(slabs, floor='size="1 1 .1"'))
    seen = render(physics, 61, 83, "down", renderer=renderer, outputs=ALL)
    objects, far = seen["segmentation"][..., 0], 3 * physics.m.vis.map.zfar
    assert set(objects.flat) == {-1, 0, 1, 2}
    np.testing.assert_allclose(seen["depth"], np.array([3, 2, 1, far])[objects], rtol=3e-3)


def test_each_row_of_a_batch_has_them_all():
    single = pt.Physics.from_xml_string(SCENES["transparency"])
    batch = single.batched(5, 2)
    batch.data.qpos[3, 0] = single.data.qpos[0] = 0.4
    rows = batch.render(*VIEW, outputs=ALL, rows=[0, 1, 3])
    for kind, picture in single.render(*VIEW, outputs=ALL).items():
        assert_array_equal(rows[kind][2], picture, strict=True)
        assert (rows[kind][1] != picture).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outputs": "rgb"}, "give a list"),
        ({"outputs": []}, "give a list"),
        ({"outputs": ["rgb", "dept"]}, "did you mean 'depth'"),
        ({"outputs": ["rgb"], "depth": True}, "either outputs or depth=True"),
        ({"outputs": ["depth"], "render_flag_overrides": {"fog": True}}, "only to colour"),
    ],
)
def test_bad_outputs_are_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        render(Physics(), **arguments)
