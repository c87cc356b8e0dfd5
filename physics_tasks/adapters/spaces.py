"""`dm_env` specs as Gymnasium spaces."""

import functools
from collections.abc import Callable

import numpy as np
from dm_env import specs

from physics_tasks.arrays import Array
from physics_tasks.errors import needs_extra
from physics_tasks.physics.action_specs import limits
from physics_tasks.tree import Tree, joined, map_leaves

with needs_extra("gymnasium"):
    from gymnasium import spaces

Converter = Callable[[Tree], Tree]

_MOST_CHOICES = 2**31  # A wider range is a quantity, and its count may overflow.


def to_space(spec: Tree) -> spaces.Space:
    """The space of the values that a spec, or a mapping or sequence of specs, describes.

    A bounded signed integer is `Discrete`, and a vector of them `MultiDiscrete`. Every other array
    is a `Box`. A `Dict` keeps the order of the keys.
    """
    return map_leaves(_array_space, spec, mapping=spaces.Dict, sequence=spaces.Tuple)


def _array_space(spec: specs.Array) -> spaces.Space:
    if not isinstance(spec, specs.Array) or spec.dtype.kind not in "fiub":
        raise TypeError(f"no Gymnasium space matches {spec!r}: it must be a spec of numbers")
    if isinstance(spec, specs.DiscreteArray):
        return spaces.Discrete(spec.num_values)
    low, high = _bounds(spec)
    choices = isinstance(spec, specs.BoundedArray) and spec.dtype.kind == "i" and low.ndim <= 1
    if choices and (high - 1.0 * low < _MOST_CHOICES).all():
        counts = high.astype(np.int64) - low + 1
        if low.ndim == 0:
            return spaces.Discrete(int(counts), start=int(low))
        return spaces.MultiDiscrete(counts, start=low)
    return spaces.Box(low, high, spec.shape, spec.dtype)


def _bounds(spec: specs.Array) -> tuple[np.ndarray, np.ndarray]:
    low: Array
    high: Array
    if spec.dtype.kind == "f":
        low, high = limits(spec)  # Samples from a range of ±1e10 would diverge.
    elif isinstance(spec, specs.BoundedArray):
        low, high = spec.minimum, spec.maximum
    elif spec.dtype.kind in "iu":
        low, high = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    else:
        low, high = False, True
    return np.full(spec.shape, low, spec.dtype), np.full(spec.shape, high, spec.dtype)


def converter(spec: Tree) -> Converter:
    """Gives a spec's values, or a batch of them, the containers and types of Gymnasium's."""
    return joined(_array_converter, spec)


def _array_converter(spec: specs.Array) -> Converter:
    space = _array_space(spec)
    convert = _to_scalar if type(space) is spaces.Discrete else np.asarray
    return functools.partial(convert, dtype=space.dtype)


def _to_scalar(value: Array, dtype: np.dtype | None) -> Array:
    return np.asarray(value, dtype)[()]


def unbounded(*shape: int) -> spaces.Box:
    """Any float32 array of this shape."""
    return spaces.Box(-np.inf, np.inf, shape, np.float32)
