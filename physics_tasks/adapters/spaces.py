"""`dm_env` specs as Gymnasium spaces."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from dm_env import specs

from physics_tasks.errors import needs_extra

with needs_extra("gymnasium"):
    from gymnasium import spaces

_MOST_CHOICES = 2**31  # A wider range is a quantity, and its count may overflow.


def to_space(spec: Any) -> spaces.Space:
    """The space of the values that a spec, or a mapping or sequence of specs, describes.

    A bounded signed integer is `Discrete`, and a vector of them `MultiDiscrete`. Every other array
    is a `Box`. A `Dict` keeps the order of the keys.
    """
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, to_space(part)) for key, part in spec.items()])
    if isinstance(spec, list | tuple):
        return spaces.Tuple([to_space(part) for part in spec])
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
    low: Any
    high: Any
    if isinstance(spec, specs.BoundedArray):
        low, high = spec.minimum, spec.maximum
        if spec.dtype.kind == "f":
            # MuJoCo's ±1e10 means "unlimited". Taken for a range, it makes samples that diverge.
            low = np.where(low == -mujoco.mjMAXVAL, -np.inf, low)
            high = np.where(high == mujoco.mjMAXVAL, np.inf, high)
    elif spec.dtype.kind in "iu":
        low, high = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    else:
        low, high = (-np.inf, np.inf) if spec.dtype.kind == "f" else (False, True)
    return np.full(spec.shape, low, spec.dtype), np.full(spec.shape, high, spec.dtype)


def to_element(space: spaces.Space, value: Any) -> Any:
    """A value, or a batch of them, in the containers and types that Gymnasium expects."""
    if isinstance(space, spaces.Dict):
        return {key: to_element(part, value[key]) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(to_element, space.spaces, value))
    array = np.asarray(value, space.dtype)
    return array[()] if isinstance(space, spaces.Discrete) else array


def unbounded(*shape: int) -> spaces.Box:
    """Any float32 array of this shape."""
    return spaces.Box(-np.inf, np.inf, shape, np.float32)
