"""Shades the triangles of a mesh.

As in OpenGL, a triangle's corners are lit, and the blend of their colours is taken at the pixel's
centre, even where that lies outside it. Its shadow and its texture are taken there too.
"""

from physics_tasks.jit import lanes
from physics_tasks.jit.control import loop, when
from physics_tasks.jit.functions import clip, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Reals, Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, cross, dot
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import Frame, Leaf, Run, Shape, View
from physics_tasks.render.builtin.lighting import illuminate, light_passes
from physics_tasks.render.builtin.maths import combined, each, normalise
from physics_tasks.render.builtin.shadows import find_shadows
from physics_tasks.render.builtin.surfaces import normal_in_world, tint_at
from physics_tasks.render.builtin.views import ray

_CREASE_COSINE = 0.8  # A mesh's corner takes its face's normal if its own is further off than this.


def _gathered(shape: Shape, slots: Bits) -> tuple[Vector, Vector, Vector, Bits]:
    """The members of `Leaf`, for the triangle that each lane names."""
    width, leaves = current().width, shape.tree.leaves.place.address
    vectors = Leaf.dtype(width).itemsize // (4 * width)
    places = (slots & -width) * vectors + (slots & width - 1)
    *xyz, number = (lanes.runs(leaves + 4 * width * n, places, 1)[0] for n in range(vectors))
    return vector(*xyz[:3]), vector(*xyz[3:6]), vector(*xyz[6:]), Bits.within(number)


def _at_corners(frame: Frame, values: Run, faces: Run, number: Bits, size: int) -> list[Vector]:
    """The indices are the model's, which a program may have spoilt."""
    last = (values.size >> 2) - size
    indices = map(Bits.within, lanes.runs(frame.start_of(faces), number * 3, 3))
    places = ((index * size).at_most(last) for index in indices)
    return [vector(*lanes.runs(frame.start_of(values), place, size)) for place in places]


def _corner_normals(frame: Frame, shape: Shape, number: Bits, flat: Vector) -> list[Vector]:
    asset, normals = shape.asset, [VectorVariable(flat) for _ in range(3)]
    with when(asset.normals.size > 0):
        least = where(shape.has_creases, _CREASE_COSINE, -layout.FAR_AWAY)
        given = _at_corners(frame, asset.normals, asset.normal_faces, number, 3)
        for normal, own in zip(normals, given, strict=True):
            normal.value = choose(dot(own, flat) < least, flat, own)
    return [normal.value for normal in normals]


def _blend_lighting(
    frame: Frame, view: View, index: Int, corners: list[tuple[Vector, Vector, Real]]
) -> Vector:
    """As `illuminate`, blended over (point, normal, weight). It sets each light's `blend`."""
    shape, kept, colour = frame.shapes[index], Reals(3 * 7), VectorVariable(zeros(3))
    kept.write(value for point, normal, weight in corners for value in (*point, *normal, weight))
    for light in light_passes(frame, view, index):
        light.blend = zeros(3)
    for corner in loop(3):
        values = (kept + 7 * corner).read(7)
        point, weight = combined(shape.position, shape.axes, values[:3]), values[6]
        lit = illuminate(frame, view, index, point, normal_in_world(shape, values[3:6]))
        colour.value += lit * weight
        for light in light_passes(frame, view, index):
            light.blend += light.term * weight
    return colour.value


def shade_triangle(
    frame: Frame, view: View, index: Int, part: Bits, active: Mask
) -> tuple[Vector, Real]:
    """The colour and alpha, and the depth."""
    shape = frame.shapes[index]
    a, ab, ac, number = _gathered(shape, lanes.pick(active, part, 0))
    flat = normalise(cross(ab * 1e4, ac))  # Scaled, since a tiny area would underflow when squared.
    o, d = ray(shape.placements[view.number], view.orthographic, frame.x, frame.y)
    depth = dot(a - o, flat) / dot(d, flat)
    q = o + d * depth
    across = (ab, cross(ac, flat)), (ac, cross(ab, flat))
    gradients = [direction * (1 / dot(edge, direction)) for edge, direction in across]
    s, t = (dot(q - a, gradient) for gradient in gradients)
    normals = _corner_normals(frame, shape, number, flat)
    corners = list(zip((a, a + ab, a + ac), normals, (1 - s - t, s, t), strict=True))
    lit = _blend_lighting(frame, view, index, corners)
    hit = combined(shape.position, shape.axes, q)
    find_shadows(frame, view, index, hit, normal_in_world(shape, flat), active)

    def coordinates(points: list[Vector]) -> list[Vector]:
        mapped, asset = [VectorVariable(point) for point in points], shape.asset
        with when(shape.mapping.equals(layout.PER_VERTEX)):
            u, v, w = _at_corners(frame, asset.texcoords, asset.texcoord_faces, number, 2)
            for variable, point in zip(mapped, points, strict=True):
                s, t = (dot(point - a, gradient) for gradient in gradients)
                variable.value = vector(*u + (v - u) * s + (w - u) * t, 0)
        return [variable.value for variable in mapped]

    def one_pass(colour: Vector) -> Vector:
        return each(lambda channel: clip(channel, 0, 1), colour * tint[:3])

    tint = tint_at(frame, view, shape, q, depth, flat, coordinates, active)
    colour = VectorVariable(one_pass(lit))
    for light in light_passes(frame, view, index):
        colour.value += one_pass(light.blend) * light.reach
    return vector(*colour.value, shape.alpha * tint[3]), depth
