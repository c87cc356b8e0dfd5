"""What terms share while one of a task's hooks reads them."""

from collections.abc import Callable
from typing import TypeVar

from physics_tasks.arrays import Array
from physics_tasks.physics.physics import Physics

T = TypeVar("T")

_KEY = "_evaluation"  # Among the attributes of the physics' data, which every term can reach.


class Evaluation:
    """The physics does not change during one.

    Attributes:
        observing: Whether it makes the observation.
        known: The values so far of the terms that are used more than once, by their ids.
        parts: Those of the named parts of sums and products.
        prefix: What starts the names of parts within the part that is being read.
    """

    __slots__ = ("known", "observing", "parts", "prefix")

    def __init__(self, observing: bool = False) -> None:
        self.observing, self.prefix = observing, ""
        self.known: dict[int, Array] = {}
        self.parts: dict[str, Array] = {}

    def run(self, physics: Physics, function: Callable[..., T], *args: object) -> T:
        """`function(physics, *args)`, with this as the `current` one."""
        attributes = vars(physics.data)
        outer, attributes[_KEY] = attributes.get(_KEY), self
        try:
            return function(physics, *args)
        finally:
            attributes[_KEY] = outer


def current(physics: Physics) -> Evaluation | None:
    """The one that is running, if any."""
    return vars(physics.data).get(_KEY)
