"""Traced arithmetic gives NumPy's numbers, and folding a constant changes no bit of them."""

import math
import operator

import numpy as np
import pytest

from physics_tasks.jit import functions, graph, machine
from physics_tasks.jit.values import Real
from tests.jit.running import on_rows, without_fma

ROWS, INPUTS = 64, 6
OPERATIONS = (
    *(operator.add, operator.sub, operator.mul) * 3,
    lambda a, b: a / (abs(b) + 1),
    lambda a, b: -a,
    lambda a, b: a * b - b * a,
    lambda a, b: functions.sqrt(abs(a)),
    lambda a, b: functions.where((a < b) | ~b.equals(1), a * 2, b),
    lambda a, b: functions.clip(a * b, -3, 3),
    lambda a, b: functions.sincos(a)[0],
)


def formulas(seed, values):
    """Sixty results, each of one operation on the values or on earlier results."""
    random, values = np.random.default_rng(seed), list(values)
    for _ in range(60):
        a, b = (values[index] for index in random.integers(len(values), size=2))
        values.append(OPERATIONS[random.integers(len(OPERATIONS))](a, b))
    return values[INPUTS:]


def uniform(low, high, columns=1):
    return np.random.default_rng(0).uniform(low, high, (ROWS, columns))


@pytest.mark.parametrize("target", [machine.host, without_fma])
@pytest.mark.parametrize("seed", range(12))
def test_a_constant_gives_the_bits_that_an_input_gives(seed, target):
    random, table = np.random.default_rng(seed), uniform(-2, 2, INPUTS)
    fixed = {c: random.choice([0, 1, -1, random.normal()]) for c in random.permutation(INPUTS)[:4]}
    table[:, list(fixed)] = list(fixed.values())

    def folded(*inputs):
        return formulas(seed, [Real.of(fixed.get(i, x)) for i, x in enumerate(inputs)])

    expected = on_rows(lambda *inputs: formulas(seed, inputs), table, target())
    assert np.isfinite(expected).all()
    assert on_rows(folded, table, target()).tobytes() == expected.tobytes()


def test_arithmetic_is_numpys_where_nothing_is_fused():
    def formula(a, b, c):
        return [a * b + c, 1 - a / b, abs(c - a * a) * -2, 3 / c]

    table = uniform(-2, 2, 3)
    np.testing.assert_array_equal(on_rows(formula, table, without_fma()).T, formula(*table.T))


def test_a_product_and_a_sum_are_rounded_once_on_a_cpu_that_can():
    table = np.full(8, 1 + 2**-30)
    fused, rounded = on_rows(lambda x: [x * x - 1, (x * x).rounded() - 1], table)[0]
    assert (fused, rounded) == (2**-29 + 2**-60 * machine.host().fuses, 2**-29)


def test_what_is_known_or_repeated_costs_nothing():
    with graph.tracing(4, fuses=True) as traced:
        x, y = (Real(traced.add("load", "real")) for _ in range(2))
        assert (x * 1 + y * 0).node is x.node
        assert (x - x).is_zero
        assert functions.sqrt(Real.of(2) * 8).constant == 4
        assert len(traced.block.nodes) == 3  # The two loads, and -x.
        assert (x * y).node is (y * x).node


def test_a_traced_number_cannot_steer_python():
    with pytest.raises(TypeError, match="where"):
        on_rows(lambda x: [x if x > 0 else -x], uniform(-1, 1))


@pytest.mark.parametrize("size", [1e-9, 4, 1e4])
def test_sines_and_cosines_are_good_to_the_last_bits(size):
    angles = np.r_[uniform(-size, size).ravel(), np.arange(-4, 4) * math.pi / 2]
    tolerance = 4e-16 if machine.host().fuses else 4e-16 * max(size, 4)
    found = on_rows(functions.sincos, angles)
    np.testing.assert_allclose(found, np.c_[np.sin(angles), np.cos(angles)], 0, tolerance)


def test_the_c_librarys_functions_work_in_every_lane():
    def formula(x, y):
        powers = [functions.power(x, exponent) for exponent in (y, Real.of(1), Real.of(2))]
        return [functions.exp(x), functions.atan2(x, y), *powers]

    x, y = (table := uniform(0.1, 3, 2)).T
    expected = np.c_[np.exp(x), np.arctan2(x, y), x**y, x, x * x]
    np.testing.assert_allclose(on_rows(formula, table), expected, 1e-15)


def test_where_drops_a_nan_of_the_other_side():
    x = uniform(-1, 1)
    found = on_rows(lambda x: [functions.where(x > 0, functions.sqrt(x), 7)], x)
    np.testing.assert_array_equal(found, np.where(x > 0, np.sqrt(abs(x)), 7))
