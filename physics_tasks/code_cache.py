"""Keeps compiled code between processes, outside the installed package."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from physics_tasks import atomic
from physics_tasks.log import logger

_NAME = "physics_tasks"
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_ENTRIES = f"*-{'[0-9a-f]' * 16}.*"
MOST_BYTES = 500_000_000  # In one folder. Each model that is compiled adds a file.


class Entry:
    """One piece of compiled code, in one file: a checksum, then the code.

    The file is replaced whole, so processes that compile at the same time need no lock.

    Args:
        name: Of the file, such as "renderer.bin". A digest of the key goes before the suffix.
        key: Everything that the code depends on: its source, the compiler's version, the CPU.
        announcement: The sentence to log when the code has to be compiled.
    """

    def __init__(self, name: str, key: str, announcement: str) -> None:
        self._key = hashlib.sha256(key.encode()).digest()
        self._pattern = f"{Path(name).stem}-*{Path(name).suffix}"
        self._name = self._pattern.replace("*", self._key.hex()[:16])
        self._announcement = announcement
        self._target: Path | None = None

    def load(self) -> bytes | None:
        """The code. If there is none to trust, this logs why, and the caller compiles it."""
        findings = []
        for folder in folders():
            path = folder / self._name
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                if any(folder.glob(self._pattern)):
                    findings.append(f"The code in {folder} is for another CPU or version.")
            except OSError as error:
                findings.append(f"{path} cannot be read: {error.strerror}.")
            else:
                code = content[_CHECKSUM_SIZE:]
                if content[:_CHECKSUM_SIZE] == self._checksum(code):
                    with contextlib.suppress(OSError):
                        os.utime(path)  # It is now the last that `_make_room` would delete.
                    return code
                findings.append(f"{path} is damaged.")
            if os.access(folder, os.W_OK | os.X_OK):
                self._target = path
                findings.append(f"Later runs load it from {folder}.")
                break
        else:
            findings.append("Set NUMBA_CACHE_DIR to a writable folder to keep it for later runs.")
        logger.warning("%s %s", self._announcement, " ".join(findings))
        return None

    def store(self, code: bytes) -> None:
        """Keeps the code where `load` said that it would be. A full disk only costs a warning."""
        if self._target is None:
            return
        try:
            _make_room(self._target.parent, len(code))
            atomic.write(self._target, self._checksum(code) + code)
        except OSError as error:
            logger.warning("The compiled code could not be kept in %s: %s", self._target, error)

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._key + code).digest()


def _make_room(folder: Path, needed: int) -> None:
    """Deletes the code that has not been used for longest, until `needed` more bytes fit."""
    entries = []
    for path in folder.glob(_ENTRIES):
        with contextlib.suppress(FileNotFoundError):  # Another process is making room too.
            entries.append(((status := path.stat()).st_mtime, status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        if (needed := needed + size) > MOST_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def folders() -> Iterator[Path]:
    """Where code may be kept, best first. Each is made only when it is reached.

    They are in `NUMBA_CACHE_DIR`, in the user's cache folder and in the temporary folder.
    """
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):  # The user may mean to share this one.
        with contextlib.suppress(OSError):
            (folder := Path(chosen, _NAME).absolute()).mkdir(parents=True, exist_ok=True)
            yield folder
    with contextlib.suppress(OSError, RuntimeError):  # The latter if there is no home.
        yield _private(platformdirs.user_cache_path(_NAME, appauthor=False))
    with contextlib.suppress(OSError):
        user = f"-{os.getuid()}" if os.name == "posix" else ""
        yield _private(Path(tempfile.gettempdir(), _NAME + user))


def _private(folder: Path) -> Path:
    """Makes the folder. What it holds will be run, so no other user may be able to write there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.name == "posix":  # On Windows both default folders are in the user's own profile.
        link, target = folder.lstat(), folder.stat()
        if {link.st_uid, target.st_uid} - {os.getuid(), 0} or target.st_mode & 0o022:
            raise PermissionError(f"{folder} is open to other users")
    return folder
