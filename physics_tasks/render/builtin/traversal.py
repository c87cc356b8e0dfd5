"""Casts a tile's rays at a mesh.

All the rays of a view come from one point, or go one way, so the walk down the tree compares only
rectangles on the image plane. A node is projected when a tile first reaches it.
"""

import functools

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, branches, loop, section, when
from physics_tasks.jit.control import lanes as each_lane
from physics_tasks.jit.functions import maximum, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Ints, Vector, vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import choose, cross, dot
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.fitting import leaf_corners
from physics_tasks.render.builtin.layout import (
    FAR_AWAY,
    Frame,
    Opened,
    Placement,
    Rays,
    Tree,
    View,
)
from physics_tasks.render.builtin.maths import combined
from physics_tasks.render.builtin.views import overlap

_SEAM = 1e-6  # Triangles overlap by this much, so that rounding opens no cracks between them.
_MOST_WAITING = 256  # A walk holds fewer nodes than the lanes times the levels of the tree.


@subroutine
def _open_node(
    frame: Frame, view: View, placement: Placement, tree: Tree, node: Int, opened: Opened
) -> None:
    """Bounds each child by a box in the view's own axes, cut at the near plane."""
    low, high, outlines = tree.boxes[node].low, tree.boxes[node].high, opened.outlines
    centre = combined(placement.position, placement.axes, (high + low) * 0.5)
    reach = sum(abs(placement.axes[axis]) * ((high - low)[axis] * 0.5) for axis in range(3))
    (left, bottom, front), (right, top, back) = centre - reach, centre + reach
    a, b = (where(view.orthographic, 1, 1 / z) for z in (maximum(front, frame.near), back))
    is_there = (back >= frame.near) & (low[0] <= high[0])
    outlines.left = where(is_there, minimum(left * a, left * b), FAR_AWAY)
    outlines.right, outlines.top = maximum(right * a, right * b), maximum(top * a, top * b)
    outlines.bottom, outlines.front = minimum(bottom * a, bottom * b), front


@subroutine
def _open_leaf(
    frame: Frame, view: View, placement: Placement, tree: Tree, leaf: Int, opened: Opened
) -> None:
    """With corners as (x, y, depth), a ray is within an edge from a to b where (a × b)·ray > 0.

    That holds for corners behind the camera too. An orthographic view has 1 in place of the depth.
    The back of a triangle stops only a light's rays.
    """
    is_flat, near, outlines = view.orthographic, frame.near, opened.outlines
    a, b, c = corners = [
        combined(placement.position, placement.axes, corner) for corner in leaf_corners(tree, leaf)
    ]
    normal = cross(b - a, c - a)
    height = dot(normal, a)
    turning = where(is_flat, normal[2], height)
    is_seen = (turning * view.handedness > 0) | (view.number > layout.MIRROR_VIEW) & (turning < 0)
    sloping = vector(-normal[0], -normal[1], height)
    opened.nearness = choose(is_flat, sloping, normal) * (1 / turning)

    points = [vector(x, y, where(is_flat, 1, depth)) for x, y, depth in corners]
    side = where(turning < 0, -1, 1)
    for number in range(3):
        x, y, w = cross(points[number - 1], points[number] - points[number - 1]) * side
        opened.edges[number] = x, y, w + _SEAM * (abs(x) + abs(y) + abs(w))

    least, most = (functools.partial(functools.reduce, f) for f in (minimum, maximum))
    xs, ys = zip(*(point[:2] * (1 / point[2]) for point in points), strict=True)
    depths = [corner[2] for corner in corners]
    outlines.front, is_whole = least(depths), least(depths) >= near
    left = where(is_whole, least(xs), -FAR_AWAY)
    outlines.left = where(is_seen & (most(depths) >= near), left, FAR_AWAY)
    outlines.right, outlines.top = (where(is_whole, most(z), FAR_AWAY) for z in (xs, ys))
    outlines.bottom = where(is_whole, least(ys), -FAR_AWAY)


def _cast(
    view: View, rays: Rays, opened: Opened, lane: Int, hit: tuple[Int, Int], shadow: bool
) -> None:
    """At one triangle. `hit` is the shape and the part that a ray notes if it meets it."""
    width = current().width

    def line(name: str, number: int) -> Vector:
        return vector(*(opened.floats(name)[lane + (3 * number + i) * width] for i in range(3)))

    edges, nearness = [line("edges", number) for number in range(3)], line("nearness", 0)
    for number in [0] if shadow else loop(rays.count):
        ray = rays.samples[number]
        a, b, c, value = (w + x * ray.x + y * ray.y for x, y, w in [*edges, nearness])
        depth = where(view.orthographic, value, 1 / value)
        meets = (minimum(minimum(a, b), c) >= 0) & (depth > ray.near) & (depth <= ray.depth)
        note_hit(ray, meets, depth, *hit, shadow)


def note_hit(
    ray: layout.Ray, meets: Mask, depth: Real, index: Int, part: lanes.Integers, shadow: bool
) -> None:
    """Any hit settles a light's ray, which then goes no further."""
    ray.depth = where(meets, -FAR_AWAY if shadow else depth, ray.depth)
    if not shadow:
        ray.shape, ray.part = lanes.pick(meets, index, ray.shape), lanes.pick(meets, part, ray.part)


def _deepest(rays: Rays) -> Real:
    deepest = Variable(rays.samples[0].depth)
    for number in loop(rays.count, 1):
        deepest.value = maximum(rays.samples[number].depth, deepest.value)
    return lanes.highest(deepest.value)


@subroutine
def cast_at_mesh(frame: Frame, view: View, rays: Rays, index: Int, shadow: bool) -> None:
    shape, width = frame.shapes[index], current().width
    tree, placement, deepest = shape.tree, shape.placements[view.number], _deepest(rays)
    shape.asset.is_seen = True
    waiting, count = Ints(_MOST_WAITING), Variable(Int.of(1))
    waiting[0] = 0
    with section("repeat") as walk:
        walk.go_on_if(count.value > 0)
        count.value -= 1
        node = waiting[count.value]
        key, leaf = placement.key + node, node - tree.leaf_count
        opened = frame.opened[slot := key & layout.OPENED_NODES - 1]
        for is_inner in branches(leaf < 0):
            with when(~frame.opened_keys[slot].equals(key)):
                frame.opened_keys[slot] = key
                what = (_open_node, node) if is_inner else (_open_leaf, leaf)
                what[0](frame, view, placement, tree, what[1], opened)
            outlines = opened.outlines
            for lane in each_lane(overlap(outlines, rays) & (outlines.front <= deepest)):
                if is_inner:
                    waiting[count.value] = node * width + lane
                    count.value += 1
                else:
                    _cast(view, rays, opened, lane, (index, leaf * width + lane), shadow)
            if shadow and not is_inner:
                walk.go_on_if(rays.samples[0].depth > 0)
