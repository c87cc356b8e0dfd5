"""A virtual X display, driven by xdotool."""

import contextlib
import os
import subprocess

from PIL import ImageGrab

_KEYS = {"esc": "Escape", "right": "Right", ".": "period", "]": "bracketright"}


class Desktop:
    def __init__(self, display, size):
        self.display, self._size = display, size

    def _xdotool(self, *words):
        env = os.environ | {"DISPLAY": self.display}
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.split()

    def fill_with_window(self, process):
        """Does what a window manager would."""
        for window in self._xdotool("search", "--onlyvisible", "--pid", process.pid):
            self._xdotool("windowmove", window, 0, 0, "windowsize", window, *self._size)
            self._xdotool("windowfocus", window)

    def key(self, name, down):
        self._xdotool("keydown" if down else "keyup", _KEYS.get(name, name))

    def tap(self, *names):
        self._xdotool("key", *(_KEYS.get(name, name) for name in names))

    def mouse(self, x, y, pressed=None):
        """Moves the pointer, and presses or releases the left button."""
        self._xdotool("mousemove", x, y)
        if pressed is not None:
            self._xdotool("mousedown" if pressed else "mouseup", 1)

    def picture(self):
        return ImageGrab.grab(xdisplay=self.display)


@contextlib.contextmanager
def xvfb(width, height, *options):
    screen = ["-screen", "0", f"{width}x{height}x24"]
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *screen, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield Desktop(f":{int(server.stdout.readline())}", (width, height))
        finally:
            server.terminate()
