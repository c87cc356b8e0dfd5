"""The environment's side of the viewer: steps a session in real time."""

import dataclasses
import threading
import time
from collections.abc import Callable

import mujoco
from mujoco.studio import endpoints, launch_thread, messages, plugin, viewer_protocol

from physics_tasks.tools.viewer.overlay import Overlay, describe
from physics_tasks.tools.viewer.scene import Scene
from physics_tasks.tools.viewer.session import Session

_FRAME = 1 / 60
_CLOSING_SECONDS = 120


@dataclasses.dataclass(frozen=True)
class KeyEvent(messages.Event):
    """From Studio's thread: a key went down or came up."""

    key: str
    down: bool


@dataclasses.dataclass(frozen=True)
class PushSnapshot(messages.Snapshot):
    """From Studio's thread: which body the mouse holds, and where it pulls it."""

    perturb: mujoco.MjvPerturb


@dataclasses.dataclass(frozen=True)
class OverlaySnapshot(messages.Snapshot):
    """To Studio's thread: what the panels are to show."""

    overlay: Overlay


class Driver(plugin.SimPlugin):
    """Takes the place of Studio's `StepControl`, which would step the model without its task."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @messages.handler
    def _on_key(self, event: KeyEvent) -> None:
        if not event.down:
            self._session.release(event.key)
        elif event.key == "esc":
            self.handle.request_stop()
        else:
            self._session.press(event.key)

    @messages.handler
    def _on_push(self, snapshot: PushSnapshot) -> None:
        self._session.perturb = snapshot.perturb

    def run(self, make: Callable[..., viewer_protocol.Viewer]) -> None:
        """Opens `make(endpoint=...)` on a thread of its own, and returns when it is gone."""
        threads: list[threading.Thread] = []

        def show(endpoint: endpoints.ViewerEndpoint) -> None:
            threads.append(threading.current_thread())
            viewer_protocol.run_viewer_loop(make(endpoint=endpoint))

        try:
            with launch_thread.launch_thread(show, sim_plugins=[self]):
                self._play()
        finally:  # Studio waits only five seconds, and a renderer alive at exit aborts Python.
            for thread in threads:
                thread.join(_CLOSING_SECONDS)

    def _play(self) -> None:
        session, subject, handle = self._session, self._session.subject, self.handle
        scene = Scene(subject.model, handle.send_to_viewer)
        due, resets = time.monotonic(), session.resets
        while handle.is_running():
            frame_end = time.monotonic() + _FRAME
            # Time lost to a pause or a slow policy is not made up.
            due = max(due, frame_end - 2 * _FRAME)
            while not session.paused and due < frame_end and time.monotonic() < frame_end:
                before = subject.data.time
                session.step()
                due += max(subject.data.time - before, 0) / session.speed
            if resets != session.resets:
                resets = session.resets
                scene.new_episode(subject.model)
            scene.show(subject.model, subject.data)
            handle.send_to_viewer(OverlaySnapshot(describe(session)))
            time.sleep(max(frame_end - time.monotonic(), 0))
            handle.sync()
