"""What a Python object holds: its attributes, its items, or the variables of its closure."""

import collections
import dis
import enum
import functools
import math
import types
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import TypeVar

import dm_env
import numpy as np

T = TypeVar("T")

SCALARS = (type(None), bool, int, float, complex, str, bytes, np.generic, enum.Enum, range)
COLLECTIONS = (list, tuple, set, frozenset, collections.deque)

_WRITTEN_IN_C = 1 << 8  # CPython's flag for a class whose attributes cannot be set.
_HANDLES = (type, types.ModuleType, PurePath, dm_env.Environment, dm_env.specs.Array, np.dtype)
_HANDLE_PACKAGES = ("logging", "threading", "_thread", "_io", "mujoco", "dm_control", "re")


class Handle:
    """An object that leads to a simulation, and is no state of whoever holds it."""

    __slots__ = ()


class Code:
    """A part of a task's definition, which never changes. Only what it refers to can be state."""

    __slots__ = ()


class Sealed(Code):
    """A definition whose attributes nothing sets, so that only its `contents` need watching."""

    __slots__ = ()

    def contents(self) -> Iterable[object]:
        """All that it holds."""
        raise NotImplementedError


# What else a closure holds, such as a list that it logs to, is the program's, as a global is.
_FUNCTIONS = (types.FunctionType, types.MethodType, functools.partial)
CLOSURE_VALUES = (*SCALARS, *_FUNCTIONS, np.ndarray, tuple, Handle, Code)


def is_handle(value: object) -> bool:
    """Whether it stands for something outside its holder: a simulation, a file, a class."""
    package = type(value).__module__.partition(".")[0]
    return isinstance(value, (Handle, *_HANDLES)) or package in _HANDLE_PACKAGES


@functools.cache
def _slots(kind: type) -> dict[str, types.MemberDescriptorType] | None:
    """The slots of a class whose instances hold attributes and nothing else. Otherwise None."""
    makers = (vars(base).get("__new__") for base in kind.__mro__)
    if next(filter(lambda new: isinstance(new, types.BuiltinFunctionType), makers)) not in (
        object.__new__,
        types.SimpleNamespace.__new__,
    ):
        return None
    if kind.__flags__ & _WRITTEN_IN_C and kind is not types.SimpleNamespace:
        return None
    declared = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    members = (item for names in declared for item in names.items())
    return {name: slot for name, slot in members if isinstance(slot, types.MemberDescriptorType)}


def makes_plain(kind: type) -> bool:
    """Whether the instances of a class are plain."""
    return _slots(kind) is not None


def is_plain(value: object) -> bool:
    """Whether an object's attributes are all that there is to it."""
    return _slots(type(value)) is not None  # type: ignore[arg-type]


def is_only_its_dict(value: object) -> bool:
    """Whether an object's `__dict__` is all that there is to it."""
    return _slots(type(value)) == {} and hasattr(value, "__dict__")  # type: ignore[arg-type]


def attributes(owner: object) -> dict[str, object]:
    """An object's attributes by name, those in slots too."""
    found = dict(getattr(owner, "__dict__", {}))
    for name, slot in (_slots(type(owner)) or {}).items():  # type: ignore[arg-type]
        try:
            found[name] = slot.__get__(owner)
        except AttributeError:
            continue
    return found


def set_attribute(owner: object, name: str, value: object) -> None:
    """Sets one of `attributes`, past any property or `__setattr__`."""
    if slot := (_slots(type(owner)) or {}).get(name):  # type: ignore[arg-type]
        slot.__set__(owner, value)
    else:
        vars(owner)[name] = value


def shallow_copy(owner: T, /, **changes: object) -> T:
    """A plain object with the same attributes but for `changes`. It is never asked for a copy."""
    kind = type(owner)
    other = kind() if kind is types.SimpleNamespace else object.__new__(kind)
    for name, value in (attributes(owner) | changes).items():
        set_attribute(other, name, value)
    return other


def address(array: np.ndarray) -> int:
    """Where an array starts in memory."""
    return array.__array_interface__["data"][0]


def viewed(value: object) -> np.ndarray | None:
    """The array that this one is a view of, with the same type of element."""
    base = value.base if type(value) is np.ndarray and value.size else None
    is_whole = type(base) is np.ndarray and base.flags.c_contiguous and not base.dtype.hasobject
    return base if is_whole and base.dtype == value.dtype else None  # type: ignore[union-attr,attr-defined]


def bound_to(value: object) -> object:
    """The object that this is a method of, or None."""
    if not isinstance(value, types.MethodType | types.BuiltinMethodType):
        return None
    return None if isinstance(value.__self__, types.ModuleType) else value.__self__


def cells(function: types.FunctionType) -> dict[str, types.CellType]:
    """The variables that a function closes over, without any that is not yet bound."""
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell for name, cell in pairs if cell != types.CellType()}


def assigned_cells(function: types.FunctionType) -> dict[str, types.CellType]:
    """Those of them that it assigns to, with `nonlocal`."""
    names = _assigned(function.__code__) if function.__closure__ else ()
    return {name: cell for name, cell in cells(function).items() if name in names}


@functools.lru_cache(maxsize=1024)
def _assigned(code: types.CodeType) -> frozenset[str]:
    return frozenset(i.argval for i in dis.get_instructions(code) if i.opname == "STORE_DEREF")


def defaults(function: types.FunctionType) -> dict[str, object]:
    """A function's default arguments: by their position, or by name if they are keywords only."""
    numbered = {str(i): value for i, value in enumerate(function.__defaults__ or ())}
    return numbered | (function.__kwdefaults__ or {})


def set_defaults(function: types.FunctionType, new: dict[str, object]) -> None:
    """Replaces those of `defaults` that `new` has."""
    numbered, named = enumerate(function.__defaults__ or ()), function.__kwdefaults__ or {}
    function.__defaults__ = tuple(new.get(str(i), value) for i, value in numbered) or None
    function.__kwdefaults__ = {name: new.get(name, value) for name, value in named.items()} or None


def variables(function: types.FunctionType) -> dict[str, object]:
    """The values of a local function's closure and defaults. Any other function holds none."""
    if "<" not in function.__qualname__:
        return {}
    return {name: cell.cell_contents for name, cell in cells(function).items()} | defaults(function)


def named_by(function: types.FunctionType) -> dict[str, object]:
    """The globals that a function names, and its closure's variables, under a phrase for each."""
    names = function.__globals__.keys() & function.__code__.co_names
    outer = {
        f"the closure's variable {n}": cell.cell_contents for n, cell in cells(function).items()
    }
    return {f"the global {name}": function.__globals__[name] for name in names} | outer


def with_cells(function: types.FunctionType, new: dict[str, types.CellType]) -> types.FunctionType:
    """The same function with other cells for some of its variables."""
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    closure = tuple(new.get(name, cell) for name, cell in pairs)
    other = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, closure
    )
    other.__kwdefaults__, other.__qualname__ = function.__kwdefaults__, function.__qualname__
    vars(other).update(vars(function))
    return other


def members(value: object) -> dict[str, object] | None:
    """What an object holds, under the text that leads to each. None if it cannot be looked into."""
    if isinstance(value, SCALARS) or is_handle(value):
        return None
    if isinstance(value, dict):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, COLLECTIONS):
        return {f"[{i}]": item for i, item in enumerate(value)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {f".flat[{i}]": item for i, item in enumerate(value.flat)}
    if isinstance(value, types.FunctionType):
        held, kinds = variables(value).items(), (*CLOSURE_VALUES, dict)
        return {f"'s variable {name}": one for name, one in held if isinstance(one, kinds)}
    if (owner := bound_to(value)) is not None:
        return {".__self__": owner}
    if isinstance(value, functools.partial):
        return {".func": value.func, ".args": value.args, ".keywords": value.keywords}
    if is_plain(value):
        return {f".{name}": held for name, held in attributes(value).items()}
    return None


def walk(
    value: object,
    path: str,
    seen: dict[int, object],
    *,
    closures: bool = True,
    longest: float = math.inf,
) -> Iterator[tuple[str, object]]:
    """An object and all that it holds, each once and with its path. Scalars are left out.

    `seen` has the objects to skip, by id, and gets the others. A container with more than `longest`
    items is not looked into, nor without `closures` is a function.
    """
    if isinstance(value, SCALARS) or id(value) in seen:
        return
    seen[id(value)] = value
    yield path, value
    if isinstance(value, (dict, *COLLECTIONS)):
        kinds = set(map(type, value.values() if isinstance(value, dict) else value))
        if len(value) > longest or kinds <= {int, float, str}:
            return
    if closures or not isinstance(value, types.FunctionType):
        for step, member in (members(value) or {}).items():
            yield from walk(member, path + step, seen, closures=closures, longest=longest)


def read_only(array: np.ndarray) -> np.ndarray:
    """A live view that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view
