"""Machine code for one model: built and checked, or loaded from the cache."""

import functools
import weakref
from collections.abc import Callable

import mujoco

from physics_tasks import backends, code_cache, models
from physics_tasks.backends.compiled import pipeline
from physics_tasks.backends.compiled.model import Specialisation
from physics_tasks.jit import stored
from physics_tasks.jit.kernel import Kernel

_in_use: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()


def obtain(specialisation: Specialisation, check: Callable[[Kernel], None]) -> Kernel:
    """The kernel for this CPU. A new one must pass `check`."""
    name = f"physics_{specialisation.digest()}.bin"
    key = stored.key(name, (backends, models), mujoco.mj_versionString())
    if kernel := _in_use.get(key):
        return kernel
    title = specialisation.model.names.partition(b"\0")[0].decode(errors="replace")
    entry = code_cache.Entry(name, key, f"Compiling the physics of {title!r}, for a few seconds.")
    kernel = _in_use[key] = stored.obtain(
        entry, functools.partial(pipeline.trace, specialisation), check
    )
    return kernel
