"""Decides which requests reach Studio's web server.

Listening on loopback is not enough: every user of the machine can connect there, and so can any
page that is open in the browser.

The secret is the first part of every path. A cookie would not keep it, since a browser sends a
host's cookies to all of its ports, and another user may listen on one of those.
"""

import http
import re
import secrets
from collections.abc import Callable

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

Router = Callable[[ServerConnection, Request], Response | None]

# With any port, since an SSH tunnel may end on another one.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_SOCKETS = ("/ui", "/state")
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}
# Studio's page asks for its model and sockets at the server's root. This puts the secret first.
_SCRIPT = b"""<script>{
  const secret = "/" + location.pathname.split("/")[1], plainFetch = fetch;
  const withSecret = (address) => {
    const url = new URL(address, location);
    if (url.host === location.host && !url.pathname.startsWith(secret + "/"))
      url.pathname = secret + url.pathname;
    return url;
  };
  window.fetch = (address, options) => plainFetch(withSecret(address), options);
  window.XMLHttpRequest = class extends XMLHttpRequest {
    open(method, address, ...rest) { super.open(method, withSecret(address), ...rest); }
  };
  window.WebSocket = class extends WebSocket {
    constructor(address, protocols) { super(withSecret(address), protocols); }
  };
}</script>"""


def answer(
    prefix: str, route: Router, connection: ServerConnection, request: Request
) -> Response | None:
    """A refusal, or what `route` makes of the request once `prefix` is taken off its path."""
    if secrets.compare_digest(ascii(request.path[: len(prefix)]), ascii(prefix)):
        request.path = request.path[len(prefix) - 1 :]  # In place: the sockets' handler reads it.
        reason = _refusal(request)
    else:
        reason = "open the whole address that the viewer printed, with its secret and last slash"
    if reason:
        return connection.respond(http.HTTPStatus.FORBIDDEN, f"{reason}\n")
    return route(connection, request)


def is_page(response: Response) -> bool:
    """Whether it is HTML."""
    return response.headers.get("Content-Type", "").startswith("text/html")


def finish(response: Response) -> None:
    """Keeps other pages from reading or framing a response, and gives the page its script."""
    headers = dict(_HEADERS)
    if is_page(response):
        response.body = response.body.replace(b"<head>", b"<head>" + _SCRIPT, 1)
        headers["Content-Length"] = str(len(response.body))
    for name in ("Access-Control-Allow-Origin", *headers):
        if name in response.headers:
            del response.headers[name]
    response.headers.update(headers)


def _refusal(request: Request) -> str | None:
    """Why a request that has the secret is refused, if it is."""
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
