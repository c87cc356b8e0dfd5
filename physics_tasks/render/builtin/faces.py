"""Shades a plane, or a face of a box.

OpenGL lights vertices and blends between them. On a flat face they are far enough apart to show,
so the same is done here, unless they are closer than pixels.
"""

from collections.abc import Callable
from typing import NamedTuple

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, branches, cases, loop, section, when
from physics_tasks.jit.functions import clip, either, floor, maximum, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.records import Items, Lanes
from physics_tasks.jit.values import Int, Mask, Number, Real, Whole
from physics_tasks.jit.vectors import VectorVariable, choose
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Patch, Shape, View
from physics_tasks.render.builtin.lighting import illuminate, pass_count, shaded
from physics_tasks.render.builtin.sampling import sample, sample_cube, steps_in_tile
from physics_tasks.render.builtin.shadows import find_shadows
from physics_tasks.render.builtin.views import ray

_Colours = Items[Items[Real, Number], None]  # For each channel, a value for each of 16 vertices.


class _Grid(NamedTuple):
    """The lines of vertices across one axis of a face."""

    start: Real
    step: Real
    density: Real
    half: Real

    @staticmethod
    def of(shape: Shape, axis: Whole) -> "_Grid":
        names = ("grid_start", "grid_step", "grid_density", "half")
        return _Grid(*(shape.floats(name)[axis] for name in names))

    def line(self, number: Real) -> Real:
        return clip(self.start + number * self.step, -self.half, self.half)

    def within(self, x: Real) -> Real:
        return clip(x, -0.999999 * self.half, 0.999999 * self.half)

    def cell(self, x: Real) -> Real:
        return floor((x - self.start) * self.density)

    def fraction(self, x: Real, cell: Real) -> Real:
        """How far across its cell x lies. The outer cells may be cut short."""
        return clip((x - self.line(cell)) / (self.line(cell + 1) - self.line(cell)), 0, 1)


def _look_up(values: Items[Real, Number], vertex: Bits) -> Real:
    table = Items(Lanes(), values.place)
    if current().width == 16:
        return lanes.permuted(table[0], vertex)
    return where(vertex > 7, lanes.permuted(table[1], vertex), lanes.permuted(table[0], vertex))


def _blend(colours: _Colours, corner: Bits, s: Real, t: Real) -> Vector:
    """Interpolates over a cell, which is split along the diagonal from (1, 0) to (0, 1)."""
    vertices = corner + 1, corner + 4, corner + lanes.pick(s + t < 1, 0, 5)
    weights = minimum(s, 1 - t), minimum(t, 1 - s), abs(1 - s - t)
    pairs = list(zip(vertices, weights, strict=True))
    return vector(*(sum(_look_up(colours[i], v) * w for v, w in pairs) for i in range(3)))


def _light_patch(
    frame: Frame, patch: Patch, passes: Int, light_vertex: Callable[[Real, Real], Vector]
) -> None:
    def keep(colours: _Colours, colour: Vector) -> None:
        for channel in range(3):
            Items(Lanes(), colours[channel].place)[part] = colour[channel]

    for part in loop(16 // current().width):
        vertex = lanes.lane_numbers() + part * current().width
        column = patch.first_column + (vertex & 3).real()
        row = patch.first_row + (vertex >> 2).real()
        total = VectorVariable(light_vertex(column, row))
        for number in loop(passes):
            total.value += (term := frame.passes[number].term)
            keep(patch.colours[1 + number], term)
        keep(patch.colours[0], total.value)


def _find_patch(
    frame: Frame, key: Int, cells: Vector, active: Mask, light: Callable[[Patch], None]
) -> tuple[Patch, Mask]:
    """A patch, and whether it covers the tile's cells. Mostly it is that of the tile before."""
    patch, covers = frame.patches[key & layout.PATCHES - 1], Variable(Int.of(1))
    with section() as search:
        i, j = cells - vector(patch.first_column, patch.first_row)
        is_outside = active & ~(maximum(abs(i - 1), abs(j - 1)) <= 1)
        search.go_on_if(~patch.key.equals(key) | is_outside.any())
        low = vector(*(lanes.lowest(where(active, cell, FAR_AWAY)) for cell in cells))
        high = vector(*(lanes.highest(where(active, cell, -FAR_AWAY)) for cell in cells))
        covers.value = (maximum(*high - low) <= 2).bits()
        search.go_on_if(covers.value > 0)
        patch.key = key
        patch.first_column, patch.first_row = (floor(0.5 * x - 1) for x in low + high)
        light(patch)
    return patch, covers.value > 0


def _tint(frame: Frame, shape: Shape, axis: Whole, q: Vector, active: Mask) -> Vector:
    """The texture's colour and alpha at `q`, which is (across, down, out)."""
    tint, scale = VectorVariable(vector(1, 1, 1, 1)), shape.texture_scale
    for mapping in cases(shape.mapping, (layout.PROJECTED, layout.WRAPPED), layout.CUBE):
        if mapping == layout.CUBE:
            u, v, w = q
            is_x, is_y = Int.of(axis).equals(0), Int.of(axis).equals(1)
            here = choose(is_x, vector(w, u, v), choose(is_y, vector(u, w, v), q)) * scale
            tint.value = sample_cube(frame, shape.texture, here, *steps_in_tile(here), active)
        else:
            here = q[:2] * scale[:2] + shape.texture_offset[:2]
            tint.value = sample(frame, shape.texture.faces[0], here, *steps_in_tile(here), active)
    return tint.value


def shade_face(
    frame: Frame, view: View, index: Int, axis: Whole, active: Mask
) -> tuple[Vector, Real]:
    """The colour and alpha of the face across an axis, at the pixels' centres, and its depth."""
    shape, is_x, is_z = frame.shapes[index], Int.of(axis).equals(0), Int.of(axis).equals(2)
    placement, axes = shape.placements[view.number], (either(is_x, 1, 0), either(is_z, 1, 2), axis)
    o, d = ray(placement, view.orthographic, frame.x, frame.y, axes)
    is_above = (where(view.orthographic, -d[2], o[2]) > 0) | shape.kind.equals(layout.PLANE)
    side = where(is_above, 1, -1)
    height = shape.floats("half")[axis] * side
    depth = (height - o[2]) / d[2]
    depth = where(depth > 0, minimum(depth, frame.far), frame.far)  # A centre may miss its horizon.
    q = vector(*(o + d * depth)[:2], height)
    across, down = _Grid.of(shape, axes[0]), _Grid.of(shape, axes[1])
    u, v = across.within(q[0]), down.within(q[1])

    def in_world(u: Real, v: Real) -> Vector:
        middle = shape.position + shape.axes[axis] * height
        return middle + shape.axes[axes[0]] * u + shape.axes[axes[1]] * v

    def normal() -> Vector:
        return shape.unit_axes[axis] * side

    def light_vertex(column: Real, row: Real) -> Vector:
        return illuminate(
            frame, view, index, in_world(across.line(column), down.line(row)), normal()
        )

    found = Variable(Int.of(0))
    colour = VectorVariable(vector(0, 0, 0))
    passes = pass_count(frame, view, index)
    with when(passes > 0):
        found.value = find_shadows(frame, view, index, in_world(*q[:2]), normal(), active)
    cells = vector(across.cell(u), down.cell(v))
    key = (index * 3 + axis) * 33 + view.number * 16  # Its low bits differ among a few neighbours.
    patch, covers = _find_patch(
        frame, key, cells, active, lambda patch: _light_patch(frame, patch, passes, light_vertex)
    )
    for by_vertex in branches(covers):
        if by_vertex:
            i, j = cells - vector(patch.first_column, patch.first_row)
            place = (
                Bits.truncated(clip(i + 4 * j, 0, 10)),
                across.fraction(u, cells[0]),
                down.fraction(v, cells[1]),
            )
            colour.value = _blend(patch.colours[0], *place)
            for number in loop(either(found.value > 0, passes, 0)):
                colour.value -= _blend(patch.colours[1 + number], *place) * (
                    1 - frame.passes[number].reach
                )
        else:
            colour.value = shaded(frame, view, index, in_world(u, v), normal())
    return vector(*colour.value, shape.alpha) * _tint(frame, shape, axis, q, active), depth
