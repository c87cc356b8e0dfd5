"""Fixed-function OpenGL lighting, with shadows from rays."""

from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.intersection import intersect
from physics_tasks.render.builtin.lanes import (
    Lanes,
    Mask,
    Vec,
    bits,
    clamp,
    dot,
    floor,
    highest,
    lowest,
    maximum,
    minimum,
    spread,
    sqrt,
    vec,
    where,
)
from physics_tasks.render.builtin.layout import (
    BOX,
    FAR_AWAY,
    MESH,
    PLANE,
    Frame,
    Light,
    Shape,
    View,
)
from physics_tasks.render.builtin.maths import normalise, power
from physics_tasks.render.builtin.views import cull, to_view

_UNLIT_AMBIENT = 0.3  # of a scene with no lights


@kernel
def find_shadow(
    frame: Frame, light: Light, index: int, point: Vec, normal: Vec, active: Mask
) -> None:
    """Sets `light.reaches`. As with a shadow map, there is shadow only in the light's frustum."""
    view = light.frustum
    seen = to_view(view, point)
    depth = seen.z
    texel = spread(2.0 * view.half_width / frame.settings.shadow_size)
    towards, far = -view.forward, depth - frame.near
    if not view.orthographic:
        seen, texel = seen / depth, texel * depth
        towards, far = view.origin - point, far / depth
    active &= (maximum(abs(seen.x), abs(seen.y)) < view.half_width) & (depth > frame.near)
    light.reaches = spread(1.0)
    if not bits(active):
        return

    # A convex shape shades exactly its own far side. A mesh is traced against itself, from a
    # texel above the surface, which also hides the facets of a smooth one.
    is_mesh = frame.shapes[index].kind == MESH
    dark = active & (dot(normal, towards) < 0.0) & (spread(frame.shapes[index].kind) != PLANE)
    if not frame.shapes[index].geom.castshadow:
        dark &= ~active
    origin = point + normal * texel * (1.0 if is_mesh else 0.05)
    left, right = lowest(where(active, seen.x, FAR_AWAY)), highest(where(active, seen.x, -FAR_AWAY))
    bottom, top = lowest(where(active, seen.y, FAR_AWAY)), highest(where(active, seen.y, -FAR_AWAY))
    cull(frame, view, left, right, bottom, top)
    for number in range(view.candidate_count):
        other = view.candidates[number]
        if not bits(active & ~dark):
            break
        if other != index or is_mesh:
            limit = where(active & ~dark, far, -1.0)
            _, part = intersect(
                frame, frame.shapes[other], origin, towards, spread(0.0), limit, True
            )
            dark |= part >= 0.0
    light.reaches = where(dark, 0.0, 1.0)


@inlined
def _blinn_phong(light: Light, shape: Shape, colour: Vec, point: Vec, n: Vec, eye: Vec) -> Vec:
    """strength·(colour·(ambient + diffuse·n·l) + specular·(n·h)^shininess), h halfway to the eye.

    A spot's strength is cos^exponent inside its cone, over k₀ + k₁·distance + k₂·distance².
    """
    source = light.source
    towards, strength = -light.direction, spread(1.0)
    if light.is_spot:
        towards = light.position - point
        distance = sqrt(dot(towards, towards))
        towards = towards * (1.0 / distance)
        cosine = -dot(towards, light.direction)
        in_cone = cosine >= light.cos_cutoff
        if not bits(in_cone):
            return vec(0.0, 0.0, 0.0)
        falloff = dot(source.attenuation, vec(1.0, distance, distance * distance))
        strength = where(in_cone, power(cosine, source.exponent) / falloff, 0.0)
    incidence = maximum(dot(n, towards), 0.0)
    gloss = power(dot(n, normalise(towards + eye)), 128.0 * shape.geom.shininess)
    gloss = where(incidence > 0.0, gloss * shape.geom.specular, 0.0)
    matte = colour * (source.ambient + source.diffuse * incidence)
    return (matte + source.specular * gloss) * strength


@inlined
def _at_vertex(
    frame: Frame, view: View, shape: Shape, colour: Vec, point: Vec, normal: Vec, shadows: bool
) -> Vec:
    """OpenGL adds each shadow-casting light in a pass of its own, so each saturates alone."""
    eye = normalise(view.origin - point)
    together = colour * (shape.geom.emission + (0.0 if frame.light_count else _UNLIT_AMBIENT))
    passes = vec(0.0, 0.0, 0.0)
    for number in range(frame.light_count):
        light = frame.lights[number]
        term = _blinn_phong(light, shape, colour, point, normal, eye)
        if shadows and light.casts_shadow:
            passes += minimum(term, 1.0) * light.reaches
        else:
            together += term
    return minimum(together, 1.0) + passes


@inlined
def _cell(x: Lanes, start: Lanes, step: Lanes, half: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The steps from x to the grid lines on either side, and how far it is between them."""
    line = floor((clamp(x, -0.999999 * half, 0.999999 * half) - start) / step) * step + start
    before, after = maximum(line, -half), minimum(line + step, half)
    return before - x, after - x, clamp((x - before) / (after - before), 0.0, 1.0)


@kernel
def illuminate(
    frame: Frame,
    view: View,
    shape: Shape,
    colour: Vec,
    point: Vec,
    q: Vec,
    part: Lanes,
    normal: Vec,
    shadows: bool,
) -> Vec:
    """The lit colour of a world `point`, which is `q` in the shape's frame.

    OpenGL lights vertices and blends between them. On a plane or a box they are far enough apart to
    show, so the three around the point are lit here too. Other shapes are lit at the point itself.
    """
    flat = shape.kind == PLANE or shape.kind == BOX
    vertex, second, third = point, point, point
    weight, second_weight, third_weight = spread(1.0), spread(0.0), spread(0.0)
    if flat:
        axis = part if shape.kind == BOX else spread(2.0)
        along_u = where(axis == 0.0, shape.axis_y, shape.axis_x)
        along_v = where(axis == 2.0, shape.axis_y, shape.axis_z)
        u, v = where(axis == 0.0, q.y, q.x), where(axis == 2.0, q.y, q.z)
        u0, u1, s = _cell(u, shape.grid_start.x, shape.grid_step.x, shape.half.x)
        v0, v1, t = _cell(v, shape.grid_start.y, shape.grid_step.y, shape.half.y)
        vertex = point + along_u * u0 + along_v * v0
        second = point + along_u * u1 + along_v * v1
        third = point + along_u * where(s > t, u1, u0) + along_v * where(s > t, v0, v1)
        weight, second_weight, third_weight = 1.0 - maximum(s, t), minimum(s, t), abs(s - t)
    total = vec(0.0, 0.0, 0.0)
    for _ in range(3 if flat else 1):
        total += _at_vertex(frame, view, shape, colour, vertex, normal, shadows) * weight
        vertex, second, weight, second_weight = second, third, second_weight, third_weight
    return total
