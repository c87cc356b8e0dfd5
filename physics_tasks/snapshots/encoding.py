"""Turns an object's attributes into plain data, without pickle. `decoding.py` is the reverse.

Plain data is None, numbers, strings, NumPy arrays, and lists and string-keyed dicts of those.
Anything else is a dict with a "kind". What holds no state of an episode (a file, a logger, a spec)
has the kind "kept": restoring leaves it as it is.
"""

import collections
import dataclasses
import functools
import sys
import types
from collections.abc import Collection, Iterator

import numpy as np

from physics_tasks import objects
from physics_tasks.physics import handles
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import GLOBAL_STREAM
from physics_tasks.snapshots import leaves
from physics_tasks.snapshots.leaves import KEPT, Live, Plain
from physics_tasks.task.state import State

SOURCES = "$sources"  # Among captured attributes: the objects that they came from, by path.
STREAM = "self.random"  # The path to a task's own stream.

_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def capture(
    owner: object, skip: Collection[str] = (), physics: Physics | None = None, name: str = "self"
) -> dict[str, Plain]:
    """The attributes of `owner`, copied. Those that are parts of `physics` are saved as places.

    Raises:
        SharedStateError: If one holds state that cannot be saved. `name` starts the path to it.
    """
    return Encoder(owner, name, physics).capture(skip)


def encode(value: object, name: str = "value") -> Plain:
    """`value` as plain data. An error calls it `name`."""
    return Encoder(None, "", None).encode(value, name)


def function_name(function: types.FunctionType) -> str:
    """How plain data names a function. Lambdas of one scope are told apart by what they mention."""
    name, code = function.__qualname__, function.__code__
    if function.__name__ != "<lambda>":
        return name
    numbers = [constant for constant in code.co_consts if isinstance(constant, int | float | str)]
    return f"{name} {leaves.digest(repr((code.co_names, code.co_freevars, numbers)).encode())}"


def function_body(function: types.FunctionType) -> dict[str, str]:
    """A lambda's operations, which can be compared only under the same version of Python."""
    is_lambda = function.__name__ == "<lambda>"
    return {_PYTHON: leaves.digest(function.__code__.co_code)} if is_lambda else {}


def state_in(code: objects.Code) -> dict[str, object]:
    """What can change among all that a definition refers to: objects, and `nonlocal` cells."""
    found: dict[str, object] = {}
    counts: collections.Counter[str] = collections.Counter()
    for name, part in _state_in(code, set()):
        found[f"{name} {counts[name]}"] = part
        counts[name] += 1
    return found


def _state_in(value: object, seen: set[int]) -> Iterator[tuple[str, object]]:
    if isinstance(value, objects.SCALARS) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, types.FunctionType):
        yield from objects.assigned_cells(value).items()
    elif objects.is_plain(value) and not isinstance(value, objects.Code):
        if not objects.is_handle(value):
            yield type(value).__qualname__, value
        return
    for member in (objects.members(value) or {}).values():
        yield from _state_in(member, seen)


class Encoder:
    """Encodes the parts of one owner. An object that it meets again is saved as its first path."""

    def __init__(self, root: object, name: str, physics: Physics | None) -> None:
        self.sources = {name: root}  # It holds each object, so that no id is used twice.
        self._paths = {id(root): name}
        self._root, self._name, self._physics = root, name, physics

    def capture(self, skip: Collection[str]) -> dict[str, Plain]:
        """The owner's attributes, and for use in memory the objects behind all that was encoded."""
        return self._attributes(self._root, self._name, skip) | {SOURCES: Live(self.sources)}

    def declare(self, state: State, path: str) -> None:
        """Makes known a state that is saved apart, and that attributes may refer to."""
        self._paths[id(state)] = path
        self._paths |= {id(value): f"{path}.{name}" for name, value in vars(state).items()}

    def _attributes(self, owner: object, path: str, skip: Collection[str] = ()) -> dict[str, Plain]:
        held = vars(owner) if isinstance(owner, State) else objects.attributes(owner)
        return {n: self.encode(value, f"{path}.{n}") for n, value in held.items() if n not in skip}

    def encode(self, value: object, path: str) -> Plain:
        """One value, which `path` leads to."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if (plain := leaves.encode_constant(value)) is not None:
            return plain
        if id(value) in self._paths:
            return {"kind": "same", "path": self._paths[id(value)]}
        if self._physics and (place := handles.locate(self._physics, value)):
            return {"kind": "place", "place": list(dataclasses.astuple(place))}
        self.sources[path] = value
        if self._is_kept(value, path):
            return KEPT
        if not isinstance(value, tuple):
            self._paths[id(value)] = path
        return (
            self._container(value, path)
            or self._callable(value, path)
            or leaves.encode(value, path)
        )

    @staticmethod
    def _is_kept(value: object, path: str) -> bool:
        if isinstance(value, np.ndarray):
            return handles.views_mujoco(value)
        if value is GLOBAL_STREAM:  # SciPy's distributions hold it. It is state only as a task's.
            return "." in path and path != STREAM and not path.endswith("._random")
        return objects.is_handle(value) and not isinstance(value, type)

    def _container(self, value: object, path: str) -> dict[str, Plain] | None:
        kind = type(value).__qualname__  # Without its module, so that the class may move.
        if isinstance(value, dict):
            items = [
                [self.encode(key, f"{path}<{i}>"), self.encode(item, f"{path}[{i}]")]
                for i, (key, item) in enumerate(value.items())
            ]
            ordered = type(value) is collections.OrderedDict
            return {"kind": "dict", "ordered": ordered, "items": items}
        if isinstance(value, objects.COLLECTIONS):
            plain = {"kind": "collection", "class": kind}
            limit = {"maxlen": value.maxlen} if isinstance(value, collections.deque) else {}
            return plain | limit | {"items": self._items(value, path)}
        if type(value) is np.ndarray and value.dtype == object:
            items = self._items(value.ravel(), path)
            return {"kind": "objects", "shape": list(value.shape), "items": items}
        if (base := objects.viewed(value)) is not None and id(base) in self._paths:
            assert isinstance(value, np.ndarray)
            layout = [objects.address(value) - objects.address(base), value.shape, value.strides]
            return {"kind": "view", "base": self._paths[id(base)], "layout": layout}
        if isinstance(value, objects.Code):
            parts = {
                name: self.encode(getattr(part, "cell_contents", part), f"{path}.{name}")
                for name, part in state_in(value).items()
            }
            return {"kind": "code", "parts": parts} if parts else KEPT
        if isinstance(value, State):
            return {"kind": "state", "attributes": self._attributes(value, path)}
        if objects.is_plain(value):
            return {"kind": "object", "class": kind, "attributes": self._attributes(value, path)}
        return None

    def _callable(self, value: object, path: str) -> dict[str, Plain] | None:
        if isinstance(value, types.FunctionType):
            # A dict, a list or an object in a closure is the program's, unless the owner has it.
            cells = {
                name: self.encode(held, f"{path}.{name}")
                for name, held in objects.variables(value).items()
                if id(held) in self._paths or isinstance(held, objects.CLOSURE_VALUES)
            }
            name, body = function_name(value), function_body(value)
            return {"kind": "function", "name": name, "body": body, "cells": cells}
        if (owner := objects.bound_to(value)) is not None:
            plain = self.encode(owner, f"{path}.__self__")
            return {"kind": "method", "name": value.__name__, "owner": plain}  # type: ignore[attr-defined]
        if isinstance(value, functools.partial):
            parts = self._items((value.func, value.args, value.keywords), path)
            return {"kind": "partial", "items": parts}
        return None

    def _items(self, items: Collection[object], path: str) -> list[Plain]:
        return [self.encode(item, f"{path}[{i}]") for i, item in enumerate(items)]


def same(a: Plain, b: Plain) -> bool:
    """Whether two pieces of plain data are equal, counting NaN as equal to itself."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return (a.shape, a.dtype) == (b.shape, b.dtype) and a.tobytes() == b.tobytes()
    return type(a) is type(b) and (isinstance(a, Live) or a == b or (a != a and b != b))
