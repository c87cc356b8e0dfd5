"""Named indexing that remembers each key's index, as ours does.

dm_control still turns a key into an index the first time, so its meaning and its errors stay.
"""

import copy
import functools

import numpy as np
from dm_control.mujoco import index

from physics_tasks.adapters.dm_patch.imports import swap
from physics_tasks.physics.named import recall

_NAMELESS = frozenset([int, np.int64, slice])


class Axes(index.Axes):
    """An indexer has no spare slot, so its axes carry what it remembers."""

    indices: dict[object, object]


def _index(indexer: index.FieldIndexer, key: object) -> object:
    if type(key) in _NAMELESS or (
        type(key) is tuple
        and _NAMELESS.issuperset(map(type, key))
        and len(key) <= indexer._field.ndim
    ):
        return key
    axes = indexer._axes
    if type(axes) is not Axes:
        axes = Axes(*axes)
        axes.indices = {}
        indexer._axes = axes
    return recall(axes.indices, key, functools.partial(_convert, indexer))


def _convert(indexer: index.FieldIndexer, key: object) -> object:
    converted = indexer._convert_key(key)
    # It may hold the caller's own list, which the caller may go on to change.
    if type(converted) is tuple and any(type(item) is list for item in converted):
        return copy.deepcopy(converted)
    return converted


def _get(self: index.FieldIndexer, key: object) -> object:
    try:
        found = self._axes.indices[key]
    except (AttributeError, KeyError, TypeError):
        found = _index(self, key)
    return self._field[found]


def _set(self: index.FieldIndexer, key: object, value: object) -> None:
    self._field[_index(self, key)] = value


def apply() -> None:
    swap(index.FieldIndexer, "__getitem__", _get)
    swap(index.FieldIndexer, "__setitem__", _set)
