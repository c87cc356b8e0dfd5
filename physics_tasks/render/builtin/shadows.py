"""Shadows, from rays that each light casts at the points being shaded."""

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, section, when
from physics_tasks.jit.functions import either, floor, maximum, minimum, where
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import dot
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.intersection import cast
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Light, View
from physics_tasks.render.builtin.lighting import GRAZING, light_passes
from physics_tasks.render.builtin.views import in_view, overlapping

_LEAST_OFFSET = 0.25  # texels
_STEEPEST = 8.0


def _launch(frame: Frame, view: View, x: Real, y: Real, depth: Real, active: Mask) -> None:
    rays, ray = view.rays, view.rays.samples[0]
    rays.count, ray.x, ray.y, ray.near = 1, x, y, frame.near
    ray.depth = where(active, depth, -FAR_AWAY)
    rays.left, rays.bottom = (lanes.lowest(where(active, z, FAR_AWAY)) for z in (x, y))
    rays.right, rays.top = (lanes.highest(where(active, z, -FAR_AWAY)) for z in (x, y))


def _find_shadow(
    frame: Frame, light: Light, index: Int, point: Vector, normal: Vector, active: Mask
) -> Mask:
    """The answer of OpenGL's shadow map, which ends with the light's frustum.

    So the ray goes through the middle of the point's texel, and stops short of the point by the
    polygon offset. A convex shape needs no ray to shade its own far side.
    """
    shape, view = frame.shapes[index], light.view
    is_flat, offset = view.orthographic, point - view.origin
    x, y, depth = in_view(view, offset)
    texel = light.texel * where(is_flat, 1, depth)
    x, y = ((floor(z * (1 / texel)) + 0.5) * light.drawn_texel for z in (x, y))
    across, up, along = in_view(view, normal)
    away = where(is_flat, along, dot(normal, offset) / depth)
    slope = minimum(maximum(abs(across), abs(up)) / abs(away), _STEEPEST)
    depth -= (view.slope_offset * slope + _LEAST_OFFSET * light.texel) * where(is_flat, 1, depth)
    active &= (maximum(abs(x), abs(y)) < light.half_width) & (depth > frame.near)
    is_solid = shape.geom.castshadow & ~shape.kind.equals(layout.PLANE)
    _launch(frame, view, x, y, depth, active & ~(away > where(is_solid, GRAZING, FAR_AWAY)))
    ray, skipped = view.rays.samples[0], either(shape.kind.equals(layout.MESH), -1, index)
    with section() as search:
        for other in overlapping(frame, view):
            with when(~other.equals(skipped)):
                search.go_on_if(ray.depth > 0)
                cast(frame, view, view.rays, other, True)
    return active & (ray.depth < 0)


@subroutine
def find_shadows(
    frame: Frame, view: View, index: Int, point: Vector, normal: Vector, active: Mask
) -> Int:
    """Sets each pass's `reach`, for points on a shape. Returns 0 if none is in any shadow."""
    found = Variable(Int.of(0))
    for light in light_passes(frame, view, index):
        dark = _find_shadow(frame, light, index, point, normal, active)
        light.reach = where(dark, 0, 1)
        found.value |= dark.bits()
    return found.value
