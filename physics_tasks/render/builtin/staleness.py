"""Notices when the model has been edited under a tree.

Normals and texture coordinates are read from the model itself, so they cannot go stale.
"""

from physics_tasks.jit.control import Variable, loop, when
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.checksums import checksum
from physics_tasks.render.builtin.layout import Asset, Frame

_PLACING, _JOINING = range(2)  # indices of Asset.watched


@subroutine
def _check(frame: Frame, asset: Asset, group: Int) -> None:
    watched = asset.watched[group]
    with when(~watched.checked.equals(frame.order.epoch)):
        total = Variable(Bits.of(0))
        for number in loop(2):
            run = watched.runs[number]
            total.value = checksum(frame.start_of(run), run.size, total.value)
        with when(watched.checked.equals(0)):
            watched.checksum = total.value
        watched.checked = frame.order.epoch
        with when(~watched.checksum.equals(total.value)):
            asset.is_built, asset.is_wanted, frame.status = False, True, layout.AGAIN


def require(frame: Frame, asset: Asset) -> None:
    """Asks Python for its tree, if that is missing or its vertices have moved."""
    with when(asset.is_built):
        _check(frame, asset, Int.of(_PLACING))
        with when(asset.watched[_JOINING].checked.equals(0)):
            _check(frame, asset, Int.of(_JOINING))
    with when(~asset.is_built):
        asset.is_wanted, frame.status = True, layout.AGAIN


def check_seen_meshes(frame: Frame) -> None:
    """Only an edit to the vertices can bring a mesh into view, so its faces wait until it is."""
    for index in loop(frame.shape_count):
        shape = frame.shapes[index]
        with when(shape.kind.equals(layout.MESH)), when(shape.asset.is_seen):
            shape.asset.is_seen = False
            _check(frame, shape.asset, Int.of(_JOINING))
