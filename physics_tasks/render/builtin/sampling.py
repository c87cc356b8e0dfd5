"""Trilinear texture lookups, by OpenGL's rules."""

from physics_tasks.render.builtin import lanes
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import Ints, Lanes, Mask, Vec, clamp, dot, vec, where
from physics_tasks.render.builtin.layout import BAND_ROWS, Level, Texture
from physics_tasks.render.builtin.maths import log2


@inlined
def _neighbours(coordinate: Lanes, size: int, repeat: bool) -> tuple[Ints, Ints, Lanes]:
    """The two texels around a coordinate in [0, 1], and the weight of the second."""
    position = clamp(coordinate, 0.0, 1.0) * size - 0.5
    before = lanes.floor(position)
    after = where(before >= size - 1, 0 if repeat else size - 1, before + 1.0)
    weight = position - before
    before = where(before < 0.0, size - 1 if repeat else 0, before)
    return lanes.to_ints(before), lanes.to_ints(after), weight


@inlined
def _texel(level: Level, index: Ints, weight: Lanes) -> tuple[Vec, Lanes]:
    word = lanes.gather_ints(level.texels, index)
    red, green, blue = word & 255, (word >> 8) & 255, (word >> 16) & 255
    colour = vec(lanes.to_floats(red), lanes.to_floats(green), lanes.to_floats(blue))
    return colour * weight, lanes.to_floats(word >> 24) * weight


@inlined
def bilinear(level: Level, face: Lanes, u: Lanes, v: Lanes, repeat: bool) -> tuple[Vec, Lanes]:
    """The colour and alpha at (u, v), from 0 to 255."""
    left, right, s = _neighbours(u, level.width, repeat)
    upper, lower, t = _neighbours(v, level.height, repeat)
    start = lanes.to_ints(face) * level.height
    upper, lower = (start + upper) * level.width, (start + lower) * level.width
    a, alpha_a = _texel(level, upper + left, (1.0 - s) * (1.0 - t))
    b, alpha_b = _texel(level, upper + right, s * (1.0 - t))
    c, alpha_c = _texel(level, lower + left, (1.0 - s) * t)
    d, alpha_d = _texel(level, lower + right, s * t)
    return a + b + c + d, alpha_a + alpha_b + alpha_c + alpha_d


@inlined
def _cube_face(direction: Vec) -> tuple[Lanes, Vec, Vec, Vec]:
    """The face (+x, −x, +y, −y, +z, −z) that a direction points at, its normal, and its u and v."""
    size = abs(direction)
    on_x = (size.x >= size.y) & (size.x >= size.z)
    on_y = ~on_x & (size.y >= size.z)
    negative = where(on_x, direction.x, where(on_y, direction.y, direction.z)) < 0.0
    sign = where(negative, -1.0, 1.0)
    face = where(on_x, 0.0, where(on_y, 2.0, 4.0)) + where(negative, 1.0, 0.0)
    normal = where(on_x, vec(sign, 0.0, 0.0), where(on_y, vec(0.0, sign, 0.0), vec(0.0, 0.0, sign)))
    along_u = where(on_x, vec(0.0, 0.0, -sign), vec(where(on_y, 1.0, sign), 0.0, 0.0))
    return face, normal, along_u, where(on_y, vec(0.0, 0.0, sign), vec(0.0, -1.0, 0.0))


@inlined
def _on_face(direction: Vec, normal: Vec, along_u: Vec, along_v: Vec) -> Vec:
    scale = 0.5 / dot(direction, normal)
    return vec(dot(direction, along_u) * scale + 0.5, dot(direction, along_v) * scale + 0.5, 0.0)


@inlined
def _note_rows(texture: Texture, face: Lanes, v: Lanes, active: Mask) -> None:
    """Marks the bands of the model's texture that the picture now depends on."""
    row = (face + clamp(v, 0.0, 1.0)) * texture.levels[0].height
    band = lanes.to_ints(clamp(row * (1.0 / BAND_ROWS), 0.0, texture.band_count - 1))
    remaining = lanes.bits(active)
    while remaining:
        number = lanes.int_at(band, lanes.lowest_bit(remaining))
        texture.bands[number].sampled = 1
        remaining &= ~lanes.bits(band == number)


@kernel
def sample(texture: Texture, here: Vec, beside: Vec, above: Vec, active: Mask) -> tuple[Vec, Lanes]:
    """The colour and alpha, from 0 to 1, given the coordinates at a pixel and at its neighbours.

    Coordinates are (u, v, 0), or a direction for a cube. The level is log2 of the longer step to a
    neighbour, in texels.
    """
    face = lanes.spread(0.0)
    if texture.is_cube:
        face, normal, along_u, along_v = _cube_face(here)
        face = face if texture.faces == 6 else lanes.spread(0.0)
        here = _on_face(here, normal, along_u, along_v)
        beside = _on_face(beside, normal, along_u, along_v)
        above = _on_face(above, normal, along_u, along_v)
    size = vec(lanes.spread(texture.levels[0].width), lanes.spread(texture.levels[0].height), 0.0)
    step_x, step_y = (beside - here) * size, (above - here) * size
    detail = 0.5 * log2(max(max(dot(step_x, step_x), dot(step_y, step_y)), 1.0))
    detail = clamp(detail, 0.0, texture.level_count - 1)
    if not texture.is_cube:
        here = here - lanes.floor(here)

    finest = int(lanes.lowest(where(active, detail, texture.level_count)))
    coarsest = int(lanes.highest(where(active, -lanes.floor(-detail), 0.0)))
    texture.coarsest = max(texture.coarsest, coarsest)
    _note_rows(texture, face, here.y, active)
    colour, alpha = vec(0.0, 0.0, 0.0), lanes.spread(0.0)
    for number in range(finest, coarsest + 1):
        weight = max(1.0 - abs(detail - number), 0.0) * (1.0 / 255.0)
        rgb, a = bilinear(texture.levels[number], face, here.x, here.y, not texture.is_cube)
        colour, alpha = colour + rgb * weight, alpha + a * weight
    return colour, alpha
