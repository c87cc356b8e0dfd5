"""`Term`: a plain function with its settings, which can be weighted, combined and pickled."""

import functools
import inspect
import numbers
import operator
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.objects import Code
from physics_tasks.physics.physics import Physics

Settings = ParamSpec("Settings")

# Anything that reads a number or an array from the physics, with `batch_shape` in front.
Reader = Callable[[Physics], Array]


class Term(Code):
    """A function of the physics. `weight * term`, `term < limit` and `term > limit` are terms."""

    __slots__ = ("_args", "_function", "_kwargs", "_maker")

    def __init__(self, maker: Any, args: tuple[Any, ...], kwargs: dict[str, object]) -> None:
        self._maker, self._function = maker, maker.__wrapped__
        self._args, self._kwargs = args, kwargs

    def __call__(self, physics: Physics) -> Array:
        return self._function(physics, *self._args, **self._kwargs)

    def __mul__(self, weight: float) -> "Term":
        return _weighted(self, weight) if isinstance(weight, numbers.Real) else NotImplemented

    __rmul__ = __mul__

    def __neg__(self) -> "Term":
        return self * -1.0

    def __lt__(self, limit: float) -> "Term":
        return _below(self, limit) if isinstance(limit, numbers.Real) else NotImplemented

    def __gt__(self, limit: float) -> "Term":
        return -self < -limit if isinstance(limit, numbers.Real) else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError(
            f"{self} has no value until it is called with the physics. In place of `a or b` or "
            "`low < term < high`, list several terminations, or write a function"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._maker, self._args, self._kwargs)

    def __repr__(self) -> str:
        settings = [*map(repr, self._args), *(f"{k}={v!r}" for k, v in self._kwargs.items())]
        return f"{self._maker.__name__}({', '.join(settings)})"


def term(function: Callable[Concatenate[Physics, Settings], Array]) -> Callable[Settings, Term]:
    """Decorates `function(physics, *settings)`, so that `function(*settings)` makes a `Term`."""

    @functools.wraps(function)
    def maker(*args: Settings.args, **kwargs: Settings.kwargs) -> Term:
        name = function.__name__
        if args and isinstance(args[0], Physics):
            raise TypeError(f"{name} makes a term from its settings: write {name}(...)(physics)")
        try:
            inspect.signature(function).bind(None, *args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{name}(): {error}") from None
        return Term(maker, args, kwargs)

    return maker


@term
def _scaled(physics: Physics, reader: Reader, weight: float) -> Array:
    return weight * reader(physics)


@term
def _below(physics: Physics, reader: Reader, limit: float) -> Array:
    return reader(physics) < limit


def one_number(physics: Physics, reader: Reader, role: str) -> Array:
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
    values = [1.0 * one_number(physics, part, f"the part {name!r}") for name, part in parts.items()]
    return functools.reduce(combine, values)


class Combination(Term):
    """A sum or product whose parts have names."""

    __slots__ = ()

    def parts(self, physics: Physics) -> dict[str, Array]:
        """Each part's value, with those of a nested combination as "outer/inner" after it."""
        values = {}
        for name, part in self._args[1].items():
            values[name] = 1.0 * part(physics)
            if isinstance(part, Combination):
                values |= {f"{name}/{inner}": v for inner, v in part.parts(physics).items()}
        return values


def _weighted(reader: Reader, weight: float) -> Term:
    """The weight goes to each part of a sum, or the first of a product, so that they stay named."""
    if not isinstance(reader, Combination):
        return _scaled(reader, weight)
    combine, parts = reader._args
    chosen = list(parts)[: None if combine is operator.add else 1]
    return combination(combine, parts | {name: _weighted(parts[name], weight) for name in chosen})


def combination(combine: Callable[..., Array], parts: dict[str, Reader]) -> Combination:
    """Joins named terms by `operator.add` or `operator.mul`."""
    if not parts:
        raise ValueError("a sum or product needs parts, given as name=term")
    for name, part in parts.items():
        if not callable(part):
            raise TypeError(
                f"the part {name!r} must be a function of the physics, got {part!r}: for a "
                "fixed number, use terms.constant"
            )
    return Combination(_combined, (combine, parts), {})
