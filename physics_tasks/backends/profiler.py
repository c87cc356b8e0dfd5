"""MuJoCo's profiler, which its Python bindings switch on for the whole process.

It reads the clock some forty times a step, to fill `data.timer`. That takes over a microsecond,
which is half of a small model's step. `mujoco.set_mjcb_time(None)` switches it on again.
"""

import contextlib
import ctypes
from collections.abc import Iterator

import mujoco
from mujoco import _functions


def switch_off() -> None:
    """Clears the C callback, for which the bindings have no call. A user's own timer stays."""
    if mujoco.get_mjcb_time() is None:
        with contextlib.suppress(ValueError):  # Windows does not look in a library's dependencies.
            ctypes.c_void_p.in_dll(ctypes.CDLL(_functions.__file__), "mjcb_time").value = None


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Within the block MuJoCo is as it would be without this package."""
    mujoco.set_mjcb_time(mujoco.get_mjcb_time())
    try:
        yield
    finally:
        switch_off()
