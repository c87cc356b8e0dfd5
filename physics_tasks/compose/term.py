"""`term`: gives a plain function its settings, and keeps the result picklable."""

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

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

    def parts(self, physics: Physics) -> dict[str, Array]:
        """The values of the named parts that it is made of, if it has any."""
        return {}

    def __mul__(self, weight: float) -> "Term":
        return _scaled(self, weight) if isinstance(weight, numbers.Real) else NotImplemented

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
