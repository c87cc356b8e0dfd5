"""Where rays o + t·d enter a shape, worked out in the shape's own frame.

Only the outside of a surface is hit, as with OpenGL's back-face culling. Each primitive gives
whether a ray meets it, at which t, and on which of its parts.
"""

from typing import TypeAlias

from physics_tasks.jit.control import branches, cases, loop
from physics_tasks.jit.functions import clip, maximum, minimum, sqrt, where
from physics_tasks.jit.lanes import Integers, pick
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import dot
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Rays, Shape, View
from physics_tasks.render.builtin.traversal import cast_at_mesh
from physics_tasks.render.builtin.views import ray

_Hit: TypeAlias = tuple[Mask, Real, Integers]


def _chord(o: Vector, d: Vector) -> tuple[Real, Real, Real]:
    """|o + t·d| = 1 at t = middle ± half, if `inside` is positive.

    Solved from the point of closest approach, which keeps a small, distant shape accurate.
    """
    inverse = 1 / maximum(dot(d, d), 1e-20)
    middle = -dot(o, d) * inverse
    closest = o + d * middle
    inside = 1 - dot(closest, closest)
    return middle, sqrt(maximum(inside, 0) * inverse), inside


def _sphere(o: Vector, d: Vector) -> _Hit:
    middle, half, inside = _chord(o, d)
    return inside > 0, middle - half, 0


def _capsule(o: Vector, d: Vector, half_length: Real) -> _Hit:
    """Enters the unit sphere on the axis that is nearest to where it enters the endless tube."""
    middle, half, _ = _chord(o[:2], d[:2])
    centre = clip(o[2] + d[2] * (middle - half), -half_length, half_length)
    return _sphere(o - vector(0, 0, centre), d)


def _slab(o: Real, d: Real) -> tuple[Real, Real]:
    """Where it enters and leaves −1 ≤ o + t·d ≤ 1."""
    inverse = 1 / where(d.equals(0), 1e-20, d)
    return -o * inverse - abs(inverse), -o * inverse + abs(inverse)


def _cylinder(o: Vector, d: Vector) -> _Hit:
    """The tube x² + y² ≤ 1 cut by the slab |z| ≤ 1. Part 0 is the side and 1 a cap."""
    (middle, half, inside), (cap, other_cap) = _chord(o[:2], d[:2]), _slab(o[2], d[2])
    enter, leave = maximum(middle - half, cap), minimum(middle + half, other_cap)
    return (inside > 0) & (enter <= leave), enter, pick(cap > middle - half, 1, 0)


def _box(o: Vector, d: Vector) -> _Hit:
    """It is in the cube [−1, 1]³ from its last entry into a slab to its first exit from one.

    The part is the axis of the face.
    """
    (x, y, z), (a, b, c) = zip(*map(_slab, o, d), strict=True)
    enter, leave = maximum(maximum(x, y), z), minimum(minimum(a, b), c)
    return enter <= leave, enter, pick(z.equals(enter), 2, pick(y.equals(enter), 1, 0))


def _plane(view: View, shape: Shape, o: Vector, d: Vector, shadow: bool) -> _Hit:
    """The rectangle in z = 0. Its part is that of a box's top.

    It stops a light's rays from behind too, and later by the polygon offset: else a wall that is
    lit from above would darken the floor at its foot.
    """
    t = -o[2] / d[2]
    x, y = abs(o[:2] + d[:2] * t)
    within = (x <= shape.half[0]) & (y <= shape.half[1])
    if not shadow:
        return within & (d[2] * shape.facing <= 0), t, 2
    placement = shape.placements[view.number]
    slope = maximum(abs(placement.right[2]), abs(placement.up[2])) / abs(d[2])
    return within, t + view.slope_offset * slope * where(view.orthographic, 1, t), 2


def _line(frame: Frame, view: View, shape: Shape, o: Vector, d: Vector) -> _Hit:
    """A segment of the z axis is hit where the ray passes within half its width, in pixels."""
    middle, _, _ = _chord(o[:2], d[:2])
    offset = o - vector(0, 0, clip(o[2] + d[2] * middle, 0, 2 * shape.half[2]))
    t = -dot(offset, d) / dot(d, d)
    gap, pixels = offset + d * t, 0.5 * shape.geom.size[0] * frame.visual.global_.linewidth
    radius = pixels * frame.pixel_height * where(view.orthographic, 1, t)
    return dot(gap, gap) <= radius * radius, t, 0


@subroutine
def cast(frame: Frame, view: View, rays: Rays, index: Int, shadow: bool) -> None:
    """Notes the shape in each ray that meets it beyond its `near`, and no later than its `depth`.

    `shadow` is for the rays of a light, which has one sample. Any hit sets its depth to -FAR_AWAY.
    """
    shape = frame.shapes[index]
    placement = shape.placements[view.number]
    primitives = {
        layout.PLANE: lambda o, d: _plane(view, shape, o, d, shadow),
        layout.CAPSULE: lambda o, d: _capsule(o, d, shape.half[2] - 1),
        layout.SPHERE: _sphere,
        layout.BOX: _box,
        layout.CYLINDER: _cylinder,
        layout.LINE: lambda o, d: _line(frame, view, shape, o, d),
    }
    for kind in cases(shape.kind, *primitives, layout.MESH):
        if kind == layout.MESH:
            cast_at_mesh(frame, view, rays, index, shadow)
            continue
        for orthographic in branches(view.orthographic):
            for number in [0] if shadow else loop(rays.count):
                one = rays.samples[number]
                meets, t, part = primitives[kind](*ray(placement, orthographic, one.x, one.y))
                meets &= (t > one.near) & (t <= one.depth)
                one.depth = where(meets, -FAR_AWAY if shadow else t, one.depth)
                if not shadow:
                    one.shape, one.part = pick(meets, index, one.shape), pick(meets, part, one.part)
