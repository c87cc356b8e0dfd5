"""The cameras to choose from: the model's own, one that follows the robot, and a free one."""

import mujoco
import numpy as np

from physics_tasks.errors import unknown


def names(model: mujoco.MjModel) -> list[str]:
    """A camera's place in this list is its id."""
    own = [model.camera(i).name or f"camera {i}" for i in range(model.ncam)]
    return [*own, "follow", "free"]


def find(model: mujoco.MjModel, camera: int | str | None) -> int:
    """The place of a camera given by name or id. By default it is the first of `names`."""
    known = names(model)
    if camera is None:
        return 0 if model.ncam or _roams(model) else len(known) - 1
    if camera in known:
        return known.index(str(camera))
    if isinstance(camera, int) and -1 <= camera < model.ncam:
        return camera % len(known)
    raise ValueError(unknown("camera", camera, known))


def aim(camera: mujoco.MjvCamera, model: mujoco.MjModel, place: int) -> None:
    """Makes `camera` the one at this place in `names`."""
    mujoco.mjv_defaultFreeCamera(model, camera)
    if place < model.ncam:
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, place
    elif place == model.ncam:
        camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, _robot(model)


def loosen(
    camera: mujoco.MjvCamera, model: mujoco.MjModel, data: mujoco.MjData, sideways: bool
) -> int:
    """Makes a camera one that the mouse can turn, looking the same way. Returns its place.

    The model's own cannot turn, and only the free one can also move `sideways`.
    """
    place = model.ncam + (sideways or not _roams(model))
    robot = data.subtree_com[_robot(model)]
    if camera.type == mujoco.mjtCamera.mjCAMERA_FIXED:
        eye, forward = data.cam_xpos[camera.fixedcamid], -data.cam_xmat[camera.fixedcamid, 2::3]
        aim(camera, model, place)
        camera.distance = max((robot - eye) @ forward, 0.1 * model.stat.extent)
        camera.lookat = eye + camera.distance * forward
        camera.azimuth = np.degrees(np.arctan2(forward[1], forward[0]))
        camera.elevation = np.degrees(np.arcsin(forward[2].clip(-1, 1)))
    elif camera.type == mujoco.mjtCamera.mjCAMERA_TRACKING and sideways:
        camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_FREE, -1
        camera.lookat = robot
    return model.ncam + (camera.type == mujoco.mjtCamera.mjCAMERA_FREE)


def _robot(model: mujoco.MjModel) -> int:
    """The heaviest body that moves, with all that hangs on it."""
    return int(np.argmax(model.body_subtreemass * (model.body_weldid > 0)))


def _roams(model: mujoco.MjModel) -> bool:
    """Whether anything can go far away."""
    slides = (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE) & (model.jnt_limited == 0)
    return bool(slides.any() or (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any())
