"""Fixed-function OpenGL lighting, with shadows from rays."""

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.intersection import intersect
from physics_tasks.render.builtin.lanes import Lanes, Mask, Vec, clamp, dot, vec, where
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Light, Shape, View
from physics_tasks.render.builtin.maths import normalise, power
from physics_tasks.render.builtin.views import cull, to_view, to_world

_UNLIT_AMBIENT = 0.3  # of a scene with no lights


@kernel
def find_shadow(
    frame: Frame, light: Light, index: int, point: Vec, normal: Vec, active: Mask
) -> None:
    """Sets `light.reaches`. As with a shadow map, there is shadow only in the light's frustum."""
    view = light.frustum
    seen = to_view(view, point)
    depth = seen.z
    texel = lanes.spread(2.0 * view.half_width / frame.settings.shadow_size)
    towards, far = -view.forward, depth - frame.near
    if not view.orthographic:
        seen, texel = seen / depth, texel * depth
        towards, far = view.origin - point, far / depth
    active &= (max(abs(seen.x), abs(seen.y)) < view.half_width) & (depth > frame.near)
    light.reaches = lanes.spread(1.0)
    if not lanes.bits(active):
        return

    # A convex shape shades exactly its own far side. A mesh is traced against itself, from a
    # texel above the surface, which also hides the facets of a smooth one.
    shape = frame.shapes[index]
    is_mesh = shape.kind == layout.MESH
    dark = active & (dot(normal, towards) < 0.0) & (lanes.spread(shape.kind) != layout.PLANE)
    if not shape.geom.castshadow:
        dark &= ~active
    origin = point + normal * texel * (1.0 if is_mesh else 0.05)
    low, high = where(active, seen, FAR_AWAY), where(active, seen, -FAR_AWAY)
    left, right = lanes.lowest(low.x), lanes.highest(high.x)
    bottom, top = lanes.lowest(low.y), lanes.highest(high.y)
    cull(frame, view, left, right, bottom, top)
    for number in range(view.candidate_count):
        other = view.candidates[number]
        if not lanes.bits(active & ~dark):
            break
        if other != index or is_mesh:
            # The ray runs from the light, so that it also enters a shape that holds the point.
            end = where(active & ~dark, 0.0, -FAR_AWAY)
            _, part = intersect(frame, frame.shapes[other], origin, -towards, -far, end, True)
            dark |= part >= 0.0
    light.reaches = where(dark, 0.0, 1.0)


@inlined
def _blinn_phong(light: Light, shape: Shape, colour: Vec, point: Vec, n: Vec, eye: Vec) -> Vec:
    """strength·(colour·(ambient + diffuse·n·l) + specular·(n·h)^shininess), h halfway to the eye.

    A spot's strength is cos^exponent inside its cone, over k₀ + k₁·distance + k₂·distance².
    """
    source = light.source
    towards, strength = -light.direction, lanes.spread(1.0)
    if light.is_spot:
        towards = light.position - point
        distance = lanes.sqrt(dot(towards, towards))
        towards = towards * (1.0 / distance)
        cosine = -dot(towards, light.direction)
        in_cone = cosine >= light.cos_cutoff
        if not lanes.bits(in_cone):
            return vec(0.0, 0.0, 0.0)
        falloff = dot(source.attenuation, vec(1.0, distance, distance * distance))
        strength = where(in_cone, power(cosine, source.exponent) / falloff, 0.0)
    incidence = max(dot(n, towards), 0.0)
    gloss = power(dot(n, normalise(towards + eye)), 128.0 * shape.geom.shininess)
    gloss = where(incidence > 0.0, gloss * shape.geom.specular, 0.0)
    matte = colour * (source.ambient + source.diffuse * incidence)
    return (matte + source.specular * gloss) * strength


@inlined
def _grid_axis(
    x: Lanes, numbers: Lanes, start: Lanes, step: Lanes, half: Lanes, active: Mask
) -> tuple[Lanes, Lanes, Lanes]:
    """Along one axis of a flat face, counting from the first cell that the tile touches.

    Returns the grid lines with the given `numbers`, each x's cell, and how far across it x lies.
    """
    cell = lanes.floor((clamp(x, -0.999999 * half, 0.999999 * half) - start) / step)
    origin = lanes.lowest(where(active, cell, FAR_AWAY))
    line = cell * step + start
    before, after = max(line, -half), min(line + step, half)
    lines = clamp((numbers + origin) * step + start, -half, half)
    return lines, cell - origin, clamp((x - before) / (after - before), 0.0, 1.0)


@inlined
def _vertices(
    shape: Shape, q: Vec, axis: float, active: Mask
) -> tuple[bool, Vec, Lanes, Lanes, Lanes]:
    """The 4x4 of OpenGL's vertices under a tile on a flat face, one a lane, if so few cover it.

    Also, for each pixel, the lane of its cell's first vertex and its place (s, t) in that cell.
    """
    row = lanes.floor(lanes.numbers() * 0.25)
    column = lanes.numbers() - 4.0 * row
    start, step, half = shape.grid_start, shape.grid_step, shape.half
    u, i, s = _grid_axis(q.y if axis == 0.0 else q.x, column, start.x, step.x, half.x, active)
    v, j, t = _grid_axis(q.y if axis == 2.0 else q.z, row, start.y, step.y, half.y, active)
    height = q.x if axis == 0.0 else q.y if axis == 1.0 else q.z
    side = half.z if lanes.bits(active & (height > 0.0)) else -half.z
    local = vec(side, u, v) if axis == 0.0 else vec(u, side, v) if axis == 1.0 else vec(u, v, side)
    covered = not lanes.bits(active & ~(max(i, j) <= 2.0))
    return covered, to_world(shape, local), clamp(i + 4.0 * j, 0.0, 10.0), s, t


@inlined
def _blend(values: Vec, corner: Lanes, s: Lanes, t: Lanes) -> Vec:
    """Interpolates over a cell, which is split along the diagonal from (1, 0) to (0, 1)."""
    lane = lanes.to_ints(corner)
    third = lanes.to_ints(corner + where(s + t < 1.0, 0.0, 5.0))
    return (
        lanes.permute(values, lane + 1) * min(s, 1.0 - t)
        + lanes.permute(values, lane + 4) * min(t, 1.0 - s)
        + lanes.permute(values, third) * abs(1.0 - s - t)
    )


@inlined
def illuminate(
    frame: Frame,
    view: View,
    shape: Shape,
    colour: Vec,
    point: Vec,
    q: Vec,
    part: Lanes,
    normal: Vec,
    active: Mask,
    shadows: bool,
) -> Vec:
    """The lit colour of a world `point`, which is `q` in the shape's frame.

    OpenGL lights vertices and blends between them. On a plane or a box they are far enough apart to
    show, so the same is done here, unless they are closer than pixels. It adds each light that
    casts shadows in a pass of its own, so each of those saturates alone.
    """
    by_vertex, corner, s, t = False, part, part, part
    if shape.kind == layout.PLANE or shape.kind == layout.BOX:
        axis = lanes.highest(where(active, part, 0.0)) if shape.kind == layout.BOX else 2.0
        by_vertex, vertices, corner, s, t = _vertices(shape, q, axis, active)
        if by_vertex:
            first_active = lanes.spread(lanes.lowest_bit(lanes.bits(active)))
            point, normal = vertices, lanes.permute(normal, lanes.to_ints(first_active))
    eye = normalise(view.origin - point)
    together = colour * (shape.geom.emission + (0.0 if frame.light_count else _UNLIT_AMBIENT))
    passes = vec(0.0, 0.0, 0.0)
    for number in range(frame.light_count):
        light = frame.lights[number]
        term = _blinn_phong(light, shape, colour, point, normal, eye)
        if shadows and light.casts_shadow:
            term = min(term, 1.0)
            passes += (_blend(term, corner, s, t) if by_vertex else term) * light.reaches
        else:
            together += term
    together = min(together, 1.0)
    return (_blend(together, corner, s, t) if by_vertex else together) + passes
