"""Studio's desktop window, with what MuJoCo 4.2's needs in order to open."""

import collections.abc
import ctypes
import os
import sys
from unittest import mock

import numpy as np
from mujoco.studio import viewer_protocol


def can_open() -> bool:
    """Whether there is a display with OpenGL. On any other, Studio fails or ends the process."""
    if sys.platform != "linux":  # macOS allows a window only on the thread that runs the task.
        return sys.platform == "win32"
    if not os.environ.get("DISPLAY"):
        return False
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        return False
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return False
    unused = ctypes.byref(ctypes.c_int())
    has_opengl = x11.XQueryExtension(display, b"GLX", unused, unused, unused)
    x11.XCloseDisplay(display)
    return bool(has_opengl)


def make(title: str, **arguments: object) -> viewer_protocol.Viewer:
    """Opens the window, on the thread that is to draw in it."""
    # Its renderer imports this name, which Python has only from 3.12 on.
    buffer = getattr(collections.abc, "Buffer", np.ndarray | memoryview | bytearray)
    with mock.patch.object(collections.abc, "Buffer", buffer, create=True):
        from mujoco.studio import native_viewer

    # This mode draws off screen and copies to the window. The direct one raises on its first frame.
    config = viewer_protocol.ViewerConfig(title=title, gfx="opengl_headless")
    # It asks for OpenGL 4.6 and dies if refused, though Mesa's software 4.5 has all that it uses.
    os.environ.setdefault("MESA_GL_VERSION_OVERRIDE", "4.6COMPAT")
    return native_viewer.NativeViewer(config, **arguments)
