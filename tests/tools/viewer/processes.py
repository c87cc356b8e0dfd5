"""Runs `physics-tasks view` as a user would, and waits on what it does."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path

import psutil

PUCK_FILE = Path(__file__).with_name("puck.py")
PUCK = ("puck", "slide", "--import", PUCK_FILE)
PATIENCE = 300  # Seconds. Only a test that is failing waits this long.


def wait_for(condition, every=0.05):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return result


@contextlib.contextmanager
def viewer(*words, **variables):
    """The command's process, with no display unless one is given."""
    env = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}
    with subprocess.Popen(
        [sys.executable, "-m", "physics_tasks", "view", *map(str, words)],
        env=env | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def printed_address(process):
    for line in process.stdout:
        if found := re.search(r"http://\S+", line):
            return urllib.parse.urlsplit(found[0])
    raise AssertionError(process.stderr.read())


def listening(process):
    """Every address at which the process or a child of it listens."""
    sockets = (parent := psutil.Process(process.pid)).net_connections()
    for child in parent.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):  # The browser's launcher ends at once.
            sockets += child.net_connections()
    return [tuple(socket.laddr) for socket in sockets if not socket.raddr]


def finish(process):
    """The exit status and the error output, once it has checked that no process is left."""
    _, errors = process.communicate(timeout=PATIENCE)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, 0)
        raise AssertionError("the viewer left a process behind")
    return process.returncode, errors
