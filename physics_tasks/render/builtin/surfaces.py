"""Shades a sphere, a capsule, a cylinder or a mesh, at a point `q` in the shape's own frame."""

from collections.abc import Callable

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, cases, loop, when
from physics_tasks.jit.functions import clip, floor, maximum, where
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Reals, Vector, vector, zeros
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, cross, dot, norm
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.fitting import thrice, vectors_at, vertex_numbers
from physics_tasks.render.builtin.layout import Frame, Shape, View
from physics_tasks.render.builtin.lighting import shaded, takes_shadows
from physics_tasks.render.builtin.maths import combined, normalise, turns
from physics_tasks.render.builtin.sampling import sample, sample_cube
from physics_tasks.render.builtin.shadows import find_shadows


def _normal_in_world(shape: Shape, normal: Vector) -> Vector:
    """Normals map by the inverse transpose."""
    return normalise(combined(zeros(3), shape.inverse, normal))


def _tint(
    frame: Frame,
    view: View,
    shape: Shape,
    q: Vector,
    n: Vector,
    coordinates: Callable[[Vector], Vector],
    active: Mask,
) -> Vector:
    """The texture's colour and alpha, over the pixel's footprint on the plane whose normal is n.

    A step e across the image moves the hit by e − d·(e·n)/(d·n), for a ray along d.
    """
    tint = VectorVariable(vector(1, 1, 1, 1))
    with when(~shape.mapping.equals(layout.UNTEXTURED)):
        placement = shape.placements[view.number]
        d = choose(view.orthographic, placement.forward, q - placement.origin)
        depth = where(view.orthographic, 1, combined(placement.position, placement.axes, q)[2])
        steps = placement.right * frame.pixel_width, placement.up * frame.pixel_height
        points = [q, *(q + (e - d * (dot(e, n) / dot(d, n))) * depth for e in steps)]
        here, beside, above = (coordinates(point) * shape.texture_scale for point in points)
        footprint, texture = (here + shape.texture_offset, beside - here, above - here), shape.texture
        with when(texture.is_cube):
            tint.value = sample_cube(frame, texture, *footprint, active)
        with when(~texture.is_cube):
            tint.value = sample(frame, texture.faces[0], *(v[:2] for v in footprint), active)
    return tint.value


@subroutine
def _wrapped(shape: Shape, q: Vector, is_cap: Mask, centre: Vector) -> Vector:
    """MuJoCo's (u, v) on a round primitive, by longitude and from the top down, or a direction.

    Seams are placed by `centre`, the pixel's own point, so that its neighbours do not cross one.
    """
    (x, y, z), length = q, shape.half[2] - 1
    longitude = turns(centre[1], centre[0])
    u = longitude - floor(longitude) + turns(cross(centre, q)[2], dot(q[:2], centre[:2]))
    is_top = centre[2] > 0
    latitude = turns(z - where(is_top, length, -length), norm(q[:2]))
    cap = where(is_top, 1, 0) - 4 * latitude
    on_axis = clip(z, -length, length)
    result, is_cube = VectorVariable(q), shape.mapping.equals(layout.CUBE)
    for kind in cases(shape.kind, layout.SPHERE, layout.CAPSULE, layout.CYLINDER):
        direction = q
        if kind == layout.SPHERE:
            flat = vector(u, 0.5 - 2 * latitude, 0)
        elif kind == layout.CYLINDER:
            flat = choose(is_cap, q * 0.5 + 0.5, vector(u, 0.5 - 0.5 * z, 0))
        else:  # In a cube it is textured as if its half-length were its radius.
            flat = vector(u, where(abs(centre[2]) > length, cap, 0.5 - 0.5 * z / length), 0)
            direction = vector(x, y, z - on_axis + on_axis / maximum(length, 1e-9))
        result.value = choose(is_cube, direction, flat)
    return result.value


def shade_round(frame: Frame, view: View, index: Int, q: Vector, part: Bits, active: Mask) -> Vector:
    """The colour and alpha. A sphere is a capsule with no length."""
    shape, is_cap = frame.shapes[index], part.equals(1)
    (x, y, z), length = q, shape.half[2] - 1
    tube = choose(is_cap, vector(0, 0, z), vector(x, y, 0))
    n = choose(shape.kind.equals(layout.CYLINDER), tube, vector(x, y, z - clip(z, -length, length)))
    point, normal = combined(shape.position, shape.axes, q), _normal_in_world(shape, n)
    found = Variable(Int.of(0))
    with when(takes_shadows(frame, view, index)):
        found.value = find_shadows(frame, index, point, normal, active)
    colour = vector(*shaded(frame, view, index, point, normal, found.value), shape.alpha)
    return colour * _tint(frame, view, shape, q, n, lambda p: _wrapped(shape, p, is_cap, q), active)


def shade_triangle(
    frame: Frame, view: View, index: Int, q: Vector, part: Bits, active: Mask, found: Variable[Int]
) -> Vector:
    """The colour and alpha. As in OpenGL, its corners are lit and their colours blended.

    `found` is -1 for the first triangle in a pixel. The others share that one's shadows.
    """
    shape, triangle = frame.shapes[index], lanes.pick(active, part, 0)
    tree = shape.tree
    numbers, slots = vertex_numbers(tree, triangle), [thrice(triangle) + i for i in range(3)]
    a, b, c = corners = vectors_at(tree.vertices, numbers)
    n = cross(b - a, c - a)
    n = n * (1 / maximum(maximum(abs(n[0]), abs(n[1])), maximum(abs(n[2]), 1e-30)))
    gradients = [across * (1 / dot(edge, across)) for edge, across in ((b - a, cross(c - a, n)), (c - a, cross(b - a, n)))]

    def weights(point: Vector) -> tuple[Real, Real]:
        return dot(point - a, gradients[0]), dot(point - a, gradients[1])

    s = clip(weights(q)[0], 0, 1)
    t = clip(weights(q)[1], 0, 1 - s)
    with when(found.value < 0):
        found.value = Int.of(0)
        with when(takes_shadows(frame, view, index)):
            normal = _normal_in_world(shape, n)
            point = combined(shape.position, shape.axes, a + (b - a) * s + (c - a) * t)
            found.value = find_shadows(frame, index, point + normal * tree.error, normal, active)

    kept, colour = Reals(3 * 5), VectorVariable(zeros(3))
    for corner, weight in enumerate((1 - s - t, s, t)):
        slot = lanes.pick(tree.is_skin, numbers[corner], slots[corner])
        (kept + 5 * corner).write([*corners[corner], weight, slot.as_float()])
    for corner in loop(3):
        *vertex, weight, slot = (kept + 5 * corner).read(5)
        normal = VectorVariable(n)
        with when(tree.normals > 0):
            (normal.value,) = vectors_at(tree.normals, [Bits.within(slot)])
        point = combined(shape.position, shape.axes, vector(*vertex))
        lit = shaded(frame, view, index, point, _normal_in_world(shape, normal.value), found.value)
        colour.value += lit * weight

    first, second, third = mapped = [VectorVariable(corner) for corner in corners]
    with when(shape.mapping.equals(layout.PER_VERTEX)):
        for variable, slot in zip(mapped, slots, strict=True):
            variable.value = vector(*lanes.runs(tree.texcoords, slot << 1, 2), 0)

    def coordinates(point: Vector) -> Vector:
        (s, t), start = weights(point), first.value
        return start + (second.value - start) * s + (third.value - start) * t

    return vector(*colour.value, shape.alpha) * _tint(frame, view, shape, q, n, coordinates, active)
