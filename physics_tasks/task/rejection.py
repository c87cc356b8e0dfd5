"""Rejection sampling that a batch can do for many rows at once."""

from collections.abc import Callable
from typing import Protocol

from physics_tasks.arrays import Array
from physics_tasks.seeds import Stream

Point = tuple[float, ...]
Test = Callable[[Array], Array]


class _Deferring(Protocol):
    def uniform_until(self, low: Point, high: Point, accepts: Test) -> Array: ...


def uniform_until(random: Stream | _Deferring, low: Point, high: Point, accepts: Test) -> Array:
    """The first point drawn between two corners that passes a test. A trace cannot follow a loop.

    The test gets points on the last axis, and must read nothing else.
    """
    if not isinstance(random, Stream):
        return random.uniform_until(low, high, accepts)
    while not accepts(point := random.uniform(low, high)):
        pass
    return point
