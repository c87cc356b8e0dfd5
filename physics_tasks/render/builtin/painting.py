"""Colours the samples of a tile that a shape covers.

As in OpenGL's multisampling, each sample has its own coverage, and a face is shaded once a pixel.
"""

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, branches, cases, loop, section
from physics_tasks.jit.functions import maximum, where
from physics_tasks.jit.lanes import Bits, Integers
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.faces import shade_face
from physics_tasks.render.builtin.facets import shade_triangle
from physics_tasks.render.builtin.layout import Frame, Ray, Rays, View
from physics_tasks.render.builtin.lighting import own_colour
from physics_tasks.render.builtin.maths import capped
from physics_tasks.render.builtin.sky import fogged
from physics_tasks.render.builtin.surfaces import shade_round
from physics_tasks.render.builtin.views import ray

_PAINTED = 1 << 30  # in place of a ray's shape
_ROUND = (layout.SPHERE, layout.CAPSULE, layout.CYLINDER)


def _next_part(hits: Rays, index: Int) -> Bits:
    """For each pixel, the part of the shape under a sample that is not yet painted, or -1."""
    part = Variable(Bits.of(-1))
    for number in loop(hits.count):
        hit = hits.samples[number]
        part.value = lanes.pick(hit.shape.equals(index), hit.part, part.value)
    return part.value


def _covers(hit: Ray, index: Int, part: Integers) -> Mask:
    return hit.shape.equals(index) & hit.part.equals(part)


def _centroid(frame: Frame, view: View, hits: Rays, index: Int, part: Bits) -> tuple[Vector, Real]:
    """Of the samples on that part: in the shape's frame, and its depth."""
    total = VectorVariable(zeros(4))
    for number in loop(hits.count):
        hit = hits.samples[number]
        total.value += choose(
            _covers(hit, index, part), vector(hit.x, hit.y, hit.depth, 1), zeros(4)
        )
    x, y, depth = total.value[:3] * (1 / maximum(total.value[3], 1))
    o, d = ray(frame.shapes[index].placements[view.number], view.orthographic, x, y)
    return o + d * depth, depth


def _fill(
    frame: Frame, view: View, hits: Rays, index: Int, part: Integers, rgba: Vector, depth: Real
) -> None:
    """An opaque shape lands on black, or on what it reflects."""
    colour = fogged(frame, rgba[:3], depth)
    for is_opaque in branches(index < frame.opaque_count):
        kept = 1 if is_opaque else where(frame.shows("additive"), 1, 1 - rgba[3])
        added = colour if is_opaque else colour * rgba[3]
        for number in loop(hits.count):
            hit, target = hits.samples[number], view.rays.samples[number]
            covered = _covers(hit, index, part)
            target.colour = choose(covered, capped(added + target.colour * kept), target.colour)
            hit.shape = lanes.pick(covered, _PAINTED, hit.shape)


@subroutine
def paint(frame: Frame, view: View, hits: Rays, index: Int) -> None:
    """Colours the view's samples wherever `hits` have met the shape."""
    shape = frame.shapes[index]
    for kind in cases(shape.kind, layout.PLANE, _ROUND, layout.BOX, layout.MESH, layout.LINE):
        with section("repeat") as parts:
            part = _next_part(hits, index)
            parts.go_on_if(active := part > -1)
            if kind in (layout.PLANE, layout.BOX):  # It is shaded a face at a time.
                last = Bits.truncated(lanes.highest(part.real())).first()
                axis = 2 if kind == layout.PLANE else last
                shading = shade_face(frame, view, index, axis, part.equals(axis))
                _fill(frame, view, hits, index, lanes.pick(part.equals(axis), axis, -1), *shading)
                parts.go_on_if(Mask.of(kind == layout.BOX))
                continue
            if kind == layout.MESH:
                shading = shade_triangle(frame, view, index, part, active)
                _fill(frame, view, hits, index, part, *shading)
                continue
            q, depth = _centroid(frame, view, hits, index, part)
            if kind == layout.LINE:
                rgba = vector(*own_colour(frame, view, shape), shape.alpha)
            else:
                rgba = shade_round(frame, view, index, q, depth, part, active)
            _fill(frame, view, hits, index, part, rgba, depth)
