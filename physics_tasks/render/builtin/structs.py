"""C structs that Python fills through NumPy and kernels read through a bare pointer.

Numba passes an array as seven or more words and counts references to it. A struct is one word,
which keeps calls cheap and the compile short. Nothing checks an index: `memory.py` sizes every
buffer, and kernels clamp whatever they compute from the scene.
"""

import operator
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import from_dtype, types
from numba.core.base import BaseContext
from numba.core.typing import Signature, templates
from numba.extending import lower_builtin, lower_getattr_generic, lower_setattr_generic

from physics_tasks.models.layout import record_type
from physics_tasks.render.builtin import lanes

Byte: TypeAlias = Annotated[int, "u1"]
Int: TypeAlias = Annotated[int, "i4"]
Float: TypeAlias = Annotated[float, "f4"]
Triple: TypeAlias = Annotated[Any, "triple"]  # 3 floats; read as a Vec, written from its lane 0

_Item = TypeVar("_Item")
_PLAIN: dict[object, types.Type]
_PLAIN = {int: types.int64, float: types.float32, bool: types.boolean, lanes.Mask: lanes.MASK}
_WIDE = {
    "lanes": (lanes.LANES, np.dtype(("f4", lanes.WIDTH))),
    "ints": (lanes.INTS, np.dtype(("i4", lanes.WIDTH))),
    "vec": (lanes.VEC, np.dtype(("f4", (3, lanes.WIDTH)))),
    "triple": (lanes.VEC, np.dtype(("f4", 3))),
}
_BYTES = ir.IntType(8).as_pointer()


class Pointer(Generic[_Item]):
    """The annotation of a field that holds the address of an array."""

    if typing.TYPE_CHECKING:

        def __getitem__(self, index: int) -> _Item: ...
        def __setitem__(self, index: int, value: _Item) -> None: ...


class _Reference(lanes.RegisterType):
    """The address of a struct. Indexing it steps through an array of them."""

    def __init__(self, name: str, dtype: np.dtype, fields: Mapping[str, types.Type]) -> None:
        super().__init__(name, _BYTES, fields)
        self.layout = dtype
        self.offsets = {name: place[1] for name, place in (dtype.fields or {}).items()}


class Struct:
    """A subclass's annotations are its fields, in order and aligned as in C."""

    dtype: ClassVar[np.dtype]
    reference: ClassVar[_Reference]

    def __init_subclass__(cls, mirrors: str | None = None) -> None:
        """With `mirrors`, the fields are some of that MuJoCo struct's, at its offsets."""
        fields = {name: _describe(hint) for name, hint in cls.__annotations__.items()}
        if mirrors:
            cls.dtype = record_type(mirrors)
        else:
            cls.dtype = np.dtype([(name, dtype) for name, (_, dtype) in fields.items()], align=True)
        kinds = {name: kind for name, (kind, _) in fields.items()}
        cls.reference = _Reference(cls.__name__, cls.dtype, kinds)


def numba_type(hint: object) -> types.Type:
    """The Numba type of a kernel's argument."""
    return _PLAIN[hint] if hint in _PLAIN else _describe(hint)[0]


def _describe(hint: object) -> tuple[types.Type, np.dtype]:
    """The Numba type and the storage of a field."""
    if isinstance(hint, type) and issubclass(hint, Struct):
        return hint.reference, np.dtype(np.uintp)
    if typing.get_origin(hint) is Pointer:
        item, _ = _describe(typing.get_args(hint)[0])
        return item if isinstance(item, _Reference) else types.CPointer(item), np.dtype(np.uintp)
    _, code = typing.get_args(hint)
    return _WIDE.get(code) or (from_dtype(np.dtype(code)), np.dtype(code))


def at_address(struct: type[Struct]) -> lanes.Emitter:
    """A kernel function that takes an integer as the address of a `struct`."""
    return lanes.primitive(struct.reference)(lambda builder, at: builder.inttoptr(at, _BYTES))


@templates.infer_global(operator.getitem)
class _Indexing(templates.AbstractTemplate):
    def generic(self, arguments: Sequence[types.Type], keywords: object) -> Signature | None:
        kind = arguments[0]
        return kind(kind, types.intp) if isinstance(kind, _Reference) else None


@lower_builtin(operator.getitem, _Reference, types.Integer)
def _element(
    context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
) -> Value:
    start, index = values
    return builder.gep(start, [builder.mul(index, index.type(signature.args[0].layout.itemsize))])


def _locate(
    builder: IRBuilder, kind: _Reference, start: Value, name: str, llvm: ir.Type, skip: int = 0
) -> Value:
    offset = kind.offsets[name] + skip
    return builder.bitcast(builder.gep(start, [ir.IntType(64)(offset)]), llvm.as_pointer())


def _is_triple(kind: _Reference, name: str) -> bool:
    return kind.fields[name] == lanes.VEC and kind.layout[name].ndim == 1


@lower_getattr_generic(_Reference)
def _read(
    context: BaseContext, builder: IRBuilder, kind: _Reference, start: Value, name: str
) -> Value:
    field = kind.fields[name]
    if _is_triple(kind, name):
        places = [_locate(builder, kind, start, name, ir.FloatType(), skip) for skip in (0, 4, 8)]
        return lanes.vec(builder, *map(builder.load, places))
    if isinstance(field, types.CPointer) and kind.layout[name].ndim:  # an array held in place
        return _locate(builder, kind, start, name, context.get_value_type(field.dtype))
    return builder.load(_locate(builder, kind, start, name, context.get_value_type(field)), align=1)


@lower_setattr_generic(_Reference)
def _write(
    context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value], name: str
) -> None:
    kind, given = signature.args
    start, value = values[0], context.cast(builder, values[1], given, kind.fields[name])
    if _is_triple(kind, name):
        for axis in range(3):
            part = lanes.first(builder, builder.extract_value(value, axis))
            builder.store(part, _locate(builder, kind, start, name, part.type, 4 * axis))
    else:
        builder.store(value, _locate(builder, kind, start, name, value.type), align=1)
