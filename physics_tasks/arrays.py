"""Maths on trailing axes, so that one expression serves one environment or a batch.

Each function takes arrays of shape `batch_shape + item_shape`. A lone vector takes a shortcut,
since NumPy's reductions cost more than a small model's physics.
"""

import math
from typing import Any, TypeAlias

import numpy as np

# A NumPy array, or the scalar that it shrinks to in a single environment.
Array: TypeAlias = Any


def dot(a: Array, b: Array) -> Array:
    """The dot product over the last axis."""
    if a.ndim == 1 == b.ndim:
        return a.dot(b)
    return np.einsum("...i,...i->...", a, b)


def norm(x: Array) -> Array:
    """The Euclidean length over the last axis."""
    if x.ndim == 1:
        return np.float64(math.sqrt(x.dot(x)))
    return np.sqrt(dot(x, x))


def unit(x: Array) -> Array:
    """`x` scaled to length 1 over the last axis."""
    return x / norm(x)[..., None]


def total(x: Array) -> Array:
    """The sum over the last axis."""
    return sum(x.tolist()) if x.ndim == 1 else np.einsum("...i->...", x)


def mean(x: Array) -> Array:
    """The mean over the last axis."""
    return total(x) / x.shape[-1]


def smallest(x: Array) -> Array:
    """The minimum over the last axis."""
    return min(x.tolist()) if x.ndim == 1 else np.ascontiguousarray(np.moveaxis(x, -1, 0)).min(0)


def component(x: Array, index: int) -> Array:
    """One element of the last axis: a value, where `x[..., index]` is a live view of a vector."""
    return x[index] if x.ndim == 1 else x[..., index]


def join(*vectors: Array) -> Array:
    """The vectors end to end."""
    return np.concatenate(vectors, axis=-1)


def ravel(x: Array) -> Array:
    """The last two axes as one, row by row."""
    return x.ravel() if x.ndim == 2 else x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def in_frame(vector: Array, xmat: Array) -> Array:
    """A world vector, `(..., 3)`, along the axes of a MuJoCo orientation, `(..., 9)`."""
    if vector.ndim == 1 == xmat.ndim:
        return vector.dot(xmat.reshape(3, 3))
    return all_in_frame(vector[..., None, :], xmat)[..., 0, :]


def all_in_frame(vectors: Array, xmat: Array) -> Array:
    """Several world vectors, `(..., k, 3)`, along the axes of one orientation, `(..., 9)`."""
    return vectors @ xmat.reshape(*xmat.shape[:-1], 3, 3)
