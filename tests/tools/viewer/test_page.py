"""The web server's guards and the command's ways out, on the viewer's own port."""

import http.client
import signal
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.tools.viewer.processes import PATIENCE, PUCK, PUCK_FILE, finish, served_port, viewer


@pytest.fixture(scope="module")
def port():
    with viewer(*PUCK, "--paused") as process:
        yield served_port(process)


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response.status, response.headers, body


def socket(port, path, origin):
    return connect(f"ws://127.0.0.1:{port}{path}", origin=origin, proxy=None, open_timeout=PATIENCE)


def test_it_listens_on_loopback_only(port):
    tables = [path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
    assert listening == [f"0100007F:{port:04X}"]


def test_its_own_page_gets_the_state(port):
    with socket(port, "/state", f"http://127.0.0.1:{port}") as state:
        assert "viewers=" in state.recv(PATIENCE)


@pytest.mark.parametrize("path", ["/ui", "/state"])
@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_a_page_of_another_origin_is_refused(port, path, origin):
    with pytest.raises(InvalidStatus, match="403"), socket(port, path, origin):
        pass
    assert get(port, "/model", Origin=origin)[0] == 403


@pytest.mark.parametrize("name", ["other.example", "localhost.other.example"])
def test_another_site_cannot_pass_by_resolving_to_this_machine(port, name):
    status, _, body = get(port, "/model", Host=f"{name}:{port}", Origin=f"http://{name}:{port}")
    assert (status, b"SSH tunnel" in body) == (403, True)


def test_a_tunnel_may_end_on_another_port(port):
    assert get(port, "/model", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200


@pytest.mark.parametrize("path", ["/", "/model"])
def test_other_pages_may_neither_read_nor_frame_it(port, path):
    status, headers, _ = get(port, path)
    assert status == 200
    assert "Access-Control-Allow-Origin" not in headers
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_it_takes_no_dropped_file_even_from_its_own_page(port):
    own = f"http://127.0.0.1:{port}"
    with pytest.raises(InvalidStatus) as refused, socket(port, "/drop?sid=mine", own):
        pass
    assert b"no dropped file" in refused.value.response.body


def test_a_port_in_use_is_one_line(port):
    with viewer(*PUCK, "--port", port) as process:
        status, errors = finish(process)
    assert (status, errors.count("\n")) == (1, 1)
    assert f"Port {port} is already in use" in errors


def test_a_policy_that_raises_is_one_line():
    with viewer(*PUCK, "--seed", 3, "--policy", f"{PUCK_FILE}:broken_policy") as process:
        status, errors = finish(process)
    assert (status, errors.count("\n")) == (1, 1)
    assert "the policy raised KeyError at step 0 of seed 3: 'velocity'" in errors


def test_ctrl_c_leaves_no_process():
    with viewer(*PUCK) as process:
        served_port(process)
        process.send_signal(signal.SIGINT)
        assert finish(process) == (130, "physics-tasks: interrupted\n")
