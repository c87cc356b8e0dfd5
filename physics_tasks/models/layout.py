"""The fields of MuJoCo's structs, read from its introspection data so that they never go stale."""

import functools
from typing import Any


def _fields(struct: str) -> tuple[Any, ...]:
    from mujoco.introspect import structs  # Slow to import, and of no use before a model loads.

    return structs.STRUCTS[struct].fields


@functools.cache
def array_extents(struct: str) -> dict[str, tuple[str | int, ...]]:
    """The dimensions of each array in "mjModel" or "mjData": `{"xpos": ("nbody", 3), ...}`."""
    return {field.name: field.array_extent for field in _fields(struct) if field.array_extent}


@functools.cache
def model_sizes() -> tuple[str, ...]:
    """The names of a model's sizes (`nq`, `nv`, ...), in the struct's order."""
    return tuple(f.name for f in _fields("mjModel") if getattr(f.type, "name", "") == "mjtSize")
