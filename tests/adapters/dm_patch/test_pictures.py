"""Under the patch dm_control draws with the built-in renderer, and starts no OpenGL."""

import mujoco
import numpy as np
import pytest
from dm_control.mujoco import engine, wrapper
from dm_control.mujoco.wrapper.mjbindings import mjlib
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks.render import render
from tests.render.scenes import BALL, HILLS, SKY, model_xml

pytestmark = pytest.mark.usefixtures("patched")
VIEW = (30, 42, "front")
XML = model_xml(
    BALL + '<geom type="hfield" hfield="hills" pos="1 1 0"/>',
    assets=SKY + HILLS,
    floor='size="2 2 .1" material="tiles"',
)


@pytest.fixture
def physics():
    physics = engine.Physics.from_xml_string(XML)
    yield physics
    assert physics._contexts is None


def hiding_group_0():
    option = wrapper.MjvOption()
    option.geomgroup[0] = 0
    return option


def add_ball(physics, scene):
    scene.ngeom += 1
    size, pos, rgba = np.full(3, 0.3), np.array([-0.7, 0, 0.5]), np.ones(4, np.float32)
    kind = mujoco.mjtGeom.mjGEOM_SPHERE
    mujoco.mjv_initGeom(scene.geoms[-1], kind, size, pos, np.eye(3).ravel(), rgba)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"depth": True},
        {"segmentation": True},
        {"scene_option": hiding_group_0()},
        {"render_flag_overrides": {"shadow": False, mujoco.mjtRndFlag.mjRND_SKYBOX: False}},
        {"scene_callback": add_ball},
    ],
    ids=lambda options: "".join(options),
)
def test_physics_and_camera_give_our_picture(physics, options):
    wanted, options = render(physics, *VIEW, **options), dict(options)
    assert_array_equal(physics.render(*VIEW, **options), wanted, strict=True)
    assert np.array_equal(physics.render(*VIEW), wanted) == (not options)
    camera = engine.Camera(physics, *VIEW, scene_callback=options.pop("scene_callback", None))
    assert_array_equal(camera.render(**options), wanted, strict=True)


def test_a_movable_camera_keeps_its_pose_and_flags(physics):
    theirs, ours = engine.MovableCamera(physics, 30, 42), pt.render.MovableCamera(physics, 30, 42)
    for camera in (theirs, ours):
        camera.set_pose([0, 0, 0.5], 2, 30, -20)
        camera.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
    assert_array_equal(theirs.render(), ours.render())


def test_a_large_picture_is_the_same_on_several_threads(physics, monkeypatch):
    monkeypatch.setattr("physics_tasks.adapters.dm_patch.drawing.usable_processors", lambda: 3)
    assert_array_equal(physics.render(250, 402, 0), render(physics, 250, 402, 0))


@pytest.mark.parametrize(("kind", "name"), [("cam", "front"), ("light", "lamp"), ("geom", "ball")])
def test_a_pose_written_to_data_shows_as_the_same_move_in_the_model_does(physics, kind, name):
    before, moved = physics.render(*VIEW), physics.copy()
    getattr(physics.named.data, f"{kind}_xpos")[name, "x"] += 0.5
    if kind == "geom":
        moved.data.qpos[0] += 0.5
    else:
        getattr(moved.named.model, f"{kind}_pos")[name, "x"] += 0.5
    moved.forward()
    assert_array_equal(physics.render(*VIEW), moved.render(*VIEW))
    assert (physics.render(*VIEW) != before).any()


@pytest.mark.parametrize("through_call", [True, False])
@pytest.mark.parametrize(
    ("upload", "field"), [("mjr_uploadTexture", "tex_data"), ("mjr_uploadHField", "hfield_data")]
)
def test_an_upload_shows(physics, upload, field, through_call):
    before = physics.render(*VIEW)
    getattr(physics.model, field)[:] = 0
    with physics.contexts.gl.make_current() as context:
        function, pointers = (
            getattr(mjlib, upload),
            (physics.model.ptr, physics.contexts.mujoco.ptr),
        )
        context.call(function, *pointers, 0) if through_call else function(*pointers, 0)
    assert_array_equal(physics.render(*VIEW), render(physics.copy(), *VIEW))
    assert (physics.render(*VIEW) != before).any()


def test_a_reloaded_model_is_drawn(physics):
    physics.render(*VIEW)
    physics.reload_from_xml_string(model_xml())
    fresh = engine.Physics.from_xml_string(model_xml())
    assert_array_equal(physics.render(*VIEW), render(fresh, *VIEW))


def test_a_programs_change_to_the_camera_class_takes_effect(physics, monkeypatch):
    update = engine.Camera.update
    monkeypatch.setattr(engine.Camera, "update", lambda self, **_: update(self, hiding_group_0()))
    assert_array_equal(physics.render(*VIEW), render(physics, *VIEW, scene_option=hiding_group_0()))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"width": 641}, ValueError, "framebuffer width"),
        ({"camera_id": "frnt"}, wrapper.Error, "does not exist"),
        ({"camera_id": 1}, ValueError, "model has 1 fixed cameras"),
        ({"depth": True, "segmentation": True}, ValueError, "cannot both be"),
    ],
)
def test_mistakes_get_dm_controls_errors(physics, options, error, words):
    with pytest.raises(error, match=words):
        physics.render(**options)


def test_text_is_refused_if_the_builtin_renderer_was_named(physics, monkeypatch):
    monkeypatch.setenv("PHYSICS_TASKS_RENDERER", "builtin")
    with pytest.raises(ValueError, match="cannot draw text overlays"):
        physics.render(overlays=[engine.TextOverlay("a")])
