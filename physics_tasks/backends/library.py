"""MuJoCo's C library, as the process has loaded it."""

import ctypes
import functools
from pathlib import Path

import mujoco


@functools.cache
def _library() -> ctypes.CDLL:
    folder, version = Path(mujoco.__file__).parent, mujoco.mj_versionString()
    names = f"libmujoco.so.{version}", f"libmujoco.{version}.dylib", "mujoco.dll"
    return ctypes.CDLL(str(next(path for name in names if (path := folder / name).exists())))


@functools.cache
def address(symbol: str) -> int:
    """That of a function or a global variable."""
    return ctypes.addressof(ctypes.c_char.in_dll(_library(), symbol))
