"""The first numbers of `np.random.default_rng(key)` for many keys at once, compiled.

That function takes far longer to seed a stream than to draw a model from it. A stream is O'Neill's
PCG64, whose state and increment come from the key by the hashes of NumPy's `SeedSequence`.
"""

import functools
import itertools
import threading
from collections.abc import Iterator

import numpy as np

from physics_tasks.jit.control import Variable, loop
from physics_tasks.jit.functions import either
from physics_tasks.jit.job import Job
from physics_tasks.jit.kernel import Call, small_kernel
from physics_tasks.jit.memory import Doubles, Ints
from physics_tasks.jit.values import Int

_WORD, _POOL, _KEY = 0xFFFFFFFF, 4, 3  # A key has fewer words than the pool.
_MULTIPLIER = 0x2360ED051FC65DA4, 0x4385DF649FCCF645

Wide = tuple[Int, Int]  # The upper and the lower 64 bits.


def _down(x: Int, bits: int) -> Int:
    """`>>` without a sign."""
    return (x >> bits) & (2 ** (64 - bits) - 1)


def _folded(x: Int) -> Int:
    word = x & _WORD
    return word ^ (word >> 16)


def _constants(first: int, factor: int) -> Iterator[tuple[int, int]]:
    """Each hash has the next two of a geometric series of words."""
    return itertools.pairwise(first * pow(factor, n, 2**32) & _WORD for n in itertools.count())


def _seed(key: list[Int]) -> list[Int]:
    """`SeedSequence(key).generate_state(4, np.uint64)`."""

    def hashed(word: Int, constants: Iterator[tuple[int, int]]) -> Int:
        mask, factor = next(constants)
        return _folded((word ^ mask) * factor)

    into, out = _constants(0x43B0D7E5, 0x931E8875), _constants(0x8B51F9DD, 0x58F38DED)
    pool = [hashed(word, into) for word in (*key, *[Int.of(0)] * (_POOL - _KEY))]
    for source, target in itertools.permutations(range(_POOL), 2):
        pool[target] = _folded(pool[target] * 0xCA01F9DD - hashed(pool[source], into) * 0x4973F715)
    words = [hashed(word, out) for word in pool * 2]
    return [words[i] | words[i + 1] << 32 for i in range(0, len(words), 2)]


def _sum(a: Wide, b: Wide) -> Wide:
    lower = a[1] + b[1]
    return a[0] + b[0] + either(a[1].is_above(lower), 1, 0), lower


def _next(state: Wide, increment: Wide) -> Wide:
    """state × multiplier + increment, modulo 2¹²⁸."""
    (upper, lower), (high, low) = state, _MULTIPLIER
    a, b, c, d = _down(lower, 32), lower & _WORD, low >> 32, low & _WORD
    middle = a * d + _down(b * d, 32)
    carry = a * c + _down(middle, 32) + _down(b * c + (middle & _WORD), 32)
    return _sum((upper * low + lower * high + carry, lower * low), increment)


def _kernel(job: Job) -> None:
    for row in loop(job["row count"]):
        a, b, c, d = _seed([Ints(job["keys"])[row * _KEY + i] for i in range(_KEY)])
        increment = c << 1 | _down(d, 63), d << 1 | 1
        upper, lower = map(Variable, _next(_sum(increment, (a, b)), increment))
        for place in loop(job["length"]):
            upper.value, lower.value = _next((upper.value, lower.value), increment)
            bits, turn = upper.value ^ lower.value, _down(upper.value, 58)
            kept = (Int.of(2) << (Int.of(63) - turn)) - 1  # The bits that a shift down leaves.
            bits = (bits >> turn) & kept | (bits << ((Int.of(64) - turn) & 63)) & (kept ^ -1)
            Doubles(job["out"])[row * job["length"] + place] = _down(bits, 11).real() * 2.0**-53


@functools.lru_cache(64)
def _call(thread: int) -> Call:
    """A call holds its arguments, so each thread has its own."""
    return Call(small_kernel(_kernel, width=1), threads=1)


def fractions(keys: np.ndarray, count: int) -> np.ndarray:
    """`default_rng(key).random(count)` for each row of `keys`, which is 3 numbers below 2³²."""
    call, out = _call(threading.get_ident()), np.empty((len(keys), count))
    call.give(keys=(words := np.ascontiguousarray(keys, np.int64)), out=out)
    call.set("row count", len(words))
    call.set("length", count)
    call.run[0]()
    return out
