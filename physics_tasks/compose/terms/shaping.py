"""Terms that are made of other terms."""

import math
import operator

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose.term import Combination, Reader, combination, term
from physics_tasks.compose.terms.frames import locate
from physics_tasks.physics.physics import Physics
from physics_tasks.rewards import tolerance


def _flat(physics: Physics, reader: Reader) -> Array:
    return arrays.as_array(reader(physics)).reshape(*physics.batch_shape, -1)


@term
def joined(physics: Physics, *readers: Reader) -> Array:
    """Several terms as one vector of floats."""
    return np.concatenate([_flat(physics, reader) for reader in readers], axis=-1, dtype=float)


@term
def constant(physics: Physics, value: float) -> Array:
    """The same number at every step."""
    return np.full(physics.batch_shape, float(value))[()]


@term
def within(
    physics: Physics,
    reader: Reader,
    low: float = -math.inf,
    high: float = math.inf,
    margin: float = 0,
    *,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Array:
    """1 while a term lies between two bounds, and falling outside them, as `rewards.tolerance`."""
    return tolerance(reader(physics), (low, high), margin, sigmoid, value_at_margin)


def _point(physics: Physics, given: str | Reader | Array) -> Array:
    if isinstance(given, str):
        return locate(physics, given)
    return _flat(physics, given) if callable(given) else np.ravel(given)


@term
def near(
    physics: Physics,
    part: str | Reader,
    other: str | Reader | Array,
    radius: float = 0,
    margin: float = 1,
    *,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Array:
    """1 while two things are within `radius` of each other, and 0.1 at `margin` more.

    Each is a part, which stands for its position, or a term. The second may be fixed numbers.
    `sigmoid` and `value_at_margin` are those of `rewards.tolerance`.
    """
    first, second = _point(physics, part), _point(physics, other)
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(
            f"near() compares vectors of one length, and {part} has {first.shape[-1]} numbers "
            f"where {other} has {second.shape[-1]}"
        )
    return tolerance(arrays.distance(first, second), (0, radius), margin, sigmoid, value_at_margin)


def total(**parts: Reader) -> Combination:
    """The sum of named terms, as in `total(speed=speed, effort=-0.1 * effort())`."""
    return combination(operator.add, parts)


def product(**parts: Reader) -> Combination:
    """The product of named terms."""
    return combination(operator.mul, parts)
