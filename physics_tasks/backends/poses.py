"""The poses in an `MjData`, as one run of bytes, and which of them a program has written."""

import contextlib
import functools
import operator
from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.models.fields import memory
from physics_tasks.objects import address

# Those that a picture shows, of the things that bodies carry.
CARRIED = (
    *("geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir"),
)


def span(data: mujoco.MjData) -> np.ndarray:
    """A view of the fields from `xpos` to `subtree_com`, which does not keep `data` alive."""
    start, end = address(data.xpos), address(data.subtree_com) + data.subtree_com.nbytes
    return memory(None, start, end - start)


def place_in_span(data: mujoco.MjData, name: str) -> slice:
    """Where a field lies in `span`, in numbers."""
    field = getattr(data, name)
    start = (address(field) - address(data.xpos)) // 8 if field.size else 0
    return slice(start, start + field.size)


class Poses:
    """Tells a program's writes from what was computed.

    Attributes:
        live: The `span` of the data.
        computed: A copy of it, as of the last `accept`.
        accept: For each call that computes poses to end with. As a method it would slow a step.
    """

    def __init__(self, data: mujoco.MjData) -> None:
        self.live = span(data).data
        self.computed = memoryview(bytearray(self.live))
        self.accept = functools.partial(operator.setitem, self.computed, slice(None), self.live)

    def are_written(self) -> bool:
        return self.computed.obj != self.live

    @contextlib.contextmanager
    def filling_in(self) -> Iterator[None]:
        """For a block that computes some more of them. Earlier writes still count as writes."""
        live, computed = (np.frombuffer(side, np.int64) for side in (self.live, self.computed))
        before = live.copy()
        yield
        np.copyto(computed, live, where=live != before)
