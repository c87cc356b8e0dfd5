"""A headless Chromium, driven through its DevTools protocol."""

import base64
import contextlib
import io
import itertools
import json
import os
import shutil
import signal
import subprocess

from PIL import Image
from websockets.sync.client import connect

from tests.tools.viewer.processes import PATIENCE, wait_for

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
)
# A key's `key`, `code` and `keyCode` in the DOM.
_KEYS = {
    "space": (" ", "Space", 32),
    "esc": ("Escape", "Escape", 27),
    "ctrl": ("Control", "ControlLeft", 17),
    "right": ("ArrowRight", "ArrowRight", 39),
    ".": (".", "Period", 190),
    "]": ("]", "BracketRight", 221),
}
_CTRL = 2


class Page:
    def __init__(self, socket):
        self._socket, self._ids, self._session, self._modifiers = socket, itertools.count(), {}, 0
        self._dragging = False
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method, **params):
        number = next(self._ids)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._socket.send(json.dumps(message))
        while (reply := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, url, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Page.navigate", url=url)

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def key(self, name, down):
        key, code, number = _KEYS.get(name) or (name, f"Key{name.upper()}", ord(name.upper()))
        if name == "ctrl":
            self._modifiers = _CTRL * down
        self.call(
            "Input.dispatchKeyEvent",
            type="rawKeyDown" if down else "keyUp",
            key=key,
            code=code,
            windowsVirtualKeyCode=number,
            modifiers=self._modifiers,
        )

    def tap(self, *names):
        for name in names:
            self.key(name, down=True)
            self.key(name, down=False)

    def mouse(self, x, y, pressed=None):
        """Moves the pointer, or presses or releases the left button."""
        kind = {None: "mouseMoved", True: "mousePressed", False: "mouseReleased"}[pressed]
        if pressed is not None:
            self._dragging = pressed
        held = pressed is not None or self._dragging
        self.call(
            "Input.dispatchMouseEvent",
            type=kind,
            x=x,
            y=y,
            button="left" if held else "none",
            clickCount=int(pressed is not None),
            modifiers=self._modifiers,
        )

    def picture(self):
        return Image.open(io.BytesIO(base64.b64decode(self.call("Page.captureScreenshot")["data"])))


@contextlib.contextmanager
def chromium(profile):
    program = shutil.which("chromium")
    assert program, "these tests need chromium on PATH"
    flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = os.environ | {"XDG_CONFIG_HOME": str(profile)}  # Where it keeps crash reports.
    with subprocess.Popen([program, *flags], env=env, start_new_session=True, **quiet) as process:
        try:
            file = profile / "DevToolsActivePort"
            wait_for(lambda: file.exists() and len(file.read_text().split()) == 2)
            port, path = file.read_text().split()
            settings = {"max_size": None, "ping_interval": None, "open_timeout": PATIENCE}
            with connect(f"ws://127.0.0.1:{port}{path}", proxy=None, **settings) as socket:
                yield Page(socket)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
