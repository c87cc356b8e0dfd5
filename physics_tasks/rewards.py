"""`tolerance`: a reward of 1 within bounds that falls smoothly to 0 outside them."""

import functools
import math
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from physics_tasks.arrays import Array, as_array, refuse_where
from physics_tasks.errors import unknown


class _Sigmoid(NamedTuple):
    """`curve(m, u)` falls from 1 at u = 0, with `m` as `math` or `numpy`. `inverse` undoes it."""

    curve: Callable[[ModuleType, Array], Array]
    inverse: Callable[[float], float]
    end: float  # From here on the curve is 0, or below the smallest float.


_SIGMOIDS = {
    "gaussian": _Sigmoid(
        lambda m, u: m.exp(-0.5 * u * u), lambda v: (-2 * math.log(v)) ** 0.5, 40.0
    ),
    "hyperbolic": _Sigmoid(lambda m, u: 1 / m.cosh(u), lambda v: math.acosh(1 / v), 710),
    "long_tail": _Sigmoid(lambda m, u: 1 / (1 + u * u), lambda v: (1 / v - 1) ** 0.5, 1e150),
    "reciprocal": _Sigmoid(lambda m, u: 1 / (1 + u), lambda v: 1 / v - 1, 1e300),
    "tanh_squared": _Sigmoid(
        lambda m, u: 1 - m.tanh(u) ** 2, lambda v: math.atanh((1 - v) ** 0.5), 40
    ),
    "cosine": _Sigmoid(
        lambda m, u: (1 + m.cos(math.pi * u)) / 2, lambda v: math.acos(2 * v - 1) / math.pi, 1
    ),
    "linear": _Sigmoid(lambda m, u: 1 - u, lambda v: 1 - v, 1.0),
    "quadratic": _Sigmoid(lambda m, u: 1 - u * u, lambda v: (1 - v) ** 0.5, 1.0),
}
_NUMBERS = frozenset([float, int, np.float64, np.float32, np.int64, np.int32])


@functools.lru_cache(maxsize=256)
def _fit(name: str, value_at_margin: float) -> tuple[Callable[..., Array], float, float]:
    """The curve, the argument at which it equals `value_at_margin`, and its end."""
    if name not in _SIGMOIDS:
        raise ValueError(unknown("sigmoid", name, _SIGMOIDS))
    curve, inverse, end = _SIGMOIDS[name]
    reaches_zero = end == 1
    if not (0 < value_at_margin < 1 or (reaches_zero and value_at_margin == 0)):
        interval = "[0, 1)" if reaches_zero else "(0, 1)"
        raise ValueError(f"value_at_margin must be in {interval} for {name}, got {value_at_margin}")
    return curve, inverse(value_at_margin), end


def tolerance(
    x: Array,
    bounds: tuple[Array, Array] = (0.0, 0.0),
    margin: Array = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Array:
    """Returns 1 where `x` lies within `bounds`, and less the further outside it is.

    Args:
        x: A number or an array. The bounds and the margin may be arrays that broadcast with it.
        bounds: The lowest and highest value that earn 1. Either may be infinite.
        margin: The distance from the bounds at which the result is `value_at_margin`. With 0, the
            result is 0 everywhere outside them.
        sigmoid: The shape of the fall: "gaussian", "hyperbolic", "long_tail", "reciprocal",
            "tanh_squared", or one that reaches 0: "cosine", "linear", "quadratic".
        value_at_margin: Between 0 and 1. It may be 0 for a sigmoid that reaches it.
    """
    lower, upper = bounds
    plain = type(lower) in _NUMBERS and type(upper) in _NUMBERS and type(margin) in _NUMBERS
    if not (plain and lower <= upper and margin >= 0):
        _check(lower, upper, margin)

    if plain and type(x) in _NUMBERS:
        if not margin:
            return 1.0 if lower <= x <= upper else 0.0
        curve, scale, end = _fit(sigmoid, value_at_margin)
        if lower <= x <= upper:
            return 1.0
        u = float((lower - x if x < lower else x - upper) / margin) * scale
        return curve(math, end if u > end else u)

    x = as_array(x)
    if plain and not margin:
        return ((lower <= x) & (x <= upper)).astype(float)
    curve, scale, end = _fit(sigmoid, value_at_margin)
    if not plain:
        sharp, distance = np.equal(margin, 0), _distance(x, lower, upper)
        smooth = curve(np, np.minimum(distance * (scale / np.where(sharp, 1, margin)), end))
        return np.where(sharp, distance == 0, smooth)
    if lower == upper:
        distance = abs(x - lower if lower else x)
    elif upper == math.inf and lower > -math.inf:
        distance = np.maximum(lower - x, 0.0)
    elif math.isfinite(upper - lower):
        distance = np.maximum(np.maximum(lower - x, x - upper), 0.0)
    else:
        distance = _distance(x, lower, upper)
    return curve(np, np.minimum(distance * (scale / margin), end))


def _check(lower: Array, upper: Array, margin: Array) -> None:
    rule = "the lower bound must not exceed the upper"
    refuse_where(np.greater(lower, upper), rule, lower, upper)
    refuse_where(np.less(margin, 0), "margin must not be negative", margin)


def _distance(x: np.ndarray, lower: Array, upper: Array) -> np.ndarray:
    """How far `x` is outside the bounds. An infinite `x` is within an infinite bound."""
    nearest = np.minimum(np.maximum(x, lower), upper)
    return abs(np.subtract(x, nearest, out=np.zeros(np.shape(nearest)), where=x != nearest))
