"""Chooses the triangles that stand for a mesh in this frame, and notices when they are stale."""

from physics_tasks.jit.control import Variable, loop, section, when
from physics_tasks.jit.functions import clip, maximum, where
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import zeros
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int
from physics_tasks.jit.vectors import dot, norm
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.checksums import checksum
from physics_tasks.render.builtin.fitting import fit
from physics_tasks.render.builtin.layout import Asset, Frame, Shape, Tree
from physics_tasks.render.builtin.maths import each, rough_log2
from physics_tasks.render.builtin.views import in_shape

_LARGEST_CELL = 0.5  # pixels


@subroutine
def _check(frame: Frame, asset: Asset, which: Int) -> None:
    """Compares the first or the second group of its runs with what it was built from."""
    with when(~asset.checked[which].equals(frame.order.epoch)):
        total = Variable(Bits.of(0))
        for number in loop(asset.run_bounds[which + 1], asset.run_bounds[which]):
            run = asset.runs[number]
            total.value = checksum(frame.sources[run.source] + run.start, run.size, total.value)
        with when(asset.checked[which].equals(0)):
            asset.checksums[which] = total.value
        asset.checked[which] = frame.order.epoch
        with when(~asset.checksums[which].equals(total.value)):
            asset.is_described, asset.wanted, frame.status = False, 1, layout.AGAIN


def _level(frame: Frame, shape: Shape) -> Int:
    """The coarsest whose cells look no larger than `_LARGEST_CELL`, at the nearest point."""
    camera = frame.views[layout.CAMERA_VIEW]
    outside = abs(in_shape(shape, -shape.position) - shape.centre) - shape.half
    along = in_shape(shape, camera.forward)
    front = dot(shape.position, camera.forward) + dot(shape.centre, along) - dot(shape.half, abs(along))
    # What is beside the camera can still be seen, at an edge, or cast a shadow.
    depth = maximum(front, 0.5 * norm(each(maximum, outside, zeros(3))))
    cell = _LARGEST_CELL * frame.pixel_height * where(camera.orthographic, 1, depth)
    level = 1 + rough_log2(cell / shape.asset.finest_cell)
    return Bits.truncated(clip(level, 0, layout.DETAILS - 1)).first()


def _follow_skin(frame: Frame, shape: Shape) -> None:
    scene, tree = frame.order.scene, shape.tree
    start = 12 * scene.skinvertadr[shape.geom.objid]
    tree.vertices, tree.normals = scene.skinvert + start, scene.skinnormal + start
    fit(tree)
    shape.centre, shape.half = (tree.high + tree.low) * 0.5, (tree.high - tree.low) * 0.5


def choose_tree(frame: Frame, shape: Shape) -> None:
    """Sets the shape's tree and its bounding box, or asks Python for what is missing."""
    asset = shape.asset
    with section() as choice:
        with when(asset.is_described):
            _check(frame, asset, Int.of(0))
            with when(asset.checked[1].equals(0)):
                _check(frame, asset, Int.of(1))
        with when(~asset.is_described):
            asset.wanted, frame.status = 1, layout.AGAIN
            choice.leave()
        shape.centre, shape.half = asset.centre, asset.half
        level = _level(frame, shape)
        with when(asset.trees[level].equals(0)):
            asset.wanted, frame.status = asset.wanted | Int.of(1) << level, layout.AGAIN
            choice.leave()
        shape.tree = Tree.at(asset.trees[level])
        with when(shape.tree.is_skin):
            _follow_skin(frame, shape)


def check_seen_meshes(frame: Frame) -> None:
    """Only an edit to the vertices can bring a mesh into view, so the rest waits until it is."""
    for index in loop(frame.shape_count):
        shape = frame.shapes[index]
        with when(shape.kind.equals(layout.MESH)), when(shape.asset.is_seen):
            shape.asset.is_seen = False
            _check(frame, shape.asset, Int.of(1))
