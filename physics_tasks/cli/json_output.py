"""`--json`: standard output carries one JSON document, and nothing else."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from typing import TextIO

_STDOUT, _STDERR = 1, 2


@contextlib.contextmanager
def reserved(until_exit: bool) -> Iterator[TextIO]:
    """Yields the only way to standard output. All else that is printed goes to standard error.

    The descriptor itself is moved, which reaches C libraries and child processes too.

    Args:
        until_exit: Whether that goes on after the block, for threads and exit handlers.
    """
    stream = sys.stdout
    _flush(stream)
    with os.fdopen(os.dup(_STDOUT), "w") as original:
        os.dup2(_STDERR, _STDOUT)
        sys.stdout = sys.stderr
        try:
            # A caller in Python may have put a stream of its own in place, to read the result.
            yield original if stream is sys.__stdout__ else stream
        finally:
            if not until_exit:
                _flush(stream)
                os.dup2(original.fileno(), _STDOUT)
                sys.stdout = stream


def _flush(stream: TextIO) -> None:
    """Text that waits in Python's buffer or C's would otherwise follow the descriptor's move."""
    stream.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
