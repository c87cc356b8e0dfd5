"""Rewrites the geoms that stand for several shapes, or whose triangles the model lacks."""

import itertools

import mujoco
import numpy as np

from physics_tasks.render.builtin import triangles
from physics_tasks.render.builtin.triangles import Triangles
from physics_tasks.render.scene import Scene

_GEOM = mujoco.mjtGeom
_LINEBOX, _FLEX, _DISC = int(_GEOM.mjGEOM_LINEBOX), int(_GEOM.mjGEOM_FLEX), int(_GEOM.mjGEOM_DISC)
_LINEBOX_WIDTH = 1.5  # pixels
_BOX_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def expand(scene: Scene) -> tuple[np.ndarray, list[Triangles]]:
    """A copy of the scene's geoms, in which each is one primitive, line or set of triangles.

    It also gives the triangles of the flexes and the discs, whose `dataid` now names them.
    """
    geoms = scene.records[: scene.ngeom].copy()
    extra, made = [], []
    for index, kind in enumerate(geoms["type"].tolist()):
        geom = geoms[index : index + 1]
        if kind == _LINEBOX:
            extra.append(_box_edges(geom))
        elif kind == _FLEX:
            if not 0 <= geom["objid"][0] < scene.nflex:
                raise unknown_asset(geom[0])
            extra += _flex_frame(scene, geom)
            made.append(triangles.flex(scene, geom[0]))
        elif kind == _DISC:
            outer, inner, _ = geom["size"][0]
            geom["size"] = outer
            made.append(triangles.disc(inner / outer if outer > 0 else 0))
        if kind in (_FLEX, _DISC):
            geom["dataid"] = len(made) - 1
    # Left to itself, NumPy would pack the result, and move the fields off their C offsets.
    return np.concatenate([geoms, *extra], dtype=geoms.dtype) if extra else geoms, made


def unknown_asset(geom: np.void) -> ValueError:
    """The error for a geom whose triangles do not exist."""
    return ValueError(
        f"a {_GEOM(geom['type']).name} in the scene has dataid {geom['dataid']} and objid "
        f"{geom['objid']}, which name nothing in the model; set them in the scene callback"
    )


def _copies(geom: np.ndarray, kind: int, positions: np.ndarray) -> np.ndarray:
    parts = np.repeat(geom, len(positions))
    parts["type"], parts["matid"] = kind, -1
    parts["pos"], parts["mat"] = positions, np.eye(3).ravel()
    return parts


def _point_along(parts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Turns each part's z axis along its span, and returns the spans' lengths."""
    lengths = np.linalg.norm(spans, axis=1)
    z = np.where(lengths[:, None] > 0, spans / np.maximum(lengths, 1e-30)[:, None], (0, 0, 1))
    x = np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)])
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    parts["mat"] = np.stack([x, np.cross(z, x), z], axis=2).reshape(-1, 9)
    return lengths


def _box_edges(geom: np.ndarray) -> np.ndarray:
    corners = geom["pos"] + (_BOX_CORNERS * geom["size"]) @ geom["mat"].reshape(3, 3).T
    starts, ends = corners[_BOX_EDGES.T]
    lines = _copies(geom, _GEOM.mjGEOM_LINE, starts)
    lines["size"][:, 0], lines["size"][:, 2] = _LINEBOX_WIDTH, _point_along(lines, ends - starts)
    return lines


def _flex_frame(scene: Scene, geom: np.ndarray) -> list[np.ndarray]:
    """Spheres on a flex's vertices and rods on its edges, unless its smooth skin is shown."""
    index, radius = geom["objid"][0], geom["size"][0, 0]
    if radius <= 0 or geom["dataid"][0] > 0:
        return []
    if scene.flexskinopt and scene.flexfaceused[index]:
        return []
    vertices = scene.flexvert.reshape(-1, 3)[scene.flexvertadr[index] :][: scene.flexvertnum[index]]
    parts = []
    if scene.flexvertopt:
        parts.append(_copies(geom, _GEOM.mjGEOM_SPHERE, vertices))
        parts[-1]["size"] = radius
    if scene.flexedgeopt:
        edges = scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[index] :]
        starts, ends = vertices[edges[: scene.flexedgenum[index]].T]
        rods = _copies(geom, _GEOM.mjGEOM_CYLINDER, (starts + ends) / 2)
        rods["size"][:, :2], rods["size"][:, 2] = radius, _point_along(rods, ends - starts) / 2
        parts.append(rods)
    return parts
