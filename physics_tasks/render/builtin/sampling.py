"""Trilinear texture lookups, by OpenGL's rules. Each gives a colour and an alpha, from 0 to 1."""

import numpy as np

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, section, when
from physics_tasks.jit.functions import clip, either, floor, maximum, minimum, where
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.records import Array, Triple, constant_table
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Mask
from physics_tasks.jit.vectors import VectorVariable, choose, dot
from physics_tasks.render.builtin.layout import FAR_AWAY, TILE_WIDTH, Frame, Image, Texture
from physics_tasks.render.builtin.maths import rough_log2
from physics_tasks.render.builtin.mipmaps import CHANNEL_UNITS, bilinear, take_into_use

# For each face of a cube, in OpenGL's order: its normal, and the directions of its u and v.
_FACES = (
    ((1, 0, 0), (0, 0, -1), (0, -1, 0)),
    ((-1, 0, 0), (0, 0, 1), (0, -1, 0)),
    ((0, 1, 0), (1, 0, 0), (0, 0, 1)),
    ((0, -1, 0), (1, 0, 0), (0, 0, -1)),
    ((0, 0, 1), (1, 0, 0), (0, -1, 0)),
    ((0, 0, -1), (-1, 0, 0), (0, -1, 0)),
)


def steps_in_tile(here: Vector) -> tuple[Vector, Vector]:
    """How coordinates change to the next pixel across and up, if the whole tile has sound ones."""
    across, up = (
        vector(*(lanes.shuffled(x, step.__or__) - lanes.shuffled(x, (~step).__and__) for x in here))
        for step in (1, TILE_WIDTH)
    )
    return across, up


@subroutine
def sample(
    frame: Frame, image: Image, here: Vector, across: Vector, up: Vector, active: Mask
) -> Vector:
    """At (u, v), given the steps to the next pixels. The level is log2 of the longer, in texels."""
    with when(~image.is_sampled):
        take_into_use(frame, image)
    size = vector(image.levels[0].width, image.levels[0].height)
    longest = maximum(dot(across * size, across * size), dot(up * size, up * size))
    detail = clip(0.5 * rough_log2(longest), 0, (image.level_count - 1).real())
    u, v = (clip(where(image.repeats, x - floor(x), x), 0, 1) for x in here)
    number, total = Variable(image.finest), VectorVariable(zeros(4))
    # Stepping from the last lookup's level lets the CPU guess this one, and read texels early.
    for step in (-1, 1):
        with section("repeat") as seeking:
            is_finer = (active & (detail < (number.value + (step > 0)).real())).any()
            seeking.go_on_if(is_finer if step < 0 else ~is_finer)
            number.value += step
    image.finest = number.value
    level = Variable(number.value.real())
    with section("repeat") as levels:
        weight = maximum(1 - abs(detail - level.value), 0)
        bilinear(image, image.levels[number.value], u, v, weight, total)
        levels.go_on_if(active & (detail > level.value))
        number.value += 1
        level.value += 1
    row = where(image.repeats, clip(here[1], -1e6, 1e6), v)
    image.lowest_v = minimum(where(active, row, FAR_AWAY), image.lowest_v)
    image.highest_v = maximum(where(active, row, -FAR_AWAY), image.highest_v)
    image.coarsest = either(number.value > image.coarsest, number.value, image.coarsest)
    red, green, blue, alpha = total.value
    return (
        vector(red, green, blue, where(image.channels > 3, alpha, 255 << 16))
        * CHANNEL_UNITS
        * (1 / 255)
    )


@subroutine
def sample_cube(
    frame: Frame, texture: Texture, here: Vector, across: Vector, up: Vector, active: Mask
) -> Vector:
    """In a direction, given how that changes to the next pixels."""
    x, y, z = abs(here)
    on_x, on_y = (x >= y) & (x >= z), y >= z
    is_negative = where(on_x, here[0], where(on_y, here[1], here[2])) < 0
    face = where(on_x, 0, where(on_y, 2, 4)) + where(is_negative, 1, 0)
    waiting, total = Variable(where(active, face, -1)), VectorVariable(zeros(4))
    with section("repeat") as faces:
        chosen = lanes.highest(waiting.value)
        number, on_face = Bits.truncated(chosen).first(), waiting.value.equals(chosen)
        axes = Array(Triple(), 3).at(constant_table(np.array(_FACES, np.float32)))[number]
        scale = 0.5 / dot(here, axes[0])
        centred = vector(dot(here, axes[1]), dot(here, axes[2])) * scale
        step_across, step_up = (
            (vector(dot(e, axes[1]), dot(e, axes[2])) - centred * (2 * dot(e, axes[0]))) * scale
            for e in (across, up)
        )
        colour = sample(frame, texture.faces[number], centred + 0.5, step_across, step_up, on_face)
        total.value = choose(on_face, colour, total.value)
        waiting.value = where(on_face, -1, waiting.value)
        faces.go_on_if(waiting.value >= 0)
    return total.value
