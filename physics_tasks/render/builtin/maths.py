"""Vector algebra, and polynomials for the functions that have no vector instruction."""

import math
from collections.abc import Callable, Iterable

from physics_tasks.jit.functions import floor, maximum, minimum, polynomial, sqrt, where
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.records import Items
from physics_tasks.jit.values import Number, Real
from physics_tasks.jit.vectors import dot


def each(function: Callable[..., Real], *vectors: Iterable[Number]) -> Vector:
    """Applies a function of numbers to vectors, component by component."""
    return vector(*map(function, *vectors))


def capped(colour: Vector) -> Vector:
    return vector(*(minimum(channel, 1) for channel in colour))


def normalise(a: Vector) -> Vector:
    return a * (1 / sqrt(maximum(dot(a, a), 1e-36)))


def combined(start: Vector, axes: Items[Vector, Iterable[Number]], q: Vector) -> Vector:
    """start + Σ qᵢ·axes[i]."""
    return start + axes[0] * q[0] + axes[1] * q[1] + axes[2] * q[2]


def rough_log2(x: Real) -> Real:
    """Exact at the powers of two, and linear between them."""
    return Bits.within(x).real() * 2.0**-23 - 127


def _log2(x: Real) -> Real:
    """For x = 2^e·m with m in [√½, √2): e + (2/ln 2)·atanh((m − 1)/(m + 1)), to two terms."""
    exponent = ((Bits.within(x) + 0x004AFB0D) >> 23) - 127
    m = (Bits.within(x) - (exponent << 23)).as_float()
    s = (m - 1) / (m + 1)
    return exponent.real() + s * polynomial([2.8853901, 0.9617967], s * s)


def power(base: Real, exponent: Real) -> Real:
    """2^(exponent·log2 base) for a base in [0, 1], with 2^fraction by Taylor's series."""
    # The floor keeps later products clear of denormal numbers, which are slow.
    y = maximum(_log2(maximum(base, 1e-20)) * exponent, -30)
    whole = floor(y + 0.5)
    series = polynomial([1, 0.6931472, 0.2402265, 0.0555041], y - whole)
    return (Bits.within(series) + (Bits.truncated(whole) << 23)).as_float()


def turns(y: Real, x: Real) -> Real:
    """atan2(y, x)/2π, by the polynomial of Abramowitz and Stegun 4.4.47 on the first octant."""
    r = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    angle = r * polynomial([0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351], r * r)
    angle = angle * (0.5 / math.pi)
    angle = where(abs(y) > abs(x), 0.25 - angle, angle)
    angle = where(x < 0, 0.5 - angle, angle)
    return where(y < 0, -angle, angle)


def cosine(degrees: Real) -> Real:
    """Of an angle of up to 180°, by Taylor's series."""
    angle = degrees * (math.pi / 180)
    return polynomial([(-1) ** n / math.factorial(2 * n) for n in range(9)], angle * angle)
