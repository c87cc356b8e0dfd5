"""Events: things that happen at intervals within an episode, just before a step.

`every` is a time in seconds, or a range from which each interval is drawn. As a term, an event
tells whether it happened before the latest step.
"""

import abc

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.stateful import Random, Variables
from physics_tasks.compose.timers import Timed
from physics_tasks.errors import Range, require_positive, require_range
from physics_tasks.physics.physics import Physics


class Event(Timed):
    """A subclass gives `happen`."""

    def __init__(self, every: Range) -> None:
        super().__init__(require_range("every", every, least=0))

    @abc.abstractmethod
    def happen(self, is_due: Array, physics: Physics, state: Variables, random: Random) -> None:
        """Runs before every step, and must change only the rows in `is_due`: use `np.where`."""

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        super().reset(physics, state, random)
        state.happened = False

    def before_step(
        self, action: Array, physics: Physics, state: Variables, random: Random
    ) -> None:
        state.happened = is_due = self.tick(physics, state, random)
        self.happen(is_due, physics, state, random)

    def value(self, physics: Physics, state: Variables) -> Array:
        return state.happened


class _Push(Event):
    def __init__(self, part: str, every: Range, most: np.ndarray) -> None:
        super().__init__(every)
        self.part, self.axes, self.most = part, np.flatnonzero(most), most[most > 0]

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        names.root(physics.model, self.part)
        super().reset(physics, state, random)

    def happen(self, is_due: Array, physics: Physics, state: Variables, random: Random) -> None:
        places = names.root(physics.model, self.part)[1].start + self.axes
        kick = self.most * (2 * random.random((*physics.batch_shape, len(places))) - 1)
        physics.data.qvel[..., places] += np.where(is_due[..., None], kick, 0)


def push(part: str, every: Range, speed: float, spin: float = 0) -> Event:
    """Adds to the velocity of the free joint that carries a part.

    It adds up to `speed` m/s either way along x and y, and up to `spin` rad/s about each axis.
    """
    speed, spin = (
        require_positive(*pair, or_zero=True) for pair in (("speed", speed), ("spin", spin))
    )
    return _Push(part, every, np.array([speed, speed, 0, spin, spin, spin]))
