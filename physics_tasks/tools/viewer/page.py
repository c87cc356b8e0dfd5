"""Studio's web page, served on loopback behind the guard, and opened in the user's browser."""

import contextlib
import functools
import os
import secrets
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import mujoco
from mujoco.studio import viewer_protocol, web_viewer
from mujoco.studio.web import web_server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from physics_tasks.tools.viewer import guard, page_text

_STARTING_SECONDS = 120


class _WebViewer(web_viewer.WebViewer):
    def close(self) -> None:
        self.exit_reason: str = self.exit_reason or page_text.CLOSED
        super().close()


def make(
    title: str, port: int, cleanup: contextlib.ExitStack, **arguments: object
) -> viewer_protocol.Viewer:
    """Starts the server, and prints its address. Port 0 is the first free one from 8080.

    The caller closes `cleanup` after the viewer.
    """
    config = viewer_protocol.ViewerConfig(
        title=title, gfx="web", http_port=port, private=True, open_browser=False
    )
    prefix = f"/{secrets.token_hex(16)}/"  # A start for every path, which nobody can guess.
    # Studio's banner would give the address without its secret.
    quiet = mock.patch.object(web_viewer, "_print_url_banner", create=True)
    with quiet, _guarding(prefix, title) as guarded:
        viewer = _WebViewer(config, **arguments)
        if not guarded.wait(_STARTING_SECONDS):
            viewer.close()
            raise RuntimeError(
                f"the web server of MuJoCo {mujoco.__version__} did not start under the viewer's "
                "guard, and was stopped: use a window, or MuJoCo 4.2"
            )
    # Not "localhost": a browser tries that on ::1 first, where another user could listen.
    host = f"[{viewer.host}]" if ":" in viewer.host else viewer.host
    address = f"http://{host}:{viewer.port}{prefix}"
    print(f"The viewer is at {address}", flush=True)
    print("Whoever has that address can steer it. Ctrl-C quits.", flush=True)
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        with contextlib.suppress(OSError):  # The printed address still serves.
            _open_browser(address, cleanup)
    return viewer


def _open_browser(address: str, cleanup: contextlib.ExitStack) -> None:
    """Every user can read a command line, so the browser gets a private file that leads on."""
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="physics_tasks-viewer-"))
    file = Path(folder, "open.html")
    file.touch(mode=0o600)
    file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">')
    threading.Thread(target=webbrowser.open_new_tab, args=[file.as_uri()], daemon=True).start()


@contextlib.contextmanager
def _guarding(prefix: str, title: str) -> Iterator[threading.Event]:
    """Guards the server that Studio starts within the block, and sets the event when it does.

    Studio has no hook for requests, so this wraps its call of `websockets`' `serve`.
    """
    serve, guarded = web_server.serve, threading.Event()

    def guarded_serve(
        handler: object,
        *,
        process_request: guard.Router,
        process_response: Callable[[ServerConnection, Request, Response], None],
        **settings: object,
    ) -> object:
        def finish(connection: ServerConnection, request: Request, response: Response) -> None:
            process_response(connection, request, response)
            if guard.is_page(response):
                response.body = page_text.edit(bytes(response.body), title)
            guard.finish(response)

        check = functools.partial(guard.answer, prefix, process_request)
        guarded.set()
        return serve(handler, process_request=check, process_response=finish, **settings)

    with mock.patch.object(web_server, "serve", guarded_serve):
        yield guarded
