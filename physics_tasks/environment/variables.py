"""Turns an object's attributes into plain data and back, without pickle.

Plain data is None, numbers, strings, NumPy arrays, and lists and string-keyed dicts of those.
Anything else is a dict with a "kind". What holds no state of an episode (functions, specs, the
physics and views into it) has the kind "kept": restoring leaves it as it is.
"""

import collections
import dataclasses
import enum
import random
import sys
import types
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

import dm_env
import numpy as np

from physics_tasks.physics.named import FieldIndexer, Named, StructIndexer
from physics_tasks.physics.physics import Physics
from physics_tasks.physics.struct_view import StructView
from physics_tasks.task.episode import Episode

_KEPT = {"kind": "kept"}
_STATELESS = (
    *(type, types.ModuleType, types.FunctionType, types.MethodType, PurePath),
    *(dm_env.Environment, Physics, StructView, Named, StructIndexer, FieldIndexer),
)
_STATELESS_PACKAGES = ("logging", "threading", "_io", "mujoco", "dm_control", "functools")
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque)
_PLAIN_OBJECTS = (Episode, types.SimpleNamespace)


def capture(owner: object, skip: Collection[str] = ()) -> dict[str, Any]:
    """The attributes of `owner`, copied."""
    return _capture_attributes(owner, (id(owner),), skip)


def restore(owner: object, captured: dict[str, Any], skip: Collection[str] = ()) -> None:
    """Gives `owner` the attributes that `capture` gave, and no others that hold state."""
    attributes = getattr(owner, "__dict__", {})
    for name in attributes.keys() - captured.keys() - set(skip):
        if encode(attributes[name]) is not _KEPT:
            del attributes[name]
    for name, plain in captured.items():
        if not _is_kept(plain):
            attributes[name] = decode(plain, attributes.get(name))


def _capture_attributes(owner: object, path: tuple[int, ...], skip: Collection[str]) -> Any:
    attributes = getattr(owner, "__dict__", {})
    return {name: encode(value, path) for name, value in attributes.items() if name not in skip}


def _is_kept(plain: Any) -> bool:
    return isinstance(plain, dict) and plain["kind"] == "kept"


def _views_mujoco(array: np.ndarray) -> bool:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return type(array.base).__name__ == "PyCapsule"


def _class_name(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__qualname__}"


def encode(value: Any, path: tuple[int, ...] = ()) -> Any:
    """`value` as plain data. `path` holds the ids of the containers that it lies in."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind != "O":
        if isinstance(value, np.generic):
            return {"kind": "scalar", "value": np.array(value)}
        return _KEPT if _views_mujoco(value) else np.array(value)
    if isinstance(value, np.random.RandomState):
        return {"kind": "RandomState", "state": value.get_state(legacy=False)}
    if isinstance(value, np.random.Generator):
        return {"kind": "Generator", "state": value.bit_generator.state}
    if isinstance(value, random.Random):
        return {"kind": "Random", "state": encode(value.getstate())}
    if isinstance(value, bytes):
        return {"kind": "bytes", "hex": value.hex()}
    if isinstance(value, enum.Enum):
        return {"kind": "enum", "class": _class_name(value), "name": value.name}
    package = type(value).__module__.partition(".")[0]
    if id(value) in path or isinstance(value, _STATELESS) or package in _STATELESS_PACKAGES:
        return _KEPT
    path = (*path, id(value))
    if isinstance(value, dict):
        items = [[encode(key, path), encode(item, path)] for key, item in value.items()]
        return {"kind": "dict", "ordered": type(value) is collections.OrderedDict, "items": items}
    if isinstance(value, _COLLECTIONS):
        plain = {"kind": "collection", "class": _class_name(value)}
        limit = {"maxlen": value.maxlen} if isinstance(value, collections.deque) else {}
        return plain | limit | {"items": [encode(item, path) for item in value]}
    if hasattr(value, "__dict__"):
        attributes = _capture_attributes(value, path, ())
        return {"kind": "object", "class": _class_name(value), "attributes": attributes}
    return _KEPT


def _find_class(name: str, current: object) -> type:
    """A class that holds only data, from a module that is already imported. Imports nothing."""
    if _class_name(current) == name:
        return type(current)
    module, _, qualified = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type) and (
        found in _COLLECTIONS + _PLAIN_OBJECTS
        or dataclasses.is_dataclass(found)
        or issubclass(found, enum.Enum)
        or (issubclass(found, tuple) and hasattr(found, "_fields"))
    ):
        return found
    raise ValueError(
        f"the snapshot holds a {qualified}, which this environment has not made yet: "
        "reset it before restoring"
    )


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    return kinds[state["bit_generator"]]()


def decode(plain: Any, current: Any = None) -> Any:
    """The value that `encode` was given. Streams and objects are restored within `current`."""
    if not isinstance(plain, dict):
        return plain.copy() if isinstance(plain, np.ndarray) else plain
    match plain["kind"]:
        case "kept":
            return current
        case "scalar":
            return plain["value"][()]
        case "bytes":
            return bytes.fromhex(plain["hex"])
        case "enum":
            return _find_class(plain["class"], current)[plain["name"]]  # type: ignore[index]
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
        case "dict":
            return _decode_dict(plain, current)
        case "collection":
            return _decode_collection(plain, current)
        case "object":
            kind = _find_class(plain["class"], current)
            if type(current) is not kind:
                current = kind() if kind in _PLAIN_OBJECTS else object.__new__(kind)
            restore(current, plain["attributes"])
    return current


def _decode_dict(plain: dict[str, Any], current: Any) -> dict[Any, Any]:
    if not isinstance(current, dict):
        current = collections.OrderedDict() if plain["ordered"] else {}
    decoded = current.copy()  # Of the same class, with a defaultdict's factory.
    decoded.clear()
    for key, item in ((decode(key), item) for key, item in plain["items"]):
        decoded[key] = decode(item, current.get(key))
    return decoded


def _decode_collection(plain: dict[str, Any], current: Any) -> Any:
    kind: Any = _find_class(plain["class"], current)
    # Only a list or tuple of the same length is taken to hold the same things in the same places.
    matches = isinstance(current, list | tuple) and len(current) == len(plain["items"])
    olds = current if matches else [None] * len(plain["items"])
    items = [decode(item, old) for item, old in zip(plain["items"], olds, strict=True)]
    if "maxlen" in plain:
        return kind(items, plain["maxlen"])
    return getattr(kind, "_make", kind)(items)


def same(a: Any, b: Any) -> bool:
    """Whether two pieces of plain data are equal, counting NaN as equal to itself."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.shape == b.shape and a.tobytes() == b.tobytes()
    return type(a) is type(b) and (a == b or (a != a and b != b))
