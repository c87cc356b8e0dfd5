"""Fills a tree's leaves from its vertices, and fits its boxes to them."""

import functools

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, section
from physics_tasks.jit.functions import maximum, minimum
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int
from physics_tasks.render.builtin.layout import FAR_AWAY, Tree
from physics_tasks.render.builtin.maths import each


def _set_box(tree: Tree, node: Int, low: Vector, high: Vector) -> None:
    """To the bounds of all the lanes."""
    group, lane = lanes.group_and_lane(node)
    for axis in range(3):
        tree.boxes[group].floats("low")[lane + axis * current().width] = lanes.lowest(low[axis])
        tree.boxes[group].floats("high")[lane + axis * current().width] = lanes.highest(high[axis])


@subroutine
def fit(tree: Tree) -> None:
    """From the leaves up. The root's unused children must be NaN, which no ray enters."""
    for number in loop(tree.leaf_count):
        leaf, faces = tree.leaves[number], tree.faces[number]
        places = (faces.corners[corner] * 3 for corner in range(3))
        a, b, c = corners = [vector(*lanes.runs(tree.vertices, place, 3)) for place in places]
        leaf.a, leaf.ab, leaf.ac, leaf.number = a, b - a, c - a, faces.number
        bounds = (functools.reduce(functools.partial(each, f), corners) for f in (minimum, maximum))
        _set_box(tree, tree.leaf_count + number, *bounds)
    count = Variable(tree.leaf_count)
    with section("repeat") as rising:
        count.value = parents = lanes.group_and_lane(count.value)[0]
        rising.go_on_if(parents > 0)
        for node in loop(2 * parents, parents):
            _set_box(tree, node, tree.boxes[node].low, tree.boxes[node].high)
    tree.low = each(lambda x: lanes.lowest(minimum(x, FAR_AWAY)), tree.boxes[0].low)
    tree.high = each(lambda x: lanes.highest(maximum(x, -FAR_AWAY)), tree.boxes[0].high)
