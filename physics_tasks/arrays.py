"""Maths on trailing axes, so that one expression serves one environment or a batch.

Each function takes arrays of shape `batch_shape + item_shape`. A lone vector takes a shortcut,
since NumPy's reductions cost more than a small model's physics.
"""

import functools
import math
from typing import Any, TypeAlias

import numpy as np

# A NumPy array, or the scalar that it shrinks to in a single environment.
Array: TypeAlias = Any

_NUMBERS = frozenset([float, int, bool, np.float64])


def as_array(x: object) -> Array:
    """`np.asarray`, but an array of any kind stays what it is: it may be a traced one."""
    return x if isinstance(x, np.ndarray) else np.asarray(x)


def refuse_where(wrong: Array, rule: str, *values: Array) -> None:
    """Raises `ValueError` if any of these is true. A traced array does so once it is known."""
    if hasattr(wrong, "refuse"):
        wrong.refuse(ValueError(rule))
    elif np.count_nonzero(wrong):
        raise ValueError(f"{rule}, got {' and '.join(map(str, values))}")


def components(x: Array) -> list[Array]:
    """The last axis taken apart, as in `x, y, z = components(position)`: floats, or columns."""
    return x.tolist() if x.ndim == 1 else [x[..., i] for i in range(x.shape[-1])]


def vector(*numbers: Array) -> Array:
    """The numbers side by side on a new last axis, which is the reverse of `components`."""
    return np.array(numbers) if type(numbers[0]) in _NUMBERS else np.stack(numbers, axis=-1)


def join(*vectors: Array) -> Array:
    """The vectors end to end."""
    return np.concatenate(vectors, -1)


def clip(x: Array, low: Array, high: Array) -> Array:
    """`np.clip`, in a third of its time on a small array."""
    return np.minimum(np.maximum(x, low), high)


def dot(a: Array, b: Array) -> Array:
    """The dot product over the last axis."""
    if a.ndim == 1 == b.ndim:
        return a.dot(b)
    return np.einsum("...i,...i->...", a, b)


def norm(x: Array) -> Array:
    """The Euclidean length over the last axis."""
    return math.hypot(*x.tolist()) if x.ndim == 1 else np.sqrt(dot(x, x))


def distance(a: Array, b: Array) -> Array:
    """The Euclidean distance over the last axis."""
    return math.dist(a.tolist(), b.tolist()) if a.ndim == 1 == b.ndim else norm(a - b)


def unit(x: Array) -> Array:
    """`x` scaled to length 1. A lone vector is rounded exactly as by `np.linalg.norm`."""
    return x / np.sqrt(dot(x, x))[..., None]


def total(x: Array) -> Array:
    """The sum over the last axis."""
    return sum(x.tolist()) if x.ndim == 1 else np.einsum("...i->...", x)


def mean(x: Array) -> Array:
    """The mean over the last axis."""
    return total(x) / x.shape[-1]


def least(numbers: list[Array]) -> Array:
    """The minimum of several numbers, in each row."""
    return min(numbers) if type(numbers[0]) is float else functools.reduce(np.minimum, numbers)


def most(numbers: list[Array]) -> Array:
    """The maximum of several numbers, in each row."""
    return max(numbers) if type(numbers[0]) is float else functools.reduce(np.maximum, numbers)


def ravel(x: Array) -> Array:
    """The last two axes as one, row by row."""
    return x.ravel() if x.ndim == 2 else x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def in_frame(world: Array, xmat: Array) -> Array:
    """A world vector, `(..., 3)`, along the axes of a MuJoCo orientation, `(..., 9)`."""
    if world.ndim == 1 == xmat.ndim:
        return world.dot(xmat.reshape(3, 3))
    return all_in_frame(world[..., None, :], xmat)[..., 0, :]


def all_in_frame(vectors: Array, xmat: Array) -> Array:
    """Several world vectors, `(..., k, 3)`, along the axes of one orientation, `(..., 9)`."""
    if xmat.ndim == 1:
        return vectors.dot(xmat.reshape(3, 3))
    return vectors @ xmat.reshape(*xmat.shape[:-1], 3, 3)
