"""Keeps the triangles of the scene's geoms in trees, in step with the model."""

import functools
from collections.abc import Callable, Hashable, Iterable

import mujoco
import numpy as np

from physics_tasks.models.edits.watch import ArrayWatch
from physics_tasks.render.assets import hfield_arrays, mesh_arrays, skin_arrays
from physics_tasks.render.builtin import layout, triangles
from physics_tasks.render.builtin.triangles import Triangles
from physics_tasks.render.scene import Scene

_GEOM = mujoco.mjtGeom
_MESHES = (int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_SDF))
_HFIELD, _SKIN, _FLEX = int(_GEOM.mjGEOM_HFIELD), int(_GEOM.mjGEOM_SKIN), int(_GEOM.mjGEOM_FLEX)
_TRIANGLE, _DISC = int(_GEOM.mjGEOM_TRIANGLE), int(_GEOM.mjGEOM_DISC)
TESSELLATED = (*_MESHES, _HFIELD, _SKIN, _FLEX, _TRIANGLE, _DISC, *triangles.ARROW_PROFILES)
_LEAF_SIZE = 4


def _depth(count: int) -> int:
    return ((count - 1) // _LEAF_SIZE).bit_length()


def _arrange(corners: np.ndarray) -> np.ndarray:
    """Orders triangles as the leaves of a complete tree, halving each node on its longest side.

    Some are repeated to fill the leaves.
    """
    count, depth = len(corners), _depth(len(corners))
    slots = -(-count >> depth) << depth
    order = np.arange(slots) * count // slots
    centres = np.ascontiguousarray((corners[:, 0] + corners[:, 1] + corners[:, 2]).T)
    for level in range(depth):
        nodes = order.reshape(1 << level, -1)
        points = centres.take(nodes, axis=1)
        keys = points[np.ptp(points, axis=2).argmax(axis=0), np.arange(len(nodes))]
        halves = np.argpartition(keys, nodes.shape[1] // 2, axis=1)
        order = np.take_along_axis(nodes, halves, axis=1).ravel()
    return order


class _Tree:
    """The arrays behind one `layout.Mesh`. The kernels fit its boxes."""

    def __init__(self, source: Triangles, is_unit: bool = False) -> None:
        self._order = _arrange(source.corners) if len(source.corners) else np.zeros(0, int)
        self._hold(np.ascontiguousarray(source.corners[self._order], np.float32))
        self._normals = np.ascontiguousarray(source.normals[self._order], np.float32)
        mesh = self.record
        mesh["normals"], mesh["is_unit"] = self._normals.ctypes.data, is_unit
        if source.texcoords is not None:
            self._texcoords = np.zeros_like(self._corners)
            self._texcoords[..., :2] = source.texcoords[self._order]
            mesh["texcoords"], mesh["has_texcoords"] = self._texcoords.ctypes.data, True

    def _hold(self, corners: np.ndarray) -> None:
        """Makes the record, for triangles that are in the order of `_arrange`."""
        leaves = 1 << _depth(len(corners)) if len(corners) else 0
        self._corners, self._nodes = corners, np.empty(2 * leaves, layout.Node.dtype)
        mesh = self.record = np.zeros(1, layout.Mesh.dtype)
        self.address = mesh.ctypes.data
        mesh["triangles"] = mesh["corners"] = corners.ctypes.data
        mesh["leaf_count"], mesh["leaf_size"] = leaves, len(corners) // max(leaves, 1)
        mesh["nodes"], mesh["stale"] = self._nodes.ctypes.data, True


class _SkinTree(_Tree):
    def __init__(self, vertices: np.ndarray, texcoords: np.ndarray, faces: np.ndarray) -> None:
        corners = vertices[faces]
        super().__init__(Triangles(corners, corners, texcoords[faces] if texcoords.size else None))
        self._vertex_numbers = np.ascontiguousarray(faces[self._order] % len(vertices), np.int32)
        self.record["vertex_numbers"] = self._vertex_numbers.ctypes.data
        self.record["is_indexed"] = True


@functools.lru_cache(maxsize=8)
def _terrain_faces(rows: int, columns: int) -> np.ndarray:
    """In the order of a tree over flat ground, which serves for any heights."""
    faces = triangles.height_field_faces(rows, columns)
    size = np.array([columns, rows, 0, 0])
    flat = triangles.height_field_vertices(np.zeros((rows, columns)), size)
    return faces[_arrange(flat[faces])].astype(np.int32)


class _TerrainTree(_Tree):
    """Quick to make, since each row of a batch may have its own terrain."""

    def __init__(self, heights: np.ndarray, size: np.ndarray) -> None:
        self._vertices = triangles.height_field_vertices(heights, size)
        self._faces = _terrain_faces(*heights.shape)
        self._hold(np.empty((*self._faces.shape, 3), np.float32))
        mesh = self.record
        mesh["vertices"] = self._vertices.ctypes.data
        mesh["vertex_numbers"] = self._faces.ctypes.data
        mesh["is_indexed"] = mesh["is_faceted"] = True


@functools.cache
def _unit_triangles(kind: int) -> Triangles:
    if kind == _TRIANGLE:
        return triangles.right_triangle()
    return triangles.turned(triangles.ARROW_PROFILES[kind])


class Meshes:
    """Builds a tree when its geom is first seen, and again if its source has been edited."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._kept: dict[Hashable, tuple[ArrayWatch, _Tree]] = {}
        self._in_frame: dict[Hashable, _Tree] = {}

    def links(self, scene: Scene, geoms: np.ndarray) -> np.ndarray:
        """A `layout.MeshLink` for each geom. They are valid until the next call."""
        self._in_frame = {}
        links = np.zeros(len(geoms), layout.MeshLink.dtype)
        for index, kind in enumerate(geoms["type"].tolist()):
            if kind in TESSELLATED:
                links[index] = self._tree(scene, kind, geoms[index]).address, True
        return links

    def _tree(self, scene: Scene, kind: int, geom: np.void) -> _Tree:
        data, number, size = int(geom["dataid"]), int(geom["objid"]), geom["size"]
        hole = float(size[2] / size[0]) if kind == _DISC and size[0] > 0 else 0.0
        key = (kind, data, number if kind in (_SKIN, _FLEX) else hole)
        if key in self._in_frame:
            return self._in_frame[key]
        model = self._model
        if kind in _MESHES and 0 <= data < 2 * model.nmesh:
            build = triangles.convex_hull if data % 2 else triangles.mesh
            sources = functools.partial(mesh_arrays, model, data // 2)
            tree = self._keep(key, sources, lambda: _Tree(build(model, data // 2)))
        elif kind == _HFIELD and 0 <= data < model.nhfield:
            terrain = functools.partial(hfield_arrays, model, data)
            tree = self._keep(key, terrain, lambda: _TerrainTree(*terrain()))
        elif kind == _SKIN and 0 <= number < model.nskin:
            tree = self._skin(key, scene, number)
        elif kind == _FLEX and 0 <= number < model.nflex:
            tree = _Tree(triangles.flex(scene, geom))
        elif kind == _DISC:
            tree = _Tree(triangles.disc(hole), is_unit=True)
        elif kind == _TRIANGLE or kind in triangles.ARROW_PROFILES:
            tree = self._keep(key, tuple, lambda: _Tree(_unit_triangles(kind), is_unit=True))
        else:
            raise ValueError(
                f"a {_GEOM(kind).name} in the scene has dataid {data} and objid {number}, "
                "which name nothing in the model; set them in the scene callback"
            )
        self._in_frame[key] = tree
        return tree

    def _keep(
        self, key: Hashable, sources: Callable[[], Iterable[np.ndarray]], build: Callable[[], _Tree]
    ) -> _Tree:
        kept = self._kept.pop(key, None)  # If the build fails, no stale tree is left behind.
        if kept is None or kept[0].differs():
            kept = ArrayWatch(sources()), build()
        self._kept[key] = kept
        return kept[1]

    def _skin(self, key: Hashable, scene: Scene, index: int) -> _Tree:
        """The tree is arranged once, in the bind pose. The kernels move it to the scene's pose."""
        sources = functools.partial(skin_arrays, self._model, index)
        tree = self._keep(key, sources, lambda: _SkinTree(*sources()))
        start, mesh = 3 * scene.skinvertadr[index], tree.record[0]
        mesh["vertices"] = scene.skinvert.ravel()[start:].ctypes.data
        mesh["vertex_normals"] = scene.skinnormal.ravel()[start:].ctypes.data
        mesh["stale"] = True
        return tree
