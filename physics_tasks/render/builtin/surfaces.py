"""Shades a sphere, a capsule or a cylinder, at a point `q` in the shape's own frame."""

from collections.abc import Callable

from physics_tasks.jit.control import branches, cases, when
from physics_tasks.jit.functions import clip, floor, maximum, where
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, cross, dot, norm
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import Frame, Shape, View
from physics_tasks.render.builtin.lighting import shaded
from physics_tasks.render.builtin.maths import combined, normalise, turns
from physics_tasks.render.builtin.sampling import sample, sample_cube
from physics_tasks.render.builtin.shadows import find_shadows


def normal_in_world(shape: Shape, normal: Vector) -> Vector:
    """Normals map by the inverse transpose."""
    return normalise(combined(zeros(3), shape.inverse, normal))


def tint_at(
    frame: Frame,
    view: View,
    shape: Shape,
    q: Vector,
    depth: Real,
    n: Vector,
    coordinates: Callable[[list[Vector]], list[Vector]],
    active: Mask,
) -> Vector:
    """The texture's colour and alpha, over the pixel's footprint on the plane whose normal is n.

    A step e across the image moves the hit by e − d·(e·n)/(d·n), for a ray along d.
    """
    tint = VectorVariable(vector(1, 1, 1, 1))
    with when(~shape.mapping.equals(layout.UNTEXTURED)):
        placement = shape.placements[view.number]
        d = choose(view.orthographic, placement.forward, q - placement.origin)
        depth = where(view.orthographic, 1, depth)
        steps = placement.right * frame.pixel_width, placement.up * frame.pixel_height
        points = [q, *(q + (e - d * (dot(e, n) / dot(d, n))) * depth for e in steps)]
        here, beside, above = (mapped * shape.texture_scale for mapped in coordinates(points))
        start, across, up = here + shape.texture_offset, beside - here, above - here
        for is_cube in branches(shape.texture.is_cube):
            if is_cube:
                tint.value = sample_cube(frame, shape.texture, start, across, up, active)
            else:
                image = shape.texture.faces[0]
                tint.value = sample(frame, image, start[:2], across[:2], up[:2], active)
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


def shade_round(
    frame: Frame, view: View, index: Int, q: Vector, depth: Real, part: Bits, active: Mask
) -> Vector:
    """The colour and alpha. A sphere is a capsule with no length."""
    shape, is_cap = frame.shapes[index], part.equals(1)
    (x, y, z), length = q, shape.half[2] - 1
    tube = choose(is_cap, vector(0, 0, z), vector(x, y, 0))
    n = choose(shape.kind.equals(layout.CYLINDER), tube, vector(x, y, z - clip(z, -length, length)))
    point, normal = combined(shape.position, shape.axes, q), normal_in_world(shape, n)
    find_shadows(frame, view, index, point, normal, active)
    colour = vector(*shaded(frame, view, index, point, normal), shape.alpha)

    def coordinates(points: list[Vector]) -> list[Vector]:
        return [_wrapped(shape, point, is_cap, q) for point in points]

    return colour * tint_at(frame, view, shape, q, depth, n, coordinates, active)
