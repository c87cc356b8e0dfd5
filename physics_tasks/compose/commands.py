"""Commands: terms that tell a policy what to do, drawn anew on a timer.

`every` is a time in seconds, a range from which each interval is drawn, or None for one command an
episode. A new command shows in the observation first, and counts for the reward from the next step.
"""

import abc

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import evaluation
from physics_tasks.compose.stateful import Random, Variables
from physics_tasks.compose.term import Reader
from physics_tasks.compose.timers import Timed
from physics_tasks.errors import Range, require_range
from physics_tasks.physics.physics import Physics


class Command(Timed):
    """A vector that is drawn anew on a timer. A subclass gives `draw`.

    Its variable `command` is the one for the coming step. To give a command yourself, set that,
    and set `due` to infinity.
    """

    state_name = "command"

    @abc.abstractmethod
    def draw(self, physics: Physics, random: Random) -> Array:
        """A new vector for each row. It is called at every step, and mostly not used."""

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        super().reset(physics, state, random)
        state.command = state.followed = 1.0 * self.draw(physics, random)

    def before_step(
        self, action: Array, physics: Physics, state: Variables, random: Random
    ) -> None:
        state.followed = state.command

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        if self.every:
            is_due = self.tick(physics, state, random)
            state.command = np.where(is_due[..., None], self.draw(physics, random), state.command)

    def value(self, physics: Physics, state: Variables) -> Array:
        return (
            state.command
            if (now := evaluation.current(physics)) and now.observing
            else state.followed
        )


class _Uniform(Command):
    def __init__(
        self,
        ranges: list[tuple[float, float]],
        every: Range | None,
        zero: float,
        scale: Reader | None,
    ) -> None:
        super().__init__(every)
        if not (isinstance(zero, int | float) and 0 <= zero <= 1):
            raise ValueError(f"the chance of a command of zero must be from 0 to 1, got {zero!r}")
        if not (scale is None or callable(scale)):
            raise TypeError(f"scale must be a term, such as curricula.schedule gives: {scale!r}")
        self.low, high = np.array(ranges).T
        self.span, self.zero, self.scale = high - self.low, zero, scale

    @property
    def reads_poses(self) -> bool:  # type: ignore[override]
        return getattr(self.scale, "reads_poses", self.scale is not None)

    def draw(self, physics: Physics, random: Random) -> Array:
        drawn = random.random((*physics.batch_shape, 1 + len(self.low)))
        command = np.where(drawn[..., :1] < self.zero, 0, self.low + self.span * drawn[..., 1:])
        return command if self.scale is None else command * self.scale(physics)[..., None]


def uniform(
    *ranges: Range, every: Range | None = None, zero: float = 0, scale: Reader | None = None
) -> Command:
    """A vector with one number from each range, such as a point to reach.

    Args:
        ranges: Each is `(low, high)`, or one number.
        every: See `commands`.
        zero: The chance that all of it is zero instead.
        scale: A term that multiplies each new command, such as a `curricula.schedule`.
    """
    if not ranges:
        raise ValueError("a command needs at least one range")
    return _Uniform([require_range("a command", one) for one in ranges], every, zero, scale)


def velocity(
    x: Range = 0,
    y: Range = 0,
    turn: Range = 0,
    *,
    every: Range | None = None,
    standing: float = 0,
    scale: Reader | None = None,
) -> Command:
    """The speeds at which a robot is to go ahead and to its left, in m/s, and to turn, in rad/s.

    `standing` is the chance that all three are zero. The rest is as for `uniform`.
    """
    ranges = [require_range(*pair) for pair in (("x", x), ("y", y), ("turn", turn))]
    return _Uniform(ranges, every, standing, scale)
