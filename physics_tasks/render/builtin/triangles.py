"""The triangles of each kind of geom that is not a primitive."""

from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.render.assets import hull_arrays, mesh_arrays

_SLICES = 28
_CREASE_COSINE = 0.8  # A mesh's corner takes its face's normal if its own is further off than this.
_BARB = 1.75  # the radius of an arrow's head, in radii of its shaft

# Outlines to be turned about z, as (radius, z) in units of the geom's size.
ARROW_PROFILES: dict[int, list[tuple[float, float]]] = {
    int(mujoco.mjtGeom.mjGEOM_ARROW): [(0, 0), (1, 0), (1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)],
    int(mujoco.mjtGeom.mjGEOM_ARROW1): [(0, 0), (1, 0), (1, 1 / 3), (0, 1 / 2)],
    int(mujoco.mjtGeom.mjGEOM_ARROW2): [
        *((0, -1 / 2), (_BARB, -1 / 3), (1, -1 / 3)),
        *((1, 1 / 3), (_BARB, 1 / 3), (0, 1 / 2)),
    ],
}


class Triangles(NamedTuple):
    """Each array is (triangle, corner, coordinate). Corners go anticlockwise seen from outside."""

    corners: np.ndarray
    normals: np.ndarray
    texcoords: np.ndarray | None = None
    vertex_numbers: np.ndarray | None = None  # (triangle, corner), if the vertices move.


def _faceted(corners: np.ndarray, texcoords: np.ndarray | None = None) -> Triangles:
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normal /= np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-30)
    return Triangles(corners, np.repeat(normal[:, None], 3, axis=1), texcoords)


def _from_grid(points: np.ndarray) -> np.ndarray:
    """Two triangles for each cell of a grid of points or indices, facing along column × row."""
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.stack([d, a, c, c, a, b], axis=2).reshape(-1, 3, *points.shape[2:])


def mesh(model: mujoco.MjModel, index: int) -> Triangles:
    vertices, normals, texcoords, faces, face_normals, face_texcoords = mesh_arrays(model, index)
    corners, normals = vertices[faces], normals[face_normals]
    if texcoords.size:
        return Triangles(corners, normals, texcoords[face_texcoords])
    flat = _faceted(corners).normals
    creased = (normals * flat).sum(axis=2, keepdims=True) < _CREASE_COSINE
    return Triangles(corners, np.where(creased, flat, normals))


def convex_hull(model: mujoco.MjModel, index: int) -> Triangles:
    faces, vertices, _, texcoords, *_ = hull_arrays(model, index)
    if not len(faces):
        return _faceted(np.zeros((0, 3, 3)))
    at_corners = texcoords.take(faces, 0, mode="clip") if texcoords.size else None
    return _faceted(vertices[faces], at_corners)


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
    return _faceted(_from_grid(np.stack(points, axis=2)))


def disc(inner_radius: float) -> Triangles:
    """Both sides of a ring with an outer radius of 1."""
    return _turned([(inner_radius, 0), (1, 0), (inner_radius, 0)])


def unit(kind: int) -> Triangles:
    """An arrow, or else both sides of a right triangle, each lit as the upper one."""
    if kind in ARROW_PROFILES:
        return _turned(ARROW_PROFILES[kind])
    corners = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    return Triangles(np.stack([corners, corners[::-1]]), np.tile([0.0, 0, 1], (2, 3, 1)))


def skin(vertices: np.ndarray, texcoords: np.ndarray, faces: np.ndarray) -> Triangles:
    """The corners stand in for the normals, which the kernels look up in the scene."""
    corners, at_corners = vertices[faces], texcoords[faces] if texcoords.size else None
    return Triangles(corners, corners, at_corners, faces % len(vertices))


def flex(scene: mujoco.MjvScene, geom: np.void) -> Triangles:
    start, count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:  # A flex with several materials has a geom for each run of faces.
        start, count = start + int(geom["size"][1]), min(count, int(geom["size"][2]))
    faces = slice(start, start + count)
    return Triangles(
        scene.flexface.reshape(-1, 3, 3)[faces],
        scene.flexnormal.reshape(-1, 3, 3)[faces],
        scene.flextexcoord.reshape(-1, 3, 2)[faces] if geom["texcoord"] else None,
    )
