"""The functions of NumPy that take traced arrays. Importing this adds them to `FUNCTIONS`."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import numpy.typing as npt
from numpy.lib.array_utils import normalize_axis_tuple

from physics_tasks.arrays import Array
from physics_tasks.jit.functions import clip, where
from physics_tasks.jit.graph import Node, current, table_of
from physics_tasks.jit.values import Real
from physics_tasks.tracing.arrays import FUNCTIONS, Traced, choose, each, holds_traced, inexact
from physics_tasks.tracing.stops import stop

Axis = int | Sequence[int] | None

_LONGEST_CHOICE = 64  # Of traced numbers, among which a traced index chooses one by one.
_LONGEST_TABLE = 2**20  # Of constants.


def _traces(*names: str) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    def add(function: Callable[..., Array]) -> Callable[..., Array]:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return add


def _for_each(names: str, handler: Callable[..., Array]) -> None:
    """`handler` gets NumPy's own function, and then the arguments."""
    for name in names.split():
        FUNCTIONS[name] = functools.partial(handler, getattr(np, name))


def _example(value: Array) -> Array:
    """A plain array of the same shape and type."""
    if type(value) in (int, float):
        return value
    traced = Traced.of(value)
    return np.zeros(traced.shape, traced.dtype)


def _require_plain(function: Array, *settings: object) -> None:
    if holds_traced(settings):
        stop(f"gives numpy.{function.__name__} a setting that comes from the simulation")


def _rearranged(function: Array, array: Array, *settings: object, **options: object) -> Array:
    _require_plain(function, *settings, *options.values())
    array = Traced.of(array)
    result = function(array.items, *settings, **options)
    return [*map(array.like, result)] if isinstance(result, list | tuple) else array.like(result)


def _joined(
    function: Array,
    arrays: Array,
    *axis: int,
    dtype: npt.DTypeLike | None = None,
    **options: object,
) -> Traced:
    parts = [Traced.of(part) for part in arrays]
    kind = np.result_type(*(part.dtype for part in parts)) if dtype is None else dtype
    return Traced(function([p.astype(kind, False).items for p in parts], *axis, **options), kind)


def _multiplied(function: Array, *args: Array, **options: object) -> Traced:
    """NumPy finds these from sums and products alone, and so can on plain objects."""
    words, operands = (args[:1], args[1:]) if isinstance(args[0], str) else ((), args)
    count = len(operands) if words else 1 + (function not in (np.cumsum, np.diff, np.trace))
    arrays, settings = [Traced.of(one) for one in operands[:count]], operands[count:]
    _require_plain(function, *settings, *options.values())
    kind = function(*words, *map(_example, arrays), *settings, **options).dtype
    if kind.kind == "b":
        stop(f"gives numpy.{function.__name__} truth values")
    options.pop("optimize", None)
    items = function(*words, *(array.items for array in arrays), *settings, **options)
    return inexact(Traced(each(Real.of, items), float).astype(kind, copy=False))


_for_each(
    "reshape ravel squeeze expand_dims moveaxis swapaxes transpose matrix_transpose broadcast_to "
    "flip roll tile repeat split array_split unstack delete diagonal copy atleast_1d atleast_2d",
    _rearranged,
)
_for_each("concatenate stack hstack vstack column_stack", _joined)
_for_each("dot matmul inner outer tensordot einsum cross cumsum diff trace", _multiplied)
_for_each("shape ndim size result_type", lambda function, *args: function(*map(_example, args)))
_for_each(
    "zeros_like ones_like",
    lambda function, array, *args, **more: Traced.of(function(_example(array), *args, **more)),
)


@_traces("full_like")
def _filled(array: Array, fill_value: Array, *args: Array, **options: Array) -> Traced:
    result = Traced.of(np.zeros_like(_example(array), *args, **options))
    result[...] = fill_value
    return result


FUNCTIONS["empty_like"] = FUNCTIONS["zeros_like"]


@_traces("append")
def _append(array: Array, values: Array, axis: int | None = None) -> Traced:
    return _joined(np.concatenate, [array, values], axis=axis)


@_traces("where")
def _where(condition: Array, yes: Array, no: Array) -> Traced:
    kind = np.result_type(_example(yes), _example(no))
    choices = (Traced.of(one).astype(kind, copy=False).items for one in (yes, no))
    return Traced(np.asarray(each(choose, Traced.of(condition).items, *choices)), kind)


@_traces("clip")
def _clip(array: Array, min: Array = None, max: Array = None, **bounds: Array) -> Array:
    low, high = bounds.pop("a_min", min), bounds.pop("a_max", max)
    if bounds:
        stop(f"gives clip the option {next(iter(bounds))}")
    result = Traced.of(array).copy() if low is None else np.maximum(Traced.of(array), low)
    return result if high is None else np.minimum(result, high)


@_traces("select")
def _select(conditions: Sequence[Array], choices: Sequence[Array], default: Array = 0) -> Array:
    pairs = reversed(list(zip(conditions, choices, strict=True)))
    return functools.reduce(lambda rest, pair: _where(*pair, rest), pairs, default)


@_traces("interp")
def _interpolate(x: Array, xp: Array, fp: Array) -> Traced:
    _require_plain(np.interp, xp, fp)
    xs, ys = np.asarray(xp, float), np.asarray(fp, float)
    if (np.diff(xs) < 0).any() or not np.isfinite([xs, ys]).all():
        stop("interpolates between points that are out of order, or not finite")
    lines = [
        y + (x - at) * slope
        for at, y, slope in zip(xs, ys, np.diff(ys) / np.diff(xs), strict=False)
    ]
    conditions = [x < xs[0], *(~(x >= at) for at in xs[1:])]
    return inexact(_select(conditions, [ys[0], *lines], ys[-1]))


@_traces("round", "around")
def _round(array: Traced, decimals: int = 0) -> Array:
    scale = 10.0 ** abs(decimals)
    result = np.rint(array * scale) / scale if decimals >= 0 else np.rint(array / scale) * scale
    return result.astype(array.dtype)


@_traces("isclose")
def _is_close(a: Array, b: Array, rtol: float = 1e-5, atol: float = 1e-8) -> Array:
    a, b = Traced.of(a), Traced.of(b)
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


@_traces("nan_to_num")
def _finite(x: Array, *, nan: float = 0.0, posinf: Array = None, neginf: Array = None) -> Array:
    most = float(np.finfo(x.dtype).max)
    choices = nan, most if posinf is None else posinf, -most if neginf is None else neginf
    return _select([np.isnan(x), x == math.inf, x == -math.inf], choices, x)


def _last(array: Traced, axis: Axis) -> tuple[Traced, tuple[int, ...]]:
    """The array with these axes joined as its last, and the shape that has 1 in their places."""
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    moved = np.moveaxis(array.items, axes, range(-len(axes), 0))
    count = math.prod(array.shape[i] for i in axes)
    kept = tuple(1 if i in axes else size for i, size in enumerate(array.shape))
    return array.like(moved.reshape(*moved.shape[: array.ndim - len(axes)], count)), kept


@_traces("reduce")
def _reduce(
    ufunc: np.ufunc,
    array: Array,
    axis: Axis = 0,
    dtype: npt.DTypeLike | None = None,
    keepdims: bool = False,
    **start: Array,
) -> Traced:
    array = Traced.of(array)
    example = ufunc.reduce(_example(array), axis, dtype, **start)
    if start.keys() - {"initial"}:
        stop(f"reduces with the option {next(iter(start))}")
    lines, kept = _last(array.astype(example.dtype, copy=False), axis)
    parts = [lines[..., i] for i in range(lines.shape[-1])]
    if start or not parts:
        parts.insert(0, Traced.of(np.full_like(example, start.get("initial", ufunc.identity))))
    result = (_pairwise_sum(parts) if ufunc is np.add else functools.reduce(ufunc, parts)).copy()
    if ufunc is np.add and len(parts) > 2:
        inexact(result)
    return result.reshape(kept) if keepdims else result[()]


def _pairwise_sum(parts: list[Array]) -> Array:
    """In NumPy's order for a contiguous axis, which in single precision shows at 1e-7."""
    if len(parts) < 8:
        return functools.reduce(np.add, parts)
    if len(parts) > 128:
        half = len(parts) // 16 * 8
        return _pairwise_sum(parts[:half]) + _pairwise_sum(parts[half:])
    whole = len(parts) // 8 * 8
    a, b, c, d, e, f, g, h = (functools.reduce(np.add, parts[i:whole:8]) for i in range(8))
    return functools.reduce(np.add, parts[whole:], ((a + b) + (c + d)) + ((e + f) + (g + h)))


def _reduction(ufunc: np.ufunc) -> Callable[..., Traced]:
    return lambda array, axis=None, **options: _reduce(ufunc, array, axis, **options)


FUNCTIONS.update(sum=_reduction(np.add), prod=_reduction(np.multiply))
FUNCTIONS.update(any=_reduction(np.logical_or), all=_reduction(np.logical_and))
FUNCTIONS.update(dict.fromkeys(["min", "amin"], _reduction(np.minimum)))
FUNCTIONS.update(dict.fromkeys(["max", "amax"], _reduction(np.maximum)))


@_traces("count_nonzero")
def _count(array: Traced, axis: Axis = None, *, keepdims: bool = False) -> Traced:
    return _reduce(np.add, array != 0, axis, keepdims=keepdims)


@_traces("mean")
def _mean(array: Array, axis: Axis = None, *, keepdims: bool = False) -> Array:
    array = Traced.of(array)
    return _reduce(np.add, array, axis, keepdims=keepdims) / _last(array, axis)[0].shape[-1]


@_traces("var")
def _variance(array: Traced, axis: Axis = None, *, keepdims: bool = False) -> Array:
    return _mean((array - _mean(array, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)


FUNCTIONS["std"] = lambda *args, **options: np.sqrt(_variance(*args, **options))


@_traces("vecdot")
def _vector_product(a: Array, b: Array, axis: int = -1) -> Traced:
    a, b = (_rearranged(np.moveaxis, one, axis, -1) for one in (a, b))
    products = a * b
    return inexact(_reduce(np.add, products, -1, products.dtype))


@_traces("norm")
def _norm(x: Traced, ord: object = None, axis: Axis = None, keepdims: bool = False) -> Array:
    is_vector = x.ndim == 1 or isinstance(axis, int)
    if ord is not None and not (is_vector and ord in (1, 2, math.inf)):
        stop(f"takes a norm of order {ord}")
    sizes = abs(1.0 * x) if ord in (1, math.inf) else 1.0 * x * x
    total = _reduce(np.maximum if ord == math.inf else np.add, sizes, axis, keepdims=keepdims)
    return inexact(total if ord in (1, math.inf) else np.sqrt(total))


def _place_of(best: np.ufunc) -> Callable[..., Array]:
    def find(array: Traced, axis: int | None = None) -> Array:
        lines, place = _last(array, axis)[0], Traced.of(0)
        found = (lines == _reduce(best, lines, -1, keepdims=True)) | np.isnan(lines)
        for i in reversed(range(lines.shape[-1])):
            place = _where(found[..., i], i, place)
        return place[()]

    return find


FUNCTIONS.update(argmin=_place_of(np.minimum), argmax=_place_of(np.maximum))


def _element(line: Array, index: Real, tables: dict[object, Node]) -> Real:
    """`line[index]`, for an index that is 0 or more."""
    if type(line) is Traced:
        return functools.reduce(
            lambda r, i: where(index.equals(i), line.items[i], r), range(len(line)), line.items[0]
        )
    if (key := line.__array_interface__["data"]) not in tables:
        tables[key] = table_of(line.astype(float))
    safe = clip(index, 0, len(line) - 1)  # It makes 0 of a NaN.
    if safe.constant is not None:
        return Real.of(float(line[int(safe.constant)]))
    return Real(current().pure("lookup", "real", tables[key], safe.node))


@_traces("take_along_axis")
def _take_along(array: Array, indices: Array, axis: int = -1) -> Traced:
    if not holds_traced(indices):
        return _rearranged(np.take_along_axis, array, indices, axis)
    array = Traced.of(array) if holds_traced(array) else np.asarray(array)
    if (count := array.shape[axis]) > (_LONGEST_CHOICE if holds_traced(array) else _LONGEST_TABLE):
        stop(f"looks up one of {count:,} numbers")
    if indices.dtype.kind != "i" or indices.ndim != array.ndim:
        stop("looks up numbers by indices that NumPy does not take")
    outside = (indices < -count) | (indices >= count)
    outside.refuse(IndexError(f"an index is out of bounds for an axis with size {count}"))
    lines = np.moveaxis(array, axis, -1)
    places = np.moveaxis(_where(indices < 0, indices + count, indices).items, axis, -1)
    shape = np.broadcast_shapes(lines.shape[:-1], places.shape[:-1])
    lines = np.broadcast_to(lines, (*shape, count))
    items: Array = np.array(np.broadcast_to(places, (*shape, places.shape[-1])))
    tables: dict[object, Node] = {}
    for place in np.ndindex(items.shape):
        items[place] = _element(lines[place[:-1]], items[place], tables)
    return Traced(np.moveaxis(items, -1, axis), array.dtype)


@_traces("take")
def _take(array: Array, indices: Array, axis: int | None = None) -> Traced:
    if not holds_traced(indices):
        return _rearranged(np.take, array, indices, axis)
    array, axis = (np.ravel(array), 0) if axis is None else (array, axis % np.ndim(array))
    shape = np.shape(array)
    flat = indices.reshape([-1 if i == axis else 1 for i in range(len(shape))])
    return _take_along(array, flat, axis).reshape(shape[:axis] + indices.shape + shape[axis + 1 :])
