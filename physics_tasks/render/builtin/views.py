"""Rays from a view, and the culling of the shapes that a tile of them cannot meet.

A ray is named by a point (x, y) of the view's image plane, and its parameter is depth.
"""

from collections.abc import Iterator

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, when
from physics_tasks.jit.control import lanes as each_lane
from physics_tasks.jit.functions import minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Int, Mask, Number, Real, Whole
from physics_tasks.jit.vectors import choose, dot
from physics_tasks.render.builtin.layout import (
    FAR_AWAY,
    SIDES,
    Frame,
    Outlines,
    Placement,
    Rays,
    Shape,
    View,
)
from physics_tasks.render.builtin.maths import combined

Axes = tuple[Whole, Whole, Whole]


def ray(
    view: View | Placement, orthographic: Mask | bool, x: Real, y: Real, axes: Axes = (0, 1, 2)
) -> tuple[Vector, Vector]:
    """The origin and the direction, with their components in the order of `axes`."""
    origin, right, up, forward = (
        vector(*(view.floats(name)[axis] for axis in axes))
        for name in ("origin", "right", "up", "forward")
    )
    is_flat = Mask.of(orthographic)
    moved = choose(is_flat, origin, forward) + right * x + up * y
    return choose(is_flat, moved, origin), choose(is_flat, forward, moved)


def in_view(view: View, offset: Vector) -> Vector:
    """A world vector as (right, up, depth)."""
    return vector(dot(offset, view.right), dot(offset, view.up), dot(offset, view.forward))


def in_shape(shape: Shape, offset: Vector) -> Vector:
    return vector(*(dot(offset, shape.inverse[axis]) for axis in range(3)))


def place(frame: Frame, view: View, index: Int, margin: Real) -> None:
    """Sets a shape's placement and its outline."""
    shape = frame.shapes[index]
    placement = shape.placements[view.number]
    placement.origin = in_shape(shape, view.origin - shape.position)
    placement.right, placement.up = in_shape(shape, view.right), in_shape(shape, view.up)
    placement.forward = in_shape(shape, view.forward)
    set_outline(view, index, *_outline(frame, view, shape, margin))


def set_outline(view: View, index: Int, *sides: Number) -> None:
    """The sides are in the order of `SIDES`."""
    group, lane = lanes.group_and_lane(index)
    for name, side in zip(SIDES, sides, strict=False):
        view.outlines[group].floats(name)[lane] = side


def _outline(frame: Frame, view: View, shape: Shape, margin: Real) -> list[Real]:
    """Bounds the corners of its box, and the points where its edges cut the near plane."""
    signs = vector(*(lanes.by_lane(lambda n, bit=bit: 1 if n & bit else -1) for bit in (1, 2, 4)))  # type: ignore[misc]
    corner = in_view(
        view, combined(shape.position - view.origin, shape.axes, shape.centre + signs * shape.half)
    )
    near, bounds = frame.near, [Variable(Real.of(FAR_AWAY)) for _ in range(4)]

    def include(point: Vector, counts: Mask) -> None:
        x, y = point[:2] / where(view.orthographic, 1, point[2])
        for bound, value in zip(bounds, (x, -x, y, -y), strict=True):
            bound.value = minimum(where(counts, value, FAR_AWAY), bound.value)

    include(corner, corner[2] >= near)
    with when(is_behind := corner[2] < near):
        for axis in range(3):
            edge = in_view(view, shape.axes[axis]) * (-2 * signs[axis] * shape.half[axis])
            cut = corner + edge * ((near - corner[2]) / edge[2])
            include(vector(cut[0], cut[1], near), is_behind & (corner[2] + edge[2] >= near))
    left, right, bottom, top = (lanes.lowest(bound.value) - margin for bound in bounds)
    return [left, -right, bottom, -top]


def _overlap(outlines: Outlines, rays: Rays) -> Mask:
    sideways = (outlines.left <= rays.right) & (outlines.right >= rays.left)
    return sideways & (outlines.bottom <= rays.top) & (outlines.top >= rays.bottom)


def overlapping(frame: Frame, view: View) -> Iterator[Int]:
    """A loop over the shapes whose outlines overlap the rectangle of the view's rays."""
    for group in loop(lanes.groups_for(frame.shape_count)):
        for lane in each_lane(_overlap(view.outlines[group], view.rays)):
            yield group * current().width + lane


def cull(frame: Frame, view: View) -> None:
    """Lists those as its candidates."""
    count = Variable(Int.of(0))
    for index in overlapping(frame, view):
        view.candidates[count.value] = index
        count.value += 1
    view.candidate_count = count.value
