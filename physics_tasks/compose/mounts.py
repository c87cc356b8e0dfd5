"""Where a model goes that is mounted on a site of a scene."""

from typing import TypeAlias

import mujoco
import numpy as np

from physics_tasks.compose import rotations
from physics_tasks.physics.physics import Physics

Pose: TypeAlias = tuple[np.ndarray, np.ndarray]  # A position and a unit quaternion.

_ORIENTATION = mujoco.mjtOrientation


def frame_at(site: mujoco.MjsSite, pose: Pose) -> mujoco.MjsFrame:
    """A new frame, at a pose in a site's own, to attach a model to.

    When MuJoCo attaches to the site itself, it reads the site's angles in the scene's units and
    order, and not in those of the model that the site came from. It also ignores `fromto`.
    """
    position, quaternion = _composed(_in_parent(site), pose)
    frame = site.parent.add_frame(pos=position, quat=quaternion)
    if site.frame is not None:
        frame.set_frame(site.frame)
    return frame


def seen_from_world(physics: Physics, site: str, pose: Pose) -> Pose:
    """A pose in a site's frame, as one in the world's."""
    data = physics.named.data
    return _composed((data.site_xpos[site], data.site_xquat[site]), pose)


def _composed(outer: Pose, inner: Pose) -> Pose:
    offset = rotations.to_world(inner[0], rotations.matrix(outer[1]))
    return outer[0] + offset, rotations.product(outer[1], inner[1])


def _in_parent(site: mujoco.MjsSite) -> Pose:
    """A site's pose in its frame or its body, as the compiler will work it out."""
    if not np.isnan(site.fromto[0]):
        start, end = site.fromto.reshape(2, 3)
        mujoco.mju_quatZ2Vec(quaternion := np.empty(4), start - end)
        return (start + end) / 2, quaternion
    if site.alt.type == _ORIENTATION.mjORIENTATION_QUAT:
        return site.pos, site.quat / np.linalg.norm(site.quat)
    degree, sequence = site.compiler.degree, site.compiler.eulerseq
    return site.pos, np.array(mujoco.MjSpec.resolve_orientation(degree, sequence, site.alt))
