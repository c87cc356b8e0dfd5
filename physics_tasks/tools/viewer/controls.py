"""Studio's side of the viewer: the keyboard, the mouse, the camera and the panels."""

import copy
from collections.abc import Sequence

from mujoco.studio import messages, plugin, ux
from mujoco.studio.dear_imgui import dear_imgui as imgui

from physics_tasks.tools.viewer import cameras, keys, overlay, panels
from physics_tasks.tools.viewer.driver import KeyEvent, OverlaySnapshot, PushSnapshot
from physics_tasks.tools.viewer.mouse import Grip

_BUTTONS = (imgui.MouseButton.Left, imgui.MouseButton.Right)
_SHIFTED_PRESSES = 5
_IMGUI_NAMES = {
    "space": "Space",
    "esc": "Escape",
    ".": "Period",
    "-": "Minus",
    "=": "Equal",
    "[": "LeftBracket",
    "]": "RightBracket",
    **{arrow: f"{arrow.capitalize()}Arrow" for arrow in keys.ARROWS},
    **{str(digit): f"N{digit}" for digit in range(10)},
}


class Controls(plugin.ViewerPlugin):
    """Stands in for Studio's `App`, whose keys clash with ours and which loads dropped files."""

    def __init__(self, used_keys: Sequence[str], camera: int) -> None:
        self._keys = {
            key: getattr(imgui.Key, _IMGUI_NAMES.get(key, key.upper())) for key in used_keys
        }
        self._camera = camera
        self._camera_names: list[str] = []
        self._overlay: overlay.Overlay | None = None
        self._hidden = False
        self._grip = Grip()

    @messages.handler
    def _on_init(self, _: plugin.ViewerInitEvent) -> None:
        ux.setup_theme(ux.GuiTheme.DARK)
        self.viewer.dispatch(plugin.ThemeEvent(theme=ux.GuiTheme.DARK))
        self._choose_camera(self._camera)

    @messages.handler
    def _on_model(self, event: messages.PostModelEvent) -> None:
        self._grip.let_go(self.viewer)
        followed = self._camera == event.model.ncam  # That body may be gone.
        if followed or self._camera_names != cameras.names(event.model):
            self._choose_camera(self._camera)

    @messages.handler
    def _on_overlay(self, snapshot: OverlaySnapshot) -> None:
        self._overlay = snapshot.overlay

    @messages.handler
    def _on_update(self, _: messages.UpdateEvent) -> None:
        if self._overlay is not None:
            self._read_keys()
            self._read_mouse()

    @messages.handler
    def _on_build_gui(self, _: messages.BuildGuiEvent) -> None:
        if self._overlay is not None and not self._hidden:
            camera = self._camera_names[self._camera]
            panels.draw(self._overlay, camera, self._scene_size())

    def _scene_size(self) -> tuple[float, float]:
        size, bar = imgui.GetIO().DisplaySize, self.viewer.status_bar_window
        return max(size.x, 1), max(size.y - (bar[3] if bar else 0), 1)

    def _choose_camera(self, place: int) -> None:
        viewer = self.viewer
        self._camera_names = cameras.names(viewer.model)
        self._note_camera(place % len(self._camera_names))
        cameras.aim(viewer.camera, viewer.model, self._camera)

    def _note_camera(self, place: int) -> None:
        self._camera, others = place, (ux.TRACKING_CAMERA_IDX, ux.TUMBLE_CAMERA_IDX)
        self.viewer.camera_index = (*range(self.viewer.model.ncam), *others)[place]

    def _read_keys(self) -> None:
        io = imgui.GetIO()
        shortcut = io.KeyCtrl or io.KeyAlt or io.KeySuper  # The browser's or the desktop's.
        for key, code in self._keys.items():
            # No repeats: they run on a timer here, and a slow page reports a release seconds late.
            if imgui.IsKeyPressed(code, repeat=False) and not shortcut:
                for _ in range(_SHIFTED_PRESSES if io.KeyShift and key in ("a", "z") else 1):
                    self._press(key)
            if imgui.IsKeyReleased(code):
                self.viewer.send_to_sim(KeyEvent(key, down=False))

    def _press(self, key: str) -> None:
        if key in ("[", "]"):
            self._choose_camera(self._camera + (1 if key == "]" else -1))
        elif key == "h":
            self._hidden = not self._hidden
        else:
            self.viewer.send_to_sim(KeyEvent(key, down=True))

    def _read_mouse(self) -> None:
        viewer, io = self.viewer, imgui.GetIO()
        width, height = self._scene_size()
        pointer = io.MousePos.x / width, io.MousePos.y / height, width / height
        # Not on the click alone: a page may report Ctrl or the pointer's place a frame after it.
        if not any(map(imgui.IsMouseDown, _BUTTONS)):
            self._grip.let_go(viewer)
        elif imgui.IsMousePosValid():
            if viewer.perturb.active:
                self._grip.pull(viewer, *pointer)
            elif io.KeyCtrl:
                self._grip.take(viewer, *pointer)
        if not viewer.perturb.active:
            self._move_camera()
        viewer.send_to_sim(PushSnapshot(copy.copy(viewer.perturb)))

    def _move_camera(self) -> None:
        viewer, io = self.viewer, imgui.GetIO()
        turns, shifts = map(imgui.IsMouseDragging, _BUTTONS)
        if (turns or shifts or io.MouseWheel) and not io.KeyCtrl:
            self._note_camera(cameras.loosen(viewer.camera, viewer.model, viewer.data, shifts))
        if viewer.client_camera is None:  # A page moves its own.
            ux.move_camera_with_mouse(viewer.model, viewer.camera, fly_camera=False)
