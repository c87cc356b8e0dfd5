"""`Physics.render` and `Camera.render`, on the built-in renderer.

As in dm_control, a picture shows the poses that `data` holds. Whatever is for OpenGL, and every
mistake in the arguments, goes to dm_control's own code.
"""

import copy
import functools
from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from dm_control import _render as their_opengl
from dm_control.mujoco import engine

from physics_tasks.adapters.dm_patch.imports import is_original, swap
from physics_tasks.render.camera import Borrowed, SceneCallback
from physics_tasks.render.choice import default_renderer, named_renderer
from physics_tasks.render.request import FlagOverrides, Request, camera_index
from physics_tasks.render.scene import Scene, check_option
from physics_tasks.threads import usable_processors

_LARGE = 40_000  # pixels
_MOST_THREADS = 4
_their_render: Callable[..., np.ndarray] = engine.Physics.render
_their_camera_render: Callable[..., np.ndarray] = engine.Camera.render


def uses_opengl() -> bool:
    """With $MUJOCO_GL unset, dm_control has found a back end, which may well reach a GPU."""
    found = None if their_opengl.BACKEND == "off" else their_opengl.BACKEND
    return (named_renderer(None) or default_renderer(found)) == "opengl"


def _threads(request: Request) -> int:
    """Mesa draws on every core, and would be the quicker with a large picture if we kept to one."""
    is_large = request.height * request.width >= _LARGE
    return min(usable_processors(), _MOST_THREADS) if is_large else 1


@functools.lru_cache(maxsize=16)
def _are_original(*methods: object) -> bool:
    return all(map(is_original, methods))


def _is_camera_plain() -> bool:
    """If the program has changed what a `Camera` does, no picture may pass one by."""
    camera = engine.Camera
    methods = camera.__init__, camera.update, camera._render_on_gl_thread
    return camera.render is _camera_render and _are_original(*methods)


@functools.wraps(_their_render)
def _physics_render(
    self: engine.Physics,
    height: int = 240,
    width: int = 320,
    camera_id: int | str = -1,
    overlays: Sequence[engine.TextOverlay] = (),
    depth: bool = False,
    segmentation: bool = False,
    scene_option: mujoco.MjvOption | None = None,
    render_flag_overrides: FlagOverrides | None = None,
    scene_callback: SceneCallback | None = None,
) -> np.ndarray:
    """A short cut past making a `Camera`, which takes longer than drawing a small picture."""
    view = (height, width, camera_id, overlays, depth, segmentation)
    if not (overlays or scene_callback) and _is_camera_plain() and not uses_opengl():
        model, buffer = self.model.ptr, self.model.vis.global_
        try:
            request = Request(height, width, depth, segmentation, render_flag_overrides)
            camera, option = camera_index(model, camera_id), check_option(scene_option)
            fits = width <= buffer.offwidth and height <= buffer.offheight
        except (TypeError, ValueError):
            fits = False
        if fits:
            images = request.new_images()
            with Borrowed(self) as borrowed:
                scene = borrowed.workspace.describe(borrowed.data, option, camera)
                if (
                    borrowed.workspace.try_builtin(scene, request, images, _threads(request))
                    is None
                ):
                    return request.result(images)
    return _their_render(self, *view, scene_option, render_flag_overrides, scene_callback)


@functools.wraps(_their_camera_render)
def _camera_render(
    self: engine.Camera,
    overlays: Sequence[engine.TextOverlay] = (),
    depth: bool = False,
    segmentation: bool = False,
    scene_option: mujoco.MjvOption | None = None,
    render_flag_overrides: FlagOverrides | None = None,
) -> np.ndarray:
    arguments = (overlays, depth, segmentation, scene_option, render_flag_overrides)
    clash = bool(depth) + bool(segmentation) + bool(overlays or render_flag_overrides) > 1
    has_own_calls = not _are_original(type(self)._render_on_gl_thread)
    if clash or has_own_calls or uses_opengl():
        return _their_camera_render(self, *arguments)

    request = Request(self._height, self._width, depth, segmentation, None, None, overlays)
    self.update(scene_option=scene_option)
    if self._scene_callback:
        self._scene_callback(self._physics, self._scene)
    images, scene = request.new_images(), Scene.adopt(self._scene)
    with (
        self._scene.override_flags(render_flag_overrides),
        Borrowed(self._physics) as borrowed,
    ):
        reason = borrowed.workspace.try_builtin(scene, request, images, _threads(request))
    if reason is None:
        return request.result(images)

    ready = copy.copy(self)  # It shares the scene, and must not run the callback a second time.
    ready._scene_callback, ready.update = None, lambda scene_option: None
    try:
        return _their_camera_render(ready, *arguments)
    except (RuntimeError, mujoco.FatalError) as error:
        raise RuntimeError(f"{reason}, and OpenGL failed: {error}") from error


def apply() -> None:
    swap(engine.Physics, "render", _physics_render)
    swap(engine.Camera, "render", _camera_render)
