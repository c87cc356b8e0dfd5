"""Terms of where a part is, and of how it moves."""

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names, rotations
from physics_tasks.compose.term import term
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


def linear_velocity(physics: Physics, part: str) -> Array:
    """`cvel` is a body's velocity at the centre of mass c of its tree: v(p) = v + ω × (p - c)."""
    data, frame = physics.data, names.frame(physics.model, part)
    offset = locate(physics, part) - data.subtree_com[..., frame.root, :]
    motion = data.cvel[..., frame.body, :]
    return motion[..., 3:] + rotations.cross(motion[..., :3], offset)


def _along(physics: Physics, vector: Array, axes: str, seen_from: str | None = None) -> Array:
    if axes not in _AXES:
        raise ValueError(unknown("axes", axes, _AXES))
    if seen_from is not None:
        vector = arrays.in_frame(vector, rotation(physics, seen_from))
    return vector[..., _AXES[axes]][()]


@term
def position(physics: Physics, part: str, axes: str = "xyz", seen_from: str | None = None) -> Array:
    """A part's position, in the world or in the frame of another part.

    `axes` is "xyz" or "xy" for a vector, and "x", "y" or "z" for a number.
    """
    point = locate(physics, part)
    if seen_from is not None:
        point = point - locate(physics, seen_from)
    return _along(physics, point, axes, seen_from)


@term
def height(physics: Physics, part: str) -> Array:
    """A part's z coordinate."""
    return _along(physics, locate(physics, part), "z")


@term
def orientation(physics: Physics, part: str) -> Array:
    """A part's rotation matrix, as 9 numbers."""
    return rotation(physics, part)


@term
def velocity(physics: Physics, part: str, axes: str = "xyz", seen_from: str | None = None) -> Array:
    """A part's linear velocity in the world, along the world's axes or those of `seen_from`."""
    return _along(physics, linear_velocity(physics, part), axes, seen_from)


@term
def angular_velocity(
    physics: Physics, part: str, axes: str = "xyz", seen_from: str | None = None
) -> Array:
    """A part's angular velocity in the world, along the world's axes or those of `seen_from`."""
    spin = physics.data.cvel[..., names.frame(physics.model, part).body, :3]
    return _along(physics, spin, axes, seen_from)


@term
def gravity(physics: Physics, part: str, axes: str = "xyz") -> Array:
    """The direction of gravity along a part's own axes: (0, 0, -1) when it is upright."""
    pull = physics.model.opt.gravity
    length = np.maximum(arrays.norm(pull), 1e-300)[..., None]  # Without gravity it is 0.
    return _along(physics, rotations.to_local(pull / length, rotation(physics, part)), axes)


@term
def distance(physics: Physics, part: str, other: str) -> Array:
    """The distance between the origins of two parts."""
    return arrays.distance(locate(physics, part), locate(physics, other))


@term
def upright(physics: Physics, part: str) -> Array:
    """(1 + cos tilt) / 2 of a part's z axis: 1 upright, 0.5 on its side and 0 upside down."""
    return (1 + rotation(physics, part)[..., 8]) / 2
