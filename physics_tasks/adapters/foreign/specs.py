"""Gymnasium's and gym's spaces as `dm_env` specs. Their classes have the same names."""

import collections
from typing import Any

import numpy as np
from dm_env import specs

from physics_tasks.tree import Tree, map_leaves


def to_spec(space: Any) -> Tree:
    """The spec, or the mapping or tuple of specs, of a space's values."""
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Dict" in kinds:
        return collections.OrderedDict((key, to_spec(part)) for key, part in space.spaces.items())
    if "Tuple" in kinds:
        return tuple(map(to_spec, space.spaces))
    if "Box" in kinds:
        return specs.BoundedArray(space.shape, space.dtype, space.low, space.high)
    if "MultiBinary" in kinds:
        return specs.BoundedArray(space.shape, space.dtype, 0, 1)
    start = getattr(space, "start", 0)
    if "MultiDiscrete" in kinds:
        return specs.BoundedArray(space.shape, space.dtype, start, start + space.nvec - 1)
    if "Discrete" not in kinds:
        raise TypeError(
            f"the space {space} is not made of arrays of a fixed shape. These convert: Box, "
            "Discrete, MultiDiscrete, MultiBinary, and a Dict or Tuple of them"
        )
    if start:
        return specs.BoundedArray((), space.dtype, start, start + space.n - 1)
    return specs.DiscreteArray(int(space.n), space.dtype)


def to_native(action: Tree) -> Tree:
    """A checked action as a space would sample it, in arrays that the receiver may keep."""
    return map_leaves(_native_array, action, mapping=dict, sequence=tuple)


def _native_array(array: np.ndarray) -> np.ndarray | int:
    # A whole number is often a key of a table, and an array cannot be.
    return int(array) if array.ndim == 0 and array.dtype.kind == "i" else np.array(array)
