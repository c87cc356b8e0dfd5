"""Imports the files and modules that a user names."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from physics_tasks.errors import unknown


def import_module(name: str) -> ModuleType:
    """Imports a `.py` file, or a module that is installed or in the working directory."""
    path = Path(name).resolve() if name.endswith(".py") else None
    if path and not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    caches, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # Not in the user's folder.
    try:
        module = importlib.import_module(path.stem if path else name)
    finally:
        sys.dont_write_bytecode = caches
    if path and Path(getattr(module, "__file__", None) or "").resolve() != path:
        raise ImportError(f"{path} has the name of another module, {module}: rename the file")
    return module


def find_function(reference: str) -> Callable[..., object]:
    """The function that "module:function" or "file.py:function" names."""
    module_name, _, name = reference.rpartition(":")
    module = import_module(module_name)
    functions = [key for key, value in vars(module).items() if callable(value)]
    if name not in functions:
        raise ValueError(unknown(f"function in {module_name}", name, functions))
    return getattr(module, name)
