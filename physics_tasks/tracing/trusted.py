"""The code and the objects that a trace takes for unchanging and free of side effects."""

import builtins
import collections
import functools
import linecache
import operator
import re
import sys
import traceback
import types
from pathlib import PurePath

import numpy as np

from physics_tasks import objects

_CONSTANTS = (*objects.SCALARS, np.dtype, np.ufunc, type(...), re.Pattern, PurePath, type(np.s_))
_BUILTINS = (
    *("abs", "all", "any", "bool", "callable", "dict", "divmod", "enumerate", "filter", "float"),
    *("frozenset", "getattr", "hasattr", "int", "isinstance", "issubclass", "iter", "len", "list"),
    *("map", "max", "min", "next", "object", "pow", "range", "reversed", "round", "set", "slice"),
    *("sorted", "str", "sum", "super", "tuple", "type", "zip"),
)
_CALLABLES = {
    *(id(getattr(builtins, name)) for name in _BUILTINS),
    *map(id, (functools.reduce, functools.partial, operator.itemgetter, types.SimpleNamespace)),
    *map(id, (collections.OrderedDict, collections.defaultdict, collections.deque)),
}
_PURE_MODULES = ("numpy", "math", "_operator", "itertools", "copy", "typing")
_MACHINERY = ("backends", "environment", "jit", "models", "physics", "tracing")
_LIKE_A_PROGRAM = ("physics_tasks.suite", "physics_tasks.randomizers")
_IMPURE = re.compile(
    r"numpy\.(random|.*\b(load|save|genfromtxt|fromfile|fromregex|memmap|datetime64))"
    r"|.*\.(attrgetter|methodcaller)"
)
_MUJOCO = re.compile(r"mujoco\._\w+\.(mju_|mj_name2id|mj_id2name|mjt[A-Z])")


def is_constant(value: object) -> bool:
    """Whether it has no state, or else is a function whose result follows from its arguments."""
    if isinstance(value, _CONSTANTS) or id(value) in _CALLABLES:
        return True
    if isinstance(value, type) and issubclass(value, BaseException):
        return True
    if objects.bound_to(value) is not None and type(value.__self__).__name__ != "PyCapsule":  # type: ignore[attr-defined]
        return False
    named = value if callable(value) else type(value)
    name = f"{getattr(named, '__module__', '')}.{getattr(named, '__name__', '')}"
    is_pure = (
        callable(value) and not objects.is_plain(value) and name.partition(".")[0] in _PURE_MODULES
    )
    return (is_pure and not _IMPURE.match(name)) or bool(_MUJOCO.match(name))


def line(frame: types.FrameType, number: int) -> str:
    """A line of code with its place, to start a sentence with."""
    path = frame.f_code.co_filename
    text = linecache.getline(path, number).strip()
    return f"{path}, line {number}{f', `{text}`,' if text else ''} "


def is_ours(module: str) -> bool:
    """Whether a module is of this package, and so reads no globals that change."""
    return module.startswith("physics_tasks.") and not module.startswith(_LIKE_A_PROGRAM)


def is_machinery(module: str) -> bool:
    """Whether a module's code does not even read the attributes of a program's objects."""
    package, _, rest = module.partition(".")
    if package == "physics_tasks":
        return rest.partition(".")[0] in _MACHINERY
    return package in (*_PURE_MODULES, "abc", "enum", "mujoco")


def is_foreign(kind: type) -> bool:
    """Whether a class is Python's or a library's, whose code is not watched as it runs."""
    module = kind.__module__
    is_theirs = is_machinery(module) and not module.startswith("physics_tasks")
    return is_theirs or module == "builtins"


def is_called_by_program() -> bool:
    """Whether a program's own line, and none of ours, has called the machinery that asks."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return not is_ours(next(m for m in map(module_behind, frames) if not is_machinery(m)))


def module_behind(frame: types.FrameType) -> str:
    """The module of a frame or, within Python's own library, of the code that has called that."""
    module = str(frame.f_globals.get("__name__"))
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    if is_standard and not is_machinery(module) and frame.f_back:
        caller = module_behind(frame.f_back)
        return caller if is_machinery(caller) or is_ours(caller) else module
    return module
