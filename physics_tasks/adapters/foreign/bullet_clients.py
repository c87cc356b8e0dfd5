"""Keeps each Bullet environment on a physics client of its own. Bullet's clients are global."""

import contextlib
import ctypes
import functools
import numbers
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import pybullet
from pybullet_utils.bullet_client import BulletClient

_lock = threading.RLock()
_connect = pybullet.connect
_libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)


def clients_of(core: object) -> list[BulletClient]:
    """The clients that an environment holds, which are none until some have been reset."""
    return [value for value in vars(core).values() if isinstance(value, BulletClient)]


@contextlib.contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    old = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, old)


def _connect_alone(mode: int, **settings: object) -> int:
    # BulletClient joins any Bullet server on the machine, where every copy would share one world.
    if mode == pybullet.SHARED_MEMORY:
        return -1
    return _connect(mode, **{k: v for k, v in settings.items() if v})  # Empty options are printed.


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Bullet talks as it loads, from Python and from C, which would spoil a program's output."""
    _libc.fflush(None)
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _libc.fflush(None)
        os.dup2(output, 1)
        os.close(output)


@contextlib.contextmanager
def connecting() -> Iterator[None]:
    """Around code that may open a client: it gets a new one, and prints to standard error."""
    with _lock, _replaced(pybullet, "connect", _connect_alone), _printing_to_stderr():
        yield


class OwnClient(BulletClient):
    """Stands in for the `pybullet` module in code that knows only the global client."""

    def __init__(self) -> None:
        self._client = -1  # Until that code connects.

    def connect(self, mode: int) -> int:
        if mode != pybullet.SHARED_MEMORY:
            super().__init__(mode)
        return self._client

    def loadURDF(self, path: str, *pose: object, **settings: object) -> int:
        # Bullet's oldest form, a pose as separate numbers, has no room for a client.
        if pose and isinstance(pose[0], numbers.Real):
            pose = tuple(part for part in (pose[:3], pose[3:]) if part)
        return pybullet.loadURDF(path, *pose, **settings, physicsClientId=self._client)


@contextlib.contextmanager
def redirected(client: BulletClient) -> Iterator[None]:
    """Sends the calls of Kuka's modules, which go to the global client, to this one."""
    names = [name for name in list(sys.modules) if name.startswith("pybullet_envs.bullet.kuka")]
    with _lock, contextlib.ExitStack() as stack:
        for name in names:
            stack.enter_context(_replaced(sys.modules[name], "p", client))
        yield


@functools.cache
def without_destructor(kind: type) -> type:
    """Kuka's destructor disconnects the global client, whoever owns it."""
    if vars(kind).get("__del__") is _do_nothing:
        return kind
    same = {"__module__": kind.__module__, "__doc__": kind.__doc__}
    return type(kind.__name__, (kind,), same | {"__del__": _do_nothing})


def _do_nothing(self: object) -> None:
    pass


def save_world(client: BulletClient) -> bytes:
    """The positions and velocities of a client's bodies, and most of its cache of contacts."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.bullet")
        client.saveBullet(str(path))
        return path.read_bytes()


def restore_world(client: BulletClient, world: bytes) -> None:
    """Puts what `save_world` gave into a client that has loaded the same bodies."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.bullet")
        path.write_bytes(world)
        client.restoreState(fileName=str(path))
