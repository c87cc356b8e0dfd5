"""The cameras to choose from: the model's own, one that follows the robot, and a free one."""

import mujoco

from physics_tasks.errors import unknown


def names(model: mujoco.MjModel) -> list[str]:
    """A camera's place in this list is its id."""
    own = [model.camera(i).name or f"camera {i}" for i in range(model.ncam)]
    return [*own, "follow", "free"]


def find(model: mujoco.MjModel, camera: int | str | None) -> int:
    """The place of a camera given by name or id. By default it is the first of `names`."""
    known = names(model)
    if camera is None:
        slides = (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE) & (model.jnt_limited == 0)
        roams = slides.any() or (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any()
        return 0 if model.ncam or roams else len(known) - 1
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
        # The heaviest thing that moves is taken for the robot.
        moving = model.body_subtreemass * (model.body_weldid > 0)
        camera.type, camera.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, moving.argmax()
