"""Studio's web page, served on loopback, with other pages and dropped files kept out.

Listening on loopback is not enough: any page open in the user's browser can connect there.
"""

import contextlib
import http
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import mujoco
from mujoco.studio import viewer_protocol, web_viewer
from mujoco.studio.web import web_server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

# With any port, since an SSH tunnel may end on another one.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_STARTING_SECONDS = 120
_SOCKETS = ("/ui", "/state")
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def make(title: str, port: int, **arguments: Any) -> viewer_protocol.Viewer:
    """Starts the server, and prints its address. Port 0 is the first free one from 8080."""
    config = viewer_protocol.ViewerConfig(
        title=title, gfx="web", http_port=port, private=True, open_browser=True
    )
    with _guarding() as guarded:
        viewer = web_viewer.WebViewer(config, **arguments)
        if guarded.wait(_STARTING_SECONDS):
            return viewer
        viewer.close()
    raise RuntimeError(
        f"the web server of MuJoCo {mujoco.__version__} did not start under the viewer's guard, "
        "and was stopped: use a window, or MuJoCo 4.2"
    )


def _refusal(request: Request) -> str | None:
    """Why a request is refused, if it is."""
    headers, path = request.headers, request.path.partition("?")[0]
    hosts = headers.get_all("Host")
    # Another site can make its own name resolve to this machine, and so pass as the same origin.
    if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
        return "open the viewer as localhost, through an SSH tunnel if it is on another machine"
    if headers.get_all("Origin") not in ([], [f"http://{hosts[0]}"]):
        return "the viewer takes no connection from another page"
    if "Upgrade" in headers and path not in _SOCKETS:
        return "the viewer loads no dropped file"
    return None


@contextlib.contextmanager
def _guarding() -> Iterator[threading.Event]:
    """Guards the server that Studio starts within the block, and sets the event when it does.

    Studio has no hook for requests, so this wraps its call of `websockets`' `serve`.
    """
    serve, guarded = web_server.serve, threading.Event()

    def guarded_serve(
        handler: Any,
        *,
        process_request: Callable[..., Response | None],
        process_response: Callable[..., None],
        **settings: Any,
    ) -> Any:
        def check(connection: ServerConnection, request: Request) -> Response | None:
            if reason := _refusal(request):
                return connection.respond(http.HTTPStatus.FORBIDDEN, f"{reason}\n")
            return process_request(connection, request)

        def finish(connection: ServerConnection, request: Request, response: Response) -> None:
            process_response(connection, request, response)
            for name in ("Access-Control-Allow-Origin", *_HEADERS):
                if name in response.headers:
                    del response.headers[name]
            response.headers.update(_HEADERS)

        guarded.set()
        return serve(handler, process_request=check, process_response=finish, **settings)

    with mock.patch.object(web_server, "serve", guarded_serve):
        yield guarded
