"""Traced arrays give NumPy's results, both as formulas and as machine code, or stop the trace."""

import numpy as np
import pytest

from physics_tasks import arrays
from physics_tasks.jit.kernel import Call, small_kernel
from physics_tasks.rewards import tolerance
from physics_tasks.tracing import formulas, functions  # noqa: F401
from physics_tasks.tracing.arrays import Traced, unknowns
from physics_tasks.tracing.stops import Untraceable
from physics_tasks.tracing.ufuncs import BITWISE, UFUNCS

ROWS = np.random.default_rng(0).normal(size=(12, 6))
ROWS[:4] = np.round(2 * ROWS[:4]) / 2  # Ties, zeros and whole numbers.
TABLE = np.random.default_rng(1).normal(size=300)
MATRIX = np.arange(9.0).reshape(3, 3) - 3


def in_place(x):
    y, number = x.copy(), x[0]
    view = y[1:4]
    view *= 2
    number += 1
    y[4:] = y[:2]
    y[y > 1] = 7
    return y + number


def accumulated(x):
    total = np.zeros(3)
    total += x[:3]
    return total


def scalars_stay(x):
    kept = [x[0].copy(), x[1].astype(float), x.argmax()]
    for number in kept:
        number += 1
    return kept


EXPRESSIONS = [
    scalars_stay,
    lambda x: np.vecdot(x[:4].reshape(2, 2), x[4:], axis=0),
    lambda x: np.nan_to_num(1 / x, posinf=np.nan),
    in_place,
    accumulated,
    lambda x: (x[:3] > 0) + (x[3:] > 0),
    lambda x: 0 * np.sqrt(x) + np.arctan2(0 * x, -1),
    lambda x: np.select([x > 1, x > 0], [x, 2], -1) + np.interp(x, [-1, 0, 2], [3, 1, 5]),
    lambda x: 1.0 * (x > 0) - (x < 0.5),
    lambda x: (x > 0).sum() // 2 % 2,
    lambda x: (3 * x).astype(int) * 2 - 1,
    lambda x: x.astype(np.float32) * 0.1 + np.float32(1 / 3),
    lambda x: abs(x) ** 0.5 + x**2 - x**3 + 2.0**x,
    lambda x: np.where(x > 0, x, [1, 2, 3, 4, 5, 6]),
    lambda x: np.clip(x, -0.5, None) + x.clip(max=0.2) + np.clip(0.1, x, 2),
    lambda x: np.concatenate([x[::2], [1, 2], x[:2] > 0]),
    lambda x: np.stack([x[:3], x[3:]], axis=-1).T.reshape(3, 2),
    lambda x: np.append(np.roll(np.tile(x, 2), 3), x[0]),
    lambda x: np.split(x, 2)[1] @ MATRIX + MATRIX.dot(x[:3]),
    lambda x: np.cross(x[:3], x[3:]) + np.cross(x[:3], [0, 0, 1]),
    lambda x: np.einsum("ij,kj->ik", x.reshape(2, 3), MATRIX),
    lambda x: np.diff(np.cumsum(x)) + np.outer(x, x).trace(),
    lambda x: np.linalg.norm(x.reshape(2, 3), axis=-1, keepdims=True) + np.linalg.norm(x, 1),
    lambda x: [x.mean(), x.std(), x.prod(), x.max(), np.min(x, initial=0), np.vecdot(x, x)],
    lambda x: x.reshape(1, 2, 3).sum(axis=(0, 2), keepdims=True),
    lambda x: [(x > 1).any(), np.all(x > -1), np.isclose(x[0], 0.5)],
    lambda x: [x.argmax(), np.argmin(x), np.count_nonzero(x)],
    lambda x: np.round(x, 1) + np.nan_to_num(np.sqrt(x), nan=-1),
    lambda x: np.full_like(x, x[0]) + np.zeros_like(x) + np.ones_like(x, int),
    lambda x: np.take_along_axis(TABLE, (40 * x).astype(int), 0),
    lambda x: x.take(x.argmin()),
    lambda x: np.take_along_axis(x.reshape(2, 3), x.reshape(2, 3).argmax(-1)[:, None], -1),
    lambda x: np.exp(np.array([x[0], x[1]]) * 2) + np.asarray(x)[:2],
    lambda x: arrays.in_frame(x[None, :3], MATRIX.reshape(1, 9)),
    *(
        lambda x, name=name: tolerance(x[:3], (-abs(x[3]), abs(x[4])), abs(x[5]), name)
        for name in ("gaussian", "hyperbolic", "long_tail", "tanh_squared", "cosine", "linear")
    ),
]


def traced(function):
    """The formulas of a function of one row, and an example of its result."""
    with formulas.recording():
        result = Traced.of(function(unknowns("x", (6,), float)))
        return formulas.Formulas(result.items.ravel()), result


def by_kernel(found, size):
    def trace(job):
        read = job.read("x", 6, range(6))
        results = found.emit({("x", place): value for place, value in enumerate(read)})
        job.publish("out", size, range(size), results)

    call, outputs = Call(small_kernel(trace), 1), np.zeros((len(ROWS), size))
    for row, out in zip(ROWS, outputs, strict=True):
        call.give(x=row, out=out)
        call.run[0]()
    return outputs


def assert_as_in_numpy(function):
    found, result = traced(function)
    with np.errstate(all="ignore"):
        expected = np.array([function(row.copy()) for row in ROWS])
    assert (result.shape, result.dtype) == (expected.shape[1:], expected.dtype)
    expected = expected.reshape(len(ROWS), -1).astype(float)
    evaluated = found.evaluate({"x": ROWS}, len(ROWS))
    np.testing.assert_allclose(evaluated, expected, *[0 if found.is_exact else 1e-13] * 2)
    np.testing.assert_allclose(by_kernel(found, result.size), expected, 1e-13, 1e-13)


@pytest.mark.parametrize("function", EXPRESSIONS)
def test_an_expression_gives_numpys_values_and_type(function):
    assert_as_in_numpy(function)


@pytest.mark.parametrize("length", [7, 8, 21, 150])
def test_a_sum_in_single_precision_is_rounded_as_by_numpy(length):
    def function(x):
        spread = np.tile(x, 25)[:length] * np.linspace(1, 2, length)
        return spread.astype(np.float32)[None].sum(-1)

    assert_as_in_numpy(function)


@pytest.mark.parametrize("name", sorted({*UFUNCS, *BITWISE} - {"clip"}))
def test_a_ufunc_gives_numpys_values_and_type(name):
    def function(x):
        x = x > 0 if name in BITWISE else x
        return (ufunc := getattr(np, name))(*[x[:3], x[3:]][: ufunc.nin])

    assert_as_in_numpy(function)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x if x[0] > 0 else -x, "branches on"),
        (lambda x: max(x[0], x[1]), "branches on"),
        (lambda x: float(x[0]), "needs the value"),
        (lambda x: f"{x[0]:.1f}", "makes text"),
        (lambda x: x[x > 0], "indexes by"),
        (lambda x: np.asarray(x, float), "plain array"),
        (lambda x: np.sum([x > 0, x > 1], axis=0), "plain array"),
        (lambda x: (x[0] > 0) + (x[1] > 0), "Python's or NumPy's"),
        (lambda x: np.ones(2, np.float32) * x[0], "Python's or NumPy's"),
        (lambda x: x.astype(int) * 1103515245, "overflow"),
        (lambda x: x.astype(int) + (2**53 + 1), "huge whole number"),
        (lambda x: 6 // x.astype(int), "be zero"),
        (lambda x: np.reciprocal(x.astype(int)), "reciprocal integers"),
        (lambda x: np.add.reduce(x, where=x > 0), "the option where"),
        (lambda x: np.linalg.trace(np.tile(x, (6, 6, 1))), "calls numpy.linalg.trace"),
        (lambda x: np.interp(x, [2, 1, 0], [0, 1, 5]), "out of order"),
        (lambda x: np.sort(x), "calls numpy.sort"),
        (lambda x: np.logaddexp(x, x), "calls numpy.logaddexp"),
        (lambda x: x.astype(int) & 1, "calls numpy.bitwise_and"),
        (lambda x: x.astype(np.uint8), "uint8"),
        (lambda x: x.tobytes(), r"\.tobytes"),
        (lambda x: np.roll(x, x.argmax()), "setting"),
        (lambda x: x[0] + np.zeros(10**6), "1,000,000 numbers"),
    ],
)
def test_what_cannot_be_recorded_stops_the_trace(function, reason):
    with pytest.raises(Untraceable, match=reason):
        traced(function)
