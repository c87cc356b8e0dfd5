"""Refuses a batch that cannot fit in memory, before any of it is made."""

import contextlib
import sys
from pathlib import Path

import psutil

from physics_tasks.backends.data_fields import force_fields
from physics_tasks.environment.base import Core
from physics_tasks.environment.single import Environment
from physics_tasks.models import fields

_STREAM_BYTES = 2500  # A RandomState's.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_room(env: Core, num_envs: int) -> None:
    """Raises `MemoryError` if even the least that these copies need is more than there is."""
    _require(num_envs, model.nbuffer if (model := env.mujoco_model) else 0)


def check_room_on_arrays(env: Environment, num_envs: int) -> None:
    """The same for the rows of the fast batch."""
    physics, model, edited = env.physics, env.physics.model.ptr, set(env.task.edited_fields())
    arrays = [physics.backend.read_state(), *(fields.read(model, name) for name in edited)]
    arrays += [getattr(physics.data, name) for name in force_fields(model)]
    own_model = model.nbuffer - model.ntexdata if any(map(fields.is_asset, edited)) else 0
    _require(num_envs, own_model + sum(array.nbytes for array in arrays))


def _require(num_envs: int, size: int) -> None:
    each, limit = _STREAM_BYTES + size, _memory_limit()
    if num_envs * each > limit:
        raise MemoryError(
            f"{num_envs:,} environments need at least {num_envs * each / 1e9:,.1f} GB, and this "
            f"process may have {limit / 1e9:.1f} GB: ask for fewer than {limit // each:,}"
        )


def _memory_limit() -> int:
    """The machine's memory, or the process's or its container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])  # Negative for none.
        with contextlib.suppress(OSError, ValueError):  # Absent, or "max".
            limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limit for limit in limits if limit > 0)
