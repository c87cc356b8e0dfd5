"""Commands: terms that tell a policy what to do, drawn anew on a timer.

`every` is a time in seconds, a range from which each interval is drawn, or None for one command an
episode. A new command shows in the observation first, and counts for the reward from the next step.
"""

import abc

import numpy as np
import numpy.typing as npt

from physics_tasks.arrays import Array
from physics_tasks.compose import evaluation
from physics_tasks.compose.stateful import Random, Variables, run_of
from physics_tasks.compose.task import ComposedTask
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
        self.low, self.high = np.array(ranges).T
        self.span, self.zero, self.scale = self.high - self.low, zero, scale

    @property
    def reads_poses(self) -> bool:  # type: ignore[override]
        return getattr(self.scale, "reads_poses", self.scale is not None)

    def draw(self, physics: Physics, random: Random) -> Array:
        drawn = random.random((*physics.batch_shape, 1 + len(self.low)))
        command = np.where(drawn[..., :1] < self.zero, 0, self.low + self.span * drawn[..., 1:])
        return command if self.scale is None else command * self.scale(physics)[..., None]


class Velocity(_Uniform):
    """What `velocity` gives. In a single environment it can be steered, as the viewer does.

    Attributes:
        low: The least speed ahead, to the left and of turning, before any `scale`.
        high: The greatest of each.
    """

    def steer(self, task: ComposedTask, speeds: npt.ArrayLike) -> None:
        """Holds the command at three speeds, clipped to their ranges, until `hand_back`.

        Neither the timer nor a reset changes it. Call it during an episode of the task.
        """
        state, given = task.state_of(self), np.array(speeds, float)
        if given.shape != (3,) or np.isnan(given).any():
            raise ValueError(f"a velocity is three numbers, x, y and turn, got {speeds!r}")
        if np.ndim(state.command) > 1:
            raise ValueError(
                "steer takes one environment: in a batch, set the variables command and due"
            )
        if not self.is_steered(task):
            self._set_aside(state)
        state.command = given.clip(self.low, self.high)

    def hand_back(self, task: ComposedTask) -> None:
        """Returns to the task's own command. If its time is up, the next step draws another."""
        if self.is_steered(task):
            state, variables = task.state_of(self), vars(task.episode)
            state.command = variables.pop(self._name_of(task, "own_command"))
            if self.every:
                state.due = variables.pop(self._name_of(task, "own_due"))

    def is_steered(self, task: ComposedTask) -> bool:
        """Whether `steer` holds the command."""
        return task.state_of(self).get("own_command") is not None

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        held = state.command if self.is_steered(run_of(physics, self).task) else None
        super().reset(physics, state, random)  # It draws as ever, so the seed's episode is kept.
        if held is not None:
            self._set_aside(state)
            state.command = state.followed = held

    def _set_aside(self, state: Variables) -> None:
        state.own_command = state.command
        if self.every:
            state.own_due, state.due = state.due, np.inf

    def _name_of(self, task: ComposedTask, variable: str) -> str:
        return f"{task.definition.names.get(self.token)}.{variable}"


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
) -> Velocity:
    """The speeds at which a robot is to go ahead and to its left, in m/s, and to turn, in rad/s.

    `standing` is the chance that all three are zero. The rest is as for `uniform`.
    """
    ranges = [require_range(*pair) for pair in (("x", x), ("y", y), ("turn", turn))]
    return Velocity(ranges, every, standing, scale)
