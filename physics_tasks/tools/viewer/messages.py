"""What passes between the environment's thread and Studio's."""

import dataclasses

import mujoco
from mujoco.studio import messages

from physics_tasks.tools.viewer.overlay import Overlay


@dataclasses.dataclass(frozen=True)
class KeyEvent(messages.Event):
    """A key went down, repeated or came up."""

    key: str
    down: bool


@dataclasses.dataclass(frozen=True)
class PushSnapshot(messages.Snapshot):
    """Which body the mouse holds, and where it pulls it."""

    perturb: mujoco.MjvPerturb


@dataclasses.dataclass(frozen=True)
class OverlaySnapshot(messages.Snapshot):
    """What the panels are to show."""

    overlay: Overlay
