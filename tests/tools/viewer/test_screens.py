"""The real page in Chromium, and the real window on a virtual display."""

import itertools
import json
import time

import numpy as np
import pytest

from tests.tools.viewer.browser import chromium
from tests.tools.viewer.desktop import xvfb
from tests.tools.viewer.processes import PUCK, finish, listening, printed_address, viewer, wait_for

pytestmark = pytest.mark.slow

RED, GREEN = 0, 1
DROP = """new Promise((resolve) => {
    const socket = new WebSocket(`ws://${location.host}/drop?sid=${sessionStorage.mjwv_sid}`);
    socket.onopen = () => resolve("open");
    socket.onerror = () => resolve("refused");
})"""
REFUSED = """performance.getEntriesByType("resource")
    .filter((entry) => entry.responseStatus === 403).map((entry) => entry.name).join()"""


class Puck:
    """What the task in the viewer's process has last reported."""

    def __init__(self, folder):
        self.file = folder / "report.json"
        self.words = (*PUCK, "--set", f"report={self.file}", "--paused")

    def __getattr__(self, name):
        wait_for(self.file.exists)
        return json.loads(self.file.read_text())[name]


def shows(image, channel):
    colour = np.array(image.convert("RGB").getpixel((image.width // 2, image.height // 2)), int)
    return colour[channel] > 40 + np.delete(colour, channel).max()


def drags_right(puck, screen, moves):
    """Whether one whole drag pushes the puck."""
    screen.mouse(90, 100)
    screen.key("ctrl", down=True)
    screen.mouse(100, 100)
    screen.mouse(100, 100, pressed=True)
    for x in range(101, 101 + moves):
        screen.mouse(x, 100)
        time.sleep(0.5)
        if pushed := puck.force[0] > 0.1:
            break
    screen.mouse(x, 100, pressed=False)
    screen.key("ctrl", down=False)
    return pushed


def steer(puck, screen):
    """Goes through the keys and the mouse, and each time waits for the environment to change."""
    screen.tap("h")
    wait_for(lambda: shows(screen.picture(), RED), every=1)
    assert (puck.drawn, puck.time) == (np.random.RandomState(0).uniform(), 0)

    screen.tap("n")
    wait_for(lambda: puck.drawn == np.random.RandomState(1).uniform())
    wait_for(lambda: shows(screen.picture(), GREEN), every=1)  # The task's edit of its model.

    screen.tap("h", "k", "z", ".")
    wait_for(lambda: puck.time > 0)
    assert (puck.time, puck.ctrl) == (0.01, [0, 0.05])

    screen.tap("space")
    screen.key("right", down=True)
    wait_for(lambda: puck.ctrl == [1, 0.05])
    screen.key("right", down=False)
    wait_for(lambda: puck.ctrl == [0, 0.05])

    # A headless page now and then misses a press, so the whole drag is tried again, ever slower.
    lengths = itertools.count(10, 10)
    wait_for(lambda: drags_right(puck, screen, next(lengths)))
    wait_for(lambda: puck.force == [0, 0, 0])


def test_keys_and_mouse_in_the_page_change_the_environment(tmp_path):
    puck = Puck(tmp_path)
    with viewer(*puck.words) as process, chromium(tmp_path / "profile") as page:
        page.open(printed_address(process).geturl(), 320, 300)
        wait_for(lambda: page.tap("r") or puck.resets > 1, every=1)  # Until keys arrive.
        steer(puck, page)
        assert page.evaluate(REFUSED) == ""
        assert page.evaluate(DROP) == "refused"
        assert page.call("Network.getAllCookies")["cookies"] == []  # Other ports would get them.
        assert page.evaluate("document.title") == "puck-slide - physics_tasks"
        assert page.evaluate("document.body.innerText") == ""
        page.tap("esc")
        assert finish(process)[0] == 0
        wait_for(lambda: "viewer has closed" in page.evaluate("document.body.innerText"))


def test_keys_and_mouse_in_the_window_change_the_environment(tmp_path):
    puck = Puck(tmp_path)
    with xvfb(320, 300) as desktop, viewer(*puck.words, DISPLAY=desktop.display) as process:

        def keys_arrive():
            arrived = puck.resets > 1
            desktop.fill_with_window(process)
            desktop.tap("r")
            return arrived

        wait_for(keys_arrive, every=1)
        steer(puck, desktop)
        assert listening(process) == []
        desktop.tap("esc")
        assert finish(process)[0] == 0


def test_a_display_without_opengl_gets_the_page():
    with (
        xvfb(320, 300, "-extension", "GLX") as desktop,
        viewer(*PUCK, DISPLAY=desktop.display, BROWSER="true") as process,
    ):
        address = printed_address(process)
        assert listening(process) == [(address.hostname, address.port)]
