"""Finds out before a long run that its result could not be saved."""

import os
from pathlib import Path


def check_writable(path: Path, kind: str) -> None:
    """Raises `OSError` unless the file can be written. It leaves the folder as it was."""
    existed = os.path.lexists(path)
    try:
        path.open("ab").close()
    except OSError as error:
        raise type(error)(f"cannot write the {kind} {path}: {error.strerror}") from None
    if not existed:
        path.unlink()
