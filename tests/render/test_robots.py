"""Menagerie's robots, as OpenGL draws them."""

import mujoco
import pytest

import physics_tasks as pt
from physics_tasks import robots
from physics_tasks.render import RENDERERS
from tests.render.scenes import psnr

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("menagerie")]

CAMERAS = {
    "unitree_go1": "tracking",
    "unitree_h1": -1,
    "unitree_g1": -1,
    "boston_dynamics_spot": -1,
    "franka_emika_panda": -1,
    "leap_hand": -1,
    "aloha": "overhead_cam",
}


@pytest.mark.parametrize("name", CAMERAS)
def test_a_robot_looks_as_in_opengl(name):
    physics = pt.Physics.from_model(robots.load(name, robots.scene_of(name)).compile())
    if physics.model.nkey:
        mujoco.mj_resetDataKeyframe(physics.model.ptr, physics.data.ptr, 0)
    view, outputs = (84, 84, CAMERAS[name]), ["rgb", "depth"]
    ours, theirs = (physics.render(*view, renderer=r, outputs=outputs) for r in RENDERERS)
    assert psnr(ours["rgb"], theirs["rgb"]) > 37
    assert (abs(ours["depth"] / theirs["depth"] - 1) < 0.01).mean() > 0.995
