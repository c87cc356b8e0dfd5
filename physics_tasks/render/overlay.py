"""Text drawn over a picture."""

import dataclasses

import mujoco

from physics_tasks.errors import unknown

_STYLES = ("normal", "shadow", "big")
_POSITIONS = ("top left", "top right", "bottom left", "bottom right")


@dataclasses.dataclass
class TextOverlay:
    """Two columns of text, `title` and `body`, in a corner of the picture. It needs OpenGL.

    Attributes:
        style: "normal", "shadow" or "big".
        position: "top left", "top right", "bottom left" or "bottom right".
    """

    title: str = ""
    body: str = ""
    style: str = "normal"
    position: str = "top left"

    def __post_init__(self) -> None:
        if self.style not in _STYLES:
            raise ValueError(unknown("overlay style", self.style, _STYLES))
        if self.position not in _POSITIONS:
            raise ValueError(unknown("overlay position", self.position, _POSITIONS))

    def draw(self, context: "mujoco.MjrContext", rect: "mujoco.MjrRect") -> None:
        """Draws it in a rectangle of the current OpenGL context."""
        style = getattr(mujoco.mjtFont, f"mjFONT_{self.style.upper()}")
        position = getattr(mujoco.mjtGridPos, "mjGRID_" + self.position.upper().replace(" ", ""))
        mujoco.mjr_overlay(style, position, rect, self.title, self.body, context)
