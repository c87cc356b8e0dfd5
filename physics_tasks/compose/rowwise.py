"""Applies NumPy's functions to each row of a batch as if it were alone.

An operand is a function of the physics, whose value has `batch_shape` in front, or a constant.
"""

import inspect
import math
from collections.abc import Callable

import numpy as np

from physics_tasks.arrays import Array, as_array
from physics_tasks.physics.physics import Physics

Operands = tuple[Array, ...]
Options = dict[str, Array]
Settings = tuple[tuple[str, Array], ...]

# Each with its number of operands. Its other arguments are settings.
_ELEMENTWISE = {np.where: 3, np.clip: 3, np.isclose: 2, np.interp: 1, np.round: 1, np.nan_to_num: 1}
_REDUCING = (
    *(np.sum, np.prod, np.mean, np.std, np.var, np.min, np.max, np.any, np.all),
    *(np.count_nonzero, np.argmin, np.argmax, np.cumsum, np.linalg.norm),
)
_JOINING = (np.concatenate, np.stack)
_PRODUCTS = (np.dot, np.matmul, np.vecdot)
_ARITHMETIC = (np.add, np.subtract)  # NumPy's sum of two booleans is their `or`.


def prepared(function: Array, args: Operands, options: Options) -> tuple[Operands, Settings]:
    """A call's operands, and its settings by name.

    Raises:
        TypeError: If this function or this setting does not take terms.
    """
    name = f"numpy.{function.__name__}"
    if function in (*_PRODUCTS, np.cross) or (
        isinstance(function, np.ufunc) and function.nout == 1 and not function.signature
    ):
        operands, settings = args, options
        if options or len(args) > 2:
            raise TypeError(f"on terms, {name} takes its operands and nothing else")
    elif function in (*_ELEMENTWISE, *_REDUCING, *_JOINING):
        settings = dict(inspect.signature(function).bind(*args, **options).arguments)
        if function is np.clip:
            ends = [settings.pop(f"a_{end}", settings.pop(end, None)) for end in ("min", "max")]
            low, high = (
                e if e is not None else d for e, d in zip(ends, (-np.inf, np.inf), strict=True)
            )
            operands = settings.pop("a"), low, high
        else:
            operands = tuple(map(settings.pop, list(settings)[: _ELEMENTWISE.get(function, 1)]))
        operands = tuple(operands[0]) if function in _JOINING else operands
        if len(operands) < _ELEMENTWISE.get(function, 1) or "out" in settings:
            raise TypeError(f"on terms, {name} takes all of its operands, and no `out`")
        if any(callable(value) and not isinstance(value, type) for value in settings.values()):
            raise TypeError(f"{name} takes terms as its operands, and not as its settings")
    else:
        known = sorted(f.__name__ for f in (*_ELEMENTWISE, *_REDUCING, *_JOINING, np.dot, np.cross))
        raise TypeError(
            f"{name} does not take terms. Elementwise functions do, and {', '.join(known)}: for "
            "anything else, write a function of the physics"
        )
    return tuple(_operand(name, one) for one in operands), tuple(settings.items())


def _operand(name: str, value: Array) -> Array:
    if callable(value) or type(value) in (bool, int, float):
        return value
    if isinstance(value, list | tuple) and any(map(callable, value)):
        raise TypeError(f"{name} got a list of terms: make one term of them with np.stack")
    if (array := np.array(value)).dtype.kind not in "biuf":
        raise TypeError(f"{name} takes terms and numbers, got {value!r}")
    return array


def apply(function: Array, physics: Physics, operands: Operands, settings: Settings) -> Array:
    """A call from `prepared`."""
    rows, options = physics.batch_shape, dict(settings)
    values = [as_array(one(physics)) if callable(one) else one for one in operands]
    if function in _REDUCING:
        return _reduced(function, values[0], len(rows), options)
    if function in _JOINING or function in _PRODUCTS:
        values = [
            value if callable(one) else np.broadcast_to(value, rows + np.shape(value))
            for one, value in zip(operands, values, strict=True)
        ]
        if function in _PRODUCTS:
            return _product(values[0], values[1], len(rows))
        axis = options.get("axis", 0)
        return function(values, **options | {"axis": axis + len(rows) * (axis >= 0)})
    if rows and len(values) > 1:
        values = _aligned(operands, values)
    if function in _ARITHMETIC and getattr(values[0], "dtype", None) == np.bool_:
        values[0] = 1.0 * values[0]
    return function(*values, **options)[()]


def _aligned(operands: Operands, values: list[Array]) -> list[Array]:
    """With new axes after that of rows, so that each row's values broadcast as they would alone."""
    pairs = [(callable(one), value) for one, value in zip(operands, values, strict=True)]
    most = max(getattr(value, "ndim", 0) + (not has_rows) for has_rows, value in pairs)
    return [
        value[:, *[None] * (most - value.ndim)] if has_rows and value.ndim < most else value
        for has_rows, value in pairs
    ]


def _reduced(function: Callable[..., Array], value: Array, front: int, options: Options) -> Array:
    if (axis := options.pop("axis", None)) is None:
        if value.ndim != front + 1:
            value = value.reshape(*value.shape[:front], math.prod(value.shape[front:]))
        return function(value, axis=-1, **options)
    own = np.lib.array_utils.normalize_axis_tuple(axis, value.ndim - front)
    axes = tuple(one + front for one in own)
    return function(value, axis=axes if isinstance(axis, tuple) else axes[0], **options)


def _product(a: Array, b: Array, front: int) -> Array:
    """Of vectors and matrices."""
    dimensions = a.ndim - front, b.ndim - front
    if not set(dimensions) <= {1, 2}:
        raise ValueError("a product of terms takes vectors or matrices: for a number, use *")
    left, right = ("j", "ij")[dimensions[0] - 1], ("j", "jk")[dimensions[1] - 1]
    return np.einsum(f"...{left},...{right}->...{(left + right).replace('j', '')}", a, b)


def index(value: Array, front: int, key: Operands) -> Array:
    """`value[key]` in each row."""
    if not front or all(isinstance(part, int | slice) for part in key):
        return value[*[slice(None)] * front, *key]
    places = np.arange(math.prod(value.shape[1:])).reshape(value.shape[1:])[key]
    return value.reshape(len(value), -1).take(places, axis=1)
