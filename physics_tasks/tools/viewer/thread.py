"""Runs a window or a web page on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from mujoco.studio import endpoints, launch_thread, viewer_protocol

from physics_tasks.tools.viewer.driver import Driver

_CLOSING_SECONDS = 120


@contextlib.contextmanager
def opened(make: Callable[..., viewer_protocol.Viewer], driver: Driver) -> Iterator[None]:
    """The viewer that `make(endpoint=...)` gives is open within the block, and gone after it."""
    threads: list[threading.Thread] = []

    def show(endpoint: endpoints.ViewerEndpoint) -> None:
        threads.append(threading.current_thread())
        viewer_protocol.run_viewer_loop(make(endpoint=endpoint))

    try:
        with launch_thread.launch_thread(show, sim_plugins=[driver]):
            yield
    finally:  # Studio waits five seconds only, and a renderer still alive at exit aborts Python.
        for thread in threads:
            thread.join(_CLOSING_SECONDS)
