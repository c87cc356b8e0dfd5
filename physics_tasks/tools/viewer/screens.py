"""Opens Studio's window or its web page, on a thread of its own."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

import mujoco
from mujoco.studio import endpoints, launch_thread, viewer_handle, viewer_protocol

from physics_tasks.tools.viewer.controls import Controls
from physics_tasks.tools.viewer.driver import Driver

_SERVER_START_SECONDS = 60


def has_window() -> bool:
    """Whether a window can open. macOS allows one only on the main thread, where the task runs."""
    if sys.platform in ("win32", "darwin"):
        return sys.platform == "win32"
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _window(title: str, endpoint: endpoints.ViewerEndpoint, controls: Controls) -> None:
    from mujoco.studio import native_viewer

    config = viewer_protocol.ViewerConfig(title=title)
    viewer = native_viewer.NativeViewer(config, endpoint, plugins=[controls])
    viewer_protocol.run_viewer_loop(viewer)


def _page(title: str, endpoint: endpoints.ViewerEndpoint, controls: Controls, port: int) -> None:
    from mujoco.studio import web_viewer

    from physics_tasks.tools.viewer import guard

    config = viewer_protocol.ViewerConfig(
        title=title, gfx="web", http_port=port, private=True, open_browser=True
    )
    with guard.guarding() as guarded:
        viewer = web_viewer.WebViewer(config, endpoint, plugins=[controls])
        if not guarded.wait(_SERVER_START_SECONDS):
            viewer.close()
            raise RuntimeError(
                f"the web server of MuJoCo {mujoco.__version__} did not start under the viewer's "
                "guard, and was stopped: use a window, or MuJoCo 4.2"
            )
    viewer_protocol.run_viewer_loop(viewer)


@contextlib.contextmanager
def opened(
    title: str, controls: Controls, driver: Driver, web: bool, port: int
) -> Iterator[viewer_handle.ViewerHandle]:
    """The viewer is open within the block, and its thread has ended after it."""
    threads: list[threading.Thread] = []

    def show(endpoint: endpoints.ViewerEndpoint) -> None:
        threads.append(threading.current_thread())
        if web:
            _page(title, endpoint, controls, port)
        else:
            _window(title, endpoint, controls)

    try:
        with launch_thread.launch_thread(show, sim_plugins=[driver]) as handle:
            yield handle
    finally:  # Studio waits five seconds only, and a renderer still alive at exit aborts Python.
        for thread in threads:
            thread.join()
