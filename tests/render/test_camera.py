import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import physics_tasks as pt
from physics_tasks.render import Camera, MovableCamera, render
from tests.render.scenes import Physics, model_xml

DOT = '<body name="dot" pos=".5 -.3 .7"><geom name="dot" size=".04"/></body>'
LENSES = [
    "",
    'projection="orthographic" fovy="2.5"',
    'resolution="96 72" sensorsize=".04 .03" focal=".05 .03" principal=".004 -.003"',
]


def centre_of_dot(camera):
    rows, columns = np.nonzero(camera.render(segmentation=True)[..., 0] == 1)
    return columns.mean(), rows.mean()


@pytest.mark.parametrize("lens", LENSES)
def test_the_matrix_projects_a_point_onto_its_pixel(lens):
    camera = Camera(Physics(model_xml(DOT, camera=lens)), 240, 320, "front")
    x, y, w = camera.matrix @ (0.5, -0.3, 0.7, 1)
    assert_allclose((x / w, y / w), centre_of_dot(camera), atol=0.3)


def test_a_movable_camera_looks_at_its_point_from_its_distance():
    camera = MovableCamera(Physics(model_xml(DOT)), 61, 81)
    camera.set_pose([0.5, -0.3, 0.7], distance=0.8, azimuth=30, elevation=-20)
    assert camera.get_pose()[1:] == (0.8, 30, -20)
    assert_allclose(centre_of_dot(camera), (40, 30), atol=0.1)
    assert camera.render(depth=True)[30, 40] == pytest.approx(0.8 - 0.04, abs=1e-3)
    azimuth, elevation = np.radians([30, -20])
    ahead = [*np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.sin(elevation)]
    assert_allclose(-camera.matrices().rotation[2, :3], ahead, atol=1e-6)


def test_a_pose_must_be_finite():
    with pytest.raises(ValueError, match="finite"):
        MovableCamera(Physics()).set_pose([0, 0, 0], np.nan, 0, 0)


def test_select_finds_what_is_under_a_point():
    camera = Camera(Physics(model_xml(DOT)), 240, 320, 0)
    column, row = centre_of_dot(camera)
    selected = camera.select(((column + 0.5) / 320, 1 - (row + 0.5) / 240))
    assert selected[:4] == (1, 1, None, None)
    assert_allclose(selected.world_position, (0.5, -0.3, 0.7), atol=0.04)
    assert camera.select((0.5, 0.99)) == (None,) * 5


def test_a_camera_keeps_its_options_and_follows_a_reload():
    physics = Physics()
    camera = Camera(physics, 30, 40, "front")
    assert_array_equal(camera.render(), render(physics, 30, 40, 0))
    camera.option.geomgroup[0] = 0
    assert not camera.render().any()
    camera.option.geomgroup[0] = 1
    physics.load(model_xml(DOT))
    assert_array_equal(camera.render(), render(physics, 30, 40, 0))


def test_a_scene_that_outgrows_max_geom_is_refused():
    with pytest.raises(ValueError, match="max_geom=1"):
        Camera(Physics(), max_geom=1).render()


HOIST = """<mujoco><worldbody><site name="goal"/><site name="end" pos="1 0 1"/>
<site name="bend" pos="0 0 1"/><body pos="0 0 .5"><geom size=".1"/><site name="load"/>
<joint type="slide" range=".1 1"/></body></worldbody>
<tendon><spatial stiffness="50" springlength=".1">
<site site="end"/><site site="bend" {}/><site site="load"/></spatial></tendon></mujoco>"""


def test_a_camera_shows_an_edit_to_the_model_at_once():
    physics = pt.Physics.from_xml_string(HOIST.format(""))
    camera = Camera(physics, 8, 8)
    physics.named.model.site_pos["goal"] = 0, 2, 0
    camera.update()
    (goal,) = (
        g for g in camera.scene.geoms if (g.objtype, g.objid) == (mujoco.mjtObj.mjOBJ_SITE, 0)
    )
    assert goal.pos.tolist() == [0, 2, 0]


@pytest.mark.parametrize(("bend", "joints"), [('capstan=".3"', False), ("", True)])
def test_colours_that_show_a_force_are_mujocos(bend, joints):
    physics = Physics(HOIST.format(bend))
    camera, theirs = Camera(physics, 8, 8), mujoco.MjvScene(physics.m, 100)
    camera.option.flags[mujoco.mjtVisFlag.mjVIS_JOINT] = joints
    mujoco.mj_forward(physics.m, physics.d)
    view = camera.option, None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL
    mujoco.mjv_updateScene(physics.m, physics.d, *view, theirs)
    camera.update()
    expected = [geom.rgba for geom in theirs.geoms[: theirs.ngeom]]
    assert_array_equal([geom.rgba for geom in camera.scene.geoms], expected)
