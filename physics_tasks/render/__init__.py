"""Pictures of a MuJoCo model, from the built-in CPU renderer or from OpenGL.

Each renderer, and LLVM or OpenGL with it, is loaded when it is first used.
"""

from physics_tasks.render.camera import (
    Camera,
    CameraMatrices,
    MovableCamera,
    Pose,
    Selected,
    render,
)
from physics_tasks.render.choice import RENDERERS, choose_renderer
from physics_tasks.render.overlay import TextOverlay
from physics_tasks.render.request import MAX_SIZE
from physics_tasks.render.rows import render_rows

__all__ = [
    "MAX_SIZE",
    "RENDERERS",
    "Camera",
    "CameraMatrices",
    "MovableCamera",
    "Pose",
    "Selected",
    "TextOverlay",
    "choose_renderer",
    "render",
    "render_rows",
]
