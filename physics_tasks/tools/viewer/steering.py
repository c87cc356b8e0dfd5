"""Steers a task's velocity commands from the keyboard."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from physics_tasks.compose.commands import Velocity
from physics_tasks.compose.task import ComposedTask
from physics_tasks.tools.viewer import keys

PRESSES = 10  # From one end of a range to the other.


class Axis(NamedTuple):
    """One of a command's speeds, the keys that raise and lower it, and what the panels say."""

    name: str
    unit: str
    more: str
    less: str
    hint: str


AXES = (
    Axis("forward", "m/s", "up", "down", "go more forward / backward"),
    Axis("to the left", "m/s", "q", "e", "go more to the left / right"),
    Axis("turn left", "rad/s", "left", "right", "turn more to the left / right"),
)
STOP, HAND_BACK, NEXT = "x", "c", "v"


class Steering:
    """The keys act on the selected command.

    Attributes:
        keys: For each usual key that has a use here, the one that serves. They differ where the
            task's own keys have taken the usual one.
    """

    def __init__(
        self, task: ComposedTask, commands: Sequence[Velocity], taken: Collection[str]
    ) -> None:
        self._task, self.commands, self.selected = task, commands, 0
        varies = np.any([command.span for command in commands], axis=0)
        axes = [axis for axis, used in zip(AXES, varies, strict=True) if used]
        wanted = [NEXT] * (len(commands) > 1) + [key for a in axes for key in (a.more, a.less)]
        self.keys = keys.avoiding(taken, [*wanted, STOP, HAND_BACK])

    @property
    def command(self) -> Velocity:
        """The selected command."""
        return self.commands[self.selected]

    @property
    def speeds(self) -> np.ndarray:
        """Its value for the coming step."""
        return np.array(self._task.state_of(self.command).command)

    @property
    def is_steered(self) -> bool:
        """Whether the keys set it, and not the task."""
        return self.command.is_steered(self._task)

    def press(self, key: str) -> None:
        """Acts on a key that went down, if it is one of `keys`."""
        usual = next((usual for usual, used in self.keys.items() if used == key), None)
        if usual == NEXT:
            self.selected = (self.selected + 1) % len(self.commands)
        elif usual == HAND_BACK:
            self.command.hand_back(self._task)
        elif usual == STOP:
            self.command.steer(self._task, np.zeros(len(AXES)))
        for index, axis in enumerate(AXES):
            if usual in (axis.more, axis.less) and self.command.span[index]:
                self._nudge(index, 1 if usual == axis.more else -1)

    def hand_all_back(self) -> None:
        """Leaves every command to the task."""
        for command in self.commands:
            command.hand_back(self._task)

    def _nudge(self, index: int, direction: int) -> None:
        """The first press starts from rest, so that the robot goes only where the keys said."""
        command = self.command
        rest = np.zeros(len(AXES)).clip(command.low, command.high)
        speeds = self.speeds if self.is_steered else rest.copy()
        increment = command.span[index] / PRESSES
        # In whole increments from rest, so that the way back from a bound meets rest exactly.
        count = round((speeds[index] - rest[index]) / increment, 6)
        count = np.floor(count) + 1 if direction > 0 else np.ceil(count) - 1
        speeds[index] = round(rest[index] + count * increment, 9)
        command.steer(self._task, speeds)


def of_task(task: object, taken: Collection[str]) -> Steering | None:
    """None unless the task has a velocity command that leaves some speed to choose."""
    if not isinstance(task, ComposedTask):
        return None
    terms = task.definition.terms.values()
    commands = [term for term in terms if isinstance(term, Velocity) and term.span.any()]
    return Steering(task, commands, taken) if commands else None
