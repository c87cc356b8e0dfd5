"""`exec`: run a Python program that imports dm_control, faster and with no edit."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

import psutil

from physics_tasks.adapters.dm_patch import children, versions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (FILE | -m MODULE) [ARGS ...]"
    parser.epilog = 'All that follows "exec" goes to Python, as it would after "python".'


def execute(words: Sequence[str]) -> int:
    """Becomes `python WORDS`, so that the program's signals and exit status are its own."""
    versions.check()
    command, environment = [sys.executable, *words], children.environment(os.environ)
    # Importing MuJoCo has set this to suit MUJOCO_GL, which the program may go on to change.
    if "PYOPENGL_PLATFORM" not in psutil.Process().environ():
        environment.pop("PYOPENGL_PLATFORM", None)
    if sys.platform == "win32":  # It cannot replace a process. Ctrl-C reaches the child too.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(command, env=environment)
    return os.execve(sys.executable, command, environment)
