"""Kernels that take seconds to compile, and so are kept between processes."""

import functools
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

from physics_tasks import code_cache, jit
from physics_tasks.jit import kernel, machine
from physics_tasks.jit.job import Job


def key(name: str, packages: Iterable[ModuleType], version: str) -> str:
    """What a kernel depends on: this CPU, the source that traces it, and a library's version."""
    return f"{name} {machine.host()} {version} {_source_digest(jit, *packages)}"


@functools.cache
def _source_digest(*packages: ModuleType) -> str:
    folders = (Path(package.__path__[0]) for package in packages)
    paths = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def obtain(
    entry: code_cache.Entry,
    trace: Callable[[Job], None],
    check: Callable[[kernel.Kernel], None] | None = None,
    real_size: int = 8,
) -> kernel.Kernel:
    """Loads it, or builds and keeps it. A new one must pass `check`."""
    if content := entry.load():
        return kernel.Kernel(content)
    built = kernel.Kernel(content := kernel.build(trace, machine.host(), real_size))
    if check:
        check(built)
    entry.store(content)
    return built
