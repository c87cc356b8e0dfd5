"""Refuses a batch that cannot fit in memory, before any of it is made."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import psutil

from physics_tasks.backends.data_fields import force_fields
from physics_tasks.environment.layers import model_of
from physics_tasks.environment.single import Environment
from physics_tasks.models import fields

_STREAM_BYTES = 2500  # A RandomState's.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_room(env: Any, num_envs: int, *, on_arrays: bool) -> None:
    """Raises `MemoryError` if even the least that the rows need is more than there is."""
    each, limit = _least_bytes_a_row(env, on_arrays), _memory_limit()
    if num_envs * each > limit:
        raise MemoryError(
            f"{num_envs:,} environments need at least {num_envs * each / 1e9:,.1f} GB, and this "
            f"process may have {limit / 1e9:.1f} GB: ask for fewer than {limit // each:,}"
        )


def _least_bytes_a_row(env: Any, on_arrays: bool) -> int:
    model = model_of(env)
    if model is None or not on_arrays:
        return _STREAM_BYTES + getattr(model, "nbuffer", 0)
    assert isinstance(env, Environment)
    physics, edited = env.physics, set(env.task.edited_fields())
    arrays = [physics.backend.read_state(), *(fields.read(model, name) for name in edited)]
    arrays += [getattr(physics.data, name) for name in force_fields(model)]
    own_model = model.nbuffer - model.ntexdata if any(map(fields.is_asset, edited)) else 0
    return _STREAM_BYTES + own_model + sum(array.nbytes for array in arrays)


def _memory_limit() -> int:
    """The machine's memory, or the process's or its container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])  # Negative for none.
        with contextlib.suppress(OSError, ValueError):  # Absent, or "max".
            limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limit for limit in limits if limit > 0)
