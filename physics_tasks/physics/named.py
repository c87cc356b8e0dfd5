"""Named indexing: `physics.named.data.xmat["torso", "zz"]`."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.models import layout
from physics_tasks.objects import Code, Handle
from physics_tasks.physics import axes

_MOST_KEYS_REMEMBERED = 4096
_NOT_ARRAYS = {"names", "paths", "text_data", "contact"}  # In Python, though they are in C.


class Axes(NamedTuple):
    """The names along a field's rows and, if it has them, columns."""

    row: axes.Axis
    col: axes.Axis | None = None


class Key(Code):
    """A key written once, as `ARMS = key[["left", "right"], 1:]`, to use as `xpos[ARMS]`.

    Lists and slices cannot be hashed, so written in place they cost a microsecond more a read.
    """

    def __init__(self, key: object) -> None:
        self.key = key


class _KeyMaker:
    def __getitem__(self, key: object) -> Key:
        return Key(key)


key = _KeyMaker()


def _hashable(key: Any) -> Any:
    """A hashable form of a key that holds lists or slices, which equals no other key."""
    kind = type(key)
    if kind is list:
        return (list, *key)
    if kind is slice:
        return slice, key.start, key.stop, key.step
    return tuple(map(_hashable, key)) if kind is tuple else key


def recall(memo: dict[object, Any], key: object, make: Callable[[object], Any]) -> Any:
    """`make(key)`, remembered if the key holds names."""
    hashable = _hashable(key)
    try:
        return memo[hashable]
    except TypeError:  # An array or a nested list.
        return make(key)
    except KeyError:
        made = make(key)
    # Numbers alone are not safe to remember: 1 equals True and 1.0, which index differently.
    if (isinstance(key, Key) or "'" in repr(key)) and len(memo) < _MOST_KEYS_REMEMBERED:
        memo[hashable] = made
    return made


class FieldIndexer(Handle):
    """One MuJoCo array, indexed by names as well as numbers. It has the array's attributes too.

    A key indexes one environment's array. In a batch it applies to every row, and the result
    keeps the batch axis in front.
    """

    __slots__ = ("_array", "_name", "_prefix", "_readers", "_writers", "axes")

    def __init__(self, name: str, array: np.ndarray, field_axes: Axes) -> None:
        self._name = name
        self._array = array
        self._prefix = (slice(None),) * (array.ndim - (1 if field_axes.col is None else 2))
        self._readers: dict[object, Callable[[], Any]] = {}
        self._writers: dict[object, Any] = {}
        self.axes = field_axes

    def __getitem__(self, key: object) -> Any:
        try:
            read = self._readers[key]
        except (KeyError, TypeError):
            read = recall(self._readers, key, self._reader)
        return read()

    def __setitem__(self, key: object, value: object) -> None:
        if not self._array.flags.writeable:
            raise ValueError(
                f"{self._name} is read-only here. A batch computes its derived data, and shares "
                "its model except for the fields in the task's model_edits or physics.expand()"
            )
        self._array[recall(self._writers, key, self._convert)] = value

    def _reader(self, key: object) -> Callable[[], Any]:
        array, index, rank = self._array, self._convert(key), len(self._prefix)
        if not (isinstance(key, Key) and any(isinstance(item, np.ndarray) for item in index)):
            return functools.partial(array.__getitem__, index if len(index) > 1 else index[0])
        # Taking from the flat array is several times quicker than indexing with arrays.
        flat = array.reshape(*array.shape[:rank], -1)
        places = np.arange(flat.shape[-1]).reshape(array.shape[rank:])[index[rank:]]
        return functools.partial(flat.take, np.ascontiguousarray(places), rank)

    def _convert(self, key: object) -> Any:
        key = key.key if isinstance(key, Key) else key
        items = key if isinstance(key, tuple) else (key,)
        named = [axis for axis in self.axes if axis is not None]
        if len(items) > len(named):
            raise IndexError(f"{self._name} takes at most {len(named)} indices, got {key!r}")
        return (*self._prefix, *map(axes.Axis.convert_key_item, named, items))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_array"), name)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Any:
        return iter(self._array)

    def __repr__(self) -> str:
        title = f"FieldIndexer({self._name})"
        if not self._prefix:
            return f"{title}:\n{_table(self._array, self.axes)}"
        return f"{title}, first of {len(self)} rows:\n{_table(self._array[0], self.axes)}"


def _labels(axis: axes.Axis | None, length: int) -> list[str]:
    labels = np.full(length, "", object)
    for name, place in axis.places.items() if axis else ():
        labels[place] = name
    return labels.tolist()


def _table(array: np.ndarray, field_axes: Axes) -> str:
    if not array.size:
        return "(empty)"
    values = array.reshape(len(array), -1)
    rows, columns = _labels(field_axes.row, len(values)), _labels(field_axes.col, values.shape[1])
    digits, width = len(str(len(rows) - 1)), max(map(len, rows))
    lines = [
        f"{i:>{digits}} {name:>{width}} [{' '.join(f'{x:< 9.3g}' for x in row)}]"
        for i, (name, row) in enumerate(zip(rows, values.astype(float).tolist(), strict=True))
    ]
    if any(columns):
        header = " " * (digits + width + 4) + " ".join(f"{name:<9}" for name in columns)
        lines.insert(0, header.rstrip())
    return "\n".join(lines)


class StructIndexer(Handle):
    """A `FieldIndexer` for each array of a model or its data, made on first use."""

    _extents: dict[str, tuple[str | int, ...]]
    _axis: Callable[[str | int], axes.Axis]

    def __init__(self, struct: Handle, kind: str, axis: Callable[[str | int], axes.Axis]) -> None:
        vars(self).update(_struct=struct, _extents=layout.array_extents(kind), _axis=axis)

    def __getattr__(self, name: str) -> FieldIndexer:
        if name.startswith("_"):
            raise AttributeError(name)
        array = getattr(self._struct, name) if name in self._extents else None
        if not isinstance(array, np.ndarray):
            raise AttributeError(unknown("array field", name, dir(self)))
        rows, *columns = self._extents[name]
        col = (axes.column_axis(name, columns[0]) or self._axis(columns[0])) if columns else None
        indexer = FieldIndexer(name, array.view(np.ndarray), Axes(self._axis(rows), col))
        if name in vars(self._struct):  # The others move in memory from step to step.
            vars(self)[name] = indexer
        return indexer

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"named fields cannot be replaced: assign to {name}[:] instead")

    def __dir__(self) -> list[str]:
        return sorted((self._extents.keys() & dir(self._struct)) - _NOT_ARRAYS)


class Named(Handle):
    """The named views of a physics: `.model` and `.data`."""

    __slots__ = ("data", "model")

    def __init__(self, compiled: mujoco.MjModel, model: Handle, data: Handle) -> None:
        axis = functools.cache(functools.partial(axes.make_axis, compiled))
        self.model = StructIndexer(model, "mjModel", axis)
        self.data = StructIndexer(data, "mjData", axis)
