"""The renderer's one kernel, and calls to it."""

import functools
import os
import threading
from typing import Literal

import mujoco

from physics_tasks import code_cache, models, render
from physics_tasks.jit import machine, stored
from physics_tasks.jit.control import section, when
from physics_tasks.jit.job import Job
from physics_tasks.jit.kernel import Call, Kernel
from physics_tasks.jit.records import Record, Records
from physics_tasks.render.builtin.layout import Frame, RowWork, Tree

_REAL_SIZE = 4

# A fork waits for a compile in another thread, or the child would inherit LLVM's locks held.
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def trace(job: Job) -> None:
    """It fits a "tree" or draws the "rows", if it is given either, or else the "frame"."""
    from physics_tasks.render.builtin import fitting, row_loop, tiles  # Only a compile needs them.

    with section() as choice:
        with when(job.wants("tree")):
            fitting.fit(Tree.at(job["tree"]))
            choice.leave()
        with when(job.wants("rows")):
            row_loop.draw_rows(Frame.at(job["frame"]), RowWork.at(job["rows"]))
            choice.leave()
        tiles.draw(Frame.at(job["frame"]))


@functools.cache
def _loaded() -> tuple[Kernel, int]:
    key = stored.key("renderer", (render, models), mujoco.mj_versionString())
    notice = "Compiling the built-in renderer for this CPU, which takes a few seconds."
    entry = code_cache.Entry("renderer.bin", key, notice)
    return stored.obtain(entry, trace, real_size=_REAL_SIZE), machine.host().lanes(_REAL_SIZE)


class Program:
    """The kernel, for one thread at a time.

    Attributes:
        width: Its number of lanes.
        frame: Its `Frame`, which `draw` draws.
    """

    def __init__(self) -> None:
        with _loading:
            kernel, self.width = _loaded()
        self._call, self.frame = Call(kernel, threads=1), self.new(Frame)
        self._call.set("frame", self.frame.address)
        self.draw = self._call.run[0]

    def new(self, record: type[Record], count: int = 1) -> Records:
        """Records that are all zero."""
        return Records(record.dtype(self.width), count)

    def run(self, what: Literal["tree", "rows"], record: Records) -> None:
        """Fits a `Tree`'s boxes to its triangles, or does some `RowWork`."""
        try:
            self._call.set(what, record.address)
            self._call.run[0]()
        finally:
            self._call.set(what, 0)
