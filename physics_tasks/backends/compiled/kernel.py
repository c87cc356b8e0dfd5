"""Machine code for one model: built and checked, or loaded from the cache."""

import functools
import hashlib
import json
import weakref
from collections.abc import Callable
from pathlib import Path

import mujoco

from physics_tasks import backends, code_cache, jit, models
from physics_tasks.backends.compiled import pipeline
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.jit import graph, llvm_text, machine

_in_use: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()


class Kernel:
    """It comes from `build`'s bytes.

    Attributes:
        places: Where each argument goes, by name. See `Job`.
        scratch_size: The bytes that each thread needs.
    """

    def __init__(self, content: bytes) -> None:
        header, _, object_file = content.partition(b"\n")
        names, self.scratch_size = json.loads(header)
        self.places = {name: place for place, name in enumerate(names)}
        self.code = machine.Code(object_file)


def build(specialisation: Specialisation, target: machine.Target) -> bytes:
    """A line of JSON that describes the kernel, then its object file."""
    with graph.tracing(target.width, target.fuses) as traced:
        names = pipeline.trace(specialisation)
    text, scratch_size = llvm_text.write(traced)
    return json.dumps([names, scratch_size]).encode() + b"\n" + machine.build(text, target)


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
