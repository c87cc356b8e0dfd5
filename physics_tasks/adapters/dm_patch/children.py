"""Switches the patch on or off, for this process and for the children that it goes on to start.

A forked child inherits it. Any other finds `startup/` on its PYTHONPATH.
"""

import multiprocessing
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from physics_tasks.adapters.dm_patch import imports

_STARTUP = str(Path(__file__).with_name("startup"))


def environment(base: Mapping[str, str], on: bool = True) -> dict[str, str]:
    """`base`, for a child that is to be patched or not."""
    others = dict(base)
    path = others.pop("PYTHONPATH", "")
    folders = [folder for folder in path.split(os.pathsep) if path and folder != _STARTUP]
    folders = [_STARTUP, *folders] if on else folders
    return others | {"PYTHONPATH": os.pathsep.join(folders)} if folders else others


def switch(on: bool) -> "_SwitchWhenUnpickled":
    """Returns what does the same in a child, so that the child can pass it on in its turn."""
    (imports.watch if on else imports.stop)()
    if path := environment(os.environ, on).get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = path
    else:
        os.environ.pop("PYTHONPATH", None)
    # A fork server that is running keeps the old setting, but each `Process` is sent this mapping.
    message, config = (
        _SwitchWhenUnpickled(on),
        vars(multiprocessing.current_process()).get("_config", {}),
    )
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    if getattr(server, "_forkserver_address", None):
        config[__name__] = message
    return message


class _SwitchWhenUnpickled:
    """Switches the patch in the process that unpickles it."""

    def __init__(self, on: bool) -> None:
        self._on = on

    def __reduce__(self) -> tuple[object, ...]:
        return switch, (self._on,)
