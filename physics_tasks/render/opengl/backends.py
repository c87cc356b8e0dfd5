"""Finds a way to make an OpenGL context on this machine."""

import functools
import importlib
import os
import subprocess
import sys

import mujoco

_NAMES = ("egl", "osmesa", "glfw", "glx", "cgl", "wgl")
_MODULES = {"glx": "glfw", "wgl": "glfw"}  # MuJoCo reaches these through GLFW.
_PROBE_SECONDS = 60
_PROBE = """
import mujoco
context = mujoco.GLContext(1, 1)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100).free()
from OpenGL import GL
print(GL.glGetString(GL.GL_RENDERER).decode())
context.free()
"""


def requested() -> str | None:
    """The back end that $MUJOCO_GL names, if it names one."""
    name = os.environ.get("MUJOCO_GL", "").strip().lower()
    return name if name in _NAMES else None


def make_context() -> "mujoco.GLContext":
    """A new context, made current on this thread. MuJoCo's EGL back end picks the GPU."""
    backend, failures = choose()
    if backend is not None:
        try:
            module = importlib.import_module(f"mujoco.{_MODULES.get(backend, backend)}")
            if module.__name__ == "mujoco.glfw":
                require_display()
            context = module.GLContext(1, 1)
            context.make_current()
        except Exception as error:  # A missing library can surface as nearly any exception.
            failures = (*failures, f"{backend}: {type(error).__name__}: {error}")
        else:
            return context
    raise RuntimeError(no_backend_message(failures))


def require_display() -> None:
    """With no display GLFW only warns, and MuJoCo is left to make its context in nothing.

    It raises the first time. Any later attempt aborts the process, or hangs on another thread.
    """
    if not importlib.import_module("glfw").init():
        raise RuntimeError("GLFW found no display")


def no_backend_message(failures: tuple[str, ...]) -> str:
    tried = "".join(f"\n  {failure}" for failure in failures)
    return (
        f"OpenGL could not be started. Tried:{tried}\n"
        "Install a driver (on Debian or Ubuntu, libegl1 or libosmesa6), set MUJOCO_GL to a "
        'back end that works, or use renderer="builtin".'
    )


@functools.cache
def choose() -> tuple[str | None, tuple[str, ...]]:
    """The back end to use, and why each one before it was passed over."""
    if backend := requested():
        return backend, ()
    setting = os.environ.get("MUJOCO_GL", "")
    if setting.strip().lower() in ("disable", "disabled", "off", "false", "0"):
        return None, (f"nothing, because MUJOCO_GL is {setting!r}",)
    failures: list[str] = []
    for backend in _candidates():
        works, answer = probe(backend)
        if works:
            return backend, tuple(failures)
        failures.append(f"{backend}: {answer}")
    return None, tuple(failures)


def _candidates() -> tuple[str, ...]:
    if sys.platform == "darwin":
        return ("cgl",)
    if sys.platform != "linux":
        return ("glfw",)
    # PyOpenGL serves one platform for the life of a process, and may have settled on it already.
    loaded = sys.modules.get("OpenGL.platform")
    if loaded is not None and type(loaded.PLATFORM).__name__ == "GLXPlatform":
        return ("glfw",)
    return ("egl", "glfw", "osmesa")


def probe(backend: str, seconds: float = _PROBE_SECONDS) -> tuple[bool, str]:
    """Whether `backend` works, and then what it draws on or why it fails.

    The trial runs in another process: a failed one would tie PyOpenGL to the wrong platform, and a
    bad driver may crash.
    """
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            env={**os.environ, "MUJOCO_GL": backend},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, f"the trial did not finish ({type(error).__name__})"
    works = trial.returncode == 0
    lines = (trial.stdout if works else trial.stderr).strip().splitlines()
    return works, lines[-1] if lines else f"exit status {trial.returncode}"
