"""The tops of geoms, along parallel lines. A line is p + t·up, and its height is a value of t."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from physics_tasks.arrays import Array, refuse_where
from physics_tasks.compose import names, rotations
from physics_tasks.compose.terms.frames import locate
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics

NOTHING = -10.0  # The height where there is no ground.

_PLANE, _FIELD, _SPHERE, _CAPSULE, _ELLIPSOID, _CYLINDER, _BOX, _MESH = range(8)  # As `mjtGeom`.
_UNTURNED = np.eye(3).tobytes()
_FLAT = 1e-12  # A line that climbs less than this towards a face runs along it.
# Geoms times points. Beyond it, each row tests only the geoms near it, which no kernel can do.
_MOST_TESTS = 500

Triple: TypeAlias = list[Array]  # Along a geom's x, y and z, each with an axis of lines last.
Span: TypeAlias = tuple[Array, Array]  # Where a line enters a shape and leaves it.


class _Seen(NamedTuple):
    planes_and_fields: list[int]
    solids: list[int]
    tests: int  # For each point.


@per_model
def _seen(model: Model, part: str, moving: bool) -> _Seen:
    raw, frame = model.ptr, names.frame(model, part)
    chosen = (raw.geom_contype | raw.geom_conaffinity) != 0
    chosen[raw.pair_geom1] = chosen[raw.pair_geom2] = True
    if frame.root:
        chosen &= raw.body_rootid[raw.geom_bodyid] != frame.root
    if not moving:
        chosen &= raw.body_dofnum[raw.body_weldid[raw.geom_bodyid]] == 0
    wide = raw.geom_type <= _FIELD
    solids = np.flatnonzero(chosen & ~wide)
    meshes = raw.geom_dataid[solids[raw.geom_type[solids] >= _MESH]]
    tests = len(solids) + raw.mesh_polynum[meshes].sum() // 6
    return _Seen(np.flatnonzero(chosen & wide).tolist(), solids.tolist(), tests)


def _columns(vector: Array) -> Triple:
    return [vector[..., axis, None] for axis in range(vector.shape[-1])]


def pose(physics: Physics, geom: int) -> tuple[Array, Array]:
    """A geom's position and orientation. One of the world's own costs a batch nothing to read."""
    model, data = physics.model, physics.data
    if model.ptr.geom_bodyid[geom]:
        return data.geom_xpos[..., geom, :], data.geom_xmat[..., geom, :]
    return model.geom_pos[..., geom, :], rotations.matrix(model.geom_quat[..., geom, :])


def heights(
    physics: Physics, parts: tuple[str, ...], offsets: Triple | None, up: Array, moving: bool
) -> Array:
    """The highest ground on the lines through some parts, or through points around one.

    Args:
        offsets: From the part to each point, along the world's axes.
        up: A unit vector.
        moving: Whether geoms that move count as ground.
    """
    model, seen = physics.model, _seen(physics.model, parts[0], moving)
    places = [locate(physics, part) for part in parts]
    centres = [np.stack([place[..., axis] for place in places], axis=-1) for axis in range(3)]
    shape = (*physics.batch_shape, (offsets or centres)[0].shape[-1])

    def lines(geom: int, rows: Array = ...) -> tuple[Triple, Triple]:
        """The points and the direction, in a geom's frame."""
        position, matrix = pose(physics, geom)
        pairs = zip(_in_rows(centres, rows), _in_rows(_columns(position), rows), strict=True)
        points, climb = [own - start for own, start in pairs], _in_rows(_columns(up), rows)
        if offsets:
            points = [
                point + more for point, more in zip(points, _in_rows(offsets, rows), strict=True)
            ]
        if type(matrix) is np.ndarray and matrix.tobytes() == _UNTURNED:
            return points, climb
        return _turned(points, axes := _in_rows(_columns(matrix), rows)), _turned(climb, axes)

    top, edge = np.full(shape, -np.inf), NOTHING
    for geom in seen.planes_and_fields:
        points, climb = lines(geom)
        if model.ptr.geom_type[geom] == _PLANE:
            level, inside = points[2] / -np.maximum(climb[2], _FLAT), climb[2] > _FLAT
        else:
            level, inside = _field(physics, geom, points, climb)
            edge = level
        top = np.maximum(top, np.where(inside, level, -np.inf))
    if seen.tests * shape[-1] <= _MOST_TESTS:
        for geom in seen.solids:
            top = np.maximum(top, _solid(model, geom, *lines(geom), ...))
    else:
        around = offsets or [centre - centre[..., :1] for centre in centres]
        reach = np.sqrt(sum(part * part for part in around)).max()
        for geom, rows in _within(physics, seen.solids, places[0], up, reach):
            top[rows] = np.maximum(top[rows], _solid(model, geom, *lines(geom, rows), rows))
    return np.where(top > -np.inf, top, edge)


def _in_rows(parts: Triple, rows: Array) -> Triple:
    """Each part in some rows of a batch. One that all rows share stays as it is."""
    return [part[rows] if part.ndim > 1 else part for part in parts]


def _turned(vector: Triple, axes: Triple) -> Triple:
    """A vector along the axes of an orientation, which is 9 numbers."""
    x, y, z = vector
    return [axes[i] * x + axes[i + 3] * y + axes[i + 6] * z for i in range(3)]


def _within(
    physics: Physics, geoms: list[int], centre: Array, up: Array, reach: float
) -> Iterator[tuple[int, Array]]:
    """Each geom that is near the line through some row's centre, and an index of those rows."""
    offsets = physics.data.geom_xpos[..., geoms, :] - centre[..., None, :]
    across = offsets - up[..., None, :] * (offsets * up[..., None, :]).sum(axis=-1, keepdims=True)
    near = np.linalg.norm(across, axis=-1) <= physics.model.geom_rbound[..., geoms] + reach
    for place in np.flatnonzero(near.reshape(-1, len(geoms)).any(axis=0)):
        yield geoms[place], np.flatnonzero(near[:, place]) if physics.batch_shape else ...


def _field(physics: Physics, geom: int, points: Triple, up: Triple) -> tuple[Array, Array]:
    """The height of a height field, which beyond its edge is that of the edge, and a mask of it."""
    model, rows = physics.model, physics.batch_shape
    refuse_where(up[2] < 1 - 1e-9, "a height field must be level for a scan to see it")
    field = model.ptr.geom_dataid[geom]
    size = [model.hfield_size[..., field, axis, None] for axis in range(3)]
    counts = model.hfield_ncol[field], model.hfield_nrow[field]
    places = [
        (p / s + 1).clip(0, 2) * ((n - 1) / 2)
        for p, s, n in zip(points, size, counts, strict=False)
    ]
    column, row = (np.minimum(p.astype(int), n - 2) for p, n in zip(places, counts, strict=True))
    x, y = places[0] - column, places[1] - row
    first = int(model.hfield_adr[field]) + row * int(counts[0]) + column
    corners = np.concatenate([first + int(k) for k in (0, 1, counts[0], counts[0] + 1)], axis=-1)
    table = np.broadcast_to(model.hfield_data, (*rows, model.nhfielddata))
    a, b, c, d = np.split(np.take_along_axis(table, corners, -1), 4, axis=-1)
    level = (a * (1 - x) + b * x) * (1 - y) + (c * (1 - x) + d * x) * y
    return level * size[2] - points[2], (abs(points[0]) <= size[0]) & (abs(points[1]) <= size[1])


def _solid(model: Model, geom: int, points: Triple, up: Triple, rows: Array) -> Array:
    """The top of a convex geom, or -inf where a line misses it or has all of it overhead."""
    kind, size = model.geom_type[..., geom], _in_rows(_columns(model.geom_size[..., geom, :]), rows)
    if np.ptp(kind):
        raise ValueError("a scan cannot see a geom whose type differs between rows")
    if (kind := np.max(kind)) == _BOX:
        return _top(*map(_slab, points, up, size))
    if kind in (_SPHERE, _ELLIPSOID):
        return _top(_round(points, up, size if kind == _ELLIPSOID else size[:1] * 3))
    if kind >= _MESH:
        return _top(_hull(*_faces(model, model.ptr.geom_dataid[geom]), points, up))
    top = _top(_round(points[:2], up[:2], size[:1] * 2), _slab(points[2], up[2], size[1]))
    for end in (size[1], -size[1]) if kind == _CAPSULE else ():
        top = np.maximum(top, _top(_round([*points[:2], points[2] + end], up, size[:1] * 3)))
    return top


def _top(*spans: Span) -> Array:
    """That of the shape in which several overlap."""
    enters, leaves = spans[0]
    for low, high in spans[1:]:
        enters, leaves = np.maximum(enters, low), np.minimum(leaves, high)
    return np.where(enters <= np.minimum(leaves, 0), leaves, -np.inf)


def _slab(point: Array, up: Array, half: Array) -> Span:
    """|point + t·up| ≤ half."""
    scale = 1 / np.where(abs(up) < _FLAT, _FLAT, up)
    middle, reach = -point * scale, half * abs(scale)
    return middle - reach, middle + reach


def _round(points: Triple, up: Triple, radii: Triple) -> Span:
    """Σ ((point + t·up) / radius)² ≤ 1, which is a·t² + 2b·t + c ≤ 0."""
    p, u = ([v / r for v, r in zip(vector, radii, strict=True)] for vector in (points, up))
    a = np.maximum(sum(v * v for v in u), _FLAT**2)
    b, c = sum(v * w for v, w in zip(p, u, strict=True)), sum(v * v for v in p) - 1
    square = b * b - a * c
    root = np.sqrt(np.maximum(square, 0))
    return np.where(square < 0, math.inf, (-b - root) / a), (root - b) / a


@per_model
def _faces(model: Model, mesh: int) -> tuple[np.ndarray, np.ndarray]:
    """A mesh's hull, as the points p with normals @ p ≤ limits."""
    raw = model.ptr
    normals = raw.mesh_polynormal[raw.mesh_polyadr[mesh] :][: raw.mesh_polynum[mesh]]
    vertices = raw.mesh_vert[raw.mesh_vertadr[mesh] :][: raw.mesh_vertnum[mesh]]
    return normals, np.array([(vertices @ normal).max() for normal in normals])


def _hull(normals: np.ndarray, limits: np.ndarray, points: Triple, up: Triple) -> Span:
    def along(vector: Triple) -> Array:
        return sum(v[..., None] * normals[:, axis] for axis, v in enumerate(vector))

    climb = np.where(abs(climb := along(up)) < _FLAT, _FLAT, climb)
    crossing = (limits - along(points)) / climb
    enters = np.where(climb < 0, crossing, -np.inf).max(axis=-1)
    return enters, np.where(climb > 0, crossing, np.inf).min(axis=-1)
