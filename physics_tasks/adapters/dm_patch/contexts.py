"""`physics.contexts`, which starts OpenGL only for a call that needs it.

Programs mostly use it to upload a texture or a height field. The built-in renderer reads those
from the model, and so does OpenGL if it starts later.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator

import mujoco
from dm_control import _render as their_opengl
from dm_control import mujoco as their_mujoco
from dm_control.mujoco import engine

from physics_tasks.adapters.dm_patch.drawing import uses_opengl
from physics_tasks.adapters.dm_patch.imports import swap
from physics_tasks.render.opengl.backends import require_display

_their_contexts = engine.Physics.contexts.fget
_NEEDLESS = tuple(
    getattr(mujoco, f"mjr_{name}") for name in ("uploadTexture", "uploadHField", "uploadMesh")
)


def _started_contexts(physics: engine.Physics) -> engine.Contexts:
    if not physics._contexts and their_opengl.BACKEND == "glfw":
        require_display()
    return _their_contexts(physics)


class _Pointer:
    """Stands for the `MjrContext` that a physics would have."""

    physics: engine.Physics

    def __init__(self, physics: engine.Physics) -> None:
        vars(self)["physics"] = physics

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_started_contexts(self.physics).mujoco.ptr, name, value)

    def __getattr__(self, name: str) -> object:
        return getattr(_started_contexts(vars(self)["physics"]).mujoco.ptr, name)


class _Deferred:
    """One of a physics' two contexts. Asking for anything that is not defined here starts both."""

    _part: str

    def __init__(self, physics: engine.Physics) -> None:
        self._physics = physics

    def __getattr__(self, name: str) -> object:
        return getattr(getattr(_started_contexts(vars(self)["_physics"]), self._part), name)

    def free(self) -> None:
        if self._physics._contexts:
            getattr(self._physics._contexts, self._part).free()


class _DeferredMujoco(_Deferred):
    _part = "mujoco"

    @property
    def ptr(self) -> object:
        started = self._physics._contexts
        return started.mujoco.ptr if started else _Pointer(self._physics)


class _DeferredGL(_Deferred):
    _part = "gl"

    @contextlib.contextmanager
    def make_current(self) -> Iterator[object]:
        if started := self._physics._contexts:
            with started.gl.make_current() as executor:
                yield executor
        else:
            yield self

    def call(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
        if not self._physics._contexts and _is_needless(inspect.unwrap(function), args):
            return None
        started = _started_contexts(self._physics)

        def real(value: object) -> object:
            return started.mujoco.ptr if isinstance(value, _Pointer) else value

        with started.gl.make_current() as executor:
            return executor.call(function, *map(real, args), **{k: real(kwargs[k]) for k in kwargs})


def _is_needless(function: Callable[..., object], args: tuple[object, ...]) -> bool:
    if function is inspect.unwrap(mujoco.mjr_setBuffer):  # A new context has this buffer set.
        return bool(args) and args[0] == mujoco.mjtFramebuffer.mjFB_OFFSCREEN
    return function in _NEEDLESS


def _taking_pointers(function: Callable[..., object]) -> Callable[..., object]:
    """For programs that call MuJoCo themselves within `make_current()`, and not through `call`."""

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        for value in (*args, *kwargs.values()):
            if isinstance(value, _Pointer):
                return _DeferredGL(value.physics).call(function, *args, **kwargs)
        return function(*args, **kwargs)

    return call


def _contexts(physics: engine.Physics) -> engine.Contexts:
    if physics._contexts or uses_opengl():
        return _started_contexts(physics)
    return engine.Contexts(_DeferredGL(physics), _DeferredMujoco(physics))


def apply() -> None:
    swap(engine.Physics, "contexts", property(_contexts))
    for module in (mujoco, their_mujoco):
        for name, function in list(vars(module).items()):
            if name.startswith("mjr_"):
                swap(module, name, _taking_pointers(function))
