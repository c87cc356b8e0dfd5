"""Triangles with their trees, which all the models in a process share if their contents match."""

import functools
import hashlib
import weakref
from collections.abc import Callable

import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.render.builtin import layout, triangles
from physics_tasks.render.builtin.detail import simplified
from physics_tasks.render.builtin.program import Program
from physics_tasks.render.builtin.trees import arrange, tree_of
from physics_tasks.render.builtin.triangles import Triangles

_FEW_TRIANGLES = 200
_CELLS_OF_COARSEST = 6  # along the mesh's longest side
_WORTH_A_TREE = 0.7  # A level that keeps more of the triangles gives way to the mesh itself.


class Mesh:
    """Builds each level of detail when it is first asked for. Threads may share one.

    Attributes:
        low, high: The corners of its bounding box.
        finest_cell: As in `layout.Asset`. It is infinite if there is only one level.
    """

    def __init__(self, source: Triangles, *, is_arranged: bool = False, is_fine: bool = False) -> None:
        self._source, self._is_arranged = source, is_arranged
        self._trees: dict[int, Records] = {}
        points = np.ascontiguousarray(source.vertices.T) if len(source.faces) else np.zeros((3, 1))
        self.low, self.high = points.min(axis=1), points.max(axis=1)
        size, self.finest_cell = float((self.high - self.low).max()), np.inf
        if is_fine and len(source.faces) > _FEW_TRIANGLES and 0 < size < np.inf:
            self.finest_cell = size / _CELLS_OF_COARSEST / 2 ** (layout.DETAILS - 2)

    def tree(self, program: Program, level: int) -> Records:
        if level not in self._trees:
            self._trees.setdefault(level, self._build(program, level))
        return self._trees[level]

    def _build(self, program: Program, level: int) -> Records:
        source = self._source
        if level == 0:
            return tree_of(program, source if self._is_arranged else arrange(source, program.width))
        coarse = simplified(source, cell := self.finest_cell * 2 ** (level - 1))
        if len(coarse.faces) > _WORTH_A_TREE * len(source.faces):
            return self.tree(program, 0)
        return tree_of(program, arrange(coarse, program.width), error=0.1 * cell)


@functools.lru_cache(maxsize=8)
def _terrain_faces(rows: int, columns: int, width: int) -> np.ndarray:
    """In the order of a tree over flat ground, which serves for any heights."""
    size = np.array([columns, rows, 0, 0])
    flat = triangles.height_field_vertices(np.zeros((rows, columns)), size)
    return arrange(Triangles(flat, triangles.height_field_faces(rows, columns)), width).faces


def terrain(program: Program, heights: np.ndarray, size: np.ndarray) -> Mesh:
    """Quick to make, since each row of a batch may have its own."""
    faces = _terrain_faces(*heights.shape, program.width)
    return Mesh(Triangles(triangles.height_field_vertices(heights, size), faces), is_arranged=True)


_in_use: "weakref.WeakValueDictionary[bytes, Mesh]" = weakref.WeakValueDictionary()


def shared(kind: str, arrays: tuple[np.ndarray, ...], make: Callable[[], Mesh]) -> Mesh:
    """The mesh of that kind that was made from the same contents, or else a new one."""
    digest = hashlib.sha256(repr((kind, [array.shape for array in arrays])).encode())
    for array in arrays:
        digest.update(array.reshape(-1).data)
    return _in_use.get(key := digest.digest()) or _in_use.setdefault(key, make())
