"""Calls a function once a module has been imported, without importing it."""

import abc
import importlib.abc
import sys
import types
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec

Callback = Callable[[types.ModuleType], None]

_callbacks: dict[str, Callback] = {}


def after_import(name: str, callback: Callback) -> None:
    """Calls it with the module: now, or at the end of its import. One function a module."""
    if module := sys.modules.get(name):
        callback(module)
        return
    _callbacks[name] = callback
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def counts_as(ours: type, module: str, name: str) -> None:
    """Has `isinstance` take a class for an abstract one of another library's, if that is used."""

    def register(theirs: types.ModuleType) -> None:
        if isinstance(kind := getattr(theirs, name, None), abc.ABCMeta):
            kind.register(ours)

    after_import(module, register)


class _Finder(importlib.abc.MetaPathFinder):
    """Finds what the finders after it do."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _callbacks:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (one.find_spec(name, path, target) for one in later)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, _callbacks[name])
        return spec


class _Loader(importlib.abc.Loader):
    """Stands in for a loader until the module runs."""

    def __init__(self, loader: importlib.abc.Loader, callback: Callback) -> None:
        self._loader, self._callback = loader, callback

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def create_module(self, spec: ModuleSpec) -> types.ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback(module)


_FINDER = _Finder()
