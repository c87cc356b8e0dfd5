"""Puts triangles into a `layout.Tree`."""

import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.program import Program
from physics_tasks.render.builtin.triangles import Triangles


def arrange(triangles: Triangles, width: int) -> Triangles:
    """Orders them as the leaves of a complete tree, halving each node on its longest side.

    Triangles with no area fill each leaf up to `width`.
    """
    count = len(triangles.faces)
    if not count:
        return Triangles(np.zeros((1, 3), np.float32), np.zeros((width, 3), np.int32))
    depth = ((count - 1) // width).bit_length()
    slots = -(-count >> depth) << depth
    order = np.arange(slots) * count // slots
    a, b, c = (triangles.vertices.T.take(corner, axis=1) for corner in triangles.faces.T)
    centres = np.minimum(np.minimum(a, b), c) + np.maximum(np.maximum(a, b), c)
    for level in range(depth):
        nodes = order.reshape(1 << level, -1)
        points = centres.take(nodes, axis=1)
        keys = points[np.ptp(points, axis=2).argmax(axis=0), np.arange(len(nodes))]
        halves = np.argpartition(keys, nodes.shape[1] // 2, axis=1)
        order = np.take_along_axis(nodes, halves, axis=1).ravel()
    leaves = np.pad(order.reshape(1 << depth, -1), ((0, 0), (0, width - (slots >> depth))), "edge")
    arranged = triangles.chosen(leaves.ravel())
    is_spare = np.ones(leaves.size, bool)
    is_spare[np.unique(leaves, return_index=True)[1]] = False
    arranged.faces[is_spare] = arranged.faces[is_spare, :1]
    return arranged


def tree_of(program: Program, arranged: Triangles, error: float = 0.0) -> Records:
    leaves, tree = len(arranged.faces) // program.width, program.new(layout.Tree)
    boxes = program.new(layout.Boxes, max(2 * leaves // program.width, 1))
    boxes.array["low"][0], boxes.array["high"][0] = layout.FAR_AWAY, -layout.FAR_AWAY
    tree.set(boxes=boxes, leaf_count=leaves, error=error)
    for name, array in arranged._asdict().items():
        if array is not None:
            tree.set(**{name: np.ascontiguousarray(array, "i4" if name == "faces" else "f4")})
    program.fit(tree)
    return tree
