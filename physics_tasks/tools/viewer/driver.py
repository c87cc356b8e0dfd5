"""The environment's side of the viewer: steps a session in real time."""

import time

from mujoco.studio import messages, plugin

from physics_tasks.tools.viewer import overlay
from physics_tasks.tools.viewer.messages import KeyEvent, OverlaySnapshot, PushSnapshot
from physics_tasks.tools.viewer.scene import Scene
from physics_tasks.tools.viewer.session import Session

_FRAME = 1 / 60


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

    def run(self) -> None:
        """Returns when the viewer closes."""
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
            handle.send_to_viewer(OverlaySnapshot(overlay.describe(session)))
            time.sleep(max(frame_end - time.monotonic(), 0))
            handle.sync()
