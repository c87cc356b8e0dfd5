"""Text drawn over a picture."""

import dataclasses

import mujoco

from physics_tasks.errors import unknown

_STYLES = {
    "normal": mujoco.mjtFont.mjFONT_NORMAL,
    "shadow": mujoco.mjtFont.mjFONT_SHADOW,
    "big": mujoco.mjtFont.mjFONT_BIG,
}
_POSITIONS = {
    "top left": mujoco.mjtGridPos.mjGRID_TOPLEFT,
    "top right": mujoco.mjtGridPos.mjGRID_TOPRIGHT,
    "bottom left": mujoco.mjtGridPos.mjGRID_BOTTOMLEFT,
    "bottom right": mujoco.mjtGridPos.mjGRID_BOTTOMRIGHT,
}


@dataclasses.dataclass
class TextOverlay:
    """Two columns of text, `title` and `body`, in a corner of the picture. It needs OpenGL."""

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
        style, position = _STYLES[self.style], _POSITIONS[self.position]
        mujoco.mjr_overlay(style, position, rect, self.title, self.body, context)
