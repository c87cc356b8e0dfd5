"""Actions of any spec as flat vectors within ±1, which can be searched and smoothed."""

import math
from collections.abc import Callable

import numpy as np
from dm_env import specs

from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.tree import Tree, map_leaves


class UnitActions:
    """Maps -1 to each action's lower bound and 1 to its upper. Discrete values get equal shares.

    Attributes:
        zero: The vector of the action nearest to zero.
    """

    def __init__(self, spec: Tree) -> None:
        self.zero = np.zeros(0)
        self._decoders = map_leaves(self._add, spec)

    def _add(self, spec: specs.Array) -> Callable[[np.ndarray], np.ndarray]:
        low, high = usable_bounds(spec)
        discrete = spec.dtype.kind != "f"
        span = high - low + discrete
        share = (np.clip(0, low, high) - low + discrete / 2) / np.where(span > 0, span, 1)
        part = slice(len(self.zero), len(self.zero) + math.prod(spec.shape))
        self.zero = np.append(self.zero, 2 * share - 1)
        is_unit = not discrete and bool(np.all(low == -1) and np.all(high == 1))

        def decode(units: np.ndarray) -> np.ndarray:
            own = units[..., part].reshape(units.shape[:-1] + spec.shape)
            if is_unit:
                return own.astype(spec.dtype, copy=False)
            values = low + span * (own + 1) / 2
            return np.minimum(np.floor(values) if discrete else values, high).astype(spec.dtype)

        return decode

    def decode(self, units: np.ndarray) -> Tree:
        """The action for a vector, or for an array of them."""
        return map_leaves(lambda decode: decode(units), self._decoders)
