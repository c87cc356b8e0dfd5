"""The triangles of each kind of geom that is neither a primitive nor a mesh."""

import functools
from typing import NamedTuple

import mujoco
import numpy as np

NOTHING = np.zeros((0, 3), np.float32)
_SLICES = 28
_BARB = 1.75  # the radius of an arrow's head, in radii of its shaft

# Outlines to be turned about z, as (radius, z) in units of the geom's size.
_ARROWS: dict[str, list[tuple[float, float]]] = {
    "ARROW": [(0, 0), (1, 0), (1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)],
    "ARROW1": [(0, 0), (1, 0), (1, 1 / 3), (0, 1 / 2)],
    "ARROW2": [(0, -1 / 2), (_BARB, -1 / 3), (1, -1 / 3), (1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)],
}


class Triangles(NamedTuple):
    """Arrays of float32, each before the int32 indices into it of every triangle's corners.

    Corners go anticlockwise seen from outside. With no normals, each triangle is flat.
    """

    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray = NOTHING
    normal_faces: np.ndarray = NOTHING
    texcoords: np.ndarray = NOTHING
    texcoord_faces: np.ndarray = NOTHING


def _loose(
    corners: np.ndarray, normals: np.ndarray = NOTHING, texcoords: np.ndarray = NOTHING
) -> Triangles:
    """From arrays that have a value for each corner of each triangle."""
    faces = np.arange(corners.size // 3, dtype=np.int32).reshape(-1, 3)
    normals, texcoords = (np.ascontiguousarray(array, np.float32) for array in (normals, texcoords))
    return Triangles(corners.reshape(-1, 3), faces, normals, faces, texcoords, faces)


def _from_grid(points: np.ndarray) -> np.ndarray:
    """Two triangles for each cell of a grid of points or indices, facing along column × row."""
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([d, a, c, c, a, b], axis=2).reshape(-1, 3, *points.shape[2:])


def height_field_vertices(heights: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The grid of the surface, and then the same grid on the base."""
    (rows, columns), (half_x, half_y, top, base) = heights.shape, size
    grids = np.empty((2, rows, columns, 3), np.float32)
    grids[..., 0] = np.linspace(-half_x, half_x, columns)
    grids[..., 1] = np.linspace(-half_y, half_y, rows)[:, None]
    grids[0, ..., 2], grids[1, ..., 2] = heights * top, -base
    return grids.reshape(-1, 3)


def height_field_faces(rows: int, columns: int) -> np.ndarray:
    """The two triangles of each cell: (row, column, 2, 3).

    The outermost cells are the walls, from the rim down to the base. Those in the corners would be
    empty, so the first holds the base.
    """
    surface, base = np.arange(2 * rows * columns).reshape(2, rows, columns)
    grid = np.pad(base, 1, "edge")
    grid[1:-1, 1:-1] = surface
    faces = _from_grid(grid).reshape(rows + 1, columns + 1, 2, 3)
    faces[0, 0] = _from_grid(base[[-1, 0]][:, [0, -1]])
    return faces


def _turned(profile: list[tuple[float, float]]) -> Triangles:
    """The surface swept by a line of (radius, z) points, which runs upwards on the outside."""
    radius, z = np.array(profile, float).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, _SLICES + 1)
    points = np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z)
    return _loose(_from_grid(np.stack(points, axis=2)))


def disc(inner_radius: float) -> Triangles:
    """Both sides of a ring with an outer radius of 1."""
    return _turned([(inner_radius, 0), (1, 0), (inner_radius, 0)])


@functools.cache
def units() -> dict[str, Triangles]:
    """The arrows, and both sides of a right triangle, each lit as the upper one."""
    corners = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    triangle = _loose(np.stack([corners, corners[::-1]]), np.tile([0, 0, 1], (6, 1)))
    return {"TRIANGLE": triangle, **{name: _turned(line) for name, line in _ARROWS.items()}}


def flex(scene: mujoco.MjvScene, geom: np.void) -> Triangles:
    start, count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:  # A flex with several materials has a geom for each run of faces.
        start, count = start + int(geom["size"][1]), min(count, int(geom["size"][2]))
    faces = slice(start, start + count)
    return _loose(
        scene.flexface.reshape(-1, 3, 3)[faces],
        scene.flexnormal.reshape(-1, 3, 3)[faces],
        scene.flextexcoord.reshape(-1, 3, 2)[faces] if geom["texcoord"] else NOTHING,
    )
