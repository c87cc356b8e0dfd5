"""How kernels are compiled, and how their machine code goes to and from the cache."""

import pickle
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import mujoco
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext
from numba.core.dispatcher import Dispatcher
from numba.extending import typeof_impl

from physics_tasks import code_cache
from physics_tasks.caching import cached_property
from physics_tasks.render.builtin.structs import numba_type

_Function = TypeVar("_Function", bound=Callable[..., object])

# Kernels allocate nothing, so they need no reference counting (`_nrt`).
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Those of Numba's settings that change the code: one run to debug must not slow all later ones.
_SETTINGS = ("OPT", "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE")


class _Kernel:
    """Compiled once, for its annotated argument types, when a caller is being compiled.

    Left to itself, Numba would compile a copy for each integer width and each literal passed.
    """

    def __init__(self, function: Callable[..., object], inline: bool) -> None:
        self._function, self._inline = function, inline

    @cached_property
    def dispatcher(self) -> Dispatcher:
        hints = self._function.__annotations__
        signature = tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
        options = {"no_cpython_wrapper": True, "forceinline": self._inline, **_OPTIONS}
        return numba.njit([signature], **options)(self._function)


@typeof_impl.register(_Kernel)
def _type_of_kernel(value: _Kernel, context: object) -> numba.types.Type:
    return numba.typeof(value.dispatcher)


def kernel(function: _Function) -> _Function:
    """A function that only other kernels call."""
    return cast(_Function, _Kernel(function, inline=False))


def inlined(function: _Function) -> _Function:
    """A small kernel, merged into its callers so that its vectors stay in registers."""
    return cast(_Function, _Kernel(function, inline=True))


def entry_point(function: Callable[[int], int]) -> Callable[[int], int]:
    """Compiles a kernel that Python calls with an address, or loads it. It releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if dispatcher is function:
        raise RuntimeError(
            "the built-in renderer cannot run with Numba's compiler off: unset NUMBA_DISABLE_JIT, "
            'or use renderer="opengl"'
        )
    dispatcher._cache = _Cache(function.__name__, dispatcher.targetctx)
    dispatcher.compile("int64(int64)")
    dispatcher.disable_compile()
    return cast(Callable[[int], int], dispatcher)


class _Cache(NullCache):
    """Takes the place of Numba's cache, for one function.

    Numba's own writes into the package unless a setting of the whole process says otherwise. It
    also runs damaged code unchecked, and misses an edit to any file but the function's.
    """

    def __init__(self, name: str, context: CPUContext) -> None:
        sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
        # MuJoCo's struct layouts are compiled in.
        versions = [library.__version__ for library in (llvmlite, mujoco, numba, np)]
        settings = [getattr(numba.config, setting) for setting in _SETTINGS]
        cpu = context.codegen().magic_tuple()
        self._entry = code_cache.Entry(
            f"renderer-{name}.nbc",
            repr((sources, sysconfig.get_config_var("EXT_SUFFIX"), versions, settings, cpu)),
            "Compiling the built-in renderer for this CPU, which takes up to half a minute.",
        )

    def load_overload(self, sig: object, target_context: CPUContext) -> CompileResult | None:
        code = self._entry.load()
        if code is None:
            return None
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: object, cres: CompileResult) -> None:
        # Addresses in this process would mean nothing in the next.
        assert not cres.library.has_dynamic_globals  # type: ignore[attr-defined]
        self._entry.store(serialize.dumps(cres._reduce()))
