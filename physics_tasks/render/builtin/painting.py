"""Colours the samples of a tile that a shape covers.

As in OpenGL's multisampling, each sample has its own coverage, and a face is shaded once a pixel.
"""

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.intersection import to_shape
from physics_tasks.render.builtin.lanes import Lanes, Mask, Vec, dot, vec, where
from physics_tasks.render.builtin.layout import Frame, Shape, View
from physics_tasks.render.builtin.lighting import find_shadow, illuminate
from physics_tasks.render.builtin.sampling import sample
from physics_tasks.render.builtin.sky import fogged
from physics_tasks.render.builtin.surfaces import normals, texture_coordinates
from physics_tasks.render.builtin.views import ray


@inlined
def _on_plane(view: View, x: Lanes, y: Lanes, point: Vec, normal: Vec) -> tuple[Vec, Lanes]:
    """Where the ray through (x, y) meets the plane through `point`, and the depth there."""
    origin, direction = ray(view, x, y)
    depth = dot(point - origin, normal) / dot(direction, normal)
    return origin + direction * depth, depth


@inlined
def _texture_colour(
    frame: Frame, view: View, shape: Shape, point: Vec, q: Vec, part: Lanes, n: Vec, active: Mask
) -> tuple[Vec, Lanes]:
    """Filters over the pixel's footprint on the tangent plane, whose normal is n.

    A step e across the image moves the hit by e − d·(e·n)/(d·n), for a ray along d.
    """
    direction, depth = view.forward, lanes.spread(1.0)
    if not view.orthographic:
        direction = point - view.origin
        depth = dot(direction, view.forward)
    slide = direction * (1.0 / dot(direction, n))
    step_x = (view.right - slide * dot(view.right, n)) * (depth * frame.pixel_width)
    step_y = (view.up - slide * dot(view.up, n)) * (depth * frame.pixel_height)
    here = texture_coordinates(shape, q, part, q)
    beside = texture_coordinates(shape, q + to_shape(shape, step_x), part, q)
    above = texture_coordinates(shape, q + to_shape(shape, step_y), part, q)
    return sample(shape.texture, here, beside, above, active)


@inlined
def _shade(
    frame: Frame, view: View, index: int, point: Vec, part: Lanes, active: Mask
) -> tuple[Vec, Lanes]:
    """The colour and alpha of a shape. Reflections and transparent shapes take no shadows."""
    shape = frame.shapes[index]
    colour, alpha = shape.colour, lanes.spread(shape.alpha)
    if view.is_mirror:
        colour = colour * frame.shapes[frame.mirror].geom.reflectance
    if shape.kind != layout.LINE:
        q = to_shape(shape, point - shape.position)
        normal, true_normal = normals(shape, q, part)
        shadows = index < frame.opaque_count and not view.is_mirror
        for number in range(frame.light_count):
            if shadows and frame.lights[number].casts_shadow:
                find_shadow(frame, frame.lights[number], index, point, true_normal, active)
        colour = illuminate(frame, view, shape, colour, point, q, part, normal, active, shadows)
        if shape.mapping != layout.UNTEXTURED:
            tint, opacity = _texture_colour(frame, view, shape, point, q, part, true_normal, active)
            colour, alpha = colour * tint, alpha * opacity
    return fogged(frame, colour, dot(point - view.origin, view.forward)), alpha


@inlined
def _next_part(frame: Frame, view: View) -> Lanes:
    """For each pixel, the part under its first unpainted sample, or -1."""
    part = view.samples[0].pending_part
    for number in range(1, frame.sample_count):
        part = where(part < 0.0, view.samples[number].pending_part, part)
    return part


@inlined
def _centroid(frame: Frame, view: View, part: Lanes) -> Vec:
    total, count = vec(0.0, 0.0, 0.0), lanes.spread(0.0)
    for number in range(frame.sample_count):
        each = view.samples[number]
        covered = (each.pending_part == part) & (part >= 0.0)
        total += where(covered, each.origin + each.direction * each.pending_depth, 0.0)
        count += where(covered, 1.0, 0.0)
    return total * (1.0 / max(count, 1.0))


@kernel
def paint(frame: Frame, view: View, index: int, x: Lanes, y: Lanes) -> None:
    """Paints the samples that have a `pending_part`, in the pixels centred on (x, y)."""
    shape = frame.shapes[index]
    while True:
        part = _next_part(frame, view)
        if shape.kind == layout.BOX:  # It is lit a face at a time.
            part = where(part == lanes.highest(part), part, -1.0)
        active = part >= 0.0
        if not lanes.bits(active):
            return
        point = _centroid(frame, view, part)
        if shape.kind == layout.PLANE:  # Perspective pulls the centroid off the pixel's centre.
            centre, depth = _on_plane(view, x, y, shape.position, shape.axis_z)
            point = where((depth > 0.0) & (depth < frame.far), centre, point)
        colour, alpha = _shade(frame, view, index, point, part, active)

        kept = lanes.spread(1.0)  # An opaque shape lands on black, or on what it reflects.
        if index >= frame.opaque_count:
            colour = colour * alpha
            kept = kept if frame.settings.flags[layout.ADDITIVE] else 1.0 - alpha
        for number in range(frame.sample_count):
            each = view.samples[number]
            covered = active & (each.pending_part == part)
            each.colour = where(covered, min(colour + each.colour * kept, 1.0), each.colour)
            each.pending_part = where(covered, -1.0, each.pending_part)
