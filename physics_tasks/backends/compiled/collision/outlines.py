"""Tight bounds on geoms, which spare most of the calls to MuJoCo that would find no contact.

An outline is the convex hull of a few points, grown by a radius. It holds the whole geom.
"""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends.compiled.collision.shapes import CAPSULE, SPHERE, Shape
from physics_tasks.backends.compiled.model import Model
from physics_tasks.jit.control import Variable, loop, section
from physics_tasks.jit.functions import clip, maximum, sqrt
from physics_tasks.jit.memory import IntTable, Table, Vector, VectorTable, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, dot

_CYLINDER, _MESH = int(mujoco.mjtGeom.mjGEOM_CYLINDER), int(mujoco.mjtGeom.mjGEOM_MESH)
_MOST_POINTS = 48
_MOST_DIRECTIONS = 8
_CORNERS = np.array([*itertools.product((-1.0, 1.0), repeat=3)])
_RIM = np.exp(2j * np.pi * np.arange(8) / 8) / np.cos(np.pi / 8)  # An octagon around a circle.
_PRISM = np.array([(point.real, point.imag, end) for point in _RIM for end in (-1, 1)])
_ENDS = np.array([(0, 0, -1.0), (0, 0, 1.0)])


def simplified(vertices: np.ndarray) -> tuple[np.ndarray, float]:
    """A few of the vertices, and a distance from their hull within which all the others are.

    The furthest vertex joins them, again and again. Each vertex keeps a point of the hull, and
    moves that towards itself along lines to the hull's corners.
    """
    if len(vertices) <= _MOST_POINTS:
        return vertices, 0.0
    chosen, gaps = [0], vertices - vertices[0]
    for turn in range(_MOST_POINTS + 12):
        if turn < _MOST_POINTS - 1:
            chosen.append(int(np.einsum("ij,ij->i", gaps, gaps).argmax()))
        for _ in range(3):
            corners = vertices[chosen]
            lines = corners[(gaps @ corners.T).argmax(axis=1)] - (vertices - gaps)
            share = np.einsum("ij,ij->i", gaps, lines) / (
                np.einsum("ij,ij->i", lines, lines) + 1e-300
            )
            gaps -= share.clip(0, 1)[:, None] * lines
    return vertices[chosen], float(np.linalg.norm(gaps, axis=1).max())


class _Outline(NamedTuple):
    """The points are centre + scale × point, in the geom's frame."""

    points: np.ndarray
    centre: Vector
    scale: Vector
    radius: Real


def _outline(model: Model, geom: int, meshes: dict[int, tuple[np.ndarray, float]]) -> _Outline:
    kind, size, box = model.geom_type[geom], model.geom_size[geom], model.geom_aabb[geom]
    if kind in (SPHERE, CAPSULE):
        return _Outline(_ENDS, zeros(3), vector(0, 0, size[1] if kind == CAPSULE else 0), size[0])
    if kind == _CYLINDER:
        return _Outline(_PRISM, zeros(3), size[[0, 0, 1]], Real.of(0))
    mesh = model.geom_dataid[geom]
    if kind == _MESH and (vertices := model.specialisation.hull(mesh)) is not None:
        if mesh not in meshes:
            meshes[mesh] = simplified(vertices)
        return _Outline(meshes[mesh][0], zeros(3), vector(1, 1, 1), Real.of(meshes[mesh][1]))
    return _Outline(_CORNERS, box[:3], box[3:], Real.of(0))


class Outlines:
    """Those of a list of geoms, by their places in it. Only the `needed` geoms get their own."""

    def __init__(self, model: Model, geoms: list[int], needed: set[int]) -> None:
        meshes: dict[int, tuple[np.ndarray, float]] = {}
        nothing = _Outline(_ENDS, zeros(3), zeros(3), Real.of(0))
        outlines = [_outline(model, geom, meshes) if geom in needed else nothing for geom in geoms]
        points, centres, scales, radii = zip(*outlines, strict=True)
        distinct = {id(cloud): cloud for cloud in points}
        ends = dict(zip(distinct, np.cumsum([*map(len, distinct.values())]), strict=True))
        self._starts = IntTable(ends[id(cloud)] - len(cloud) for cloud in points)
        self._ends = IntTable(ends[id(cloud)] for cloud in points)
        self._points = VectorTable(vector(*point) for cloud in distinct.values() for point in cloud)
        self._centres, self._scales = VectorTable(centres), VectorTable(scales)
        self._radii = Table(radii)

    def _furthest(self, index: Int, shape: Shape, direction: Vector) -> Vector:
        """The point that is furthest in a direction, in the world."""
        scale = self._scales[index]
        local = (shape.rotation.T @ direction) * scale
        best, found = Variable(Real.of(-1e300)), VectorVariable(zeros(3))
        for number in loop(self._ends[index], self._starts[index]):
            point = self._points[number]
            further = (reach := dot(point, local)) >= best.value
            best.value = maximum(reach, best.value)
            found.value = choose(further, point, found.value)
        point = self._centres[index] + scale * found.value
        return shape.position + shape.rotation @ point

    def near_plane(self, plane: Shape, index: Int, shape: Shape, margin: Real) -> Mask:
        lowest = self._furthest(index, shape, -plane.axis)
        return dot(plane.axis, lowest - plane.position) <= margin + self._radii[index]

    def near(
        self, indices: tuple[Int, Int], shapes: tuple[Shape, Shape], margin: Real, lanes: Mask
    ) -> Mask:
        """The lanes in which a short search finds no direction that parts two outlines.

        v runs from a point of the first hull to one of the second, and w is the shortest such
        vector along v. If w is long enough, v parts them. If not, v moves towards w.
        """
        (i, j), (first, second) = indices, shapes
        clearance = margin + self._radii[i] + self._radii[j]
        near, searching, count = Variable(lanes), Variable(lanes), Variable(Int.of(0))
        span = VectorVariable(second.centre - first.centre)
        with section("repeat") as search:
            v = span.value
            w = self._furthest(j, second, -v) - self._furthest(i, first, v)
            near.value &= ~(searching.value & (dot(w, v) > clearance * sqrt(dot(v, v))))
            line = w - v
            span.value = v = v + line * clip(-dot(v, line) / dot(line, line), 0, 1)
            searching.value &= near.value & (dot(v, v) > clearance * clearance)
            count.value += 1
            search.go_on_if(searching.value & (count.value < _MOST_DIRECTIONS))
        return near.value
