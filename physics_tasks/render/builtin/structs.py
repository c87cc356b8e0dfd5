"""C structs that Python fills through NumPy and kernels read through a bare pointer.

Numba passes an array as seven or more words and counts references to it. A struct is one word,
which keeps calls cheap and the compile short. Nothing checks an index: `memory.py` sizes every
buffer, and kernels clamp whatever they compute from the scene.
"""

import operator
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from physics_tasks.models.layout import record_type
from physics_tasks.render.builtin import lanes

Byte: TypeAlias = Annotated[int, "u1"]
Int: TypeAlias = Annotated[int, "i4"]
Float: TypeAlias = Annotated[float, "f4"]
Triple: TypeAlias = Annotated[Any, "triple"]  # 3 floats; read as a Vec, written from its lane 0

_Item = TypeVar("_Item")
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


class _Reference(types.Type):
    """The address of a struct. Indexing it steps through an array of them."""

    def __init__(self, name: str, dtype: np.dtype, fields: Mapping[str, Any]) -> None:
        super().__init__(f"physics_tasks.{name}")
        self.layout = dtype
        self.fields = fields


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


def numba_type(hint: Any) -> Any:
    """The Numba type of a kernel's argument."""
    plain = {int: types.int64, float: types.float32, bool: types.boolean, lanes.Mask: lanes.MASK}
    return plain[hint] if hint in plain else _describe(hint)[0]


def _describe(hint: Any) -> tuple[Any, np.dtype]:
    """The Numba type and the storage of a field."""
    if isinstance(hint, type) and issubclass(hint, Struct):
        return hint.reference, np.dtype(np.uintp)
    if typing.get_origin(hint) is Pointer:
        item, _ = _describe(typing.get_args(hint)[0])
        return item if isinstance(item, _Reference) else types.CPointer(item), np.dtype(np.uintp)
    (code,) = hint.__metadata__
    return _WIDE.get(code) or (from_dtype(np.dtype(code)), np.dtype(code))


def at_address(struct: type[Struct]) -> Callable[..., Any]:
    """A kernel function that takes an integer as the address of a `struct`."""
    return lanes.primitive(struct.reference)(lambda builder, at: builder.inttoptr(at, _BYTES))


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, _BYTES)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


@templates.infer_global(operator.getitem)
class _Indexing(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        kind = arguments[0]
        return kind(kind, types.intp) if isinstance(kind, _Reference) else None


@lower_builtin(operator.getitem, _Reference, types.Integer)
def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, index = values
    return builder.gep(start, [builder.mul(index, index.type(signature.args[0].layout.itemsize))])


def _locate(builder: Any, kind: Any, start: Any, name: str, llvm: Any, skip: int = 0) -> Any:
    offset = kind.layout.fields[name][1] + skip
    return builder.bitcast(builder.gep(start, [ir.IntType(64)(offset)]), llvm.as_pointer())


def _is_triple(kind: _Reference, name: str) -> bool:
    return kind.fields[name] == lanes.VEC and kind.layout[name].ndim == 1


@lower_getattr_generic(_Reference)
def _read(context: Any, builder: Any, kind: _Reference, start: Any, name: str) -> Any:
    field = kind.fields[name]
    if _is_triple(kind, name):
        places = [_locate(builder, kind, start, name, ir.FloatType(), skip) for skip in (0, 4, 8)]
        return cgutils.pack_array(
            builder, [lanes.broadcast(builder, builder.load(place)) for place in places]
        )
    if isinstance(field, types.CPointer) and kind.layout[name].ndim:  # an array held in place
        return _locate(builder, kind, start, name, context.get_value_type(field.dtype))
    return builder.load(_locate(builder, kind, start, name, context.get_value_type(field)), align=1)


@lower_setattr_generic(_Reference)
def _write(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    start, value = values[0], context.cast(builder, values[1], given, kind.fields[name])
    if _is_triple(kind, name):
        for axis in range(3):
            part = lanes.first(builder, builder.extract_value(value, axis))
            builder.store(part, _locate(builder, kind, start, name, part.type, 4 * axis))
    else:
        builder.store(value, _locate(builder, kind, start, name, value.type), align=1)
