"""Puts triangles into a `layout.Tree`. All the models in a process share those that match."""

import functools
import hashlib
import weakref
from collections.abc import Callable

import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.render.builtin import layout, triangles
from physics_tasks.render.builtin.program import Program

_SAMPLE = 16  # So many of a node's triangles decide how it is halved.

_in_use: "weakref.WeakValueDictionary[bytes, Records]" = weakref.WeakValueDictionary()


def _areas(bounds: np.ndarray) -> np.ndarray:
    """Half the surface of boxes that are given, on the first axis, as (low, −high)."""
    x, y, z = bounds[:3] + bounds[3:]
    return x * y + y * z + z * x


def _halved(nodes: np.ndarray, bounds: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Splits each row of triangles across the axis that leaves the least surface on the halves."""
    sample = nodes[:, :: max(nodes.shape[1] // _SAMPLE, 1)]
    half = sample.shape[1] // 2
    ranked = np.take_along_axis(sample[None], centres.take(sample, axis=1).argsort(axis=2), 2)
    boxes = bounds.take(ranked.transpose(2, 0, 1), axis=1)  # (bound, rank, axis, node)
    axes = (_areas(boxes[:, :half].min(axis=1)) + _areas(boxes[:, half:].min(axis=1))).argmin(
        axis=0
    )
    halves = np.argpartition(centres[axes[:, None], nodes], nodes.shape[1] // 2, axis=1)
    return np.take_along_axis(nodes, halves, axis=1).reshape(2 * len(nodes), -1)


def _arrange(vertices: np.ndarray, faces: np.ndarray, width: int) -> np.ndarray:
    """The `layout.Faces` of each leaf. Triangles with no area fill those that have room."""
    count, faces = len(faces), faces % len(vertices)
    depth = ((count - 1) // width).bit_length()
    slots = -(-count >> depth) << depth
    a, b, c = (vertices.T.take(corner, axis=1) for corner in faces.T)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    nodes, bounds = np.arange(slots)[None] * count // slots, np.concatenate([low, -high])
    centres = low + high
    for _ in range(depth):
        nodes = _halved(nodes, bounds, centres)
    arranged = np.empty((len(nodes), 4, width), np.int32)
    arranged[:, :3], arranged[:, 3] = faces[nodes[:, :1], :1], 0
    arranged[:, :3, : nodes.shape[1]] = faces[nodes].swapaxes(1, 2)
    arranged[:, 3, : nodes.shape[1]] = nodes
    return arranged


def _fitted(program: Program, vertices: np.ndarray, arranged: np.ndarray, moves: bool) -> Records:
    count, tree = len(arranged), program.new(layout.Tree)
    boxes = program.new(layout.Boxes, max(2 * count // program.width, 1))
    boxes.array["low"][0] = boxes.array["high"][0] = np.nan
    levels = 1 + (count.bit_length() - 1) // (program.width.bit_length() - 1)
    tree.set(boxes=boxes, leaves=program.new(layout.Leaf, count), leaf_count=count, levels=levels)
    tree.set(vertices=np.ascontiguousarray(vertices, np.float32), faces=arranged)
    program.run("tree", tree)
    if not moves:
        tree.set(vertices=0, faces=0)
    return tree


def build(
    program: Program, vertices: np.ndarray, faces: np.ndarray, moves: bool = False
) -> Records:
    """If it `moves`, the kernel can fit it again to other vertices."""
    if not len(faces):
        vertices, faces = np.zeros((1, 3)), np.zeros((1, 3), int)
    with np.errstate(all="ignore"):  # A simulation that has diverged is still drawn.
        return _fitted(program, vertices, _arrange(vertices, faces, program.width), moves)


@functools.lru_cache(maxsize=8)
def _terrain_faces(rows: int, columns: int, width: int) -> np.ndarray:
    """Each leaf is a block of cells, and each node is halved on its longer side.

    That serves for any heights.
    """
    faces = triangles.height_field_faces(rows, columns)
    spans = []
    for cells, most in zip(faces.shape, (width // 4, 2), strict=False):
        blocks = 1 << ((cells - 1) // most).bit_length()
        starts = np.arange(blocks) * cells // blocks
        ends = np.arange(1, blocks + 1) * cells // blocks
        spans.append(np.minimum(starts[:, None] + np.arange(most), ends[:, None] - 1))
    nodes = faces[spans[0][:, None, :, None], spans[1][None, :, None, :]]
    nodes = nodes.reshape(1, len(spans[0]), len(spans[1]), width, 3)
    while (down := nodes.shape[1]) * (across := nodes.shape[2]) > 1:
        halves = np.split(nodes, 2, axis=1 if down >= across else 2)
        nodes = np.stack(halves, axis=1).reshape(-1, *halves[0].shape[1:])
    return np.pad(nodes.reshape(-1, width, 3).swapaxes(1, 2), ((0, 0), (0, 1), (0, 0))).astype(
        np.int32, order="C"
    )


def terrain(program: Program, heights: np.ndarray, size: np.ndarray) -> Records:
    """Quick to make, since each row of a batch may have its own."""
    faces = _terrain_faces(*heights.shape, program.width)
    return _fitted(program, triangles.height_field_vertices(heights, size), faces, moves=False)


def shared(make: Callable[..., Records], program: Program, *arrays: np.ndarray) -> Records:
    """The tree that was made in that way from the same contents, or else a new one."""
    digest = hashlib.sha256(repr((make.__name__, [array.shape for array in arrays])).encode())
    for array in arrays:
        digest.update(array.reshape(-1).data)
    return _in_use.get(key := digest.digest()) or _in_use.setdefault(key, make(program, *arrays))
