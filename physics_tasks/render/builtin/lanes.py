"""Numba types that hold 16 values, one for each pixel of a 4x4 tile.

Each operation is emitted as an LLVM vector instruction, so a kernel reads like a shader and is
vectorised by construction. LLVM splits the vectors to fit the CPU's registers.

Operators, `abs`, `min`, `max` and the functions below take any mix of scalars, `Lanes` and `Vec`,
and broadcast. They exist only inside compiled code.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature, templates
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model

WIDTH = 16

Lanes: TypeAlias = Annotated[Any, "lanes"]  # 16 float32
Ints: TypeAlias = Annotated[Any, "ints"]  # 16 int32
Mask: TypeAlias = Annotated[Any, "mask"]  # 16 booleans
Vec: TypeAlias = Annotated[Any, "vec"]  # 16 3-vectors or colours, as the Lanes .x, .y and .z

Emitter: TypeAlias = Callable[..., Value]  # It takes the IR builder, and then its operands.

_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_I32, WIDTH)
_BOOLS = ir.VectorType(ir.IntType(1), WIDTH)
_EVERY_LANE = ir.Constant(_BOOLS, [1] * WIDTH)


class RegisterType(types.Type):
    """A Numba type that is one LLVM value of type `llvm`, with `fields` as its attributes."""

    def __init__(self, name: str, llvm: ir.Type, fields: Mapping[str, types.Type]) -> None:
        super().__init__(f"physics_tasks.{name}")
        self.llvm, self.fields = llvm, fields

    def __init_subclass__(cls) -> None:
        register_model(cls)(_Model)  # Numba does not look for a base class's.


class _Model(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: RegisterType) -> None:
        super().__init__(manager, kind, kind.llvm)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = RegisterType

    def generic_resolve(self, kind: RegisterType, name: str) -> types.Type | None:  # type: ignore[override]
        return kind.fields.get(name)


class _Wide(RegisterType):
    """One value for each lane."""


MASK = _Wide("Mask", _BOOLS, {})
INTS = _Wide("Ints", _INTS, {})
LANES = _Wide("Lanes", _FLOATS, {})
VEC = _Wide("Vec", ir.ArrayType(_FLOATS, 3), dict.fromkeys("xyz", LANES))


@lower_getattr_generic(_Wide)
def _component(
    context: BaseContext, builder: IRBuilder, kind: _Wide, value: Value, name: str
) -> Value:
    return builder.extract_value(value, "xyz".index(name))


def broadcast(builder: IRBuilder, scalar: Value) -> Value:
    """Emits a vector with `scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _I32(0)), [0] * WIDTH)


def _shuffle(builder: IRBuilder, vector: Value, order: Sequence[int]) -> Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTS, list(order)))


def _call(builder: IRBuilder, name: str, returns: ir.Type, *values: Value) -> Value:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _widest(*kinds: types.Type) -> _Wide | None:
    return next((kind for kind in (VEC, LANES, INTS, MASK) if kind in kinds), None)


def _declare(function: Callable[..., object], result: Callable[..., types.Type | None]) -> None:
    """Tells Numba's type inference that `function` returns `result(*argument_types)`."""

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Sequence[types.Type], keywords: object) -> Signature | None:
            kinds = [types.unliteral(kind) for kind in arguments]
            returns = result(*kinds)
            return None if returns is None else returns(*kinds)

    templates.infer_global(function, types.Function(Template))


def _lower_by_component(emit: Emitter) -> Callable[..., Value]:
    """Broadcasts the operands, and applies `emit` once, or to each component of a Vec."""

    def lower(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        scalar = types.int32 if _widest(*signature.args) == INTS else types.float32

        def operand(kind: types.Type, value: Value, axis: int) -> Value:
            if kind == VEC:
                return builder.extract_value(value, axis)
            if isinstance(kind, _Wide):
                return value
            return broadcast(builder, context.cast(builder, value, kind, scalar))

        pairs = list(zip(signature.args, values, strict=True))
        axes = range(3 if signature.return_type == VEC else 1)
        results = [emit(builder, *(operand(*pair, axis) for pair in pairs)) for axis in axes]
        return cgutils.pack_array(builder, results) if len(results) == 3 else results[0]

    return lower


def _operator(emit: Emitter, *functions: Callable[..., object], gives: _Wide | None = None) -> None:
    """Defines operators for wide operands. The result is as wide as they are, or is `gives`."""
    for function in functions:
        _declare(function, lambda *kinds: (widest := _widest(*kinds)) and (gives or widest))
        for operands in ((_Wide,), (_Wide, _Wide), (_Wide, types.Number), (types.Number, _Wide)):
            lower_builtin(function, *operands)(_lower_by_component(emit))


def _arithmetic(name: str) -> Emitter:
    def emit(builder: IRBuilder, a: Value, b: Value) -> Value:
        if a.type == _INTS:
            return getattr(builder, name)(a, b)
        # Fused multiply-adds are the only liberty taken: the kernels rely on how NaN compares.
        return getattr(builder, f"f{name}")(a, b, flags=("contract",))

    return emit


def _pick(symbol: str, builder: IRBuilder, a: Value, b: Value) -> Value:
    """`a` if it compares so with `b`, else `b`. So `min` and `max` give `b` if either is NaN."""
    return builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _compare(symbol: str, builder: IRBuilder, a: Value, b: Value) -> Value:
    return (builder.icmp_signed if a.type == _INTS else builder.fcmp_ordered)(symbol, a, b)


_operator(_arithmetic("add"), operator.add, operator.iadd)
_operator(_arithmetic("sub"), operator.sub, operator.isub)
_operator(_arithmetic("mul"), operator.mul, operator.imul)
_operator(_arithmetic("div"), operator.truediv)
_operator(IRBuilder.and_, operator.and_, operator.iand)
_operator(IRBuilder.or_, operator.or_, operator.ior)
_operator(IRBuilder.xor, operator.xor)
_operator(IRBuilder.lshr, operator.rshift)
_operator(IRBuilder.shl, operator.lshift)
_operator(IRBuilder.fneg, operator.neg)
_operator(lambda builder, a: builder.xor(a, _EVERY_LANE), operator.invert)
_operator(lambda builder, a: _call(builder, "llvm.fabs.v16f32", _FLOATS, a), abs)
_operator(functools.partial(_pick, "<"), min)
_operator(functools.partial(_pick, ">"), max)
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _operator(functools.partial(_compare, _symbol), getattr(operator, _name), gives=MASK)


def _by_component(emit: Emitter) -> Emitter:
    """Makes a kernel function of an emitter that works lane by lane."""
    _declare(emit, lambda *kinds: {None: LANES, MASK: LANES}.get(_widest(*kinds), _widest(*kinds)))
    lower_builtin(emit, types.VarArg(types.Any))(_lower_by_component(emit))
    return emit


def primitive(returns: types.Type) -> Callable[[Emitter], Emitter]:
    """Makes a kernel function of an emitter, which takes the IR builder and the arguments."""

    def register(emit: Emitter) -> Emitter:
        _declare(emit, lambda *kinds: returns)
        lower_builtin(emit, types.VarArg(types.Any))(
            lambda context, builder, signature, values: emit(builder, *values)
        )
        return emit

    return register


@_by_component
def spread(builder: IRBuilder, x: Value) -> Value:
    """A scalar in every lane."""
    return x


@_by_component
def sqrt(builder: IRBuilder, x: Value) -> Value:
    return _call(builder, "llvm.sqrt.v16f32", _FLOATS, x)


@_by_component
def floor(builder: IRBuilder, x: Value) -> Value:
    return _call(builder, "llvm.floor.v16f32", _FLOATS, x)


@_by_component
def where(builder: IRBuilder, mask: Value, a: Value, b: Value) -> Value:
    return builder.select(mask, a, b)


@_by_component
def clamp(builder: IRBuilder, x: Value, low: Value, high: Value) -> Value:
    """`x` held to [low, high]. NaN gives `low`, so the result is always safe as an index."""
    return _pick("<", builder, _pick(">", builder, x, low), high)


@primitive(VEC)
def vec(builder: IRBuilder, x: Value, y: Value, z: Value) -> Value:
    """A Vec of three Lanes or floats."""

    def widen(value: Value) -> Value:
        if value.type == ir.DoubleType():
            value = builder.fptrunc(value, ir.FloatType())
        return value if value.type == _FLOATS else broadcast(builder, value)

    return cgutils.pack_array(builder, [widen(x), widen(y), widen(z)])


@primitive(LANES)
def dot(builder: IRBuilder, a: Value, b: Value) -> Value:
    add, multiply = _arithmetic("add"), _arithmetic("mul")
    x, y, z = (
        multiply(builder, builder.extract_value(a, axis), builder.extract_value(b, axis))
        for axis in range(3)
    )
    return add(builder, add(builder, x, y), z)


@primitive(LANES)
def numbers(builder: IRBuilder) -> Value:
    """0, 1, ... 15."""
    return ir.Constant(_FLOATS, [float(number) for number in range(WIDTH)])


@primitive(INTS)
def to_ints(builder: IRBuilder, x: Value) -> Value:
    return builder.fptosi(x, _INTS)


@primitive(LANES)
def to_floats(builder: IRBuilder, x: Value) -> Value:
    return builder.sitofp(x, _FLOATS)


@primitive(INTS)
def float_bits(builder: IRBuilder, x: Value) -> Value:
    return builder.bitcast(x, _INTS)


@primitive(LANES)
def from_float_bits(builder: IRBuilder, x: Value) -> Value:
    return builder.bitcast(x, _FLOATS)


@primitive(types.float32)
def first(builder: IRBuilder, x: Value) -> Value:
    """Lane 0, for a value that is the same in all."""
    return builder.extract_element(x, _I32(0))


@primitive(types.int32)
def int_at(builder: IRBuilder, x: Value, lane: Value) -> Value:
    return builder.extract_element(x, lane)


@primitive(VEC)
def permute(builder: IRBuilder, values: Value, lanes: Value) -> Value:
    """For each lane, the Vec in the lane that it names. LLVM sees one permutation in this."""
    lanes = builder.and_(lanes, ir.Constant(_INTS, [WIDTH - 1] * WIDTH))
    components = []
    for axis in range(3):
        source, result = builder.extract_value(values, axis), ir.Constant(_FLOATS, ir.Undefined)
        for lane in map(_I32, range(WIDTH)):
            value = builder.extract_element(source, builder.extract_element(lanes, lane))
            result = builder.insert_element(result, value, lane)
        components.append(result)
    return cgutils.pack_array(builder, components)


@primitive(types.int64)
def bits(builder: IRBuilder, mask: Value) -> Value:
    """The mask as an integer, lane 0 lowest. It is true if any lane is."""
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


@primitive(types.int64)
def lowest_bit(builder: IRBuilder, number: Value) -> Value:
    return builder.cttz(number, ir.IntType(1)(0))


def _reduce(builder: IRBuilder, symbol: str, x: Value) -> Value:
    for step in (8, 4, 2, 1):
        x = _pick(symbol, builder, x, _shuffle(builder, x, [i ^ step for i in range(WIDTH)]))
    return builder.extract_element(x, _I32(0))


@primitive(types.float32)
def lowest(builder: IRBuilder, x: Value) -> Value:
    return _reduce(builder, "<", x)


@primitive(types.float32)
def highest(builder: IRBuilder, x: Value) -> Value:
    return _reduce(builder, ">", x)


class _Addresses(ir.Instruction):
    """`getelementptr` with a vector of indices, which llvmlite's builder cannot express."""

    def __init__(self, block: ir.Block, pointer: Value, indices: Value) -> None:
        kind = ir.VectorType(pointer.type, WIDTH)
        super().__init__(block, kind, "getelementptr", [pointer, indices])

    def descr(self, text: list[str]) -> None:
        operands = ", ".join(f"{value.type} {value.get_reference()}" for value in self.operands)
        text.append(f"getelementptr i32, {operands}\n")


@primitive(INTS)
def gather_ints(builder: IRBuilder, pointer: Value, indices: Value) -> Value:
    """pointer[indices]. Every lane is read, so every index must be in range."""
    addresses = _Addresses(builder.block, builder.bitcast(pointer, _I32.as_pointer()), indices)
    builder._insert(addresses)
    operands = addresses, _I32(4), _EVERY_LANE, ir.Constant(_INTS, None)
    return _call(builder, "llvm.masked.gather.v16i32.v16p0", _INTS, *operands)


@primitive(VEC)
def gather_vecs(builder: IRBuilder, pointer: Value, indices: Value) -> Value:
    """As `gather_ints`, the three floats that start at each index."""
    parts = (gather_ints(builder, builder.gep(pointer, [_I32(axis)]), indices) for axis in range(3))
    return vec(builder, *(builder.bitcast(part, _FLOATS) for part in parts))


@primitive(INTS)
def load_ints(builder: IRBuilder, pointer: Value, index: Value) -> Value:
    """The 64 bytes that start at pointer[index]."""
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), _INTS.as_pointer()), align=1)


@primitive(LANES)
def load(builder: IRBuilder, pointer: Value, index: Value) -> Value:
    """pointer[index:index + 16]."""
    return builder.bitcast(load_ints(builder, pointer, index), _FLOATS)


@primitive(types.none)
def store_rgb(
    builder: IRBuilder, pointer: Value, start: Value, stride: Value, words: Value
) -> Value:
    """Writes the low three bytes of each lane, as four rows of four pixels `stride` bytes apart."""
    data = builder.bitcast(words, ir.VectorType(ir.IntType(8), 4 * WIDTH))
    for row in range(4):
        order = [16 * row + 4 * pixel + channel for pixel in range(4) for channel in range(3)]
        pixels = builder.shuffle_vector(data, data, ir.Constant(ir.VectorType(_I32, 12), order))
        place = builder.gep(pointer, [builder.add(start, builder.mul(stride, stride.type(row)))])
        builder.store(pixels, builder.bitcast(place, pixels.type.as_pointer()), align=1)
    return ir.Constant(ir.IntType(8).as_pointer(), None)
