"""Reads a tree's triangles, and fits its boxes to them."""

import functools

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, section
from physics_tasks.jit.functions import maximum, minimum
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int
from physics_tasks.render.builtin.layout import Tree
from physics_tasks.render.builtin.maths import each


def thrice(numbers: Bits) -> Bits:
    return numbers + (numbers << 1)


def vertex_numbers(tree: Tree, triangles: Bits) -> list[Bits]:
    return [Bits.within(number) for number in lanes.runs(tree.faces, thrice(triangles), 3)]


def vectors_at(table: Int, numbers: list[Bits]) -> list[Vector]:
    return [vector(*lanes.runs(table, thrice(number), 3)) for number in numbers]


def leaf_corners(tree: Tree, leaf: Int) -> list[Vector]:
    """The three corners of a leaf's triangles, one triangle in each lane."""
    triangles = lanes.lane_numbers() + leaf * current().width
    return vectors_at(tree.vertices, vertex_numbers(tree, triangles))


def _set_box(tree: Tree, node: Int, low: Vector, high: Vector) -> None:
    """To the bounds of all the lanes."""
    width = current().width
    boxes, lane = tree.boxes[node >> width.bit_length() - 1], node & width - 1
    for axis in range(3):
        boxes.floats("low")[lane + axis * width] = lanes.lowest(low[axis])
        boxes.floats("high")[lane + axis * width] = lanes.highest(high[axis])


@subroutine
def fit(tree: Tree) -> None:
    """From the leaves up. The root's unused children must be empty: their `low` above `high`."""
    for leaf in loop(tree.leaf_count):
        corners = leaf_corners(tree, leaf)
        bounds = (functools.reduce(functools.partial(each, f), corners) for f in (minimum, maximum))
        _set_box(tree, tree.leaf_count + leaf, *bounds)
    count = Variable(tree.leaf_count)
    with section("repeat") as rising:
        count.value = parents = count.value >> current().width.bit_length() - 1
        rising.go_on_if(parents > 0)
        for node in loop(2 * parents, parents):
            _set_box(tree, node, tree.boxes[node].low, tree.boxes[node].high)
    root = tree.boxes[0]
    tree.low, tree.high = each(lanes.lowest, root.low), each(lanes.highest, root.high)
