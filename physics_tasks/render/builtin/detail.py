"""Levels of detail, by merging the vertices in each cell of a grid (Rossignac and Borrel).

A triangle that is larger than a cell stays, with its own normals and texture coordinates. So it is
still lit at the corners where OpenGL lights it, and only what is smaller than a pixel changes.
"""

import numpy as np

from physics_tasks.render.builtin.triangles import Triangles

_STIFFNESS = 1e-2  # How strongly a merged vertex is drawn to the mean, against the planes.


def simplified(triangles: Triangles, cell: float) -> Triangles:
    """No vertex moves out of its cell, whose side is `cell`."""
    vertices = triangles.vertices.astype(float)
    places = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
    _, groups = np.unique(places @ (1 << 20 * np.arange(3)), return_inverse=True)
    a, b, c = (vertices[corner] for corner in triangles.faces.T)
    normals, faces = np.cross(b - a, c - a), groups[triangles.faces]
    areas = np.linalg.norm(normals, axis=1)
    merged = _merged(vertices, groups, triangles.faces, normals / np.maximum(areas, 1e-300)[:, None], np.minimum(areas, cell**2))

    (kept,) = np.nonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
    kept = kept[np.argsort(-areas[kept], kind="stable")]  # Of those that coincide, the largest.
    turns = (faces[kept].argmin(axis=1)[:, None] + np.arange(3)) % 3
    names = np.take_along_axis(faces[kept], turns, axis=1) @ (1 << 21 * np.arange(3))
    _, first = np.unique(names, return_index=True)
    return triangles._replace(vertices=merged, faces=faces).chosen(kept[first])


def _merged(
    vertices: np.ndarray, groups: np.ndarray, faces: np.ndarray, normals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each group, the point nearest to its triangles' planes (Lindstrom), within its bounds.

    It minimises Σ weight·(n·(x − vertex))², which keeps edges and outlines where they were.
    """
    count, corners = groups.max() + 1, groups[faces].ravel()

    def sums(values: np.ndarray) -> np.ndarray:
        """Of one value a triangle or a corner, by group."""
        return np.bincount(corners, np.broadcast_to(values.reshape(len(faces), -1), faces.shape).ravel(), count)

    mean = np.stack([np.bincount(groups, x) for x in vertices.T], 1) / np.bincount(groups)[:, None]
    heights = np.einsum("fcx,fx->fc", (vertices - mean[groups])[faces], normals)
    pulls = (normals * weights[:, None]).T
    matrix = np.array([[sums(pull * n) for n in normals.T] for pull in pulls]).T
    matrix += np.eye(3) * (_STIFFNESS * sums(weights) + 1e-300)[:, None, None]
    wanted = np.array([sums(pull[:, None] * heights) for pull in pulls]).T
    low, high = np.full((2, count, 3), [[[np.inf]], [[-np.inf]]])
    for axis, x in enumerate(vertices.T):
        np.minimum.at(low[:, axis], groups, x)
        np.maximum.at(high[:, axis], groups, x)
    return np.clip(mean + np.linalg.solve(matrix, wanted[..., None])[..., 0], low, high)
