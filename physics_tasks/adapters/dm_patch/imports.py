"""Patches each of dm_control's modules as it is imported.

This file is loaded on its own as a child process starts, and so it imports only the standard
library. A program may still set MUJOCO_GL or OMP_NUM_THREADS, which MuJoCo and NumPy read once.
"""

import importlib
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

_PACKAGE = __name__.rpartition(".")[0]
_OPENGL = "dm_control._render"
# Our modules that patch each of dm_control's. Each has an `apply`.
_PATCHES = {
    "dm_control.mujoco": ("contexts", "drawing", "indexing", "stepping", "tolerance"),
    "dm_control.mjcf": ("pymjcf",),
}
_swapped: list[tuple[object, str, object, object]] = []


def swap(owner: object, name: str, value: object) -> None:
    """Replaces an attribute of a class or a module until `stop`, unless the program has done so."""
    old = vars(owner)[name]
    if is_original(old):
        _swapped.append((owner, name, old, value))
        setattr(owner, name, value)


def is_original(value: object) -> bool:
    """Whether a function or a property is the libraries' own, and no program's replacement."""
    function = value.fget if isinstance(value, property) else value
    # `functools.wraps` copies `__module__`, but not the globals.
    home = getattr(function, "__globals__", {}).get("__name__", getattr(function, "__module__", ""))
    return str(home).partition(".")[0] in ("dm_control", "mujoco", "contextlib")


def is_watching() -> bool:
    return _FINDER in sys.meta_path


def watch() -> None:
    """Patches what has been imported, and the rest when it is."""
    if not is_watching():
        sys.meta_path.insert(0, _FINDER)
        for name in _PATCHES:
            if name in sys.modules:
                _patch(name)


def stop() -> None:
    """Puts back all that was swapped, but for what the program has replaced since."""
    if is_watching():
        sys.meta_path.remove(_FINDER)
    while _swapped:
        owner, name, old, ours = _swapped.pop()
        if vars(owner).get(name) is ours:
            setattr(owner, name, old)


def _patch(name: str) -> None:
    for part in _PATCHES.get(name, ()):
        importlib.import_module(f"{_PACKAGE}.{part}").apply()


def _is_ours_importable() -> bool:
    """A child may be another Python, which has inherited only the way to this file."""
    spec = importlib.util.find_spec(__name__.partition(".")[0])
    folders = (spec and spec.submodule_search_locations) or ()
    return any(os.path.realpath(__file__).startswith(os.path.realpath(f)) for f in folders)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _OPENGL and name not in _PATCHES:
            return None
        if not _is_ours_importable():
            stop()
            message = f"dm_control is not patched in {sys.executable}, which lacks physics_tasks"
            warnings.warn(f"{message} or has another copy of it", stacklevel=2)
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        if module.__name__ == _OPENGL:
            _run_even_without_opengl(self._loader.exec_module, module)
            return
        self._loader.exec_module(module)
        if is_watching():
            importlib.import_module(f"{_PACKAGE}.versions").check()
            _patch(module.__name__)


def _run_even_without_opengl(run: Callable[[ModuleType], None], module: Any) -> None:
    """dm_control starts OpenGL as it is imported. A failure is put off until OpenGL is needed."""
    setting = os.environ.get("MUJOCO_GL")
    try:
        run(module)
    except Exception as error:  # A missing library can surface as nearly any exception.
        if setting is not None and getattr(module, "import_func", None) is None:
            raise  # The setting is misspelt.
        failure = error
    else:
        return

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(f"OpenGL could not be started: {failure}") from failure

    module.BACKEND, module.USING_GPU, module.Renderer = "off", False, refuse


_FINDER = _Finder()
