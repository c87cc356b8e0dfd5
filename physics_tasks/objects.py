"""What a Python object holds, and deep copies that leave nothing tied to the original."""

import collections
import copy
import dis
import enum
import functools
import types
from collections.abc import Callable, Iterator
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


# What else a closure holds, such as a list that it logs to, is the program's, as a global is.
_FUNCTIONS = (types.FunctionType, types.MethodType, functools.partial)
_CLOSURE_STATE = (*SCALARS, *_FUNCTIONS, np.ndarray, tuple, dict, Handle, Code)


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


def is_plain(value: object) -> bool:
    """Whether an object's attributes are all that there is to it."""
    return _slots(type(value)) is not None  # type: ignore[arg-type]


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


def delete_attribute(owner: object, name: str) -> None:
    """The reverse of `set_attribute`."""
    if slot := (_slots(type(owner)) or {}).get(name):  # type: ignore[arg-type]
        slot.__delete__(owner)
    else:
        del vars(owner)[name]


def cells(function: types.FunctionType) -> dict[str, types.CellType]:
    """The variables that a function closes over, without any that is not yet bound."""
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell for name, cell in pairs if cell != types.CellType()}


def closure_state(function: types.FunctionType) -> dict[str, object]:
    """The values that a local function holds: its closure's, and its defaults by position."""
    if "<" not in function.__qualname__:
        return {}
    held = {name: cell.cell_contents for name, cell in cells(function).items()}
    held |= {str(i): default for i, default in enumerate(function.__defaults__ or ())}
    return {name: value for name, value in held.items() if isinstance(value, _CLOSURE_STATE)}


def rebound(function: types.FunctionType) -> frozenset[str]:
    """The variables of its closure that a function assigns to, with `nonlocal`."""
    return _rebound(function.__code__)


@functools.lru_cache(maxsize=1024)
def _rebound(code: types.CodeType) -> frozenset[str]:
    stored = (i.argval for i in dis.get_instructions(code) if i.opname == "STORE_DEREF")
    return frozenset(code.co_freevars).intersection(stored)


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
        return {f"'s variable {name}": held for name, held in closure_state(value).items()}
    if isinstance(value, types.MethodType):
        return {".__self__": value.__self__}
    if isinstance(value, functools.partial):
        return {".func": value.func, ".args": value.args, ".keywords": value.keywords}
    if is_plain(value):
        return {f".{name}": held for name, held in attributes(value).items()}
    return None


def walk(
    value: object, path: str, seen: dict[int, object], *, closures: bool = True
) -> Iterator[tuple[str, object]]:
    """An object and all that it holds, each once and with its path. Scalars are left out.

    `seen` has the objects to skip, by id, and gets the others.
    """
    if isinstance(value, SCALARS) or id(value) in seen:
        return
    seen[id(value)] = value
    yield path, value
    if closures or not isinstance(value, types.FunctionType):
        for step, member in (members(value) or {}).items():
            yield from walk(member, path + step, seen, closures=closures)


def deep_copy(
    value: T,
    memo: dict[int, object],
    substitute: Callable[[object], object | None] = lambda held: None,
) -> T:
    """`copy.deepcopy`, but that a closure over something that is copied closes over the copy.

    Args:
        value: What to copy.
        memo: As for `deepcopy`.
        substitute: Gives what to put in an object's place, or None to copy it.
    """
    held: dict[int, object] = dict.fromkeys(memo)  # What is copied already needs no look.
    for _ in walk(value, "", held, closures=False):
        continue
    closures = _Closures(held, memo, substitute)
    for part in held.values():
        closures.prepare(part)
    copied = copy.deepcopy(value, memo)
    closures.fill()
    return copied


class _Closures:
    """Makes the functions of a deep copy before it, and gives them their values after it."""

    def __init__(
        self,
        held: dict[int, object],
        memo: dict[int, object],
        substitute: Callable[[object], object | None],
    ) -> None:
        self._held, self._memo, self._substitute = held, memo, substitute
        self._cells: dict[int, tuple[types.CellType, types.CellType]] = {}
        self._made: list[types.FunctionType] = []
        self._prepared: set[int] = set()
        functions = [f for f in held.values() if isinstance(f, types.FunctionType)]
        self._assigned = {
            id(cell)
            for function in functions
            for name, cell in cells(function).items()
            if name in rebound(function)
        }

    def prepare(self, part: object) -> bool:
        """Puts any replacement for an object in the memo. Returns whether the copy has another."""
        if isinstance(part, types.MethodType):
            return self.prepare(part.__self__)
        if id(part) not in self._prepared and id(part) not in self._memo:
            self._prepared.add(id(part))
            if isinstance(part, types.FunctionType):
                self._prepare_function(part)
            elif (other := self._substitute(part)) is not None:
                self._memo[id(part)] = other
        copied = id(part) in self._held and not isinstance(part, types.FunctionType | type)
        return copied or id(part) in self._memo

    def _prepare_function(self, function: types.FunctionType) -> None:
        own = {
            name: self._cells.setdefault(id(cell), (cell, types.CellType()))[1]
            for name, cell in cells(function).items()
            if self.prepare(cell.cell_contents) or id(cell) in self._assigned
        }
        if own or any([self.prepare(default) for default in function.__defaults__ or ()]):  # noqa: C419
            self._memo[id(function)] = other = with_cells(function, own)
            self._made.append(other)

    def fill(self) -> None:
        """Gives the new cells and defaults the copies of their values."""

        def copied(part: object) -> object:
            return copy.deepcopy(part, self._memo) if self.prepare(part) else part

        for old, new in list(self._cells.values()):
            new.cell_contents = copied(old.cell_contents)
        for function in self._made:
            function.__defaults__ = tuple(map(copied, function.__defaults__ or ())) or None
