"""Turns an object's attributes into plain data, without pickle. `decoding.py` is the reverse.

Plain data is None, numbers, strings, NumPy arrays, and lists and string-keyed dicts of those.
Anything else is a dict with a "kind". What holds no state of an episode (a file, a logger, a spec)
has the kind "kept": restoring leaves it as it is.
"""

import collections
import contextlib
import dataclasses
import enum
import functools
import hashlib
import pickle
import random
import sys
import types
from collections.abc import Collection, Iterator
from typing import Any, Self

import numpy as np

from physics_tasks import objects
from physics_tasks.errors import SharedStateError, type_name
from physics_tasks.physics import handles
from physics_tasks.physics.physics import Physics
from physics_tasks.task.episode import Episode

Plain = Any

KEPT = {"kind": "kept"}

_USE_AN_INDEX = "keep the items in a list, and the number of those used in self.episode"


@dataclasses.dataclass(frozen=True, eq=False)
class Live:
    """What a snapshot holds in memory, and its file cannot: a function, or an object's pickle.

    Attributes:
        needed_by: The path of an attribute that is sure to have changed by the time of a restore.
    """

    value: object = None
    needed_by: str | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Live, (self.value if isinstance(self.value, bytes) else None, self.needed_by)

    def check_omission(self) -> None:
        """Raises unless a file can do without it."""
        if self.needed_by:
            raise SharedStateError(
                f"a file cannot hold the iterator {self.needed_by}", _USE_AN_INDEX
            )


def capture(
    owner: object, skip: Collection[str] = (), physics: Physics | None = None, name: str = "self"
) -> dict[str, Plain]:
    """The attributes of `owner`, copied. Those that are parts of `physics` are saved as places.

    Raises:
        SharedStateError: If one holds state that cannot be saved. `name` starts the path to it.
    """
    return _Encoder(owner, name, physics).attributes(owner, name, skip)


def encode(value: object, name: str = "value") -> Plain:
    """`value` as plain data. An error calls it `name`."""
    return _Encoder(None, "", None).encode(value, name)


def class_name(value: object) -> str:
    """How plain data names the class of an object."""
    return f"{type(value).__module__}:{type(value).__qualname__}"


def function_name(function: types.FunctionType) -> str:
    """How plain data names a function. Lambdas of one scope are told apart by what they mention."""
    name, code = f"{function.__module__}:{function.__qualname__}", function.__code__
    if function.__name__ != "<lambda>":
        return name
    numbers = [constant for constant in code.co_consts if isinstance(constant, int | float | str)]
    return f"{name} {_digest(repr((code.co_names, code.co_freevars, numbers)).encode())}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def state_in(code: objects.Code) -> dict[str, object]:
    """What can change among all that a definition refers to: objects, and the cells of closures."""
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
        for name, cell in objects.cells(value).items():
            if isinstance(cell.cell_contents, dict | np.ndarray) or name in objects.rebound(value):
                yield name, cell
    elif objects.is_plain(value) and not isinstance(value, objects.Code):
        if not objects.is_handle(value):
            yield type(value).__qualname__, value
        return
    for member in (objects.members(value) or {}).values():
        yield from _state_in(member, seen)


class _Encoder:
    def __init__(self, root: object, name: str, physics: Physics | None) -> None:
        self._physics = physics
        self._seen = {id(root): (name, root)}  # It holds each object, so that no id is used twice.

    def attributes(self, owner: object, path: str, skip: Collection[str] = ()) -> dict[str, Plain]:
        held = vars(owner) if isinstance(owner, Episode) else objects.attributes(owner)
        return {n: self.encode(value, f"{path}.{n}") for n, value in held.items() if n not in skip}

    def encode(self, value: object, path: str) -> Plain:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if (plain := _constant(value)) is not None:
            return plain
        if id(value) in self._seen:
            return {"kind": "same", "path": self._seen[id(value)][0]}
        if self._physics and (place := handles.locate(self._physics, value)):
            return {"kind": "place", "place": list(dataclasses.astuple(place))}
        if isinstance(value, np.ndarray) and handles.views_mujoco(value):
            return KEPT
        if objects.is_handle(value) and not isinstance(value, type):
            return KEPT
        if not isinstance(value, tuple):
            self._seen[id(value)] = path, value
        return self._container(value, path) or _leaf(value, path)

    def _container(self, value: object, path: str) -> dict[str, Plain] | None:
        if isinstance(value, dict):
            items = [
                [self.encode(key, f"{path}<{i}>"), self.encode(item, f"{path}[{i}]")]
                for i, (key, item) in enumerate(value.items())
            ]
            ordered = type(value) is collections.OrderedDict
            return {"kind": "dict", "ordered": ordered, "items": items}
        if isinstance(value, objects.COLLECTIONS):
            plain = {"kind": "collection", "class": class_name(value)}
            limit = {"maxlen": value.maxlen} if isinstance(value, collections.deque) else {}
            return plain | limit | {"items": self._items(value, path)}
        if isinstance(value, np.ndarray) and value.dtype == object:
            items = self._items(value.ravel(), path)
            return {"kind": "objects", "shape": list(value.shape), "items": items}
        if isinstance(value, objects.Code):
            return self._code(value, path)
        if isinstance(value, types.FunctionType):
            held = objects.closure_state(value)
            cells = {name: self.encode(part, f"{path}.{name}") for name, part in held.items()}
            name = function_name(value)
            return {"kind": "function", "name": name, "cells": cells, "live": Live(value)}
        if isinstance(value, types.MethodType):
            owner = self.encode(value.__self__, f"{path}.__self__")
            return {"kind": "method", "name": value.__name__, "owner": owner}
        if isinstance(value, functools.partial):
            parts = self._items((value.func, value.args, value.keywords), path)
            return {"kind": "partial", "items": parts}
        if objects.is_plain(value):
            attributes = self.attributes(value, path)
            return {"kind": "object", "class": class_name(value), "attributes": attributes}
        return None

    def _items(self, items: Collection[object], path: str) -> list[Plain]:
        return [self.encode(item, f"{path}[{i}]") for i, item in enumerate(items)]

    def _code(self, code: objects.Code, path: str) -> dict[str, Plain]:
        parts = {
            name: self.encode(getattr(part, "cell_contents", part), f"{path}.{name}")
            for name, part in state_in(code).items()
        }
        return {"kind": "code", "parts": parts} if parts else KEPT


def _constant(value: object) -> dict[str, Plain] | None:
    if isinstance(value, np.generic | complex):
        return {"kind": "scalar", "value": np.array(value)}
    if isinstance(value, bytes):
        return {"kind": "bytes", "hex": value.hex()}
    if isinstance(value, enum.Enum):
        return {"kind": "enum", "class": class_name(value), "name": value.name}
    if isinstance(value, range | slice):
        ends = [encode(end) for end in (value.start, value.stop, value.step)]
        return {"kind": type(value).__name__, "ends": ends}
    return None


def _leaf(value: Any, path: str) -> Plain:
    """An object that changes, and whose inside is not Python's."""
    if isinstance(value, np.ndarray):
        return np.array(value)
    if isinstance(value, np.random.RandomState):
        return {"kind": "RandomState", "state": value.get_state(legacy=False)}
    if isinstance(value, np.random.Generator):
        return {"kind": "Generator", "state": value.bit_generator.state}
    if isinstance(value, random.Random):
        return {"kind": "Random", "state": encode(value.getstate())}
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        widened = value.float() if value.dtype == torch.bfloat16 else value  # NumPy has none.
        dtype = str(value.dtype).removeprefix("torch.")
        return {"kind": "tensor", "dtype": dtype, "value": np.array(widened.numpy(force=True))}
    return opaque(value, path)


def opaque(value: object, path: str) -> Plain:
    """An object of any other class. In a file it is only a digest, to tell whether it changed."""
    moves = isinstance(value, Iterator) and not isinstance(value, type)
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return {"kind": "opaque", "digest": name, "live": Live(value)}
    with contextlib.suppress(TypeError, AttributeError, RuntimeError, pickle.PicklingError):
        pickled = pickle.dumps(value, 5)
        live = Live(pickled, path if moves else None)
        return {"kind": "opaque", "digest": _digest(pickled), "live": live}
    if moves:
        raise SharedStateError(
            f"{path} is a {type_name(value)}, which cannot be saved", _USE_AN_INDEX
        )
    return KEPT


def same(a: Plain, b: Plain) -> bool:
    """Whether two pieces of plain data are equal, counting NaN as equal to itself."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(key == "live" or same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and a.tobytes() == b.tobytes()
    return type(a) is type(b) and (a == b or (a != a and b != b))
