"""Gymnasium's model files, read from the installed package without importing it."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import gymnasium_rules
from physics_tasks.errors import needs_extra, require_positive, unknown
from physics_tasks.models import files
from physics_tasks.physics import controls

View = Mapping[str, Array]

# Gymnasium sets these on a free camera too, where MuJoCo does not read them.
_UNREAD = ("trackbodyid", "fixedcamid", "type")
_IN_EXTENTS = ("znear", "zfar", "fogstart", "fogend", "shadowclip")
_EXTENTS_AWAY = 1.5  # MuJoCo's free camera starts this far from what it looks at.


def find(xml_file: files.FilePath) -> Path:
    """A file of Gymnasium's own, unless the path is absolute or starts with "." or "~"."""
    if (name := os.fspath(xml_file)).startswith((".", "~")) or Path(name).is_absolute():
        return Path(name).expanduser()
    with needs_extra("gymnasium"):
        if (package := importlib.util.find_spec("gymnasium")) is None or package.origin is None:
            raise ModuleNotFoundError("No module named 'gymnasium'", name="gymnasium")
    own = Path(package.origin).parent / "envs" / "mujoco" / "assets" / name
    return Path(name) if not own.exists() and Path(name).exists() else own


def load(xml_file: files.FilePath, lagging: Iterable[str], view: View) -> mujoco.MjModel:
    """The model, with named actuators and Gymnasium's free camera. It moves as in the file.

    Args:
        lagging: The derived fields that the task reads as `mj_step` leaves them.
        view: Gymnasium's `default_camera_config`.
    """
    file = files.ModelFile(find(xml_file))
    spec = file.spec()
    spec.add_text(name=gymnasium_rules.TEXT, data=" ".join(["qacc", *lagging]))
    as_written = file.compile(spec)
    for actuator, joint in zip(spec.actuators, controls.joint_names(as_written), strict=True):
        actuator.name = actuator.name or joint
    _aim_free_camera(spec, as_written, view)
    return file.compile(spec)


def _aim_free_camera(spec: mujoco.MjSpec, model: mujoco.MjModel, view: View) -> None:
    """Its distance follows from the model's extent, which is also the unit of some settings."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    pose = {"lookat": np.median(data.geom_xpos, axis=0), "distance": model.stat.extent}
    pose |= {"azimuth": 90, "elevation": -45}
    for name in view.keys() - pose.keys() - set(_UNREAD):
        raise ValueError(unknown("entry of default_camera_config", name, pose))
    pose |= view
    extent = require_positive("the camera's distance", pose["distance"]) / _EXTENTS_AWAY
    spec.stat.center, spec.stat.extent = pose["lookat"], extent
    spec.visual.global_.azimuth, spec.visual.global_.elevation = pose["azimuth"], pose["elevation"]
    for name in _IN_EXTENTS:
        setattr(spec.visual.map, name, getattr(model.vis.map, name) * model.stat.extent / extent)
