"""Machine code for one model: built and checked, or loaded from the cache."""

import functools
import hashlib
import json
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np

from physics_tasks import code_cache, jit
from physics_tasks.backends.compiled import outlines, pipeline, support
from physics_tasks.jit import graph, llvm_text, machine
from physics_tasks.models import fields

_in_use: weakref.WeakValueDictionary[str, "Kernel"] = weakref.WeakValueDictionary()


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


def build(
    model: mujoco.MjModel, varying: Mapping[str, Sequence[int]], target: machine.Target
) -> bytes:
    """A line of JSON that describes the kernel, then its object file."""
    with graph.tracing(target.width, target.fuses) as traced:
        names = pipeline.trace(model, varying)
        text, scratch_size = llvm_text.write(traced)
    return json.dumps([names, scratch_size]).encode() + b"\n" + machine.build(text, target)


def obtain(
    model: mujoco.MjModel, varying: Mapping[str, Sequence[int]], check: Callable[[Kernel], None]
) -> Kernel:
    """The kernel that takes some entries of some fields as inputs. A new one must pass `check`."""
    target, name = machine.host(), f"physics_{_digest(model, varying)}.bin"
    key = f"{name} {target} {mujoco.mj_versionString()} {_source_digest()}"
    if kernel := _in_use.get(key):
        return kernel
    title = model.names.partition(b"\0")[0].decode(errors="replace")
    entry = code_cache.Entry(name, key, f"Compiling the physics of {title!r}, for a few seconds.")
    if content := entry.load():
        kernel = Kernel(content)
    else:
        check(kernel := Kernel(content := build(model, varying, target)))
        entry.store(content)
    _in_use[key] = kernel
    return kernel


def _digest(model: mujoco.MjModel, varying: Mapping[str, Sequence[int]]) -> str:
    """Of all that a trace can read."""
    digest = hashlib.sha256(repr([sorted(varying.items()), model.nuserdata]).encode())
    for name in sorted(support.READ):
        values = np.array(fields.read(model, name)).ravel()
        values[list(varying.get(name, ()))] = 0
        digest.update(f"{name} {values.size}".encode() + values.tobytes())
    for mesh in range(model.nmesh) if "mesh_vert" not in varying else ():
        digest.update(outlines.hull_vertices(model, mesh).tobytes())
    return digest.hexdigest()[:16]


@functools.cache
def _source_digest() -> str:
    files = (
        path for package in (jit.__file__, __file__) for path in Path(package).parent.glob("*.py")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()
