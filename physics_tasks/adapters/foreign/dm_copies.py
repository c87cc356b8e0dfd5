"""Copies `dm_env` environments, many of which `copy.deepcopy` cannot.

Wrappers that pass on every attribute send it into recursion. Composer's model elements refuse it,
its entities hold weak references to each other, and its observables are closures, which would go
on pointing at the original. Pickle can be told what to do with each. The bytes stay in memory.
"""

import copy
import dataclasses
import gc
import io
import operator
import pickle
import types
import weakref
from typing import Any

import numpy as np

from physics_tasks.adapters.foreign.base import comes_from
from physics_tasks.environment import layers


class _Shared:
    """Passes a value to the copy as it is."""

    def __init__(self, value: Any) -> None:
        self.value = value


_SHARED = (_Shared, type, types.ModuleType)
_SCHEMA = "dm_control.mjcf.schema"  # Constants, which elements compare by identity.


def is_composer(env: Any) -> bool:
    """Whether an environment, within any wrappers, is Composer's."""
    return comes_from(layers.unwrap(env)[1], "dm_control.composer.environment")


@dataclasses.dataclass(eq=False)
class StandIn:
    """Whoever unpickles or deep-copies this gets a copy of `env` in its place."""

    env: Any

    def __reduce__(self) -> tuple[Any, ...]:
        if is_composer(self.env):
            raise TypeError("a Composer task cannot be pickled: pickle a function that makes it")
        return operator.getitem, ([self.env], 0)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if hasattr(type(self.env), "__deepcopy__"):
            return copy.deepcopy(self.env, memo)
        file = io.BytesIO()
        pickler = _Pickler(file)
        try:
            pickler.dump(self.env)
        except (TypeError, NotImplementedError, pickle.PicklingError) as error:
            raise NotImplementedError(
                f"this {type(self.env).__name__} cannot be copied ({error}). For a batch, give "
                "pt.batch a function that makes one: pt.batch(lambda: pt.make(...), num_envs)"
            ) from error
        file.seek(0)
        other = _Unpickler(file, pickler.shared).load()
        if is_composer(other):  # Its views of the physics are cut loose, until it compiles again.
            layers.unwrap(other)[1]._mjcf_never_compiled = True
        return other


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        kind = type(value)
        plain_function = kind is types.FunctionType and "<locals>" not in value.__qualname__
        if issubclass(kind, _SHARED) or kind.__module__ == _SCHEMA or plain_function:
            self.shared.append(value)
            return len(self.shared) - 1
        return None

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is weakref.ref or kind in weakref.ProxyTypes:
            return weakref.ref if kind is weakref.ref else weakref.proxy, (_referent(value),)
        if kind is types.MethodType:
            return types.MethodType, (value.__func__, value.__self__)
        if kind is types.FunctionType:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            state = (cells, value.__defaults__, value.__kwdefaults__, vars(value))
            return _blank_function, (_Shared(value),), state, None, None, _fill_function
        if kind.__name__ == "SynchronizingArrayWrapper":  # A view of the physics.
            return np.array, (np.asarray(value),)
        if issubclass(kind, type({}.values())):
            return operator.methodcaller("values"), tuple(gc.get_referents(value))
        if _answers_any_name(kind):
            return object.__new__, (kind,), _attributes(value), None, None, _set_attributes
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, index: int) -> Any:
        return self._shared[index]


def _referent(weak: Any) -> Any:
    """What a weak reference points to or, if that is gone, something that soon will be."""
    try:
        found = weak() if type(weak) is weakref.ref else weak.__repr__.__self__
    except ReferenceError:
        found = None
    return _Shared(None) if found is None else found


def _blank_function(shared: _Shared) -> Any:
    """It is filled later, since what it closes over usually leads back to it."""
    old = shared.value
    cells = tuple(types.CellType() for _ in old.__closure__ or ())
    return types.FunctionType(old.__code__, old.__globals__, old.__name__, None, cells)


def _fill_function(function: Any, state: tuple[Any, ...]) -> None:
    contents, function.__defaults__, function.__kwdefaults__, function.__dict__ = state
    for cell, content in zip(function.__closure__ or (), contents, strict=True):
        cell.cell_contents = content


def _answers_any_name(kind: type) -> bool:
    """Such a class's `__getattr__` recurses when pickle looks a method up on an empty instance."""
    own_way = hasattr(kind, "__setstate__") or kind.__reduce__ is not object.__reduce__
    container = issubclass(kind, dict | list | tuple)
    in_python = isinstance(getattr(kind, "__getattr__", None), types.FunctionType)
    return in_python and not own_way and not container


def _attributes(value: Any) -> Any:
    state = object.__getstate__(value)
    return state if isinstance(state, tuple) else (state, None)


def _set_attributes(value: Any, state: tuple[Any, Any]) -> None:
    attributes, slots = state
    if attributes:
        vars(value).update(attributes)
    for name, item in (slots or {}).items():
        object.__setattr__(value, name, item)
