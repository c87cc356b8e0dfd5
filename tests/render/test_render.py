"""What `render` promises, whichever renderer draws."""

import concurrent.futures
import gc
import pickle
import weakref

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks import suite
from physics_tasks.render import RENDERERS, TextOverlay, render
from tests.render import scenes
from tests.render.scenes import SCENES, Physics, model_xml

VIEW = (30, 42, 0)  # Not a whole number of tiles.
EITHER = pytest.mark.parametrize("renderer", RENDERERS)
EITHER_IN_CI = pytest.mark.parametrize(
    "renderer", ["builtin", pytest.param("opengl", marks=pytest.mark.slow)]
)


@pytest.fixture(scope="module")
def ball():
    return Physics()


@EITHER
def test_each_kind_of_picture_has_dm_controls_shape_and_type(ball, renderer):
    kinds = ({}, {"depth": True}, {"segmentation": True})
    colour, depth, labels = (render(ball, *VIEW, renderer=renderer, **kind) for kind in kinds)
    assert (colour.shape, colour.dtype) == ((30, 42, 3), np.uint8)
    assert (depth.shape, depth.dtype) == ((30, 42), np.float32)
    assert (labels.shape, labels.dtype) == ((30, 42, 2), np.int32)
    assert labels[15, 21].tolist() == [ball.m.geom("ball").id, mujoco.mjtObj.mjOBJ_GEOM]
    assert labels[0, 0].tolist() == [-1, -1]


@EITHER
def test_a_picture_may_be_larger_than_the_models_buffer(ball, renderer):
    small = render(ball, 50, 70, 0, renderer=renderer)
    large = render(ball, 500, 700, 0, renderer=renderer)
    assert large.shape[1] > ball.m.vis.global_.offwidth == 640
    assert scenes.psnr(small, large.reshape(50, 10, 70, 10, 3).mean(axis=(1, 3))) > 30
    assert_array_equal(render(ball, 50, 70, 0, renderer=renderer), small)


@pytest.mark.parametrize("size", [(1, 1), (1, 8192), (8192, 1), (3, 5)])
def test_every_pixel_of_an_odd_size_is_drawn(size):
    physics = Physics(model_xml('<camera name="down" pos="0 0 1" fovy=".001"/>'))
    np.testing.assert_allclose(render(physics, *size, "down", depth=True), 1, rtol=1e-4)


@EITHER
def test_drawing_changes_nothing_in_the_simulation(renderer):
    physics = pt.Physics.from_xml_string(model_xml())
    physics.step(200)
    physics.data.qpos[0] += 0.1  # A forward pass would show in what is derived from this.
    before = pickle.dumps((physics.model.ptr, physics.data.ptr))
    physics.render(*VIEW, scene_option=scenes.option_with("CONTACTFORCE"), renderer=renderer)
    assert pickle.dumps((physics.model.ptr, physics.data.ptr)) == before


def _add(field, index, amount):
    return lambda physics: np.add.at(getattr(physics.m, field), index, amount)


def _darken_textures(physics):
    physics.m.tex_data[:] //= 2


EDITS = {
    "qpos": ("skin", lambda physics: np.add.at(physics.d.qpos, 0, 0.3)),
    "geom_pos": ("primitives", _add("geom_pos", (1, 2), 0.3)),
    "plane_size": ("primitives", _add("geom_size", (0, 0), -1)),
    "light": ("primitives", _add("light_pos", (0, 0), -2)),
    "camera": ("primitives", _add("cam_fovy", 0, 20)),
    "material": ("materials", _add("mat_rgba", (4, 0), 0.7)),
    "texture": ("wrapped_textures", _darken_textures),
    "sky": ("sky_and_haze", _darken_textures),
    "height_field": ("height_field", _add("hfield_data", slice(5, 15), 0.5)),
    "height_field_size": ("height_field", _add("hfield_size", (0, 2), 0.3)),
    "mesh": ("mesh", _add("mesh_vert", 0, 0.2)),
    "mesh_faces": ("mesh_texcoords", _add("mesh_face", (1, 2), -3)),
    "mesh_normals": ("mesh_texcoords", _add("mesh_normal", 0, 0.7)),
    "mesh_texcoords": ("mesh_texcoords", _add("mesh_texcoord", 0, 0.3)),
}


@EITHER_IN_CI
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_shows_in_the_next_picture(name, renderer):
    scene, edit = EDITS[name]
    used, fresh = Physics(SCENES[scene]), Physics(SCENES[scene])
    before = render(used, *VIEW, renderer=renderer)
    edit(used)
    edit(fresh)
    after = render(used, *VIEW, renderer=renderer)
    assert (after != before).any()
    assert_array_equal(after, render(fresh, *VIEW, renderer=renderer))


def test_an_edit_to_any_one_row_of_a_large_texture_shows():
    large = """<texture name="big" type="2d" builtin="flat" width="8" height="256" rgb1="0 0 0"/>
               <material name="big" texture="big" emission="1"/>"""
    xml = model_xml("", assets=large, floor='size=".8 .8 .1" material="big"')
    used = Physics(xml)
    render(used, *VIEW)
    for row in range(0, 256, 15):
        fresh = Physics(xml)
        start = used.m.texture("big").adr[0] + row * 8 * 3
        used.m.tex_data[start : start + 8 * 3] = 255
        fresh.m.tex_data[:] = used.m.tex_data
        assert_array_equal(render(used, *VIEW), render(fresh, *VIEW))


@pytest.mark.parametrize("size", [3, 8, 30])
def test_an_edit_to_any_one_row_of_the_sky_shows_at_any_level_of_its_mipmap(size):
    sky = '<texture type="skybox" builtin="flat" width="100" rgb1="0 0 0" rgb2="0 0 0"/>'
    xml = model_xml("", assets=sky, floor='size="1 1 1" group="5"')
    used, changed = Physics(xml), 0
    rows = used.m.tex_data[used.m.tex_adr[-1] :].reshape(600, -1)
    black = render(used, size, size, 0)
    for row in range(500, 600, 3):  # the face ahead
        rows[row], fresh = 255, Physics(xml)
        fresh.m.tex_data[:] = used.m.tex_data
        assert_array_equal(picture := render(used, size, size, 0), render(fresh, size, size, 0))
        rows[row], changed = 0, changed + (picture != black).any()
        assert_array_equal(render(used, size, size, 0), black)
    assert changed > 5


def test_a_reloaded_model_is_the_one_drawn():
    physics = pt.Physics.from_xml_string(model_xml())
    physics.render(*VIEW)
    physics.reload_from_xml_string(SCENES["mesh"])
    assert_array_equal(physics.render(*VIEW), render(Physics(SCENES["mesh"]), *VIEW))


@pytest.mark.parametrize("name", ["sky_and_haze", "skin", "transparency", "height_field"])
def test_a_picture_does_not_depend_on_those_before_it(name):
    physics = Physics(SCENES[name])
    first = render(physics, *VIEW)
    render(physics, 50, 20, -1, scene_option=scenes.option_with("CONTACTPOINT", "JOINT"))
    render(physics, 8, 8, 0, segmentation=True)
    assert_array_equal(render(physics, *VIEW), first)


@EITHER_IN_CI
def test_threads_may_draw_one_physics_at_once(renderer):
    physics = Physics(SCENES["mesh"])

    def draw(size):
        return render(physics, size, 60, 0, renderer=renderer)

    sizes = range(40, 52)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pictures = list(pool.map(draw, sizes))
    for size, picture in zip(sizes, pictures, strict=True):
        assert_array_equal(picture, draw(size))


@EITHER
def test_a_physics_that_has_drawn_pickles_and_is_freed(renderer):
    physics = pt.Physics.from_xml_string(model_xml())
    physics.render(*VIEW, renderer=renderer)
    assert_array_equal(pickle.loads(pickle.dumps(physics)).render(*VIEW), physics.render(*VIEW))
    alive = weakref.ref(physics.data.ptr)
    physics.free()
    gc.collect()
    assert alive() is None


def test_a_weak_proxy_is_drawn(ball):
    assert_array_equal(render(weakref.proxy(ball), *VIEW), render(ball, *VIEW))


def test_a_tracking_camera_follows_its_body_far_from_the_origin():
    physics = suite.load("walker", "walk").physics
    near = physics.render(*VIEW, segmentation=True)[..., 0]
    physics.named.data.qpos["rootx"] += 200
    assert (near > 0).sum() > 20
    assert (physics.render(*VIEW, segmentation=True)[..., 0] != near).sum() <= 2


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("name", ["skin", "cloth", "sky_and_haze"])
def test_a_state_that_is_not_finite_is_survived(name, value):
    physics = Physics(SCENES[name])
    sound = render(physics, *VIEW)
    physics.d.qpos[0] = value
    render(physics, *VIEW)
    physics.d.qpos[0] = physics.m.qpos0[0]
    assert_array_equal(render(physics, *VIEW), sound)


BEYOND_BUILTIN = {
    "text overlays": {"overlays": [TextOverlay("a", "b")]},
    "text labels": {"scene_option": scenes.option_with(label=mujoco.mjtLabel.mjLABEL_BODY)},
    "wireframe": {"render_flag_overrides": {"wireframe": True}},
    "a frame": {"scene_callback": lambda physics, scene: setattr(scene, "framewidth", 3)},
}


@pytest.mark.parametrize("name", BEYOND_BUILTIN)
def test_what_the_builtin_renderer_cannot_draw_goes_to_opengl_or_raises(ball, name):
    options, view = BEYOND_BUILTIN[name], (60, 80, 0)
    picture = render(ball, *view, **options)
    assert_array_equal(picture, render(ball, *view, renderer="opengl", **options))
    assert (picture != render(ball, *view, renderer="opengl")).any()
    with pytest.raises(ValueError, match=f'cannot draw.*{name}.*renderer="opengl"'):
        render(ball, *view, renderer="builtin", **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"camera_id": "frnt"}, ValueError, "did you mean 'front'"),
        ({"camera_id": 1}, ValueError, "unknown camera 1.*0 for front"),
        ({"camera_id": -2}, ValueError, "-1 for the free camera"),
        ({"camera_id": 0.0}, TypeError, "camera_id is 0.0"),
        ({"height": 0}, ValueError, "height is 0"),
        ({"width": -3}, ValueError, "width is -3"),
        ({"width": 8193}, ValueError, "from 1 to 8192"),
        ({"height": 84.0}, TypeError, "whole number"),
        ({"depth": True, "segmentation": True}, ValueError, "one at a time"),
        ({"depth": True, "overlays": [TextOverlay()]}, ValueError, "only to colour"),
        ({"render_flag_overrides": {"shadows": False}}, ValueError, "did you mean 'shadow'"),
        ({"scene_option": {}}, TypeError, "MjvOption"),
        ({"renderer": "gl"}, ValueError, "builtin, opengl"),
    ],
)
def test_bad_input_is_refused_by_name(ball, arguments, error, message):
    with pytest.raises(error, match=message):
        render(ball, **arguments)


def test_a_bad_variable_is_refused_by_name(ball, monkeypatch):
    monkeypatch.setenv("PHYSICS_TASKS_RENDERER", "vulkan")
    with pytest.raises(ValueError, match="PHYSICS_TASKS_RENDERER 'vulkan'"):
        render(ball)


def test_a_callbacks_mesh_must_exist(ball):
    with pytest.raises(ValueError, match="name nothing in the model"):
        render(ball, scene_callback=scenes.add_geom(mujoco.mjtGeom.mjGEOM_MESH, 1))
