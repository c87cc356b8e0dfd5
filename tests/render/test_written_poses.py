"""A pose that a program writes to the data shows, and one that is only out of date does not."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import physics_tasks as pt
from physics_tasks.render import Camera, render
from tests.render.scenes import Physics, model_xml

VIEW = (30, 40, 0)
XML = model_xml(
    """<body name="ball" pos="0 0 .8"><freejoint/><geom size=".2"/>
         <geom type="box" size=".3 .1 .1" pos=".3 0 0" rgba="1 0 0 1"/>
         <site type="box" size=".1 .2 .1" pos="-.4 0 0" rgba="0 1 0 1"/></body>""",
    lights='<light pos="1 -1 4" dir="0 0 -1" cutoff="40"/>',
)
TURN = np.array([np.cos(0.2), 0, 0, np.sin(0.2)])


def turned(matrix):
    turn = np.zeros(9)
    mujoco.mju_quat2Mat(turn, TURN)
    return (matrix.reshape(3, 3) @ turn.reshape(3, 3)).ravel()


def turn_in_model(quaternion):
    mujoco.mju_mulQuat(quaternion, quaternion.copy(), TURN)


def shift(row):
    row += [0.25, 0, 0.25]


def turn(row):
    row[:] = turned(row)


def tilt(row):
    row[:] = [-0.6, 0, -0.8]


# A field of the data with a write to its last element, and the model's edit that looks the same.
WRITES = {
    "cam_xpos": (shift, "cam_pos", shift),
    "cam_xmat": (turn, "cam_quat", turn_in_model),
    "light_xpos": (shift, "light_pos", shift),
    "light_xdir": (tilt, "light_dir", tilt),
    "geom_xpos": (shift, "geom_pos", shift),
    "geom_xmat": (turn, "geom_quat", turn_in_model),
    "site_xpos": (shift, "site_pos", shift),
    "site_xmat": (turn, "site_quat", turn_in_model),
}


def stepped(backend="mujoco"):
    env = pt.load_model(mujoco.MjSpec.from_string(XML), backend=backend)
    env.reset()
    env.physics.step(3)
    return env.physics


def assert_alike(ours, expected):
    assert (ours != expected).any(axis=2).mean() < 0.005


@pytest.mark.parametrize("name", WRITES)
@pytest.mark.parametrize(
    ("renderer", "backend"),
    [
        ("builtin", "mujoco"),
        pytest.param("opengl", "mujoco", marks=pytest.mark.slow),
        pytest.param("builtin", "compiled", marks=pytest.mark.slow),
    ],
)
def test_a_write_looks_like_that_edit_to_the_model_until_the_next_step(name, renderer, backend):
    write, field, edit = WRITES[name]
    written, edited, plain = (stepped(backend) for _ in range(3))
    write(getattr(written.data, name)[-1])
    written.data.xpos, written.data.site_xmat  # noqa: B018 - They may be computed only now.
    edit(getattr(edited.model, field)[-1])
    a, b, c = (physics.render(*VIEW, renderer=renderer) for physics in (written, edited, plain))
    assert (b != c).any(axis=2).mean() > 0.005
    assert_alike(a, b)
    assert_array_equal(Camera(written, *VIEW, renderer=renderer).render(), a)
    for physics in (written, plain):
        physics.step()
    assert_array_equal(*(p.render(*VIEW, renderer=renderer) for p in (written, plain)))


def test_a_written_pose_leaves_the_others_to_follow_the_state_and_the_model():
    written, edited = stepped(), stepped()
    shift(written.data.cam_xpos[0])
    shift(edited.model.cam_pos[0])
    for physics in (written, edited):
        physics.data.qpos[0] += 0.5
        shift(physics.model.geom_pos[-1])
    assert_alike(written.render(*VIEW), edited.render(*VIEW))


@pytest.mark.parametrize("name", WRITES)
def test_a_write_shows_in_data_that_another_library_steps(name):
    write, field, edit = WRITES[name]
    written, edited = Physics(XML), Physics(XML)
    edit(getattr(edited.m, field)[-1])
    edited.m.geom_sameframe[:] = edited.m.site_sameframe[:] = 0
    for physics in (written, edited):
        physics.d.qvel[:] = 1e-5  # The poses lag behind the state, by too little to see.
        mujoco.mj_step(physics.m, physics.d)
    before = render(written, *VIEW)
    write(getattr(written.d, name)[-1])
    assert (render(written, *VIEW) != before).any()
    assert_alike(render(written, *VIEW), render(edited, *VIEW))


def test_poses_that_lag_are_not_taken_for_writes():
    lagging, current = Physics(XML), Physics(XML)
    lagging.d.qvel[:] = 100
    mujoco.mj_step(lagging.m, lagging.d)
    current.d.qpos[:] = lagging.d.qpos
    mujoco.mj_forward(current.m, current.d)
    assert_array_equal(render(lagging, *VIEW), render(current, *VIEW))


def test_cameras_and_lights_that_kinematics_alone_leaves_behind_are_not_taken_for_writes():
    xml = XML.replace("<freejoint/>", '<freejoint/><camera pos="0 -2 0" euler="80 0 0"/><light/>')
    ours, foreign, expected = pt.Physics.from_xml_string(xml), Physics(xml), Physics(xml)
    for physics in (ours, foreign, expected):
        physics.data.ptr.qpos[0] = 1
    for physics in (ours, foreign):
        mujoco.mj_kinematics(physics.model.ptr, physics.data.ptr)
        assert_array_equal(render(physics, 30, 40, 1), render(expected, 30, 40, 1))


def test_a_batch_refuses_the_write():
    with pytest.raises(ValueError, match="read-only"):
        stepped().batched(2, 1).data.cam_xpos[0] += 1
