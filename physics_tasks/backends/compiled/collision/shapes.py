"""Contacts between planes, spheres and capsules, and the tests that rule other contacts out."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import mujoco

from physics_tasks.jit.functions import clip, sqrt, where
from physics_tasks.jit.memory import Doubles, Reals, Vector, zeros
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import dot

PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
SPHERE, CAPSULE = int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CAPSULE)
POINT_SIZE = 10


class Shape(NamedTuple):
    """A geom in the world. Its bounding box has its axes, and `centre` and `extent`."""

    position: Vector
    rotation: Vector
    size: Vector
    centre: Vector
    extent: Vector

    @property
    def axis(self) -> Vector:
        """A plane's normal, or the direction of a capsule."""
        return self.rotation[:, 2]


class Point(NamedTuple):
    """A point of contact, as `mjPreContact`.

    The normal points at the second geom, and the tangent may be 0.
    """

    distance: Real
    position: Vector
    normal: Vector
    tangent: Vector

    @staticmethod
    def read(memory: Reals | Doubles) -> "Point":
        values = memory.read(POINT_SIZE)
        return Point(values[0], values[1:4], values[4:7], values[7:])

    def flat(self) -> list[Real]:
        return [self.distance, *self.position, *self.normal, *self.tangent]


# The contacts, near or far, and the lanes that are too degenerate for them to be MuJoCo's.
Found: TypeAlias = tuple[list[Point], Mask]


def _on_plane(plane: Shape, centre: Vector, radius: Real, tangent: Vector) -> Point:
    distance = dot(plane.axis, centre - plane.position) - radius
    return Point(distance, centre - plane.axis * (radius + distance * 0.5), plane.axis, tangent)


def plane_sphere(plane: Shape, ball: Shape) -> Found:
    return [_on_plane(plane, ball.position, ball.size[0], zeros(3))], Mask.of(False)


def plane_capsule(plane: Shape, rod: Shape) -> Found:
    ends = (rod.position + rod.axis * reach for reach in (rod.size[1], -rod.size[1]))
    return [_on_plane(plane, end, rod.size[0], rod.axis) for end in ends], Mask.of(False)


def _balls(first: Shape, second: Shape, start: Vector, end: Vector) -> Found:
    """Two points of the geoms' cores. Where they all but meet, MuJoCo has rules of its own."""
    span, radii = end - start, first.size[0] + second.size[0]
    length = sqrt(dot(span, span))
    distance, normal = length - radii, span * (1 / length)
    position = start + normal * (first.size[0] + distance * 0.5)
    return [Point(distance, position, normal, zeros(3))], length < radii * 1e-6


def sphere_sphere(first: Shape, second: Shape) -> Found:
    return _balls(first, second, first.position, second.position)


def sphere_capsule(ball: Shape, rod: Shape) -> Found:
    along = clip(dot(rod.axis, ball.position - rod.position), -rod.size[1], rod.size[1])
    return _balls(ball, rod, ball.position, rod.position + rod.axis * along)


def capsule_capsule(first: Shape, second: Shape) -> Found:
    """The nearest points p₁ + s a₁ and p₂ + t a₂. Parallel capsules touch in two places."""
    offset, cosine = second.position - first.position, dot(first.axis, second.axis)
    (h1, h2), sine_squared = (first.size[1], second.size[1]), 1 - cosine * cosine
    along1, along2 = dot(first.axis, offset), dot(second.axis, offset)
    s = clip((along1 - cosine * along2) / sine_squared, -h1, h1)
    t = clip(s * cosine - along2, -h2, h2)
    s = clip(along1 + t * cosine, -h1, h1)
    ends = first.position + first.axis * s, second.position + second.axis * t
    points, crossing = _balls(first, second, *ends)
    least = 1e-14 / ((h1 * h2) * (h1 * h2))  # MuJoCo's test is not relative to their lengths.
    return points, crossing | (sine_squared < where(least > 1e-9, least, 1e-9))


COLLIDERS: dict[tuple[int, int], Callable[[Shape, Shape], Found]] = {
    (PLANE, SPHERE): plane_sphere,
    (PLANE, CAPSULE): plane_capsule,
    (SPHERE, SPHERE): sphere_sphere,
    (SPHERE, CAPSULE): sphere_capsule,
    (CAPSULE, CAPSULE): capsule_capsule,
}


def box_near_plane(plane: Shape, other: Shape, margin: Real) -> Mask:
    reach = dot(abs(other.rotation.T @ plane.axis), other.extent)
    return dot(plane.axis, other.centre - plane.position) - reach <= margin


def boxes_near(first: Shape, second: Shape, margin: Real) -> Mask:
    """Whether no face of either bounding box parts them."""
    spread, offset = abs(first.rotation.T @ second.rotation), second.centre - first.centre
    near = Mask.of(True)
    for own, other, reach in ((first, second, spread), (second, first, spread.T)):
        for gap in abs(own.rotation.T @ offset) - own.extent - reach @ other.extent:
            near &= gap <= margin
    return near
