"""Has dm_control patched in this process, and then runs the `sitecustomize` that this one hides.

Any Python that a patched program starts may read this file, however old it is.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _watch_imports():  # type: () -> None
    """Loads the one file, since importing the package would import MuJoCo too early."""
    from importlib import util

    name = "physics_tasks.adapters.dm_patch.imports"
    spec = util.spec_from_file_location(name, os.path.join(os.path.dirname(_HERE), "imports.py"))
    if spec and spec.loader and name not in sys.modules:
        module = sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.watch()


def _run_hidden():  # type: () -> None
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if sys.version_info >= (3, 11):
        _watch_imports()
    _run_hidden()
