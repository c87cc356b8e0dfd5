import copy
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from mujoco.studio import launch_thread, ux, viewer_protocol
from mujoco.studio.dear_imgui import dear_imgui as imgui

from physics_tasks.tools.viewer import cameras
from physics_tasks.tools.viewer.controls import Controls
from physics_tasks.tools.viewer.mouse import Grip
from physics_tasks.tools.viewer.scene import Scene
from tests.tools.viewer import puck

XML = """
<mujoco>
  <asset><hfield name="ground" nrow="2" ncol="2" size="1 1 1 1"/></asset>
  <worldbody>
    <geom type="hfield" hfield="ground"/>
    <geom name="target" size="0.1"/>
    <body pos="0 0 3"><joint type="slide"/><geom size="0.1"/></body>
  </worldbody>
</mujoco>
"""


class Blind(viewer_protocol.Viewer):
    """Studio's handling of messages, with nothing to draw on."""

    prepare_next_frame = sync = get_drop_file = upload_image = None


def test_studio_follows_the_state_and_every_edit_of_the_model():
    model = mujoco.MjModel.from_xml_string(XML)
    data, original = mujoco.MjData(model), copy.copy(model)
    endpoint, _ = launch_thread.make_thread_endpoints()
    studio = Blind(viewer_protocol.ViewerConfig(), endpoint, model=model)
    scene, loaded = Scene(model, studio.dispatch), studio.model

    for position in ([1, 2, 3], original.geom_pos[1]):
        model.geom_pos[1], data.qpos = position, position[2]
        scene.new_episode(model)
        scene.show(model, data)
        np.testing.assert_array_equal(studio.data.geom_xpos[1], position)
        assert studio.data.qpos == data.qpos
    assert studio.model is loaded

    model.hfield_data[:] = 0.5
    scene.new_episode(model)
    scene.show(model, data)
    np.testing.assert_array_equal(studio.model.hfield_data, 0.5)


@pytest.mark.parametrize(("sideways", "name"), [(False, "follow"), (True, "free")])
def test_a_camera_of_the_model_gives_way_to_one_that_turns_and_looks_the_same_way(sideways, name):
    tilted = 'pos="2 1 2" zaxis="2 1 2"'
    model = mujoco.MjModel.from_xml_string(puck.XML.replace('pos="0 0 2"', tilted))
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    cameras.aim(camera := mujoco.MjvCamera(), model, 0)
    assert cameras.names(model)[cameras.loosen(camera, model, data, sideways)] == name
    eye = ux.view_camera(model, data, camera, 1)
    np.testing.assert_allclose([*eye.pos, *3 * eye.forward], [2, 1, 2, -2, -1, -2], atol=1e-5)
    assert cameras.names(model)[cameras.loosen(camera, model, data, sideways=True)] == "free"


@pytest.mark.usefixtures("gui")
@pytest.mark.parametrize(
    ("wheel", "ctrl", "kind"), [(0, False, "FIXED"), (1, True, "FIXED"), (1, False, "TRACKING")]
)
def test_the_mouse_leaves_a_camera_that_it_cannot_move(monkeypatch, wheel, ctrl, kind):
    model, controls = mujoco.MjModel.from_xml_string(puck.XML), Controls([], camera=0)
    endpoint, _ = launch_thread.make_thread_endpoints()
    studio = Blind(viewer_protocol.ViewerConfig(), endpoint, model=model, plugins=[controls])
    studio.dispatch(viewer_protocol.ViewerInitEvent(viewer=studio))
    studio.client_camera = object()  # As with a page, which moves the camera itself.
    monkeypatch.setattr(imgui, "GetIO", lambda: SimpleNamespace(MouseWheel=wheel, KeyCtrl=ctrl))
    controls._move_camera()
    assert studio.camera.type == getattr(mujoco.mjtCamera, f"mjCAMERA_{kind}")


@pytest.mark.parametrize("camera", ["above", "free"])
@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_a_held_point_goes_where_the_pointer_is(camera, projection):
    xml = puck.XML.replace('name="above"', f'name="above" projection="{projection}" fovy="4"')
    model = mujoco.MjModel.from_xml_string(xml)
    endpoint, _ = launch_thread.make_thread_endpoints()
    studio, grip = Blind(viewer_protocol.ViewerConfig(), endpoint, model=model), Grip()
    cameras.aim(studio.camera, model, cameras.find(model, camera))

    # At one height in the picture, the puck's top is at one depth.
    grip.take(studio, 0.6, 0.55, 1.5)
    there = studio.perturb.localpos.copy()
    grip.take(studio, 0.4, 0.55, 1.5)
    grip.pull(studio, 0.6, 0.55, 1.5)
    assert (studio.perturb.select, studio.perturb.active) == (1, 1)
    assert np.linalg.norm(there - studio.perturb.localpos) > 0.01
    np.testing.assert_allclose(studio.perturb.refselpos, there, atol=1e-4)
