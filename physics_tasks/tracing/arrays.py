"""`Traced`: an array that NumPy takes for one of its own, whose numbers are not known yet."""

import functools
import math
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import NoReturn

import numpy as np
import numpy.typing as npt
from numpy.lib.mixins import NDArrayOperatorsMixin

from physics_tasks.arrays import Array
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import ELEMENTS, Vector
from physics_tasks.jit.values import Real
from physics_tasks.tracing import formulas, ufuncs
from physics_tasks.tracing.stops import stop

MOST_NUMBERS = 20_000  # In one array.

# What `functions.py` adds: NumPy's functions by name, each for arguments that may be traced.
FUNCTIONS: dict[str, Callable[..., Array]] = {}

_NAMESAKES = (np.linalg.trace, np.linalg.diagonal)  # They take other axes than those in `numpy`.
_AS_THEY_ARE = ("shape", "ndim", "size", "flags")
_REARRANGING = ("reshape", "ravel", "flatten", "squeeze", "swapaxes", "transpose", "repeat")
_LIKE_FUNCTIONS = (
    *("sum", "prod", "mean", "var", "std", "min", "max", "any", "all", "cumsum", "argmin"),
    *("argmax", "clip", "dot", "take", "round", "trace", "diagonal"),
)


def _not_known(use: str) -> Callable[..., NoReturn]:
    return lambda *args: stop(f"{use} a number that comes from the simulation")


class Traced(NDArrayOperatorsMixin):
    """Views share their numbers, as NumPy's do, since `items` is an array itself.

    Attributes:
        items: A `Real` for each element.
        is_scalar: Whether NumPy would have a scalar here, which nothing changes in place.
    """

    __slots__ = ("dtype", "is_scalar", "items")  # Or `x.shape = ...` would pass, with no effect.

    def __init__(self, items: Vector | Real, dtype: npt.DTypeLike) -> None:
        self.is_scalar, self.dtype = isinstance(items, Real), np.dtype(dtype)
        self.items: Array = np.asarray(items, object)
        if self.dtype.kind == "i":
            self._note_integers()

    def _note_integers(self) -> None:
        integers, limit = formulas.record().integers, 2 ** min(53, 8 * self.dtype.itemsize - 1)
        for item in self.items.flat:
            if item.constant is None:
                integers[item.node] = min(limit, integers.get(item.node, limit))
            elif abs(item.constant) >= limit:
                stop("computes with a huge whole number")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, np.ndarray)` then goes the way that it usually does."""
        return self.dtype.type if self.is_scalar else np.ndarray

    __bool__ = _not_known("branches on")
    __float__ = __int__ = __index__ = _not_known("needs the value of")
    __repr__ = __format__ = _not_known("makes text of")
    __hash__ = _not_known("makes a key of")

    def __getattr__(self, name: str) -> Array:
        if name in _AS_THEY_ARE:
            return getattr(self.items, name)
        if name in _REARRANGING:
            return lambda *args, **options: self.like(getattr(self.items, name)(*args, **options))
        if name in ("T", "mT"):
            return self.like(getattr(self.items, name))
        if name in _LIKE_FUNCTIONS:
            return functools.partial(FUNCTIONS[name], self)
        if name in ufuncs.UFUNCS and self.is_scalar:  # How NumPy applies one to plain objects.
            return functools.partial(getattr(np, name), self)
        if hasattr(np.ndarray, name) and not name.startswith("_"):
            stop(f"uses an array's .{name}")
        raise AttributeError(name)

    def like(self, items: Vector | Real) -> "Traced":
        """Other numbers of the same type."""
        return Traced(items, self.dtype)

    def astype(self, dtype: npt.DTypeLike, copy: bool = True) -> "Traced":
        if (target := checked(dtype)) == self.dtype:
            return self.copy() if copy else self
        return Traced(each(lambda x: ufuncs.cast(x, self.dtype, target), self.items), target)

    def view(self, kind: object = np.ndarray) -> "Traced":
        return self if kind is np.ndarray else stop("views an array as another type")

    def fill(self, value: Array) -> None:
        self[...] = value

    def tolist(self) -> Array:
        """Python's own numbers round some functions otherwise than NumPy's."""
        return [part.tolist() for part in self] if self.ndim else self[()]

    def refuse(self, error: Exception) -> None:
        """Has the error raised wherever one of these turns out true."""
        formulas.record().refusals.append((self.copy(), error))

    def copy(self) -> "Traced":
        return self if self.is_scalar else self.like(self.items.copy())

    __copy__ = copy

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self.like, self.items)

    def __getitem__(self, key: Array) -> "Traced":
        if holds_traced(key):
            stop("indexes by numbers that come from the simulation: see np.take_along_axis")
        return self.like(self.items[key])

    def __setitem__(self, key: Array, value: Array) -> None:
        items = Traced.of(value).astype(self.dtype, copy=False).items
        if not holds_traced(key):
            self.items[key] = items[()]
        elif type(key) is Traced and key.dtype == bool and items.ndim <= self.ndim - key.ndim:
            mask = key.items.reshape(key.shape + (1,) * (self.ndim - key.ndim))
            self.items[...] = each(choose, mask, items, self.items)
        else:
            stop("assigns to places that come from the simulation: see np.where")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        """`np.array` and `np.asarray` get plain objects, on which arithmetic still works."""
        if self.dtype != np.float64 or (dtype is not None and np.dtype(dtype) != object):
            stop("puts numbers that come from the simulation into a plain array")
        scalars = np.empty(inexact(self).shape, object)
        scalars.reshape(-1)[:] = np.fromiter(map(self.like, self.items.flat), np.object_)
        scalars.flags.writeable = bool(copy)  # A write would not reach this array.
        if not copy:
            formulas.record().lent.append((weakref.ref(scalars), self.items, self.items.copy()))
        return scalars

    def __array_function__(
        self, function: Array, types: object, args: tuple[Array], options: Mapping[str, Array]
    ) -> Array:
        is_known = (name := function.__name__) in FUNCTIONS and function not in _NAMESAKES
        if not is_known or options.get("out") is not None:
            stop(f"calls {function.__module__}.{name}")
        return FUNCTIONS[name](*args, **options)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: Array, out: Array = (None,), **options: Array
    ) -> Array:
        (target,), chosen = out, options.pop("where", True)
        if method == "reduce":
            if chosen is not True:
                stop("reduces with the option where")
            result = FUNCTIONS["reduce"](ufunc, *args, **options)
        elif method != "__call__":
            stop(f"calls numpy.{ufunc.__name__}.{method}")
        elif ufunc.signature and ufunc.__name__ in FUNCTIONS:
            result = FUNCTIONS[ufunc.__name__](*args, **options)
        else:
            result = elementwise(ufunc, *args, **options)
        if target is None:
            return result
        if type(target) is not Traced:
            if target.base is not None:
                stop("puts numbers that come from the simulation into a plain array")
            formulas.record().replaced.append(weakref.ref(target))
            target = Traced.of(target)
        if target.is_scalar:
            return result
        if not np.can_cast(result.dtype, target.dtype, "same_kind"):
            stop(f"puts {result.dtype} values into an array of {target.dtype}")
        target[...] = result if chosen is True else FUNCTIONS["where"](chosen, result, target)
        return target

    @staticmethod
    def of(value: Array) -> "Traced":
        """Any array, number or nested list of those, as a traced array."""
        if type(value) is Traced:
            return value
        if holds_traced(value):
            parts = [Traced.of(part) for part in value]
            return FUNCTIONS["stack"](parts)
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            stop(f"computes with {array.dtype} values")
        if array.size > MOST_NUMBERS:
            stop(f"computes with an array of {array.size:,} numbers")
        items = each(Real.of, array.astype(float))
        return Traced(np.asarray(items) if isinstance(value, np.ndarray) else items, array.dtype)


def holds_traced(value: object) -> bool:
    """Whether it is a traced array, or a list, tuple or array of objects with one inside."""
    if type(value) is Traced:
        return True
    is_objects = isinstance(value, np.ndarray) and value.dtype == object
    return (is_objects or isinstance(value, list | tuple)) and any(map(holds_traced, value))  # type: ignore[call-overload]


def unknowns(name: str, shape: tuple[int, ...], dtype: npt.DTypeLike) -> Traced:
    """An array of inputs."""
    if (size := math.prod(shape)) > MOST_NUMBERS:
        stop(f"reads {name}, which has {size:,} numbers")
    items = np.array([formulas.unknown(name, place) for place in range(size)], object)
    return Traced(items.reshape(shape), checked(dtype))


def checked(dtype: npt.DTypeLike) -> np.dtype:
    """A type that a kernel can compute with."""
    if np.dtype(dtype) not in ELEMENTS:
        stop(f"computes with {np.dtype(dtype)} values")
    return np.dtype(dtype)


def each(function: Callable[..., Real], *arrays: Array) -> Vector | Real:
    """A function of single numbers, over arrays that broadcast."""
    if (size := math.prod(np.broadcast_shapes(*map(np.shape, arrays)))) > MOST_NUMBERS:
        stop(f"makes an array of {size:,} numbers")
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


def choose(condition: Real, yes: Real, no: Real) -> Real:
    """`np.where` on single numbers."""
    return where(ufuncs.truth(condition), yes, no)


def inexact(result: Traced) -> Traced:
    """Notes that NumPy may round these numbers otherwise."""
    formulas.record().inexact.update(x.node for x in result.items.flat if x.constant is None)
    return result


def _check_operands(name: str, arrays: list[Traced], result: np.dtype) -> None:
    """Stops where floats cannot stand for integers, or where Python's numbers are not NumPy's."""
    if result.kind == "i" and name in ("reciprocal", "fmod"):
        stop(f"gives numpy.{name} integers")
    known = [x for x in arrays if all(item.constant is not None for item in x.items.flat)]
    if len(known) == len(arrays):
        return
    if result.kind == "i" and name in ("multiply", "square", "power", "floor_divide", "remainder"):
        sizes = [abs(item.constant) for x in known for item in x.items.flat]
        if name == "multiply":
            is_safe = any(x.dtype == bool for x in arrays) or max(sizes, default=math.inf) < 2**20
        else:
            is_safe = (
                name not in ("square", "power")
                and any(x is arrays[1] for x in known)
                and all(sizes)
            )
        if not is_safe:
            stop(f"gives numpy.{name} integers that might overflow, or be zero")
    if any(x.is_scalar and not any(x is one for one in known) for x in arrays):  # Such as a draw.
        counts = result.kind == "b" and name in ("add", "subtract", "multiply", "invert")
        if counts or any(x.dtype.itemsize == 4 for x in arrays):
            stop("computes with a number whose type may be Python's or NumPy's")


def elementwise(ufunc: np.ufunc, *args: Array, dtype: npt.DTypeLike | None = None) -> Traced:
    """A ufunc, with NumPy's own choice of types."""
    arrays, name = [Traced.of(arg) for arg in args], ufunc.__name__
    given = [
        type(a) if type(a) in (int, float) else x.dtype for a, x in zip(args, arrays, strict=True)
    ]
    wanted = {} if dtype is None else {"signature": (*[None] * len(args), np.dtype(dtype))}
    known = ufuncs.UFUNCS | (ufuncs.BITWISE if all(x.dtype == bool for x in arrays) else {})
    if name not in known:
        stop(f"calls numpy.{name}")
    *types, result = ufunc.resolve_dtypes((*given, None), **wanted)  # type: ignore[arg-type]
    _check_operands(name, arrays, result)
    inputs = [x.astype(kind, copy=False).items for x, kind in zip(arrays, types, strict=True)]
    exact = Traced(each(known[name], *inputs), result if result.kind == "i" else float)
    if result.kind == "f" and (result != np.float64 or name == "power"):
        return inexact(exact.astype(result, copy=False))
    return exact.astype(result, copy=False)
