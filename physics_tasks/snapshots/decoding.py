"""Turns the plain data of `encoding.py` back into attributes. It imports no module.

An owner that is restored from its own snapshot, in memory, gets back the very objects that it had,
with their old contents. Any other keeps its own objects where it can, and gets new ones where a
change to them could reach something that the program shares.
"""

import collections
import copy
import functools
import types
from collections.abc import Collection
from typing import Any

import numpy as np

from physics_tasks import objects
from physics_tasks.caching import cached_property
from physics_tasks.errors import SharedStateError
from physics_tasks.physics import handles
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import encoding, leaves
from physics_tasks.snapshots.leaves import Plain
from physics_tasks.snapshots.names import Names, classes_of
from physics_tasks.task.state import State

_HOLDERS = (  # The kinds that hold other values. `Decoder` has a method named for each.
    *("dict", "collection", "objects", "view", "state", "object"),
    *("function", "method", "partial"),
)


def restore(
    owner: object,
    captured: dict[str, Plain],
    skip: Collection[str] = (),
    physics: Physics | None = None,
    name: str = "self",
) -> None:
    """Gives `owner` the attributes that `encoding.capture` gave, and no others that hold state."""
    Decoder(owner, name, physics, captured).restore(skip)


def decode(plain: Plain, current: object = None) -> Plain:
    """The value that `encode` was given. Streams and objects are restored within `current`."""
    return Decoder(None, "", None, {}).decode(plain, current, "value")


class Decoder:
    """The reverse of an `Encoder`. Methods take plain data, the value it replaces, and its path."""

    def __init__(
        self, root: object, name: str, physics: Physics | None, captured: dict[str, Plain]
    ) -> None:
        self._root, self._name, self._physics, self._captured = root, name, physics, dict(captured)
        live = self._captured.pop(encoding.SOURCES, None)
        self._sources: dict[str, Any] = (live and live.value) or {}
        self._is_own = bool(self._sources) and self._sources[name] is root
        self._names = Names(root)
        self._made = {name: root}
        self._used: dict[int, object] = {}
        self._within_shared = False
        self._cells: dict[int, tuple[types.CellType, types.CellType]] = {}

    def restore(self, skip: Collection[str]) -> None:
        """Gives the owner the captured attributes, and no others that hold state."""
        self._attributes(self._root, self._captured, self._name, skip)

    def declare(self, state: State, path: str) -> None:
        """As `Encoder.declare`, for a state that has been restored."""
        self._made |= {path: state} | {f"{path}.{n}": value for n, value in vars(state).items()}

    def _attributes(
        self, owner: object, captured: dict[str, Plain], path: str, skip: Collection[str] = ()
    ) -> bool:
        """Returns whether any of them changed."""
        held = dict(vars(owner)) if isinstance(owner, State) else objects.attributes(owner)
        later = getattr(owner, "__dict__", {}).keys() - captured.keys() - set(skip)
        extra = [name for name in later if self._is_state(held[name])]
        for name in extra:
            del vars(owner)[name]
        changed = bool(extra)
        for name, plain in captured.items():
            value = self.decode(plain, held.get(name), f"{path}.{name}")
            is_unchanged = name in held and _is(value, held[name])
            if (value is not None or plain is None) and not is_unchanged:
                objects.set_attribute(owner, name, value)
                changed = True
        return changed

    def _is_state(self, value: object) -> bool:
        """A function that another environment lacks is a hook that the program has replaced."""
        if callable(value) and not self._is_own:
            return objects.bound_to(value) is self._root
        return not (objects.is_handle(value) or isinstance(value, objects.Code))

    def decode(self, plain: Plain, current: object, path: str) -> Plain:
        """One value."""
        kind = plain["kind"] if isinstance(plain, dict) else None
        if self._is_own and not isinstance(current, objects.Code):
            current = self._sources.get(path, current)
        if isinstance(current, objects.Code) or kind in ("kept", "code"):
            if kind == "code" and isinstance(current, objects.Code):
                self._code(plain, current, path)
            value = self._sources.get(path) if current is None and kind == "kept" else current
        elif kind is None:
            value = self._array(plain, current) if isinstance(plain, np.ndarray) else plain
        elif kind == "same":
            value = self._made.get(plain["path"], current)
        elif kind == "place":
            value = handles.Place(*plain["place"]).find(self._physics) if self._physics else current
        elif kind in _HOLDERS:
            value = getattr(self, f"_{kind}")(plain, current, path)
        elif kind == "opaque" and callable(source := self._sources.get(path)) and not plain["live"]:
            value = current if getattr(current, "__name__", None) == plain["digest"] else source
        else:
            find = functools.partial(self._find_class, plain, current, path)
            value = leaves.decode(plain, current, path, find)
        self._made[path] = value
        return value

    def _claim(self, current: object) -> bool:
        """Whether this is the first time that an object of the owner's is used again."""
        first = id(current) not in self._used
        self._used[id(current)] = current
        return first

    def _array(self, plain: np.ndarray, current: object) -> np.ndarray:
        if isinstance(current, np.ndarray) and not handles.views_mujoco(current):
            if encoding.same(plain, current) and self._claim(current):
                return current
            if self._is_own and current.shape == plain.shape and current.flags.writeable:
                current[...] = plain
                return current
        return plain.copy()

    def _view(self, plain: Plain, current: object, path: str) -> object:
        base, (offset, shape, strides) = self._made.get(plain["base"]), plain["layout"]
        if not isinstance(base, np.ndarray):
            return current
        return np.ndarray(tuple(shape), base.dtype, base, offset, tuple(strides))

    def _dict(self, plain: Plain, current: object, path: str) -> object:
        if not isinstance(current, dict):
            current = collections.OrderedDict() if plain["ordered"] else {}
        keys, items = list(current), {}
        for i, (key, item) in enumerate(plain["items"]):
            key = self.decode(key, keys[i] if i < len(keys) else None, f"{path}<{i}>")
            items[key] = self.decode(item, current.get(key), f"{path}[{i}]")
        if _all_are([*items, *items.values()], [*keys, *current.values()]) and self._claim(current):
            return current
        decoded = current if self._is_own else copy.copy(current)  # Of its class, with its factory.
        decoded.clear()
        decoded.update(items)
        return decoded

    def _items(self, plain: Plain, current: object, path: str) -> list[Plain]:
        # Only a sequence of the same length is taken to hold the same things in the same places.
        items = plain["items"]
        olds = list(current) if isinstance(current, list | tuple | collections.deque) else []
        pairs = zip(items, olds if len(olds) == len(items) else [None] * len(items), strict=True)
        return [self.decode(item, old, f"{path}[{i}]") for i, (item, old) in enumerate(pairs)]

    def _collection(self, plain: Plain, current: Any, path: str) -> object:
        kind = self._find_class(plain, current, path)
        items = self._items(plain, current, path)
        if type(current) is kind and _all_are(items, list(current)) and self._claim(current):
            return current
        if self._is_own and isinstance(current, list | set | collections.deque):
            current.clear()
            (current.update if isinstance(current, set) else current.extend)(items)
            return current
        if "maxlen" in plain:
            return kind(items, plain["maxlen"])
        return getattr(kind, "_make", kind)(items)

    def _objects(self, plain: Plain, current: object, path: str) -> np.ndarray:
        olds = list(current.ravel()) if isinstance(current, np.ndarray) else None
        return np.fromiter(self._items(plain, olds, path), object).reshape(plain["shape"])

    def _state(self, plain: Plain, current: object, path: str) -> State:
        state = self._made[path] = current if isinstance(current, State) else State()
        self._attributes(state, plain["attributes"], path)
        return state

    def _object(self, plain: Plain, current: object, path: str) -> object:
        kind, within_shared = self._find_class(plain, current, path), self._within_shared
        target = current
        if type(current) is not kind:
            target = kind() if kind is types.SimpleNamespace else object.__new__(kind)
        elif not self._is_own and objects.is_plain(current) and self._may_be_shared(current):
            target, self._within_shared = objects.shallow_copy(current), True
        self._made[path] = target
        changed = self._attributes(target, plain["attributes"], path)
        self._within_shared = within_shared
        return current if not changed and type(current) is kind and self._claim(current) else target

    def _may_be_shared(self, current: object) -> bool:
        """Whether an object is a value, or one of several to choose from, as `LEVELS[i]` is."""
        is_value = type(current).__hash__ not in (None, object.__hash__)
        if is_value or self._within_shared or id(current) in self._used:
            return True
        return id(current) in self._choices or not self._claim(current)

    @cached_property
    def _choices(self) -> set[int]:
        """The members of the containers that the owner's code can name."""
        containers = [one for one in self._names.in_reach() if isinstance(one, list | tuple | dict)]
        return {id(m) for c in containers for m in (c.values() if isinstance(c, dict) else c)}

    def _code(self, plain: Plain, code: objects.Code, path: str) -> None:
        """A definition stays, so what it refers to is restored in place."""
        for name, part in encoding.state_in(code).items():
            saved, inner = plain["parts"].get(name, leaves.KEPT), f"{path}.{name}"
            if isinstance(part, types.CellType):
                part.cell_contents = self.decode(saved, part.cell_contents, inner)
            elif saved["kind"] == "object":
                self._made[inner] = part
                self._attributes(part, saved["attributes"], inner)

    def _function(self, plain: Plain, current: object, path: str) -> types.FunctionType:
        function = self._made[path] = self._find_function(plain, current, path)
        held, assigned = objects.variables(function), objects.assigned_cells(function)
        is_the_one = self._is_own or function is current is self._sources.get(path)
        changed = {}
        for name, saved in plain["cells"].items():
            if name in assigned:
                assigned[name].cell_contents = self.decode(saved, held[name], f"{path}.{name}")
            elif not is_the_one or (isinstance(saved, dict) and saved["kind"] == "function"):
                value = self.decode(saved, held.get(name), f"{path}.{name}")
                cell = objects.cells(function).get(name)
                if not _is(value, held.get(name)) and id(cell) not in self._assigned:
                    changed[name] = value
        if not changed:
            return function
        # A copy of the environment may hold the same function, so it is not changed in place.
        own = {
            name: self._cells.setdefault(id(cell), (cell, types.CellType(changed[name])))[1]
            for name, cell in objects.cells(function).items()
            if name in changed
        }
        other = objects.with_cells(function, own)
        objects.set_defaults(other, changed)
        return other

    @cached_property
    def _assigned(self) -> set[int]:
        """The cells that some function of the owner's assigns to, and so restores."""
        found = (part for _, part in objects.walk(self._root, "", {}))
        functions = (part for part in found if isinstance(part, types.FunctionType))
        return {id(cell) for one in functions for cell in objects.assigned_cells(one).values()}

    def _find_function(self, plain: Plain, current: object, path: str) -> types.FunctionType:
        own = current if isinstance(current, types.FunctionType) else None
        if source := self._sources.get(path):
            return own if own and own.__code__ is source.__code__ else source
        name = plain["name"].rpartition(":")[2]
        if own is None or encoding.function_name(own) != name:
            own = self._names.function(plain["name"], own)
        if own is not None:
            body = encoding.function_body(own)
            if all(body.get(python, code) == code for python, code in plain["body"].items()):
                return own
        raise SharedStateError(
            f"in the snapshot {path} is {name.partition(' ')[0]}, which cannot be found",
            "set it to that function before restoring",
        )

    def _method(self, plain: Plain, current: object, path: str) -> object:
        old = objects.bound_to(current)
        owner = self.decode(plain["owner"], old, f"{path}.__self__")
        if owner is None or (owner is old and getattr(current, "__name__", "") == plain["name"]):
            return current
        members = (member for kind in classes_of(owner) for member in vars(kind).values())
        named = (m for m in members if getattr(m, "__name__", None) == plain["name"])
        if (method := next(named, None)) is None:
            raise SharedStateError(
                f"in the snapshot {path} is the method {plain['name']}, which cannot be found",
                "set it to that method before restoring",
            )
        return method.__get__(owner, type(owner))

    def _partial(self, plain: Plain, current: object, path: str) -> object:
        is_one = isinstance(current, functools.partial)
        olds = [getattr(current, name) for name in ("func", "args", "keywords")] if is_one else []
        function, args, keywords = parts = self._items(plain, olds, path)
        if function is None or _all_are(parts, olds):
            return current
        return functools.partial(function, *args, **keywords)

    def _find_class(self, plain: Plain, current: object, path: str) -> Any:
        name, first = plain["class"], None
        for kind in self._names.kinds(name, (current, self._sources.get(path))):
            if leaves.fits(plain, kind):
                return kind
            first = first or kind
        if first:  # It has been edited since.
            return first
        raise ValueError(
            f"the snapshot holds a {name.rpartition(':')[2]} in {path}, and this environment "
            "holds none: reset it before restoring"
        )


def _is(a: object, b: object) -> bool:
    """Whether they are one object, or equal values."""
    if a is b or type(a) is not type(b):
        return a is b
    return isinstance(a, objects.SCALARS) and encoding.same(encoding.encode(a), encoding.encode(b))


def _all_are(new: list[object], old: list[object]) -> bool:
    return len(new) == len(old) and all(map(_is, new, old))
