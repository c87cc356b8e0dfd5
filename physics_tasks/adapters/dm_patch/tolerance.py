"""Our `tolerance`, for the arguments on which it agrees with dm_control's to rounding."""

import functools
import math

import numpy as np
from dm_control.utils import rewards as their_rewards

from physics_tasks import rewards
from physics_tasks.adapters.dm_patch.imports import swap
from physics_tasks.arrays import Array

_theirs = their_rewards.tolerance
_DOUBLES = frozenset([float, int, np.float64])  # With float32, dm_control computes in float32.


@functools.wraps(_theirs)
def _tolerance(
    x: Array,
    bounds: tuple[Array, Array] = (0.0, 0.0),
    margin: Array = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Array:
    lower, upper = bounds
    if _DOUBLES.issuperset((type(lower), type(upper), type(margin), type(value_at_margin))):
        try:
            if type(x) in _DOUBLES:
                if math.isfinite(x):
                    return float(rewards.tolerance(x, bounds, margin, sigmoid, value_at_margin))
            elif type(x) is np.ndarray and x.dtype == float and x.ndim and np.isfinite(x).all():
                return rewards.tolerance(x, bounds, margin, sigmoid, value_at_margin)
        except (TypeError, ValueError):
            pass  # dm_control says it in its own words.
    return _theirs(x, bounds, margin, sigmoid, value_at_margin)


def apply() -> None:
    swap(their_rewards, "tolerance", _tolerance)
