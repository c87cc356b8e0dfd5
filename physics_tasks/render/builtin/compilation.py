"""How kernels are compiled, and where the machine code is kept between processes."""

import contextlib
import functools
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import mujoco
import numba
from numba.extending import typeof_impl

from physics_tasks.render.builtin.structs import numba_type

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counting (`_nrt`).
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Kernel:
    """Compiled once, for its annotated argument types, when a caller is being compiled.

    Left to itself, Numba would compile a copy for each integer width and each literal passed.
    """

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        self._function, self._inline = function, inline

    @functools.cached_property
    def dispatcher(self) -> Any:
        hints = self._function.__annotations__
        signature = tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
        options = {"no_cpython_wrapper": True, "forceinline": self._inline, **_OPTIONS}
        return numba.njit([signature], **options)(self._function)


@typeof_impl.register(_Kernel)
def _type_of_kernel(value: _Kernel, context: Any) -> Any:
    return numba.typeof(value.dispatcher)


def kernel(function: _Function) -> _Function:
    """A function that only other kernels call."""
    return cast(_Function, _Kernel(function, inline=False))


def inlined(function: _Function) -> _Function:
    """A small kernel, merged into its callers so that its vectors stay in registers."""
    return cast(_Function, _Kernel(function, inline=True))


def entry_point(function: Callable[[int], int]) -> Callable[[int], int]:
    """Compiles a kernel that Python calls with an address, or loads it. It releases the GIL."""
    # Numba only notices edits to the entry point's own file. It names the cache after the
    # function, so a name that carries a digest of every source gives each version its own.
    function.__qualname__ += f"_{_source_digest()}"
    dispatcher = _with_cache(function)
    if not any(
        Path(dispatcher.stats.cache_path or os.devnull).glob(f"*.{function.__qualname__}-*")
    ):
        _announce(dispatcher.stats.cache_path)
    try:
        dispatcher.compile("int64(int64)")
    except OSError:  # A full disk loses the cache, not the code.
        if not dispatcher.signatures:
            dispatcher = numba.njit("int64(int64)", nogil=True, **_OPTIONS)(function)
    dispatcher.disable_compile()
    return cast(Callable[[int], int], dispatcher)


def _source_digest() -> str:
    digest = hashlib.sha256(mujoco.__version__.encode())  # its struct layouts are compiled in
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def _with_cache(function: Callable[[int], int]) -> Any:
    """Caches where Numba would, else in the temporary folder, else nowhere."""
    cached = numba.njit(cache=True, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # Numba found no folder that it can write to.
        return cached(function)
    config: Any = numba.config
    configured = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_temporary_folder())
        return cached(function)
    except (OSError, RuntimeError):
        return numba.njit(nogil=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = configured


def _private_temporary_folder() -> Path:
    """A cache is code that will be run, so nobody else may be able to write to it."""
    if not hasattr(os, "getuid"):  # On Windows the temporary folder is the user's own.
        return Path(tempfile.gettempdir(), "physics_tasks")
    folder = Path(tempfile.gettempdir(), f"physics_tasks-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} is open to other users")
    return folder


def _announce(cache_path: str | None) -> None:
    logging.getLogger("physics_tasks").warning(
        "Compiling the built-in renderer for this CPU, which takes up to half a minute. %s",
        f"Later runs load it from {cache_path}."
        if cache_path
        else "Set NUMBA_CACHE_DIR to a writable folder to keep it for later runs.",
    )
