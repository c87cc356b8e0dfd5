"""Machine code for one model: built and checked, or loaded from the cache."""

import functools
import hashlib
import weakref
from collections.abc import Callable
from pathlib import Path

import mujoco

from physics_tasks import backends, code_cache, jit, models
from physics_tasks.backends.compiled import pipeline
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.jit import kernel as jit_kernel
from physics_tasks.jit import machine
from physics_tasks.jit.kernel import Kernel

_in_use: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()


def build(specialisation: Specialisation, target: machine.Target) -> bytes:
    """What a `Kernel` is made from."""
    return jit_kernel.build(functools.partial(pipeline.trace, specialisation), target)


def obtain(specialisation: Specialisation, check: Callable[[Kernel], None]) -> Kernel:
    """The kernel for this CPU. A new one must pass `check`."""
    target, name = machine.host(), f"physics_{specialisation.digest()}.bin"
    key = f"{name} {target} {mujoco.mj_versionString()} {_source_digest()}"
    if kernel := _in_use.get(key):
        return kernel
    title = specialisation.model.names.partition(b"\0")[0].decode(errors="replace")
    entry = code_cache.Entry(name, key, f"Compiling the physics of {title!r}, for a few seconds.")
    if content := entry.load():
        kernel = Kernel(content)
    else:
        check(kernel := Kernel(content := build(specialisation, target)))
        entry.store(content)
    _in_use[key] = kernel
    return kernel


@functools.cache
def _source_digest() -> str:
    folders = (Path(package.__path__[0]) for package in (jit, backends, models))
    paths = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
