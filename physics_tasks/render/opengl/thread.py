"""The one thread that makes every OpenGL call.

A context belongs to a thread. With all of them on this one, any thread can render, and a context
that the caller has made current is left alone.
"""

import atexit
import contextlib
import functools
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

_Job = tuple[Callable[[], object], Future[None]]


class _Worker:
    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._started = False
        self._driver_ran_before_fork = self.was_forked_too_late = False
        self._refusal: str | None = None
        # Holding these also keeps a forked child from destroying its parent's contexts.
        self._releases: list[Callable[[], None]] = []

    def run(self, job: Callable[[], object]) -> None:
        """Runs `job` on the thread and waits for it."""
        if self._refusal:
            raise RuntimeError(self._refusal)
        with self._starting:
            if not self._started:
                name = "physics_tasks-opengl"
                threading.Thread(target=self._serve, name=name, daemon=True).start()
                self._started = True
        done: Future[None] = Future()
        self._jobs.put((job, done))
        try:
            done.result()
        finally:
            done.exception()  # Even if interrupted, wait: the job is using the caller's scene.

    def register(self, release: Callable[[], None]) -> None:
        """Has `release` called on the thread after `unregister`, or at exit."""
        self._releases.append(release)
        # Exit handlers run last to first, and this must precede the back end's own.
        atexit.unregister(self._shut_down)
        atexit.register(self._shut_down)

    def unregister(self, release: Callable[[], None]) -> None:
        """Does not wait, so it is safe to call from the garbage collector."""
        if self._started and not self._refusal:
            self._jobs.put((lambda: self._release(release), Future()))

    def before_fork(self) -> None:
        self._driver_ran_before_fork = self._started or _mesa_is_running()

    def after_fork(self) -> None:
        self._starting = threading.Lock()
        if self._driver_ran_before_fork:
            self.was_forked_too_late = True
            self._refusal = (
                "OpenGL was started before this process was forked, and a driver does not survive "
                'a fork. Use renderer="builtin", start workers with the "spawn" method, or fork '
                "before the first OpenGL frame."
            )

    def _serve(self) -> None:
        while True:
            _complete(*self._jobs.get())

    def _release(self, release: Callable[[], None]) -> None:
        if release in self._releases:
            self._releases.remove(release)
            release()

    def _shut_down(self) -> None:
        if not self._refusal:
            for release in list(self._releases):
                self.run(functools.partial(self._release, release))
            self._refusal = "OpenGL has been shut down, because the interpreter is exiting."


def _complete(job: Callable[[], object], done: Future[None]) -> None:
    try:
        job()
    except BaseException as error:
        done.set_exception(error)
    else:
        done.set_result(None)


def _mesa_is_running() -> bool:
    """Whether other code has started Mesa's software driver, whose threads a child would await."""
    if "OpenGL" in sys.modules or "glfw" in sys.modules:
        for name in Path("/proc/self/task").glob("*/comm"):
            with contextlib.suppress(OSError):
                if name.read_bytes().startswith(b"llvmpipe"):
                    return True
    return False


WORKER = _Worker()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=WORKER.before_fork, after_in_child=WORKER.after_fork)
