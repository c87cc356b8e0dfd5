"""Draws the overlay with Dear ImGui. Names come from users, so none is passed as a format.

The state is a column on the left. The keys and, below them, the plot are one on the right. Each
panel gets a width and a greatest height, so that no two overlap at any size.
"""

import contextlib
import math
from collections.abc import Iterator

from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot

from physics_tasks.tools.viewer.hints import Rows
from physics_tasks.tools.viewer.overlay import Overlay
from physics_tasks.tools.viewer.session import PLOTTED_STEPS

_MARGIN = 8  # In pixels. The other lengths are in heights of the font.
_STATE_WIDTH, _KEYS_WIDTH = 16, 20
_LEAST_PLOT, _USUAL_PLOT = 5, 9
_ROOMY = (66, 40)  # The text shrinks in a smaller picture, and grows in a larger one.
_SMALLEST, _LARGEST = 13 / 16, 20 / 16
_MOST_ACTIONS = 24
_TICK = 200  # Steps. ImPlot's own ticks run into each other beside a legend.
# The selected row has both colours of its own, so that it reads the same in every theme.
_SELECTED_TEXT, _SELECTED_ROW = imgui.Vec4(0, 0, 0, 1), imgui.Vec4(1.0, 0.8, 0.25, 1.0)
_FLAGS = sum(
    int(getattr(imgui.WindowFlags, name))
    for name in ("NoDecoration", "NoInputs", "AlwaysAutoResize", "NoSavedSettings")
)


def draw(overlay: Overlay, camera: str, size: tuple[float, float]) -> None:
    """Draws the panels that fit a picture of this width and height."""
    (width, height), usual = size, imgui.GetFontSize()
    scale = min(width / (_ROOMY[0] * usual), height / (_ROOMY[1] * usual))
    font = round(usual * min(max(scale, _SMALLEST), _LARGEST))  # Each size takes a texture.
    room, scale = height - 2 * _MARGIN, font / usual
    with _panel("state", (_MARGIN, _MARGIN), _STATE_WIDTH * font, room, scale):
        _state(overlay, camera, room)
    left = width - _MARGIN - _KEYS_WIDTH * font
    if left < 2 * _MARGIN + _STATE_WIDTH * font:
        return
    with _panel("keys", (left, _MARGIN), _KEYS_WIDTH * font, room, scale):
        for place, group in enumerate(overlay.hints):
            if place:
                imgui.Separator()
            _table(f"hints {place}", group, 6)
        room -= imgui.GetWindowHeight() + _MARGIN
    names = list(dict.fromkeys(["reward", *(overlay.history[-1] if overlay.history else ())]))
    legend = (len(names) + 3.5) * font
    plot = min(max(_USUAL_PLOT * font, legend) if legend <= room else _USUAL_PLOT * font, room)
    if plot >= _LEAST_PLOT * font:
        with _panel("reward", (left, height - _MARGIN - plot), _KEYS_WIDTH * font, plot, scale):
            _plot(overlay, names if legend <= room else names[:1], plot)


@contextlib.contextmanager
def _panel(
    name: str, corner: tuple[float, float], width: float, tallest: float, scale: float
) -> Iterator[None]:
    imgui.SetNextWindowPos(imgui.Vec2(*corner), 0, imgui.Vec2(0, 0))
    imgui.SetNextWindowSizeConstraints(imgui.Vec2(width, 0), imgui.Vec2(width, max(tallest, 1)))
    imgui.SetNextWindowBgAlpha(0.85)
    imgui.PushStyleVar(int(imgui.StyleVar.CellPadding), imgui.Vec2(3, 1))
    imgui.Begin(name, None, _FLAGS)
    imgui.SetWindowFontScale(scale)
    yield
    imgui.End()
    imgui.PopStyleVar()


def _state(overlay: Overlay, camera: str, height: float) -> None:
    imgui.PushFont(None, 1.25 * imgui.GetStyle().FontSizeBase)
    _paragraph(overlay.caption.title)
    imgui.PopFont()
    _paragraph(overlay.caption.goal)
    imgui.Separator()
    _table("facts", [*overlay.facts, ("camera", camera)], 7)
    if overlay.notice:
        imgui.Separator()
        _paragraph(overlay.notice)
    if overlay.command:
        imgui.Separator()
        _table("command", overlay.command, 7)
    imgui.Separator()
    _table("selection", overlay.selection, 7)
    style = imgui.GetStyle()
    room = height - imgui.GetCursorPosY() - style.WindowPadding.y
    row = imgui.GetFontSize() + 2 * style.CellPadding.y
    _actions(overlay.action, overlay.selected, int(room // row))


def _paragraph(text: str) -> None:
    """ImGui's own wrapping splits some short words, so it gets only those longer than a line."""
    lines: list[str] = []
    width = imgui.GetContentRegionAvail().x
    for word in text.split():
        if lines and imgui.CalcTextSize(f"{lines[-1]} {word}").x < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    if lines:
        imgui.PushTextWrapPos(0)
        imgui.TextUnformatted("\n".join(lines))
        imgui.PopTextWrapPos()


def _table(name: str, rows: Rows, first_width: float, selected: int | None = None) -> None:
    """Long text wraps, except in a table with a selection, whose rows are counted to fit."""
    write = _paragraph if selected is None else imgui.TextUnformatted
    if not imgui.BeginTable(name, 2, 0):
        return
    fixed = int(imgui.TableColumnFlags.WidthFixed)
    imgui.TableSetupColumn("", fixed, first_width * imgui.GetFontSize())
    imgui.TableSetupColumn("", int(imgui.TableColumnFlags.WidthStretch))
    for place, row in enumerate(rows):
        imgui.TableNextRow()
        if place == selected:
            imgui.TableSetBgColor(int(imgui.TableBgTarget.RowBg0), imgui.GetColorU32(_SELECTED_ROW))
            imgui.PushStyleColor(int(imgui.Col.Text), _SELECTED_TEXT)
        for text in row:
            imgui.TableNextColumn()
            write(text)
        if place == selected:
            imgui.PopStyleColor()
    imgui.EndTable()


def _actions(rows: Rows, selected: int, fitting: int) -> None:
    """A long action scrolls, to keep the selected element in view."""
    count = min(max(fitting, 1), _MOST_ACTIONS)
    first = max(0, min(selected - count // 2, len(rows) - count))
    shown = [(value, name) for name, value in rows[first : first + count]]
    _table("action", shown, 3, selected - first)


def _plot(overlay: Overlay, names: list[str], height: float) -> None:
    history, first = overlay.history, overlay.steps - len(overlay.history)
    size = imgui.Vec2(-1, height - 2 * imgui.GetStyle().WindowPadding.y)
    if not implot.BeginPlot(
        "##reward", size, int(implot.Flags.NoInputs) | int(implot.Flags.NoFrame)
    ):
        return
    curves = {name: [rewards.get(name, math.nan) for rewards in history] for name in names}
    finite = [value for curve in curves.values() for value in curve if math.isfinite(value)]
    low, high = min([0.0, *finite]), max([1.0, *finite])
    room = 0.05 * (high - low)
    if len(names) > 1:  # One name stays inside, over the oldest steps.
        implot.SetupLegend(int(implot.Location.NorthEast), int(implot.LegendFlags.Outside))
    else:
        implot.SetupLegend(int(implot.Location.NorthWest), 0)
    implot.SetupAxesLimits(
        first, first + PLOTTED_STEPS, low - room, high + room, int(implot.Cond.Always)
    )
    ticks = range(first - first % _TICK, first + PLOTTED_STEPS + 1, _TICK)
    implot.SetupAxisTicks(int(implot.Axis.X1), ticks, [str(tick) for tick in ticks])
    for name, curve in curves.items():
        # ImPlot would hide whatever follows "##" in a label.
        label = name.replace("#", "# ").strip()
        implot.PlotLine(label, range(first + 1, overlay.steps + 1), curve)
    implot.EndPlot()
