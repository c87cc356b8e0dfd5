"""Terms that give one number, and their sums and products. `terms` exports them."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.readings import locate, rotation
from physics_tasks.compose.term import Reader, Term, term
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics
from physics_tasks.rewards import tolerance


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
    **shape: Any,
) -> Array:
    """1 while a term lies between two bounds, and falling outside them, as `rewards.tolerance`."""
    return tolerance(reader(physics), (low, high), margin, **shape)


@term
def near(
    physics: Physics, part: str, other: str, radius: float = 0, margin: float = 1, **shape: Any
) -> Array:
    """1 while two parts are within `radius` of each other, and 0.1 at `margin` metres more."""
    gap = arrays.distance(locate(physics, part), locate(physics, other))
    return tolerance(gap, (0, radius), margin, **shape)


@term
def upright(physics: Physics, part: str) -> Array:
    """(1 + cos tilt) / 2 of a part's z axis: 1 upright, 0.5 on its side and 0 upside down."""
    return (1 + rotation(physics, part)[..., 8]) / 2


@per_model
def _control_limits(model: Model, entity: str | None) -> tuple[np.ndarray, ...]:
    raw, chosen = model.ptr, names.controls(model, entity)
    limits = np.where(raw.actuator_ctrllimited[:, None], raw.actuator_ctrlrange, (-np.inf, np.inf))
    return chosen, *limits[chosen].T


@term
def effort(physics: Physics, entity: str | None = None) -> Array:
    """The sum of the squares of an entity's controls, or of all, each clamped as MuJoCo does."""
    chosen, low, high = _control_limits(physics.model, entity)
    applied = np.minimum(np.maximum(physics.data.ctrl.take(chosen, axis=-1), low), high)
    return arrays.dot(applied, applied)


def one_a_row(physics: Physics, reader: Reader, role: str) -> Array:
    """A term's value, which must be one number for each environment."""
    value = reader(physics)
    if getattr(value, "shape", ()) != physics.batch_shape:
        raise ValueError(
            f"{role} has shape {np.shape(value)}, not {physics.batch_shape}: it needs one number "
            "for each environment. Index from the end and reduce over axis=-1; for a fixed "
            "number, use terms.constant"
        )
    return value


@term
def _combined(
    physics: Physics, combine: Callable[[Array, Array], Array], parts: Mapping[str, Reader]
) -> Array:
    # As floats, since NumPy's sum of two booleans is their `or`.
    values = [1.0 * one_a_row(physics, part, f"the part {name!r}") for name, part in parts.items()]
    return functools.reduce(combine, values)


class Combination(Term):
    """A sum or product whose parts have names."""

    __slots__ = ()

    def parts(self, physics: Physics) -> dict[str, Array]:
        """Each part's value, with those of a nested combination as "outer/inner" after it."""
        values = {}
        for name, part in self._args[1].items():
            values[name] = 1.0 * part(physics)
            if isinstance(part, Term):
                values |= {f"{name}/{inner}": v for inner, v in part.parts(physics).items()}
        return values

    def __mul__(self, weight: float) -> Term:
        """Weights each part of a sum, or the first of a product, so that they stay named."""
        combine, parts = self._args
        weighted = list(parts)[: None if combine is operator.add else 1]
        return _combination(combine, parts | {k: _as_term(parts[k]) * weight for k in weighted})

    __rmul__ = __mul__


@term
def _called(physics: Physics, reader: Reader) -> Array:
    return reader(physics)


def _as_term(reader: Reader) -> Term:
    return reader if isinstance(reader, Term) else _called(reader)


def _combination(combine: Callable[..., Array], parts: dict[str, Reader]) -> Combination:
    if not parts:
        raise ValueError("a sum or product needs parts, given as name=term")
    for name, part in parts.items():
        if not callable(part):
            raise TypeError(
                f"the part {name!r} must be a function of the physics, got {part!r}: for a "
                "fixed number, use terms.constant"
            )
    return Combination(_combined, (combine, parts), {})


def total(**parts: Reader) -> Combination:
    """The sum of named terms, as in `total(speed=speed, effort=-0.1 * effort())`."""
    return _combination(operator.add, parts)


def product(**parts: Reader) -> Combination:
    """The product of named terms."""
    return _combination(operator.mul, parts)
