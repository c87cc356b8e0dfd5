"""Settings that are a number or a range to draw from."""

import math
import numbers
from typing import TypeAlias

Range: TypeAlias = float | tuple[float, float]


def as_range(name: str, given: object, least: float = -math.inf) -> tuple[float, float]:
    """`(low, high)`. One number is both.

    Raises:
        ValueError: Unless they are finite, in order, and from `least` up.
    """
    pair = (given, given) if isinstance(given, numbers.Real) else given
    try:
        low, high = (float(end) for end in pair if isinstance(end, numbers.Real))  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        low = high = math.nan
    if not (least <= low <= high and math.isfinite(high - low)):
        bound = "" if math.isinf(least) else f" from {least:g} up"
        raise ValueError(f"{name} takes a number or a range (low, high){bound}, got {given!r}")
    return low, high
