"""The fields of MuJoCo's structs, read from its introspection data so that they never go stale."""

import functools
import keyword
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mujoco.introspect.ast_nodes import StructFieldDecl

ALIGNMENT = 64  # Of each array in a model's buffer, in bytes.

_BYTES = dict.fromkeys(["char", "mjtByte", "mjtBool"], "u1")
_C_TYPES = {"int": "i4", "float": "f4", "mjtNum": "f8", "mjtSize": "i8", "uint64_t": "u8", **_BYTES}


def _fields(struct: str) -> tuple["StructFieldDecl", ...]:
    from mujoco.introspect import structs  # Slow to import, and of no use before a model loads.

    return structs.STRUCTS[struct].fields


@functools.cache
def array_extents(struct: str) -> dict[str, tuple[str | int, ...]]:
    """The dimensions of each array in "mjModel" or "mjData": `{"xpos": ("nbody", 3), ...}`."""
    return {field.name: field.array_extent for field in _fields(struct) if field.array_extent}


@functools.cache
def arrays_of_reals(struct: str) -> frozenset[str]:
    """The names of the arrays of `mjtNum` among `array_extents`."""
    arrays = (field for field in _fields(struct) if field.array_extent)
    return frozenset(field.name for field in arrays if field.type.inner_type.name == "mjtNum")


@functools.cache
def model_sizes() -> tuple[str, ...]:
    """The names of a model's sizes (`nq`, `nv`, ...), in the struct's order."""
    return tuple(f.name for f in _fields("mjModel") if getattr(f.type, "name", "") == "mjtSize")


@functools.cache
def record_type(struct: str) -> np.dtype:
    """A struct such as "mjOption", with its members named as in Python. A pointer is a number."""
    return _record_type(_fields(struct))


def offset_of(struct: str, member: str) -> int:
    """Where a member starts in a struct, in bytes."""
    return record_type(struct).fields[member][1]  # type: ignore[index]


def _record_type(fields: tuple["StructFieldDecl", ...]) -> np.dtype:
    from mujoco.introspect import ast_nodes

    members = []
    for field in fields:
        kind, name = field.type, field.name + "_" * keyword.iskeyword(field.name)
        if isinstance(kind, ast_nodes.AnonymousStructDecl):
            members.append((name, _record_type(kind.fields), ()))
        elif isinstance(kind, ast_nodes.PointerType):
            members.append((name, np.dtype(np.uintp), ()))
        else:
            is_array = isinstance(kind, ast_nodes.ArrayType)
            item, shape = (kind.inner_type.name, kind.extents) if is_array else (kind.name, ())
            dtype = np.dtype(_C_TYPES[item]) if item in _C_TYPES else record_type(item)
            members.append((name, dtype, shape))
    return np.dtype(members, align=True)
