"""The triangles of each kind of geom that is not a primitive."""

from typing import NamedTuple

import mujoco
import numpy as np

_SLICES = 28
_CREASE_COSINE = 0.8  # A mesh's corner takes its face's normal if its own is further off than this.
_BARB = 1.75  # the radius of an arrow's head, in radii of its shaft

# Outlines to be turned about z, as (radius, z) in units of the geom's size.
ARROW_PROFILES: dict[str, list[tuple[float, float]]] = {
    "ARROW": [(0, 0), (1, 0), (1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)],
    "ARROW1": [(0, 0), (1, 0), (1, 1 / 3), (0, 1 / 2)],
    "ARROW2": [
        *((0, -1 / 2), (_BARB, -1 / 3), (1, -1 / 3)),
        *((1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)),
    ],
}


class Triangles(NamedTuple):
    """Corners go anticlockwise seen from outside. With no normals, each triangle is flat."""

    vertices: np.ndarray
    faces: np.ndarray  # (triangle, corner)
    normals: np.ndarray | None = None  # (triangle, corner, coordinate)
    texcoords: np.ndarray | None = None  # likewise

    def chosen(self, numbers: np.ndarray) -> "Triangles":
        """Some of the triangles, in that order."""
        by_triangle = (None if array is None else array.take(numbers, 0) for array in self[2:])
        return Triangles(self.vertices, self.faces.take(numbers, 0).astype(np.int32), *by_triangle)


def _loose(
    corners: np.ndarray, normals: np.ndarray | None = None, texcoords: np.ndarray | None = None
) -> Triangles:
    """Triangles that share no vertices."""
    faces = np.arange(3 * len(corners)).reshape(-1, 3)
    return Triangles(corners.reshape(-1, 3), faces, normals, texcoords)


def _from_grid(points: np.ndarray) -> np.ndarray:
    """Two triangles for each cell of a grid of points or indices, facing along column × row."""
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([d, a, c, c, a, b], axis=2).reshape(-1, 3, *points.shape[2:])


def mesh(*arrays: np.ndarray) -> Triangles:
    """From `assets.mesh_arrays`, of which it keeps no view."""
    vertices, faces, normals, face_normals, texcoords, face_texcoords = arrays
    normals = normals.take(face_normals, 0)
    if texcoords.size:
        return Triangles(vertices.copy(), faces.copy(), normals, texcoords.take(face_texcoords, 0))
    a, b, c = (vertices.take(corner, 0) for corner in faces.T)
    flat = np.cross(b - a, c - a)
    flat /= np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-30)
    creased = np.einsum("fcx,fx->fc", normals, flat)[..., None] < _CREASE_COSINE
    return Triangles(vertices.copy(), faces.copy(), np.where(creased, flat[:, None], normals))


def convex_hull(vertices: np.ndarray, faces: np.ndarray, texcoords: np.ndarray) -> Triangles:
    at_corners = texcoords.take(faces, 0, mode="clip") if texcoords.size else None
    return Triangles(vertices.copy(), faces.copy(), None, at_corners)


def height_field_vertices(heights: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The grid of the surface, and then the same grid on the base."""
    (rows, columns), (half_x, half_y, top, base) = heights.shape, size
    grids = np.empty((2, rows, columns, 3), np.float32)
    grids[..., 0] = np.linspace(-half_x, half_x, columns)
    grids[..., 1] = np.linspace(-half_y, half_y, rows)[:, None]
    grids[0, ..., 2], grids[1, ..., 2] = heights * top, -base
    return grids.reshape(-1, 3)


def height_field_faces(rows: int, columns: int) -> np.ndarray:
    """The surface, a wall from its rim down to the base, and the base."""
    grids = np.arange(2 * rows * columns).reshape(2, rows, columns)
    sides = (grids[:, 0, :-1], grids[:, :-1, -1], grids[:, -1, :0:-1], grids[:, ::-1, 0])
    wall, underside = np.concatenate(sides, axis=1)[::-1], grids[1, [-1, 0]][:, [0, -1]]
    return np.concatenate([_from_grid(grid) for grid in (grids[0], wall, underside)])


def _turned(profile: list[tuple[float, float]]) -> Triangles:
    """The surface swept by a line of (radius, z) points, which runs upwards on the outside."""
    radius, z = np.array(profile, float).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, _SLICES + 1)
    points = np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z)
    return _loose(_from_grid(np.stack(points, axis=2)))


def disc(inner_radius: float) -> Triangles:
    """Both sides of a ring with an outer radius of 1."""
    return _turned([(inner_radius, 0), (1, 0), (inner_radius, 0)])


def unit(name: str) -> Triangles:
    """An arrow, or else both sides of a right triangle, each lit as the upper one."""
    if name in ARROW_PROFILES:
        return _turned(ARROW_PROFILES[name])
    corners = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    return _loose(np.stack([corners, corners[::-1]]), np.tile([0.0, 0, 1], (2, 3, 1)))


def skin(vertices: np.ndarray, texcoords: np.ndarray, faces: np.ndarray) -> Triangles:
    """The kernel looks up the normals in the scene."""
    at_corners = texcoords[faces] if texcoords.size else None
    return Triangles(vertices.copy(), faces % len(vertices), None, at_corners)


def flex(scene: mujoco.MjvScene, geom: np.void) -> Triangles:
    start, count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:  # A flex with several materials has a geom for each run of faces.
        start, count = start + int(geom["size"][1]), min(count, int(geom["size"][2]))
    faces = slice(start, start + count)
    return _loose(
        scene.flexface.reshape(-1, 3, 3)[faces],
        scene.flexnormal.reshape(-1, 3, 3)[faces],
        scene.flextexcoord.reshape(-1, 3, 2)[faces] if geom["texcoord"] else None,
    )
