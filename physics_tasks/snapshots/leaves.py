"""Plain data for the values that hold no other Python objects, both ways. See `encoding.py`."""

import contextlib
import dataclasses
import datetime
import enum
import functools
import hashlib
import operator
import pathlib
import pickle
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.errors import SharedStateError, type_name

Plain: TypeAlias = Any  # See `encoding.py`.
Record = dict[str, Plain]

KEPT = {"kind": "kept"}

_USE_AN_INDEX = "keep the items in a list, and the number of those used in self.episode"


@dataclasses.dataclass(frozen=True, eq=False)
class Live:
    """What a snapshot holds in memory, and its file does not: objects, or an object's pickle.

    Attributes:
        needed_by: The path of an attribute that is sure to have changed by the time of a restore.
    """

    value: Any = None
    needed_by: str | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Live, (self.value if isinstance(self.value, bytes) else None, self.needed_by)

    def check_omission(self) -> None:
        """Raises unless a file can do without it."""
        if self.needed_by:
            finding = f"a file cannot hold the iterator {self.needed_by}"
            raise SharedStateError(finding, _USE_AN_INDEX)


def digest(content: bytes) -> str:
    """A short hash of some bytes."""
    return hashlib.sha256(content).hexdigest()[:16]


def encode_constant(value: Any) -> Plain:
    """A value that never changes, or None if it is none of those."""
    if isinstance(value, np.generic | complex):
        return {"kind": "scalar", "value": np.array(value)}
    if isinstance(value, bytes):
        return {"kind": "bytes", "hex": value.hex()}
    if isinstance(value, enum.Enum) or hasattr(type(value), "__members__"):  # Or one of MuJoCo's.
        named = {"kind": "enum", "class": type(value).__qualname__, "name": value.name}
        listed = value.name in type(value).__members__ and type(value.value) in (int, float, str)
        return named | ({"value": value.value} if listed else {})
    if isinstance(value, range | slice):
        ends = [np.asarray(end).item() for end in (value.start, value.stop, value.step)]
        return {"kind": type(value).__name__, "ends": ends}
    if type(value) is type(pathlib.Path()):
        return {"kind": "path", "text": str(value)}
    if type(value) in (datetime.datetime, datetime.date):
        return {"kind": type(value).__name__, "text": value.isoformat()}
    return None


def fits(plain: Plain, kind: type) -> bool:
    """Whether an enum or an object may be of this class, among several of one name."""
    if "value" in plain:
        return any(one.value == plain["value"] for one in getattr(kind, "__members__", {}).values())
    declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return all(field.name in plain.get("attributes", ()) for field in declared if field.init)


def encode(value: object, path: str) -> Plain:
    """An object that may change, and whose inside is not Python's."""
    if type(value) in (np.ndarray, np.memmap):
        return np.array(value)
    if isinstance(value, np.random.RandomState):
        return {"kind": "RandomState", "state": value.get_state(legacy=False)}
    if isinstance(value, np.random.Generator):
        return {"kind": "Generator", "state": value.bit_generator.state}
    if isinstance(value, random.Random):
        version, words, spare = value.getstate()
        return {"kind": "Random", "version": version, "words": np.array(words), "spare": spare}
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Generator):
        return {"kind": "torch.Generator", "state": value.get_state().numpy()}
    if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        widened = value.float() if value.dtype == torch.bfloat16 else value  # NumPy has none.
        dtype = str(value.dtype).removeprefix("torch.")
        return {"kind": "tensor", "dtype": dtype, "value": np.array(widened.numpy(force=True))}
    return _opaque(value, path)


def _opaque(value: object, path: str) -> Plain:
    """An object of any other class. In a file it is only a digest, to tell whether it changed."""
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return {"kind": "opaque", "digest": name, "live": None}
    moves = isinstance(value, Iterator)
    with contextlib.suppress(TypeError, AttributeError, RuntimeError, pickle.PicklingError):
        pickled = pickle.dumps(value, 5)
        live = Live(pickled, path if moves else None)
        return {"kind": "opaque", "digest": digest(pickled), "live": live}
    if moves:
        finding = f"{path} is a {type_name(value)}, which cannot be saved"
        raise SharedStateError(finding, _USE_AN_INDEX)
    return KEPT


def decode(plain: Plain, current: Any, path: str, find_class: Callable[[], Any]) -> object:
    """The reverse of `encode` and `encode_constant`. A stream is restored within `current`."""
    match plain["kind"]:
        case "scalar":
            return plain["value"][()]
        case "bytes":
            return bytes.fromhex(plain["hex"])
        case "enum":
            kind, names = find_class(), plain["name"]
            members = [kind.__members__[name] for name in names.split("|")] if names else [kind(0)]
            return functools.reduce(operator.or_, members)
        case "range" | "slice":
            return (range if plain["kind"] == "range" else slice)(*plain["ends"])
        case "path":
            return pathlib.Path(plain["text"])
        case "datetime" | "date":
            return getattr(datetime, plain["kind"]).fromisoformat(plain["text"])
        case "tensor":
            return _decode_tensor(plain, current)
        case "opaque":
            return _decode_opaque(plain, current, path)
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
            current.setstate((plain["version"], tuple(plain["words"].tolist()), plain["spare"]))
        case "torch.Generator":
            current = current if isinstance(current, _torch().Generator) else _torch().Generator()
            current.set_state(_torch().tensor(plain["state"]))
    return current


def _bit_generator(state: Plain) -> np.random.BitGenerator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    return kinds[state["bit_generator"]]()


def _torch() -> types.ModuleType:
    if (torch := sys.modules.get("torch")) is None:
        raise ValueError("the snapshot holds objects of torch's: import torch before restoring")
    return torch


def _decode_tensor(plain: Plain, current: Array) -> object:
    torch = _torch()
    tensor = torch.tensor(plain["value"]).to(getattr(torch, plain["dtype"]))
    if not isinstance(current, torch.Tensor):
        return tensor
    if current.requires_grad and current.is_leaf and current.shape == tensor.shape:
        current.detach().copy_(tensor)  # An optimiser holds this very tensor.
        return current
    tensor = tensor.to(current.device)
    return current if current.dtype == tensor.dtype and torch.equal(current, tensor) else tensor


def _decode_opaque(plain: Plain, current: object, path: str) -> object:
    own = _opaque(current, path)
    if own.get("digest") == plain["digest"]:
        return current
    if plain["live"]:
        return pickle.loads(plain["live"].value)  # Made in this process: a file holds none.
    if current is not None and own.get("live"):
        again = _opaque(pickle.loads(own["live"].value), path)
        if again["digest"] != own["digest"]:  # Its pickle holds addresses, and tells nothing.
            return current
    raise SharedStateError(
        f"{path} has changed since the snapshot, and a file cannot hold an object of its class",
        "keep what changes in numbers, arrays, containers or objects of those",
    )
