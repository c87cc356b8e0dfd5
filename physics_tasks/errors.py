"""The package's exceptions, and the wording of errors about bad arguments."""

import contextlib
import difflib
import math
import numbers
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

Range: TypeAlias = float | tuple[float, float]

_MOST_NAMES_LISTED = 20


class PhysicsError(RuntimeError):
    """The simulation diverged, or MuJoCo could not go on with it."""


class RefusalError(ValueError):
    """Something that a program did cannot take effect. It says what, and what to do instead."""

    def __init__(self, finding: str, remedy: str) -> None:
        super().__init__(finding, remedy)
        self.finding, self.remedy = finding, remedy

    def __str__(self) -> str:
        return f"{self.finding}: {self.remedy}"


class ImpossibleEditError(RefusalError):
    """A compiled model cannot take the value that was written to it."""


class UndeclaredEditError(RefusalError):
    """A model field was written that the rows of a batch share."""


class SharedStateError(RefusalError):
    """A task keeps state where a batch or a snapshot cannot follow it."""


def unknown(kind: str, name: object, known: Iterable[str], nearest: str | None = None) -> str:
    """Words the error for a `name` that is not among `known`, suggesting the nearest."""
    names = list(dict.fromkeys(filter(None, known)))
    folded = {candidate.lower(): candidate for candidate in names}
    for close in difflib.get_close_matches(str(name).lower(), folded, n=1, cutoff=0.5):
        nearest = nearest or folded[close]
    message = f"unknown {kind} {name!r}"
    message += f"; did you mean {nearest!r}?" if nearest else "."
    if not names:
        return f"{message} There are none."
    listed = ", ".join(names[:_MOST_NAMES_LISTED])
    rest = len(names) - _MOST_NAMES_LISTED
    return f"{message} Choose from: {listed}" + (f" and {rest} more" if rest > 0 else "")


def type_name(value: object) -> str:
    """The name of a value's class with its module, since libraries share names such as Task."""
    return f"{type(value).__module__}.{type(value).__name__}"


def require_count(name: str, value: object, least: int = 1) -> int:
    """Returns `value` as an `int`, or raises `ValueError` unless it is one from `least` up."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, got {value!r}")
    return int(value)


def require_flags(**flags: object) -> None:
    """Raises `ValueError` unless each is true or false."""
    for name, value in flags.items():
        if value not in (True, False):
            raise ValueError(f"{name} must be True or False, got {value!r}")


def require_range(name: str, given: object, least: float = -math.inf) -> tuple[float, float]:
    """Returns `(low, high)`, of which one number is both.

    Raises:
        ValueError: Unless they are finite, in order, and from `least` up.
    """
    pair = (given, given) if isinstance(given, numbers.Real) else given
    ends = list(pair) if isinstance(pair, tuple | list | np.ndarray) else []
    if len(ends) == 2 and all(isinstance(end, numbers.Real) for end in ends):
        low, high = map(float, ends)
        if least <= low <= high and math.isfinite(high - low):
            return low, high
    bound = "" if math.isinf(least) else f" from {least:g} up"
    raise ValueError(f"{name} takes a number or a range (low, high){bound}, got {given!r}")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> float:
    """Returns `value` as a `float`, or raises `ValueError` unless it is finite and above 0."""
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        wanted = "from 0 up" if or_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {wanted}, got {value!r}")
    return number


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional dependency: says how to install it, if it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. It comes with the {extra} extra: in a clone of physics_tasks, run "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from None
