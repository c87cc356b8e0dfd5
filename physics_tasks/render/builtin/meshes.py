"""Keeps the triangles of the scene's geoms in trees, in step with the model."""

import functools
from collections.abc import Callable, Hashable, Iterable

import mujoco
import numpy as np

from physics_tasks.models.edits.watch import ArrayWatch
from physics_tasks.render.assets import hfield_arrays, hull_arrays, mesh_arrays, skin_arrays
from physics_tasks.render.builtin import layout, triangles
from physics_tasks.render.builtin.memory import Records
from physics_tasks.render.builtin.triangles import Triangles
from physics_tasks.render.scene import Scene

_GEOM = mujoco.mjtGeom
_MESHES = (int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_SDF))
_HFIELD, _SKIN, _FLEX = int(_GEOM.mjGEOM_HFIELD), int(_GEOM.mjGEOM_SKIN), int(_GEOM.mjGEOM_FLEX)
_TRIANGLE, _DISC = int(_GEOM.mjGEOM_TRIANGLE), int(_GEOM.mjGEOM_DISC)
_TESSELLATED = (*_MESHES, _HFIELD, _SKIN, _FLEX, _TRIANGLE, _DISC, *triangles.ARROW_PROFILES)
_LEAF_SIZE = 4

_Sources = Callable[[], Iterable[np.ndarray]]  # Gives the model's arrays that a tree is built from.
_Contents = tuple[list[tuple[int, ...]], list[bytearray]]  # Their shapes and their bytes.
Trees = dict[Hashable, tuple[_Contents, Records]]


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


def _bare_tree(corners: np.ndarray) -> Records:
    """A `layout.Mesh` of triangles in the order of `_arrange`. The kernels fit its boxes."""
    leaves = 1 << _depth(len(corners)) if len(corners) else 0
    tree, nodes = Records(layout.Mesh), np.empty(2 * leaves, layout.Node.dtype)
    tree.set(triangles=corners, corners=corners, nodes=nodes, stale=True)
    tree.set(leaf_count=leaves, leaf_size=len(corners) // max(leaves, 1))
    return tree


def _tree(source: Triangles, is_unit: bool = False) -> Records:
    order = _arrange(source.corners) if len(source.corners) else np.zeros(0, int)
    tree = _bare_tree(np.ascontiguousarray(source.corners[order], np.float32))
    tree.set(normals=np.ascontiguousarray(source.normals[order], np.float32), is_unit=is_unit)
    if source.texcoords is not None:
        texcoords = np.zeros((len(order), 3, 3), np.float32)
        texcoords[..., :2] = source.texcoords[order]
        tree.set(texcoords=texcoords, has_texcoords=True)
    if source.vertex_numbers is not None:
        numbers = np.ascontiguousarray(source.vertex_numbers[order], np.int32)
        tree.set(vertex_numbers=numbers, is_indexed=True)
    return tree


@functools.lru_cache(maxsize=8)
def _terrain_faces(rows: int, columns: int) -> np.ndarray:
    """In the order of a tree over flat ground, which serves for any heights."""
    faces = triangles.height_field_faces(rows, columns)
    size = np.array([columns, rows, 0, 0])
    flat = triangles.height_field_vertices(np.zeros((rows, columns)), size)
    return faces[_arrange(flat[faces])].astype(np.int32)


def _terrain_tree(heights: np.ndarray, size: np.ndarray) -> Records:
    """Quick to make, since each row of a batch may have its own terrain."""
    vertices, faces = triangles.height_field_vertices(heights, size), _terrain_faces(*heights.shape)
    tree = _bare_tree(np.empty((*faces.shape, 3), np.float32))
    tree.set(vertices=vertices, vertex_numbers=faces, is_indexed=True, is_faceted=True)
    return tree


class Meshes:
    """Builds a tree when its geom is first seen, and again if its source has been edited.

    In the first frame it takes from `spare` each tree that was built from the same contents.
    """

    def __init__(self, model: mujoco.MjModel, spare: Trees) -> None:
        self._model, self._spare = model, spare if model.nmesh + model.nhfield + model.nskin else {}
        self._kept: dict[Hashable, tuple[ArrayWatch, _Contents, Records]] = {}
        self._in_frame: dict[Hashable, Records] = {}

    def trees(self) -> Trees:
        """What has been built, with no tie to the model."""
        return {key: (contents, tree) for key, (_, contents, tree) in self._kept.items()}

    def links(self, scene: Scene, geoms: np.ndarray) -> np.ndarray:
        """A `layout.MeshLink` for each geom. They are valid until the next call."""
        self._in_frame = {}
        links = np.zeros(len(geoms), layout.MeshLink.dtype)
        for index, kind in enumerate(geoms["type"].tolist()):
            if kind in _TESSELLATED:
                links[index] = self._tree_of(scene, kind, geoms[index]).address, True
        self._spare = {}
        return links

    def _tree_of(self, scene: Scene, kind: int, geom: np.void) -> Records:
        data, number, size = int(geom["dataid"]), int(geom["objid"]), geom["size"]
        hole = float(size[2] / size[0]) if kind == _DISC and size[0] > 0 else 0.0
        key = (kind, data, number if kind in (_SKIN, _FLEX) else hole)
        if key in self._in_frame:
            return self._in_frame[key]
        model = self._model
        if kind in _MESHES and 0 <= data < 2 * model.nmesh:
            build = triangles.convex_hull if data % 2 else triangles.mesh
            sources = functools.partial(hull_arrays if data % 2 else mesh_arrays, model, data // 2)
            tree = self._keep(key, sources, lambda: _tree(build(model, data // 2)))
        elif kind == _HFIELD and 0 <= data < model.nhfield:
            terrain = functools.partial(hfield_arrays, model, data)
            tree = self._keep(key, terrain, lambda: _terrain_tree(*terrain()))
        elif kind == _SKIN and 0 <= number < model.nskin:
            # The tree is arranged once, in the bind pose. The kernels move it to the scene's pose.
            skin = functools.partial(skin_arrays, model, number)
            tree = self._keep(key, skin, lambda: _tree(triangles.skin(*skin())))
            start = 3 * scene.skinvertadr[number]
            vertices, normals = scene.skinvert.ravel()[start:], scene.skinnormal.ravel()[start:]
            tree.set(vertices=vertices, vertex_normals=normals, stale=True)
        elif kind == _FLEX and 0 <= number < model.nflex:
            tree = _tree(triangles.flex(scene, geom))
        elif kind == _DISC:
            tree = _tree(triangles.disc(hole), is_unit=True)
        elif kind == _TRIANGLE or kind in triangles.ARROW_PROFILES:
            tree = self._keep(key, tuple, lambda: _tree(triangles.unit(kind), is_unit=True))
        else:
            raise ValueError(
                f"a {_GEOM(kind).name} in the scene has dataid {data} and objid {number}, "
                "which name nothing in the model; set them in the scene callback"
            )
        self._in_frame[key] = tree
        return tree

    def _keep(self, key: Hashable, sources: _Sources, build: Callable[[], Records]) -> Records:
        kept = self._kept.pop(key, None)  # If the build fails, no stale tree is left behind.
        if kept is None or kept[0].differs():
            arrays = list(sources())
            watch = ArrayWatch(arrays)
            contents = [array.shape for array in arrays], watch.copies
            spare = self._spare.get(key)
            kept = watch, contents, spare[1] if spare and spare[0] == contents else build()
        self._kept[key] = kept
        return kept[2]
