"""Turns the plain data of `encoding.py` back into attributes. It imports no module."""

import collections
import copy
import dataclasses
import enum
import functools
import pickle
import random
import sys
import types
from collections.abc import Collection
from typing import Any

import numpy as np

from physics_tasks import objects
from physics_tasks.environment import encoding
from physics_tasks.environment.encoding import Plain
from physics_tasks.errors import SharedStateError
from physics_tasks.physics.handles import Place
from physics_tasks.physics.physics import Physics
from physics_tasks.task.episode import Episode

_PLAIN_OBJECTS = (Episode, types.SimpleNamespace)


def restore(
    owner: object,
    captured: dict[str, Plain],
    skip: Collection[str] = (),
    physics: Physics | None = None,
    name: str = "self",
) -> None:
    """Gives `owner` the attributes that `encoding.capture` gave, and no others that hold state."""
    _Decoder(owner, name, physics).attributes(owner, captured, name, skip)


def decode(plain: Plain, current: object = None) -> Any:
    """The value that `encode` was given. Streams and objects are restored within `current`."""
    return _Decoder(None, "", None).decode(plain, current, "value")


class _Decoder:
    """Each method takes plain data, the value that it replaces, and the path to both."""

    def __init__(self, root: object, name: str, physics: Physics | None) -> None:
        self._root, self._physics = root, physics
        self._made = {name: root}
        self._restored: set[int] = set()
        self._cells: dict[int, tuple[types.CellType, types.CellType]] = {}

    def attributes(
        self, owner: object, captured: dict[str, Plain], path: str, skip: Collection[str] = ()
    ) -> None:
        held = dict(vars(owner)) if isinstance(owner, Episode) else objects.attributes(owner)
        for name in held.keys() - captured.keys() - set(skip):
            if not (callable(held[name]) or encoding.encode(held[name]) is encoding.KEPT):
                objects.delete_attribute(owner, name)
        for name, plain in captured.items():
            value = self.decode(plain, held.get(name), f"{path}.{name}")
            if value is not None or plain is None:
                objects.set_attribute(owner, name, value)

    def decode(self, plain: Plain, current: object, path: str) -> Any:
        kind = plain["kind"] if isinstance(plain, dict) else None
        if isinstance(current, objects.Code) or kind in ("kept", "code"):
            if kind == "code" and isinstance(current, objects.Code):
                self._code(plain, current, path)
            value = current
        elif kind is None:
            value = plain.copy() if isinstance(plain, np.ndarray) else plain
        elif kind == "same":
            value = self._made.get(plain["path"], current)
        elif kind == "place":
            value = Place(*plain["place"]).find(self._physics) if self._physics else current
        elif kind in ("dict", "collection", "objects", "function", "method", "partial", "object"):
            value = getattr(self, f"_{kind}")(plain, current, path)
        else:
            value = _leaf(plain, current, path)
        self._made[path] = value
        return value

    def _dict(self, plain: Plain, current: Any, path: str) -> dict[object, object]:
        if not isinstance(current, dict):
            current = collections.OrderedDict() if plain["ordered"] else {}
        decoded = self._made[path] = current.copy()  # Of its class, with a defaultdict's factory.
        decoded.clear()
        for i, (key, item) in enumerate(plain["items"]):
            key = self.decode(key, None, f"{path}<{i}>")
            decoded[key] = self.decode(item, current.get(key), f"{path}[{i}]")
        return decoded

    def _items(self, plain: Plain, current: object, path: str) -> list[Any]:
        # Only a list or tuple of the same length is taken to hold the same things in its places.
        items = plain["items"]
        matches = isinstance(current, list | tuple) and len(current) == len(items)
        olds = current if matches and isinstance(current, list | tuple) else [None] * len(items)
        pairs = enumerate(zip(items, olds, strict=True))
        return [self.decode(item, old, f"{path}[{i}]") for i, (item, old) in pairs]

    def _collection(self, plain: Plain, current: object, path: str) -> object:
        kind, items = _find_class(plain["class"], current), self._items(plain, current, path)
        if "maxlen" in plain:
            return kind(items, plain["maxlen"])
        return getattr(kind, "_make", kind)(items)

    def _objects(self, plain: Plain, current: object, path: str) -> np.ndarray:
        olds = list(current.ravel()) if isinstance(current, np.ndarray) else None
        return np.fromiter(self._items(plain, olds, path), object).reshape(plain["shape"])

    def _object(self, plain: Plain, current: object, path: str) -> object:
        kind = _find_class(plain["class"], current)
        frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        if type(current) is not kind:
            current = kind() if kind in _PLAIN_OBJECTS else object.__new__(kind)
        elif frozen or id(current) in self._restored:  # Something else may hold it too.
            current = copy.copy(current)
        self._made[path] = current
        self._restored.add(id(current))
        self.attributes(current, plain["attributes"], path)
        return current

    def _code(self, plain: Plain, code: objects.Code, path: str) -> None:
        """A definition stays, so what it refers to is restored in place."""
        for name, part in encoding.state_in(code).items():
            if name in plain["parts"]:
                old = getattr(part, "cell_contents", part)
                new = self.decode(plain["parts"][name], old, f"{path}.{name}")
                if isinstance(part, types.CellType) and not _equal(new, old):
                    _put(part, new)

    def _function(self, plain: Plain, current: object, path: str) -> types.FunctionType:
        function = self._made[path] = self._find_function(plain, current, path)
        held, cells = objects.closure_state(function), objects.cells(function)
        values = {n: self.decode(v, held.get(n), f"{path}.{n}") for n, v in plain["cells"].items()}
        changed = {name: new for name, new in values.items() if not _equal(new, held.get(name))}
        if not changed:
            return function
        # A copy of the environment may hold the same function, so it is not changed in place.
        own = {
            name: self._cells.setdefault(id(cell), (cell, types.CellType(changed[name])))[1]
            for name, cell in cells.items()
            if name in changed
        }
        other = objects.with_cells(function, own)
        if defaults := other.__defaults__:
            other.__defaults__ = tuple(changed.get(str(i), old) for i, old in enumerate(defaults))
        return other

    def _find_function(self, plain: Plain, current: object, path: str) -> types.FunctionType:
        live = plain["live"] and plain["live"].value
        module, _, name = plain["name"].partition(":")
        if isinstance(current, types.FunctionType):
            if live and live.__code__ is current.__code__:
                return current
            if not live and encoding.function_name(current) == plain["name"]:
                return current
        if live:
            return live
        # A file may choose only among the functions that stand beside the task or its function.
        trusted = [getattr(current, "__module__", None), *(k.__module__ for k in _mro(self._root))]
        if module in trusted and isinstance(found := _find(plain["name"]), types.FunctionType):
            return found
        own = encoding.function_name(current) if isinstance(current, types.FunctionType) else ""
        if isinstance(current, types.FunctionType) and own.partition(":")[2] == name:
            return current  # The program may have been `__main__` then and not now.
        raise SharedStateError(
            f"in the snapshot {path} is {name.partition(' ')[0]}, which cannot be found",
            "set it to that function before restoring",
        )

    def _method(self, plain: Plain, current: object, path: str) -> object:
        old = getattr(current, "__self__", None)
        owner = self.decode(plain["owner"], old, f"{path}.__self__")
        if owner is None or (owner is old and getattr(current, "__name__", "") == plain["name"]):
            return current
        members = (member for kind in _mro(owner) for member in vars(kind).values())
        named = (m for m in members if getattr(m, "__name__", None) == plain["name"])
        if (method := next(named, None)) is None:
            raise SharedStateError(
                f"in the snapshot {path} is the method {plain['name']}, which cannot be found",
                "set it to that method before restoring",
            )
        return method.__get__(owner, type(owner))

    def _partial(self, plain: Plain, current: object, path: str) -> object:
        is_one = isinstance(current, functools.partial)
        olds = [getattr(current, name) for name in ("func", "args", "keywords")] if is_one else None
        function, args, keywords = self._items(plain, olds, path)
        return current if function is None else functools.partial(function, *args, **keywords)


def _mro(value: object) -> tuple[type, ...]:
    return (value if isinstance(value, type) else type(value)).__mro__


def _equal(a: object, b: object) -> bool:
    data = (*objects.SCALARS, np.ndarray, tuple, dict)
    return a is b or (isinstance(a, data) and encoding.same(encoding.encode(a), encoding.encode(b)))


def _put(cell: types.CellType, value: Any) -> None:
    """Sets a closure's variable, within the array or the dict that it holds if it can."""
    old = cell.cell_contents
    if isinstance(old, dict) and isinstance(value, dict):
        old.clear()
        old.update(value)
    elif isinstance(old, np.ndarray) and old.flags.writeable and old.shape == np.shape(value):
        old[...] = value
    else:
        cell.cell_contents = value


def _find(name: str) -> object:
    """What "module:Outer.inner" names in a module that is already imported."""
    module, _, qualified = name.partition(":")
    found: object = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def _find_class(name: str, current: object) -> Any:
    """The class of `current`, or one that holds only data."""
    if encoding.class_name(current) == name:
        return type(current)
    found = _find(name)
    if isinstance(found, type) and (
        found in objects.COLLECTIONS + _PLAIN_OBJECTS
        or dataclasses.is_dataclass(found)
        or issubclass(found, enum.Enum)
        or (issubclass(found, tuple) and hasattr(found, "_fields"))
    ):
        return found
    raise ValueError(
        f"the snapshot holds a {name.partition(':')[2]}, which this environment has not made yet: "
        "reset it before restoring"
    )


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    return kinds[state["bit_generator"]]()


def _leaf(plain: Plain, current: Any, path: str) -> object:
    match plain["kind"]:
        case "scalar":
            return plain["value"][()]
        case "bytes":
            return bytes.fromhex(plain["hex"])
        case "enum":
            return _find_class(plain["class"], current)[plain["name"]]
        case "range" | "slice":
            return (range if plain["kind"] == "range" else slice)(*map(decode, plain["ends"]))
        case "tensor":
            return _tensor(plain, current)
        case "opaque":
            return _opaque(plain, current, path)
        case "RandomState":
            if not isinstance(current, np.random.RandomState):
                current = np.random.RandomState(_bit_generator(plain["state"]))
            current.set_state(plain["state"])
        case "Generator":
            if not isinstance(current, np.random.Generator):
                current = np.random.Generator(_bit_generator(plain["state"]))
            current.bit_generator.state = plain["state"]
        case "Random":
            current = current if isinstance(current, random.Random) else random.Random()
            current.setstate(decode(plain["state"]))
    return current


def _tensor(plain: Plain, current: Any) -> object:
    if (torch := sys.modules.get("torch")) is None:
        raise ValueError("the snapshot holds a tensor: import torch before restoring")
    tensor = torch.tensor(plain["value"]).to(getattr(torch, plain["dtype"]))
    if not isinstance(current, torch.Tensor):
        return tensor
    if current.requires_grad and current.is_leaf and current.shape == tensor.shape:
        current.detach().copy_(tensor)  # An optimiser holds this very tensor.
        return current
    return tensor.to(current.device)


def _opaque(plain: Plain, current: object, path: str) -> object:
    live = plain["live"] and plain["live"].value
    if live is not None and not isinstance(live, bytes):
        return current if _is_bound(current) else live
    if encoding.opaque(current, path).get("digest") == plain["digest"]:
        return current
    if live is not None:
        return pickle.loads(live)  # Made in this process: a file holds none.
    raise SharedStateError(
        f"{path} has changed since the snapshot, and a file cannot hold an object of its class",
        "keep what changes in numbers, arrays, containers or objects of those",
    )


def _is_bound(function: object) -> bool:
    """Whether it is a method written in C, such as a list's `append`, and so of this task's own."""
    return not isinstance(getattr(function, "__self__", None), types.ModuleType | None)
