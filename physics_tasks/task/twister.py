"""NumPy's `RandomState` for many streams at once, compiled. Each gives that class's own numbers.

A stream is a row of "words": the 624 of a Mersenne Twister (Matsumoto and Nishimura, 1998), then
the place of the next one.
"""

import functools
import math
import threading
from collections.abc import Callable, Iterator

import numpy as np

from physics_tasks.jit.control import Variable, loop, section, when
from physics_tasks.jit.functions import either, sqrt
from physics_tasks.jit.job import Job
from physics_tasks.jit.kernel import Call, small_kernel
from physics_tasks.jit.memory import Doubles, Ints, Words
from physics_tasks.jit.values import Int, Real

_SIZE, _SHIFT = 624, 397
_BOTH = 1 << 32 | 1  # A word times this is in both halves of an integer.
_AHEAD = 8  # A stream is prefetched this many rows before its turn.


def _twist(x: Words) -> None:
    """x[i] ← x[i + 397] ⊕ (the top bit of x[i], then the others of x[i + 1]) A, indices cyclic."""

    def mixed(upper: Int, lower: Int) -> Int:  # On two words at once.
        y = upper ^ ((upper ^ lower) & 0x7FFFFFFF * _BOTH)
        return ((y >> 1) & 0x7FFFFFFF * _BOTH) ^ ((y & _BOTH) * 0x9908B0DF)

    for start, stop, shift in (
        (0, _SIZE - _SHIFT, _SHIFT),
        (_SIZE - _SHIFT, _SIZE - 1, _SHIFT - _SIZE),
    ):
        for pair in loop((stop - start) // 2):
            own, following, far = (
                Ints((x + (pair * 2 + start + k)).pointer()) for k in (0, 1, shift)
            )
            own[0] = far[0] ^ mixed(own[0], following[0])
        i = stop - (stop - start) % 2  # The first run has an odd length, and the second ends early.
        x[i] = x[(i + _SHIFT) % _SIZE] ^ mixed(x[i], x[(i + 1) % _SIZE])


def _word(x: Words) -> Int:
    """The next 32 bits."""
    with when(x[_SIZE].equals(_SIZE)):
        _twist(x)
        x[_SIZE] = 0
    y = x[place := x[_SIZE]]
    x[_SIZE] = place + 1
    y ^= y >> 11
    y ^= (y << 7) & 0x9D2C5680
    y ^= (y << 15) & 0xEFC60000
    return y ^ (y >> 18)


def _fraction(x: Words) -> Real:
    """53 bits as a number from 0 up to 1."""
    upper = _word(x) >> 5
    return (upper << 26 | _word(x) >> 6).real() * 2.0**-53


def _each_row(job: Job) -> Iterator[tuple[Int, Words, Int]]:
    """A loop over the rows: the index, the stream, and the place of its first result."""
    rows, count = Ints(job["rows"]), job["row count"]
    stream = lambda row: Words(job["words"]) + row * (_SIZE + 1)  # noqa: E731
    for i in loop(count):
        near, far = (stream(rows[either(i + k < count, i + k, i)]) for k in (_AHEAD, 2 * _AHEAD))
        (far + _SIZE).prefetch()
        (near + near[_SIZE]).prefetch()
        yield rows[i], stream(rows[i]), either(job.wants("packs"), i, rows[i]) * job["length"]


def fractions(job: Job) -> None:
    """Uniform numbers from 0 up to 1."""
    for _, x, start in _each_row(job):
        for place in loop(start + job["length"], start):
            Doubles(job["out"])[place] = _fraction(x)


def normals(job: Job) -> None:
    """Marsaglia's polar method gives two at a time. A row's spare one waits, or else is NaN."""
    out, spares = Doubles(job["out"]), Doubles(job["spares"])
    for row, x, start in _each_row(job):
        for place in loop(start + job["length"], start):
            out[place] = spare = spares[row]
            spares[row] = math.nan
            with when(~spare.equals(spare)):
                pair = Doubles(2)
                with section("repeat") as trying:
                    for i in loop(2):
                        pair[i] = 2 * _fraction(x) - 1
                    square = pair[0] * pair[0] + pair[1] * pair[1]
                    trying.go_on_if((square >= 1) | square.equals(0))
                scale = sqrt(-2 * square.call("log", math.log) / square)
                out[place], spares[row] = scale * pair[1], scale * pair[0]


def integers(job: Job) -> None:
    """Unsigned numbers from 0 to their limits: as many bits as a limit has, until they fit it."""
    out = Ints(job["out"])  # It starts with the limits.
    for _, x, start in _each_row(job):
        place = Variable(start)
        with section("repeat") as drawing:
            drawing.go_on_if(place.value < start + job["length"])
            mask = limit = out[place.value]
            for shift in (1, 2, 4, 8, 16, 32):  # Until every bit below the first is set.
                mask |= mask >> shift
            bits = Variable(Int.of(0))
            for _ in loop(either(limit.equals(0), 0, either(limit.is_above(0xFFFFFFFF), 2, 1))):
                bits.value = bits.value << 32 | _word(x)
            is_over = (bits.value & mask).is_above(limit)  # A branch would often be mispredicted.
            out[place.value] = either(is_over, limit, bits.value & mask)
            place.value += either(is_over, 0, 1)


_KERNELS = {"fractions": fractions, "normals": normals, "integers": integers}


@functools.lru_cache(64)
def _call(kernel: Callable[[Job], None], thread: int) -> Call:
    """A call holds its arguments, so each thread has its own."""
    return Call(small_kernel(kernel, width=1), threads=1)


def draw(kind: str, rows: np.ndarray, out: np.ndarray, packs: bool, **arrays: np.ndarray) -> None:
    """Fills those rows of `out` or, if it `packs`, its first ones.

    `kind` names a function above, and `arrays` are its "words" and "spares".
    """
    call = _call(_KERNELS[kind], threading.get_ident())
    call.give(rows=rows, out=out, **arrays)
    for name, value in {"row count": len(rows), "length": out[0].size, "packs": packs}.items():
        call.set(name, value)
    call.run[0]()
