"""Which renderer draws."""

import functools
import os

from physics_tasks.errors import unknown
from physics_tasks.log import logger
from physics_tasks.render.opengl import backends, gpu

RENDERERS = ("builtin", "opengl")
_VARIABLE = "PHYSICS_TASKS_RENDERER"


def choose_renderer(renderer: str | None = None) -> str:
    """The name of the renderer that a picture would be drawn with.

    It is `renderer` or else the one in `$PHYSICS_TASKS_RENDERER`. With neither, it is "opengl" if
    `$MUJOCO_GL` names a back end that reaches a GPU, and otherwise "builtin".
    """
    return named_renderer(renderer) or default_renderer()


def named_renderer(renderer: str | None) -> str | None:
    """The renderer that the argument or our variable names, if either does."""
    kind = "renderer"
    if renderer is None:
        kind = _VARIABLE
        renderer = os.environ.get(kind, "").strip().lower() or None
    if renderer is not None and renderer not in RENDERERS:
        raise ValueError(unknown(kind, renderer, RENDERERS))
    return renderer


def default_renderer(implied: str | None = None) -> str:
    """Programs set $MUJOCO_GL to get pictures at all, and software OpenGL is many times slower.

    `implied` is the back end that the program would use with that variable unset.
    """
    asked = backends.requested()
    if (backend := asked or implied) is None:
        return "builtin"
    is_gpu, finding = gpu.find(backend)
    subject = f"MUJOCO_GL={backend}" if asked else f"OpenGL's back end {backend}"
    return _announced("opengl" if is_gpu else "builtin", f"{subject} {finding}")


@functools.cache
def _announced(renderer: str, reason: str) -> str:
    titles = {"builtin": "the built-in renderer", "opengl": "OpenGL"}
    (other,) = titles.keys() - {renderer}
    advice = f"Set {_VARIABLE}={other} for {titles[other]}, or {_VARIABLE}={renderer} to hide this."
    logger.warning("physics_tasks draws with %s, since %s. %s", titles[renderer], reason, advice)
    return renderer
