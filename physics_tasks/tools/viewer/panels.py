"""Draws the overlay with Dear ImGui. Names come from users, so none is passed as a format."""

import contextlib
import math
from collections.abc import Iterator

from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot

from physics_tasks.tools.viewer.overlay import Overlay, Rows
from physics_tasks.tools.viewer.session import PLOTTED_STEPS

_MARGIN = 8
_MOST_ACTIONS = 12
_HIGHLIGHT = imgui.Vec4(1.0, 0.8, 0.25, 1.0)
_FLAGS = sum(
    int(getattr(imgui.WindowFlags, name))
    for name in ("NoDecoration", "NoInputs", "AlwaysAutoResize", "NoSavedSettings")
)


def draw(overlay: Overlay, camera: str, hints: Rows, size: tuple[float, float]) -> None:
    """The state at the top left, the keys at the top right, and the reward below them."""
    with _panel("state", size, 0, 0):
        _table("facts", [*overlay.facts, ("camera", camera)])
        imgui.Separator()
        _actions(overlay.action, overlay.selected)
        if overlay.notice:
            imgui.Separator()
            imgui.PushTextWrapPos(20 * imgui.GetFontSize())
            imgui.TextUnformatted(overlay.notice)
            imgui.PopTextWrapPos()
    with _panel("keys", size, 1, 0):
        _table("hints", hints)
    with _panel("reward", size, 1, 1):
        _plot(overlay.history, overlay.steps)


@contextlib.contextmanager
def _panel(name: str, size: tuple[float, float], right: int, bottom: int) -> Iterator[None]:
    x, y = _MARGIN + right * (size[0] - 2 * _MARGIN), _MARGIN + bottom * (size[1] - 2 * _MARGIN)
    imgui.SetNextWindowPos(imgui.Vec2(x, y), 0, imgui.Vec2(right, bottom))
    imgui.SetNextWindowBgAlpha(0.7)
    imgui.Begin(name, None, _FLAGS)
    yield
    imgui.End()


def _table(name: str, rows: Rows, highlighted: int = -1) -> None:
    if not imgui.BeginTable(name, 2, int(imgui.TableFlags.SizingFixedFit)):
        return
    for place, row in enumerate(rows):
        if place == highlighted:
            imgui.PushStyleColor(int(imgui.Col.Text), _HIGHLIGHT)
        for text in row:
            imgui.TableNextColumn()
            imgui.TextUnformatted(text)
        if place == highlighted:
            imgui.PopStyleColor()
    imgui.EndTable()


def _actions(rows: Rows, selected: int) -> None:
    """A long action scrolls, to keep the selected element in view."""
    first = max(0, min(selected - _MOST_ACTIONS // 2, len(rows) - _MOST_ACTIONS))
    shown = [(value, name) for name, value in rows[first : first + _MOST_ACTIONS]]
    _table("action", shown, selected - first)
    if len(rows) > _MOST_ACTIONS:
        imgui.TextUnformatted(f"and {len(rows) - _MOST_ACTIONS} more")


def _plot(history: list[dict[str, float]], steps: int) -> None:
    font, first = imgui.GetFontSize(), steps - len(history)
    flags = int(implot.Flags.NoInputs) | int(implot.Flags.NoFrame)
    if not implot.BeginPlot("##reward", imgui.Vec2(22 * font, 9 * font), flags):
        return
    names = dict.fromkeys(["reward", *(history[-1] if history else ())])
    curves = {name: [rewards.get(name, math.nan) for rewards in history] for name in names}
    finite = [value for curve in curves.values() for value in curve if math.isfinite(value)]
    low, high = min([0.0, *finite]), max([1.0, *finite])
    room = 0.05 * (high - low)
    implot.SetupLegend(int(implot.Location.NorthEast), int(implot.LegendFlags.Outside))
    implot.SetupAxesLimits(
        first, first + PLOTTED_STEPS, low - room, high + room, int(implot.Cond.Always)
    )
    for name, curve in curves.items():
        # ImPlot would hide whatever follows "##" in a label.
        implot.PlotLine(name.replace("#", "# ").strip(), range(first + 1, steps + 1), curve)
    implot.EndPlot()
