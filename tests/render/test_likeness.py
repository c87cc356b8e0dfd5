"""The built-in renderer against OpenGL, a feature at a time."""

import mujoco
import numpy as np
import pytest

from physics_tasks.render import RENDERERS, render
from tests.render import scenes
from tests.render.scenes import SCENES, Physics, model_xml, psnr

VIEW = (72, 96, 0)
EVERYDAY = (
    "wrapped_textures",
    "transparency",
    "floor_reflection",
    "mesh_under_lamps",
    "height_field",
)


def both(physics, **options):
    return [render(physics, *VIEW, renderer=name, **options) for name in RENDERERS]


def assert_same_change(before, after):
    """A feature may be too small to move the PSNR, so what it adds is compared on its own."""
    ours, theirs = ((b.astype(float) - a).ravel() for a, b in zip(before, after, strict=True))
    assert np.abs(theirs).max() > 10
    assert np.linalg.norm(ours - theirs) < 0.5 * np.linalg.norm(theirs)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in EVERYDAY else pytest.mark.slow) for n in SCENES]
)
def test_colour_segmentation_and_depth_are_opengls(name):
    physics = Physics(SCENES[name])
    assert psnr(*both(physics)) > (31 if name == "sky_and_haze" else 34)
    ours, theirs = both(physics, segmentation=True)
    assert len(np.unique(theirs.reshape(-1, 2), axis=0)) > 2
    assert (ours == theirs).all(axis=2).mean() > 0.995
    assert np.isclose(*both(physics, depth=True), rtol=0.01, atol=0).mean() > 0.995


@pytest.fixture(scope="module")
def busy():
    """A scene in which every render flag and decoration shows."""
    world = """
      <body pos="-.5 0 .29"><freejoint/><geom size=".3" rgba=".8 .3 .2 .4"/></body>
      <body pos=".6 0 .5"><joint axis="0 1 0"/><geom type="mesh" mesh="ring"/></body>"""
    ring = '<mesh name="ring" builtin="supertorus" params="16 .4 1 1" scale=".3 .3 .3"/>'
    floor = 'size="0 0 .1" material="mirror"'
    physics = Physics(model_xml(world, assets=scenes.SKY + ring, floor=floor, camera='fovy="70"'))
    vis = physics.m.vis
    vis.map.fogstart, vis.map.fogend, vis.map.force = 0.3, 2, 0.1
    vis.scale.contactwidth = vis.scale.jointwidth = vis.scale.forcewidth = 0.5
    vis.scale.framewidth, vis.scale.framelength, vis.scale.jointlength = 0.3, 3, 5
    return physics, both(physics)


@pytest.mark.parametrize("flag", ["shadow", "reflection", "skybox", "haze", "fog", "additive"])
def test_a_render_flag_changes_what_it_changes_in_opengl(busy, flag):
    physics, plain = busy
    assert_same_change(
        plain, both(physics, render_flag_overrides={flag: flag in ("fog", "additive")})
    )
    np.testing.assert_array_equal(both(physics), plain)


@pytest.mark.parametrize(
    "shown",
    ["JOINT", "INERTIA", "CONTACTPOINT", "CONTACTFORCE", "TRANSPARENT", "CONVEXHULL", "frame"],
)
def test_a_scene_option_shows_what_it_shows_in_opengl(busy, shown):
    physics, plain = busy
    body_frames = scenes.option_with(frame=mujoco.mjtFrame.mjFRAME_BODY)
    option = body_frames if shown == "frame" else scenes.option_with(shown)
    assert_same_change(plain, both(physics, scene_option=option))


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        *((kind, (0.15, 0.15, 2)) for kind in ("ARROW", "ARROW1", "ARROW2")),
        ("LINE", (3, 0, 0.8)),
        ("LINEBOX", (0.5, 0.3, 0.3)),
        ("TRIANGLE", (0.6, 0.5, 1)),
        ("DISC", (0.5, 0.2, 0)),
        ("PLANE", (0.4, 0.3, 0.1)),
    ],
)
def test_a_callback_can_add_any_kind_of_geom(busy, kind, size):
    physics, plain = busy
    add = scenes.add_geom(getattr(mujoco.mjtGeom, f"mjGEOM_{kind}"), size)
    assert_same_change(plain, both(physics, scene_callback=add))
    np.testing.assert_array_equal(render(physics, *VIEW), plain[0])


def test_the_free_camera_is_opengls(busy):
    assert psnr(*(render(busy[0], 72, 96, renderer=name) for name in RENDERERS)) > 32


@pytest.mark.slow
def test_a_flexs_edges_are_drawn_without_its_skin():
    physics = Physics(SCENES["cloth"])
    option = scenes.option_with("FLEXSKIN", "FLEXVERT")
    assert_same_change(both(physics), both(physics, scene_option=option))


@pytest.mark.parametrize("camera", ["", 'projection="orthographic" fovy="1"'])
@pytest.mark.parametrize("renderer", RENDERERS)
def test_depth_is_in_metres_along_the_axis(renderer, camera):
    physics = Physics(model_xml(f'<camera name="down" pos="0 0 1.75" {camera}/>'))
    depth = render(physics, 9, 9, "down", depth=True, renderer=renderer)
    np.testing.assert_allclose(depth, 1.75, rtol=1e-4)


def test_edges_are_anti_aliased_unless_the_model_turns_that_off():
    def shades(quality):
        world = '<geom size=".5" pos="0 0 .5"/>'
        floor = 'size="1 1 1" group="5"'
        xml = model_xml(world, floor=floor, lights="", headlight='active="0"', quality=quality)
        return len(np.unique(render(Physics(xml), *VIEW)))

    assert (shades('offsamples="0"'), shades("")) == (2, 5)  # 0 to 4 of 4 samples
