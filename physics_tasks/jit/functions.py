"""Functions of traced numbers."""

import math
from collections.abc import Sequence

from physics_tasks.jit.graph import current
from physics_tasks.jit.values import Int, Mask, Number, Real, Whole

_PI_PARTS = (3.141592653589793, 1.2246467991473532e-16)  # Their sum is π to 32 digits.
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(11)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(11)]


def where(condition: Mask, yes: Number, no: Number) -> Real:
    """In each lane, one of two numbers. The other may be NaN."""
    yes, no = Real.of(yes).rounded(), Real.of(no).rounded()
    if condition.constant is not None or yes.node.key == no.node.key:
        return no if condition.never else yes
    return Real(current().pure("select", "real", condition.node, yes.node, no.node))


def either(condition: Mask, yes: Whole, no: Whole) -> Int:
    """`where` for integers, on a condition that all lanes share."""
    yes, no = Int.of(yes), Int.of(no)
    if condition.constant is not None:
        return no if condition.never else yes
    return Int(current().pure("select", "int", condition.node, yes.node, no.node))


def minimum(a: Number, b: Number) -> Real:
    a, b = Real.of(a), Real.of(b)
    return where(Mask.of(True) if b.constant == math.inf else a < b, a, b)


def maximum(a: Number, b: Number) -> Real:
    a, b = Real.of(a), Real.of(b)
    return where(Mask.of(True) if b.constant == -math.inf else a > b, a, b)


def clip(x: Number, low: Number, high: Number) -> Real:
    return minimum(maximum(x, low), high)


def sqrt(x: Real) -> Real:
    return x.call("sqrt", math.sqrt)


def floor(x: Real) -> Real:
    return x.call("floor", math.floor)


def exp(x: Real) -> Real:
    return x.call("exp", math.exp)


def atan2(y: Real, x: Real) -> Real:
    return y.call("atan2", math.atan2, x)


def power(x: Real, exponent: Real) -> Real:
    """It is quick for a constant exponent of 1 or 2. Any other is computed lane by lane."""
    general = x.call("pow", math.pow, exponent)
    return where(exponent.equals(1), x, where(exponent.equals(2), x * x, general))


def nearest(x: Real) -> Real:
    """The nearest whole number, for |x| < 2⁵¹: a sum that large has no bits for a fraction."""
    return (x + 1.5 * 2**52) - 1.5 * 2**52


def polynomial(coefficients: Sequence[Number], x: Real) -> Real:
    """c₀ + c₁ x + c₂ x² + ..."""
    total = Real.of(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = Real.of(coefficient).rounded() + total * x
    return total


def sincos(angle: Real) -> tuple[Real, Real]:
    """The sine and the cosine, to 3e-16: Taylor's series at angle - k π, times (-1)ᵏ."""
    half_turns = nearest(angle * (1 / math.pi))
    rest = angle - half_turns * _PI_PARTS[0] - half_turns * _PI_PARTS[1]
    sign = 1 - 2 * abs(half_turns - 2 * nearest(half_turns * 0.5))
    square = rest * rest
    sine, cosine = sign * rest * polynomial(_SINE, square), sign * polynomial(_COSINE, square)
    return sine.rounded(), cosine.rounded()
