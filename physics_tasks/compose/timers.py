"""`Timed`: a term that does something at intervals, each drawn from a range."""

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose.stateful import Random, Stateful, Variables
from physics_tasks.errors import Range, require_range
from physics_tasks.physics.physics import Physics

_ROUNDING = 1e-9  # Seconds. The clock is a sum of many steps.


class Timed(Stateful):
    """Its variable `due` is the time at which the interval ends. Without `every`, it never does."""

    reads_poses = False
    every: tuple[float, float] | None = None

    def __init__(self, every: Range | None) -> None:
        self.every = None if every is None else require_range("every", every, least=0)

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        if self.every:
            state.due = physics.data.time + random.uniform(*self.every)

    def tick(self, physics: Physics, state: Variables, random: Random) -> Array:
        """Whether the interval has ended, in which case the next one starts.

        It draws at every call, so that each row of a batch uses its stream as it would alone.
        """
        assert self.every
        now = physics.data.time
        is_due = now + _ROUNDING >= state.due
        state.due = np.where(
            is_due, now + random.uniform(*self.every, physics.batch_shape), state.due
        )
        return is_due
