"""Casts a tile's rays at a mesh.

A robot's triangles are smaller than pixels, so neighbouring rays soon part ways in its tree. Here
the lanes hold a node's children, and one ray is tested against them all. Each level of the tree
has a queue of such (node, ray) pairs. They do not depend on each other and take no branch, so the
CPU works on several at once. Near the root, where all the rays go the same way, one beam stands
for them.
"""

from collections.abc import Callable

import numpy as np

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, branches, loop, section, when
from physics_tasks.jit.functions import either, maximum, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.records import Integer, Items, LaneBits, Lanes, constant_table
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import choose, cross, dot
from physics_tasks.render.builtin.layout import (
    FAR_AWAY,
    QUEUE_LENGTH,
    Boxes,
    Frame,
    Leaf,
    LocalRays,
    Queue,
    Rays,
    Shape,
    View,
)
from physics_tasks.render.builtin.maths import each
from physics_tasks.render.builtin.views import ray

_SEAM = 1e-4  # Triangles overlap by this share, so that rounding opens no cracks between them.
_MARGIN = 1e-6  # A beam is wider by this share, for the same reason.
_FEW_RAYS = 8  # These are not worth a beam.
_GROWTH = 5  # A beam stops above a level where it would have this many more nodes.
_RAY_BITS = 6  # A pair is one integer, with the ray in its low bits.
_SET_BITS = [[bit for bit in range(8) if byte >> bit & 1] for byte in range(256)]


def _append(queue: Queue, count: Variable[Int], chosen: Mask, first: Int, step: int) -> None:
    """Adds `first + step * lane` for each chosen lane. It writes past the end, with no branch."""
    rows = np.array([[*row, *[0] * (8 - len(row))] for row in [*_SET_BITS, []]], np.int32) * step
    table, bits = constant_table(rows), chosen.bits()
    for start in range(0, current().width, 8):
        byte = bits >> start & 255 if current().width > 8 else bits
        entries = LaneBits().at(table + 32 * byte)[0] + (first + start * step)
        Items(LaneBits(), queue.pairs.place.after(4 * count.value))[0] = entries
        count.value += byte.bit_count()


class _OneRay:
    """The ray of a pair, in every lane."""

    def __init__(self, frame: Frame, pair: Int) -> None:
        self.number = pair & (1 << _RAY_BITS) - 1
        self.local = local = LocalRays(frame.local_rays.place.after(4 * self.number))
        self.near, self.far = local.near[0][0], local.far[0][0]

    def vector(self, name: str) -> Vector:
        return vector(*(getattr(self.local, name)[axis][0] for axis in range(3)))


def _inverse(direction: Vector) -> Vector:
    return each(lambda x: 1 / where(abs(x) < 1e-20, 1e-20, x), direction)


def _enters(
    low: Vector, high: Vector, inverse: Vector, shift: Vector, near: Real, far: Real
) -> Mask:
    """A ray is in a box from its last entry into an axis's slab to its first exit from one."""
    a, b = shift + low * inverse, shift + high * inverse
    (x, y, z), (u, v, w) = each(minimum, a, b), each(maximum, a, b)
    return maximum(maximum(near, z), maximum(x, y)) <= minimum(minimum(far, w), minimum(u, v))


def _meets(leaf: Leaf, one: _OneRay, both_sides: bool) -> tuple[Mask, Real]:
    """Solves o + t·d = a + u·ab + v·ac by Cramer's rule (Möller and Trumbore)."""
    d, offset = one.vector("direction"), one.vector("origin") - leaf.a
    p, q = cross(d, leaf.ac), cross(offset, leaf.ab)
    inverse = 1 / dot(leaf.ab, p)
    u, v, t = dot(offset, p) * inverse, dot(d, q) * inverse, dot(leaf.ac, q) * inverse
    within = (minimum(u, v) >= -_SEAM) & (u + v <= 1 + _SEAM) & (t > one.near) & (t <= one.far)
    return within & (both_sides or inverse > 0), t


def _start(frame: Frame, view: View, rays: Rays, shape: Shape) -> Int:
    """Takes the rays into the shape's frame, and lists those that enter its box."""
    width, count = current().width, Variable(Int.of(0))
    for number in loop(rays.count):
        source = rays.samples[number]
        o, d = ray(shape.placements[view.number], view.orthographic, source.x, source.y)
        inverse = _inverse(d)
        shift = each(Real.rounded, -o * inverse)
        local = LocalRays(frame.local_rays.place.after(4 * width * number))
        members = local.origin, local.direction, local.inverse, local.shift, local.near, local.far
        parts = o, d, inverse, shift, vector(source.near), vector(source.depth)
        for member, values in zip(members, parts, strict=True):
            for axis, value in enumerate(values):
                Items(Lanes(), member[axis].place)[0] = value
        enters = _enters(shape.tree.low, shape.tree.high, inverse, shift, source.near, source.depth)
        _append(frame.entering, count, enters, number * width, 1)
    return count.value


def _beam_test(view: View, rays: Rays, shape: Shape, near: Real) -> Callable[[Boxes], Mask]:
    """Tells which boxes any of the rays can enter.

    Along each axis they all stay between o₋ + t·d₋ and o₊ + t·d₊. Each of those bounds t on one
    side: the lower must not pass a box's high, and the upper must have passed its low.
    """
    placement, is_flat = shape.placements[view.number], view.orthographic
    middle = (rays.left + rays.right) * 0.5, (rays.bottom + rays.top) * 0.5
    o, d = ray(placement, is_flat, *middle)
    width, height = rays.right - rays.left, rays.top - rays.bottom
    spread = (abs(placement.right) * width + abs(placement.up) * height) * 0.5
    o_spread, d_spread = choose(is_flat, spread, zeros(3)), choose(is_flat, zeros(3), spread)
    origins = o - (o_spread + _MARGIN * abs(o)), o + (o_spread + _MARGIN * abs(o))
    inverses = [_inverse(d + sign * (d_spread + _MARGIN * abs(d))) for sign in (-1, 1)]

    def test(boxes: Boxes) -> Mask:
        enter, leave = near, Real.of(FAR_AWAY)
        for end, (side, sign) in enumerate([(boxes.high, -1), (boxes.low, 1)]):
            for distance, inverse in zip(side - origins[end], inverses[end], strict=True):
                t, is_entry = distance * inverse, sign * inverse > 0
                enter = maximum(enter, where(is_entry, t, -FAR_AWAY))
                leave = minimum(leave, where(is_entry, FAR_AWAY, t))
        return (enter <= leave) & (boxes.low[0] <= boxes.high[0])

    return test


def _follow_beam(frame: Frame, view: View, rays: Rays, shape: Shape) -> Int:
    """Takes all the rays down as one, while that leads to few nodes. Returns the level reached."""
    level, width, first = Variable(Int.of(0)), current().width, frame.beams[0]
    first.count, first.pairs[0] = 1, 0
    with when(frame.entering.count > _FEW_RAYS):
        test = _beam_test(view, rays, shape, frame.near)
        with section("repeat") as levels:
            nodes, children = frame.beams[level.value & 1], frame.beams[level.value + 1 & 1]
            count = Variable(Int.of(0))
            for place in loop(nodes.count):
                node = nodes.pairs[place] >> _RAY_BITS
                entered = test(shape.tree.boxes[node])
                _append(children, count, entered, node * width << _RAY_BITS, 1 << _RAY_BITS)
            children.count = found = count.value
            levels.go_on_if((found < nodes.count + _GROWTH) & (found < QUEUE_LENGTH >> _RAY_BITS))
            level.value += 1
            levels.go_on_if(level.value < shape.tree.levels)
    return level.value


def _pair_up(frame: Frame, level: Int) -> None:
    """Queues each ray with each node that the beam has reached."""
    nodes, rays, queue = frame.beams[level & 1], frame.entering, frame.queues[level]
    for number in loop(nodes.count):
        target = Items(LaneBits(), queue.pairs.place.after(4 * number * rays.count))
        for group in loop(lanes.groups_for(rays.count)):
            target[group] = Items(LaneBits(), rays.pairs.place)[group] + nodes.pairs[number]
    queue.count, queue.taken = nodes.count * rays.count, 0


def _descend(frame: Frame, shape: Shape, queue: Queue, below: Queue) -> None:
    """Queues the children that are entered, until the pairs run out or the next queue is full."""
    width, boxes, end = current().width, shape.tree.boxes, queue.count
    place, count = Variable(queue.taken), Variable(Int.of(0))
    with section("repeat") as pairs:
        pair = queue.pairs[place.value]
        one, node = _OneRay(frame, pair), pair >> _RAY_BITS
        directed = one.vector("inverse"), one.vector("shift"), one.near, one.far
        enters = _enters(boxes[node].low, boxes[node].high, *directed)
        _append(below, count, enters, (node * width << _RAY_BITS) + one.number, 1 << _RAY_BITS)
        place.value += 1
        pairs.go_on_if((place.value < end) & (count.value < QUEUE_LENGTH - width))
    queue.taken, below.count, below.taken = place.value, count.value, 0


def _test_leaves(frame: Frame, rays: Rays, index: Int, queue: Queue, shadow: bool) -> None:
    tree, blocked = frame.shapes[index].tree, Variable(Int.of(0))
    leaves, first = tree.leaves, tree.leaf_count
    for place in loop(queue.count):
        pair = queue.pairs[place]
        one, leaf = _OneRay(frame, pair), (pair >> _RAY_BITS) - first
        meets, t = _meets(leaves[leaf], one, both_sides=shadow)
        if shadow:
            blocked.value |= either(meets.any(), 1, 0) << one.number
            continue
        with when(meets):
            nearest = lanes.lowest(where(meets, t, FAR_AWAY))
            part = leaf * current().width + (meets & t.equals(nearest)).bits().lowest_bit()
            sample, lane = lanes.group_and_lane(one.number)
            target = rays.samples[sample]
            one.local.far[0][0] = target.floats("depth")[lane] = nearest
            Items(Integer(), target.place_of("shape"))[lane] = index
            Items(Integer(), target.place_of("part"))[lane] = part
    if shadow:
        is_blocked = (lanes.Bits.of(blocked.value) >> lanes.lane_numbers() & 1) > 0
        rays.samples[0].depth = where(is_blocked, -FAR_AWAY, rays.samples[0].depth)
    queue.taken = queue.count


@subroutine
def cast_at_mesh(frame: Frame, view: View, rays: Rays, index: Int, shadow: bool) -> None:
    """As `cast`. The back of a triangle stops only a light's rays."""
    shape = frame.shapes[index]
    shape.asset.is_seen = True
    frame.entering.count = _start(frame, view, rays, shape)
    level = Variable(top := _follow_beam(frame, view, rays, shape))
    _pair_up(frame, top)
    with section("repeat") as walk:
        queue = frame.queues[level.value]
        for is_done in branches(~(queue.taken < queue.count)):
            if is_done:
                walk.go_on_if(level.value > top)
                level.value -= 1
                continue
            for is_inner in branches(level.value < shape.tree.levels):
                if is_inner:
                    level.value += 1
                    _descend(frame, shape, queue, frame.queues[level.value])
                else:
                    _test_leaves(frame, rays, index, queue, shadow)
