"""Vector algebra, and polynomials for the functions that have no vector instruction."""

import math

from physics_tasks.render.builtin import lanes
from physics_tasks.render.builtin.compilation import inlined
from physics_tasks.render.builtin.lanes import Lanes, Vec, dot, vec, where


@inlined
def cross(a: Vec, b: Vec) -> Vec:
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inlined
def normalise(a: Vec) -> Vec:
    return a * (1.0 / lanes.sqrt(max(dot(a, a), 1e-36)))


@inlined
def log2(x: Lanes) -> Lanes:
    """For x = 2^e·m with m in [√½, √2): e + (2/ln 2)·atanh((m − 1)/(m + 1)), to three terms."""
    exponent = ((lanes.float_bits(x) + 0x004AFB0D) >> 23) - 127
    m = lanes.from_float_bits(lanes.float_bits(x) - (exponent << 23))
    s = (m - 1.0) / (m + 1.0)
    return lanes.to_floats(exponent) + s * (2.8853901 + s * s * (0.9617967 + s * s * 0.5770780))


@inlined
def power(base: Lanes, exponent: float) -> Lanes:
    """2^(exponent·log2 base) for a base in [0, 1], with 2^fraction by Taylor's series."""
    # The floor keeps later products clear of denormal numbers, which are slow.
    y = max(log2(max(base, 1e-20)) * exponent, -30.0)
    whole = lanes.floor(y + 0.5)
    f = y - whole
    series = 1.0 + f * (0.6931472 + f * (0.2402265 + f * (0.0555041 + f * 0.0096181)))
    return lanes.from_float_bits(lanes.float_bits(series) + (lanes.to_ints(whole) << 23))


@inlined
def turns(y: Lanes, x: Lanes) -> Lanes:
    """atan2(y, x)/2π, by the polynomial of Abramowitz and Stegun 4.4.47 on the first octant."""
    r = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30)
    s = r * r
    angle = r * (0.9998660 + s * (-0.3302995 + s * (0.1801410 + s * (s * 0.0208351 - 0.0851330))))
    angle = angle * (0.5 / math.pi)
    angle = where(abs(y) > abs(x), 0.25 - angle, angle)
    angle = where(x < 0.0, 0.5 - angle, angle)
    return where(y < 0.0, -angle, angle)
