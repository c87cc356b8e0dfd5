"""`tolerance` of a single number, without the arrays that dm_control makes for it.

Ours would be quicker still, but rounds differently, and a learner's run would not repeat.
"""

import functools

import numpy as np
from dm_control.utils import rewards

from physics_tasks.adapters.dm_patch.imports import swap
from physics_tasks.arrays import Array

_theirs = rewards.tolerance
_DOUBLES = frozenset([float, int, np.float64])


@functools.wraps(_theirs)
def _tolerance(
    x: Array,
    bounds: tuple[Array, Array] = (0.0, 0.0),
    margin: Array = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Array:
    lower, upper = bounds
    is_plain = _DOUBLES.issuperset((type(x), type(lower), type(upper), type(margin)))
    if not (is_plain and lower <= upper and margin >= 0):
        return _theirs(x, bounds, margin, sigmoid, value_at_margin)
    outside = 0.0
    if margin:  # Even within the bounds, since this also checks the arguments.
        distance = np.float64(lower - x if x < lower else x - upper)
        outside = float(rewards._sigmoids(distance / margin, value_at_margin, sigmoid))
    return 1.0 if lower <= x <= upper else outside


def apply() -> None:
    swap(rewards, "tolerance", _tolerance)
