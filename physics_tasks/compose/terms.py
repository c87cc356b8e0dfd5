"""The usual terms: readings to observe, and rewards and conditions made from them.

Each call here returns a function of the physics. A `part` is the name of a body, site or geom, or
of an entity, which stands for its first body. Vectors lie along the world's axes.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.term import Combination, Reader, combination, term
from physics_tasks.errors import unknown
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics
from physics_tasks.rewards import tolerance

_AXES = {"x": 0, "y": 1, "z": 2, "xy": slice(2), "xyz": slice(3)}


def _locate(physics: Physics, part: str) -> Array:
    """A part's position."""
    frame = names.frame(physics.model, part)
    return getattr(physics.data, frame.position)[..., frame.id, :]


def _rotation(physics: Physics, part: str) -> Array:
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
    point = _locate(physics, part)
    if seen_from is not None:
        point = arrays.in_frame(point - _locate(physics, seen_from), _rotation(physics, seen_from))
    return _along(point, axes)


@term
def height(physics: Physics, part: str) -> Array:
    """A part's z coordinate."""
    return _along(_locate(physics, part), "z")


@term
def orientation(physics: Physics, part: str) -> Array:
    """A part's rotation matrix, as 9 numbers."""
    return _rotation(physics, part)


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
    return arrays.distance(_locate(physics, part), _locate(physics, other))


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
    parts = [arrays.as_array(reader(physics)).reshape(shape) for reader in readers]
    return np.concatenate(parts, axis=-1, dtype=float)


@per_model
def _height_field(model: Model, geom_name: str) -> int:
    geom = model.name2id(geom_name, "geom")
    if model.ptr.geom_type[geom] != int(mujoco.mjtGeom.mjGEOM_HFIELD):
        raise ValueError(f"the geom {geom_name!r} is not a height field: on a plane, use height()")
    return int(model.ptr.geom_dataid[geom])


@term
def terrain_heights(
    physics: Physics, part: str, offsets: Sequence[Sequence[float]], terrain: str = "floor"
) -> Array:
    """How far the ground is above a part (so negative, below it) at each (x, y) offset from it.

    The offsets lie along the terrain's axes. Heights are bilinear between the field's points, and
    beyond its edge are those of the edge.
    """
    model, field = physics.model, _height_field(physics.model, terrain)
    axes = _rotation(physics, terrain).reshape(*physics.batch_shape, 3, 3)
    point = (_locate(physics, part) - _locate(physics, terrain))[..., None, :] @ axes
    size, columns = model.hfield_size[..., field, None, :], model.hfield_ncol[field]
    last = np.array([columns, model.hfield_nrow[field]]) - 1
    place = ((point[..., :2] + offsets) / size[..., :2] + 1).clip(0, 2) * (last / 2)
    cell = np.minimum(place.astype(int), last - 1)
    x, y = np.moveaxis(place - cell, -1, 0)
    first = model.hfield_adr[field] + cell[..., 1] * columns + cell[..., 0]
    data = np.broadcast_to(model.hfield_data, (*physics.batch_shape, model.nhfielddata))
    a, b, c, d = (np.take_along_axis(data, first + k, -1) for k in (0, 1, columns, columns + 1))
    level = (a * (1 - x) + b * x) * (1 - y) + (c * (1 - x) + d * x) * y
    return level * size[..., 2] - point[..., 2]


@term
def constant(physics: Physics, value: float) -> Array:
    """The same number at every step."""
    return np.full(physics.batch_shape, float(value))[()]


@term
def within(
    physics: Physics,
    reader: Reader,
    low: float = -math.inf,
    high: float = math.inf,
    margin: float = 0,
    **shape: Any,
) -> Array:
    """1 while a term lies between two bounds, and falling outside them, as `rewards.tolerance`."""
    return tolerance(reader(physics), (low, high), margin, **shape)


@term
def near(
    physics: Physics, part: str, other: str, radius: float = 0, margin: float = 1, **shape: Any
) -> Array:
    """1 while two parts are within `radius` of each other, and 0.1 at `margin` metres more."""
    gap = arrays.distance(_locate(physics, part), _locate(physics, other))
    return tolerance(gap, (0, radius), margin, **shape)


@term
def upright(physics: Physics, part: str) -> Array:
    """(1 + cos tilt) / 2 of a part's z axis: 1 upright, 0.5 on its side and 0 upside down."""
    return (1 + _rotation(physics, part)[..., 8]) / 2


@per_model
def _control_limits(model: Model, entity: str | None) -> tuple[np.ndarray, ...]:
    raw, chosen = model.ptr, names.controls(model, entity)
    limits = np.where(raw.actuator_ctrllimited[:, None], raw.actuator_ctrlrange, (-np.inf, np.inf))
    return chosen, *limits[chosen].T


@term
def effort(physics: Physics, entity: str | None = None) -> Array:
    """The sum of the squares of an entity's controls, or of all, each clamped as MuJoCo does."""
    chosen, low, high = _control_limits(physics.model, entity)
    applied = np.minimum(np.maximum(physics.data.ctrl.take(chosen, axis=-1), low), high)
    return arrays.dot(applied, applied)


def total(**parts: Reader) -> Combination:
    """The sum of named terms, as in `total(speed=speed, effort=-0.1 * effort())`."""
    return combination(operator.add, parts)


def product(**parts: Reader) -> Combination:
    """The product of named terms."""
    return combination(operator.mul, parts)
