"""NumPy's `RandomState` for many streams at once, compiled. Each gives that class's own numbers.

A stream is a row of `words`: the 624 of a Mersenne Twister (Matsumoto and Nishimura, 1998), then
the place of the next one. Each function draws for the given `rows`, into those rows of `out`.
"""

import math

import numba
import numpy as np

_SIZE, _SHIFT = 624, 397

# The kernels allocate nothing, and counting references (`_nrt`) would triple their time.
_compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, forceinline=True)  # type: ignore[call-overload]


@_compiled
def _twist(words: np.ndarray, row: int) -> None:
    """x[i] ← x[i + 397] ⊕ (the top bit of x[i], then the others of x[i + 1]) A, indices cyclic."""
    x = words[row]
    for i in range(_SIZE - _SHIFT):  # Three loops without a remainder can use vector instructions.
        x[i] = x[i + _SHIFT] ^ _mixed(x[i], x[i + 1])
    for i in range(_SHIFT - 1):
        x[i + _SIZE - _SHIFT] = x[i] ^ _mixed(x[i + _SIZE - _SHIFT], x[i + _SIZE - _SHIFT + 1])
    x[_SIZE - 1] = x[_SHIFT - 1] ^ _mixed(x[_SIZE - 1], x[0])


@_compiled
def _mixed(upper: np.uint32, lower: np.uint32) -> np.uint32:
    y = (upper & 0x80000000) | (lower & 0x7FFFFFFF)
    return np.uint32((y >> 1) ^ (0x9908B0DF * (y & 1)))


@_compiled
def _word(words: np.ndarray, row: int) -> np.int64:
    """The next 32 bits."""
    place = words[row, _SIZE]
    if place == _SIZE:
        _twist(words, row)
        place = 0
    words[row, _SIZE] = place + 1
    y = np.int64(words[row, place])
    y ^= y >> 11
    y ^= (y << 7) & 0x9D2C5680
    y ^= (y << 15) & 0xEFC60000
    return y ^ (y >> 18)


@_compiled
def _fraction(words: np.ndarray, row: int) -> float:
    """53 bits as a number from 0 up to 1."""
    upper = _word(words, row) >> 5
    return float(upper << 26 | _word(words, row) >> 6) / 2**53


@_compiled
def fractions(words: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Uniform numbers from 0 up to 1."""
    for row in rows:
        for i in range(out.shape[1]):
            out[row, i] = _fraction(words, row)


@_compiled
def normals(words: np.ndarray, rows: np.ndarray, out: np.ndarray, spares: np.ndarray) -> None:
    """Marsaglia's polar method gives two at a time. A row's spare one waits, or else is NaN."""
    for row in rows:
        for i in range(out.shape[1]):
            if not math.isnan(spares[row]):
                out[row, i], spares[row] = spares[row], math.nan
                continue
            x = y = square = 0.0
            while not 0 < square < 1:
                x = 2 * _fraction(words, row) - 1
                y = 2 * _fraction(words, row) - 1
                square = x * x + y * y
            scale = math.sqrt(-2 * math.log(square) / square)
            out[row, i], spares[row] = scale * y, scale * x


@_compiled
def integers(words: np.ndarray, rows: np.ndarray, out: np.ndarray, limits: np.ndarray) -> int:
    """Unsigned numbers from 0 to their limits: as many bits as a limit has, until they fit it.

    It reads a later row early, to have it in the cache. The result only keeps those reads alive.
    """
    limit, mask, fetched = np.uint64(0), np.uint64(0), 0
    for n, row in enumerate(rows):
        later, i = rows[min(n + 12, len(rows) - 1)], 0
        fetched += words[later, words[later, _SIZE]]
        while i < out.shape[1]:
            if limits[row, i] != limit:
                mask = limit = limits[row, i]
                while mask & (mask + np.uint64(1)):  # Until every bit below the first is set.
                    mask |= mask >> np.uint64(1)
            bits = _word(words, row) if limit else 0
            if limit > 0xFFFFFFFF:
                bits = bits << 32 | _word(words, row)
            out[row, i] = np.uint64(bits) & mask
            i += out[row, i] <= limit  # A branch here would be mispredicted half of the time.
    return fetched
