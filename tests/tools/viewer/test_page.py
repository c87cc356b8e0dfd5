"""The web server's guards and the command's ways out, on the viewer's own port."""

import http.client
import posixpath
import signal
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from physics_tasks.tools.viewer import page_text
from tests.tools.viewer.processes import (
    PATIENCE,
    PUCK,
    PUCK_FILE,
    finish,
    listening,
    printed_address,
    viewer,
    wait_for,
)

ROUTES = ["", "index.html", "favicon.ico", "web_client.js", "web_client.wasm", "model"]


@pytest.fixture(scope="module")
def process():
    with viewer(*PUCK, "--paused") as process:
        yield process


@pytest.fixture(scope="module")
def address(process):
    return printed_address(process)


def get(address, path, **headers):
    """A path with no slash before it is taken from the printed address, as a link would be."""
    connection = http.client.HTTPConnection(address.netloc, timeout=PATIENCE)
    connection.request("GET", posixpath.join(address.path, path), headers=headers)
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response.status, response.headers, body


def socket(address, path, origin=None):
    url = f"ws://{address.netloc}{posixpath.join(address.path, path)}"
    origin = origin or f"http://{address.netloc}"
    return connect(url, origin=origin, proxy=None, open_timeout=PATIENCE)


def wrong_starts(address):
    secret = address.path.strip("/")
    return ["/", f"/{secret[:-1]}/", f"/{secret[:-1]}x/", f"/{secret}x/", f"/x/{secret}/"]


def test_it_listens_on_one_port_of_loopback(process, address):
    assert listening(process) == [(address.hostname, address.port)]
    assert address.hostname == "127.0.0.1"


@pytest.mark.parametrize("route", [*ROUTES, "model?total_bytes", "assets/ibl.ktx"])
def test_every_file_needs_the_secret(address, route):
    assert get(address, route)[0] == 200
    for start in wrong_starts(address):
        status, headers, body = get(address, start + route)
        assert (status, b"address that the viewer printed" in body) == (403, True)
        assert address.path.strip("/") not in f"{headers}{body}"


@pytest.mark.parametrize("route", ["ui", "state", "drop"])
def test_every_socket_needs_the_secret(address, route):
    for start in wrong_starts(address):
        with pytest.raises(InvalidStatus, match="403"), socket(address, start + route):
            pass


def test_a_browser_gets_a_new_secret_through_a_private_file_that_does_not_last(address, tmp_path):
    browser, words = tmp_path / "browser", tmp_path / "words"
    browser.write_text(f'#!/bin/sh\necho "$@" > {words}.new && mv {words}.new {words}\n')
    browser.chmod(0o700)
    with viewer(*PUCK, "--web", WAYLAND_DISPLAY="none", BROWSER=str(browser)) as process:
        own = printed_address(process)
        wait_for(words.exists)
        file = Path(words.read_text().strip().removeprefix("file://"))
        assert own.path.strip("/") not in str(file)
        assert own.geturl() in file.read_text()
        assert (file.stat().st_mode | file.parent.stat().st_mode) & 0o077 == 0
        assert get(own, address.path)[0] == 403
        process.send_signal(signal.SIGINT)
        finish(process)
    assert not file.parent.exists()


def test_the_tab_names_the_task(address):
    assert b"<title>puck-slide - physics_tasks</title>" in get(address, "")[2]


def test_a_title_stays_text():
    page = page_text.edit(b"<title>MuJoCo Web Viewer</title>", "</title><b>\\1&")
    assert page.startswith(b"<title>&lt;/title&gt;&lt;b&gt;\\1&amp;</title>")


def test_its_own_page_gets_the_state(address):
    with socket(address, "state") as state:
        assert "viewers=" in state.recv(PATIENCE)


@pytest.mark.parametrize("path", ["ui", "state"])
@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_a_page_of_another_origin_is_refused(address, path, origin):
    with pytest.raises(InvalidStatus, match="403"), socket(address, path, origin):
        pass
    assert get(address, "model", Origin=origin)[0] == 403


@pytest.mark.parametrize("name", ["other.example", "localhost.other.example"])
def test_another_site_cannot_pass_by_resolving_to_this_machine(address, name):
    host = f"{name}:{address.port}"
    status, _, body = get(address, "model", Host=host, Origin=f"http://{host}")
    assert (status, b"SSH tunnel" in body) == (403, True)


def test_a_tunnel_may_end_on_another_port(address):
    assert get(address, "model", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200


@pytest.mark.parametrize("path", ["", "model"])
def test_other_pages_may_neither_read_nor_frame_it(address, path):
    status, headers, _ = get(address, path)
    assert status == 200
    assert "Access-Control-Allow-Origin" not in headers
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    assert headers["Referrer-Policy"] == "same-origin"


def test_it_takes_no_dropped_file_even_from_its_own_page(address):
    with pytest.raises(InvalidStatus) as refused, socket(address, "drop?sid=mine"):
        pass
    assert b"no dropped file" in refused.value.response.body


def test_a_port_in_use_is_one_line(address):
    with viewer(*PUCK, "--port", address.port) as process:
        status, errors = finish(process)
    assert (status, errors.count("\n")) == (1, 1)
    assert f"Port {address.port} is already in use" in errors


def test_a_policy_that_raises_is_one_line():
    with viewer(*PUCK, "--seed", 3, "--policy", f"{PUCK_FILE}:broken_policy") as process:
        status, errors = finish(process)
    assert (status, errors.count("\n")) == (1, 1)
    assert "the policy raised KeyError at step 0 of seed 3: 'velocity'" in errors


def last_word(state):
    try:
        while True:
            state.recv(PATIENCE)
    except ConnectionClosed as closed:
        return closed.rcvd.reason


def test_ctrl_c_tells_the_page_that_it_was_meant_and_leaves_no_process():
    with viewer(*PUCK) as process, socket(printed_address(process), "state") as state:
        state.recv(PATIENCE)
        process.send_signal(signal.SIGINT)
        assert last_word(state) == page_text.CLOSED
        assert finish(process) == (130, "physics-tasks: interrupted\n")
