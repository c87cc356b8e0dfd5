"""Terms that read joints, bodies, sensors and cameras. `terms` exports them."""

from typing import Any

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.term import Reader, term
from physics_tasks.errors import unknown
from physics_tasks.physics.physics import Physics

_AXES = {"x": 0, "y": 1, "z": 2, "xy": slice(2), "xyz": slice(3)}


def locate(physics: Physics, part: str) -> Array:
    """A part's position."""
    frame = names.frame(physics.model, part)
    return getattr(physics.data, frame.position)[..., frame.id, :]


def rotation(physics: Physics, part: str) -> Array:
    """A part's rotation matrix, as 9 numbers."""
    frame = names.frame(physics.model, part)
    return getattr(physics.data, frame.orientation)[..., frame.id, :]


def _along(vector: Array, axes: str) -> Array:
    if axes not in _AXES:
        raise ValueError(unknown("axes", axes, _AXES))
    return vector[..., _AXES[axes]][()]


def _motion(physics: Physics, part: str) -> Array:
    frame = names.frame(physics.model, part)
    return physics.data.object_velocity(frame.id, frame.kind)


@term
def joint_positions(physics: Physics, *joints: str) -> Array:
    """The `qpos` of joints or entities, by default all. A free joint counts only if named."""
    return physics.data.qpos.take(names.addresses(physics.model, *joints)[0], axis=-1)


@term
def joint_velocities(physics: Physics, *joints: str) -> Array:
    """The `qvel` of joints or entities, by default all. A free joint counts only if named."""
    return physics.data.qvel.take(names.addresses(physics.model, *joints)[1], axis=-1)


@term
def position(physics: Physics, part: str, axes: str = "xyz", seen_from: str | None = None) -> Array:
    """A part's position, in the world or in the frame of another part.

    `axes` is "xyz" or "xy" for a vector, and "x", "y" or "z" for a number.
    """
    point = locate(physics, part)
    if seen_from is not None:
        point = arrays.in_frame(point - locate(physics, seen_from), rotation(physics, seen_from))
    return _along(point, axes)


@term
def height(physics: Physics, part: str) -> Array:
    """A part's z coordinate."""
    return _along(locate(physics, part), "z")


@term
def orientation(physics: Physics, part: str) -> Array:
    """A part's rotation matrix, as 9 numbers."""
    return rotation(physics, part)


@term
def velocity(physics: Physics, part: str, axes: str = "xyz") -> Array:
    """A part's linear velocity. `axes` is as for `position`."""
    return _along(_motion(physics, part)[..., 0, :], axes)


@term
def angular_velocity(physics: Physics, part: str, axes: str = "xyz") -> Array:
    """A part's angular velocity. `axes` is as for `position`."""
    return _along(_motion(physics, part)[..., 1, :], axes)


@term
def distance(physics: Physics, part: str, other: str) -> Array:
    """The distance between the origins of two parts."""
    return arrays.distance(locate(physics, part), locate(physics, other))


@term
def sensor(physics: Physics, name: str) -> Array:
    """The reading of one of the model's sensors, as a vector."""
    return physics.named.data.sensordata[name]


@term
def controls(physics: Physics, entity: str | None = None) -> Array:
    """The latest controls of an entity, by default of all."""
    return physics.data.ctrl.take(names.controls(physics.model, entity), axis=-1)


@term
def image(
    physics: Physics, camera: int | str, height: int = 84, width: int = 84, **options: Any
) -> Array:
    """A camera's picture. The options, such as `depth`, are those of `Physics.render`."""
    return physics.render(height, width, camera, **options)


@term
def joined(physics: Physics, *readers: Reader) -> Array:
    """Several terms as one vector of floats."""
    shape = (*physics.batch_shape, -1)
    parts = [np.asarray(reader(physics)).reshape(shape) for reader in readers]
    return np.concatenate(parts, axis=-1, dtype=float)
