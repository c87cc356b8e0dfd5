"""The panels' layout and colours, drawn by Studio's ImGui with no screen."""

import dataclasses
import itertools
import string

import numpy as np
import pytest
from mujoco.studio import ux
from mujoco.studio.dear_imgui import dear_imgui as imgui

from physics_tasks.tools.viewer import overlay, panels
from physics_tasks.tools.viewer.caption import Caption
from tests.tools.viewer.test_session import start, tap
from tests.tools.viewer.test_steering import make

pytestmark = pytest.mark.usefixtures("gui")


@pytest.fixture
def busy():
    """As much as the suite's fullest task shows, with names that are no formats."""
    session = start(make(), policy="zero")
    tap(session, "up")
    return dataclasses.replace(
        overlay.describe(session),
        caption=Caption("%s %n ##title", "Go ahead, go sideways and turn as told, at up to 1 m/s."),
        notice="seed 4 returned 0.60 in 2 steps",
        action=[(f"%s ##{i}", "+0.00") for i in range(38)],
        selected=37,
        history=[dict.fromkeys(["reward", *string.ascii_letters[:11]], 0.5)],
        steps=1,
    )


def drawn(monkeypatch, shown, size):
    """Each panel's box, and each text with whether all of its height is in view."""
    end, write, boxes, texts = imgui.End, imgui.TextUnformatted, [], {}

    def ending():
        corner, extent = imgui.GetWindowPos(), imgui.GetWindowSize()
        boxes.append(np.array([[corner.x, corner.y], [corner.x + extent.x, corner.y + extent.y]]))
        end()

    def writing(text):
        write(text)
        bottom = imgui.GetWindowPos().y + imgui.GetWindowHeight()
        right = imgui.GetWindowPos().x + imgui.GetWindowWidth()
        texts[text] = imgui.GetItemRectMax().y <= bottom and imgui.GetItemRectMax().x <= right

    monkeypatch.setattr(imgui, "End", ending)
    monkeypatch.setattr(imgui, "TextUnformatted", writing)
    imgui.GetIO().DisplaySize = imgui.Vec2(*size)
    for _ in range(4):  # A panel takes its size from the frame before.
        boxes.clear()
        texts.clear()
        imgui.NewFrame()
        panels.draw(shown, "free", size)
        imgui.EndFrame()
    return boxes, texts


@pytest.mark.parametrize("size", [(800, 448), (1280, 688), (1920, 1048)])  # Less the status bar.
def test_all_three_panels_and_all_their_text_fit(monkeypatch, busy, size):
    boxes, texts = drawn(monkeypatch, busy, size)
    assert len(boxes) == 3
    assert [text for text, in_view in texts.items() if not in_view] == []
    assert {"%s %n ##title", "%s ##37", "steered by you", "close the viewer"} <= set(texts)


@pytest.mark.parametrize("size", [(800, 448), (1920, 1048), (500, 900), (900, 250), (320, 268)])
@pytest.mark.parametrize("more_keys", [0, 25])
def test_no_panel_overlaps_another_or_leaves_the_picture(monkeypatch, busy, size, more_keys):
    busy.hints[0].extend([("Hold 1", "a long effect " * 9)] * more_keys)
    boxes, _ = drawn(monkeypatch, busy, size)
    assert boxes
    assert all((box[0] >= 0).all() and (box[1] <= size).all() for box in boxes)
    for one, other in itertools.combinations(boxes, 2):
        assert (one[1] <= other[0]).any() or (other[1] <= one[0]).any()


@pytest.mark.parametrize("theme", ux.GuiTheme.__members__.values())
def test_the_selected_action_stands_out_in_every_theme(monkeypatch, busy, theme):
    def luminance(colour):
        return np.array([colour.x, colour.y, colour.z]) ** 2.2 @ [0.2126, 0.7152, 0.0722]

    ux.setup_theme(theme)
    write, rows, inks = imgui.TextUnformatted, [], {}

    def writing(text):
        inks[text] = luminance(imgui.GetStyleColorVec4(int(imgui.Col.Text)))
        write(text)

    monkeypatch.setattr(imgui, "TextUnformatted", writing)
    monkeypatch.setattr(imgui, "TableSetBgColor", lambda _, colour: rows.append(colour))
    drawn(monkeypatch, busy, (800, 448))
    paper = imgui.ColorConvertU32ToFloat4(rows[-1])
    assert paper.w == 1
    assert (luminance(paper) + 0.05) / (inks["%s ##37"] + 0.05) > 7  # WCAG's highest level.
