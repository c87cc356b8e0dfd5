"""Loops, branches, routines and arrays in traced code do what they would in Python."""

import ctypes
import math

import numpy as np
import pytest

from physics_tasks.jit import control, graph, llvm_text, memory
from physics_tasks.jit.control import Variable, loop, routine, section, when
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import Ints, IntTable, Reals, Table, vector
from physics_tasks.jit.values import Int, Real
from tests.jit.running import compiled, on_rows

X = np.random.default_rng(0).uniform(-4, 4, 32)


def test_a_loop_goes_on_for_its_slowest_lane_and_leaves_the_others_alone():
    def halvings(x):
        value, count = Variable(abs(x)), Variable(Real.of(0))
        with section("repeat") as body:
            body.go_on_if(going := value.value > 0.1)
            value.value = where(going, value.value * 0.5, value.value)
            count.value += where(going, 1, 0)
        return [count.value]

    expected = np.ceil(np.log2(abs(X) / 0.1)).clip(0)
    np.testing.assert_array_equal(on_rows(halvings, X)[:, 0], expected)


def test_a_branch_runs_for_a_whole_group_or_not_at_all():
    def entered(x):
        (flag := Reals(1))[0] = 0
        with when(x > 0):
            flag[0] = 1
        return [flag[0]]

    x = np.where(np.arange(32) == 2, 1, -1)
    found = on_rows(entered, x)[:, 0]
    assert found[:4].all()
    assert not found[8:].any()


def test_what_a_skipped_branch_computed_is_computed_again_after_it():
    def formula(x):
        (unused := Reals(1))[0] = 0
        with when(x > 100):
            unused[0] = x / 3
        return [x / 3 + unused[0]]

    np.testing.assert_array_equal(on_rows(formula, X)[:, 0], X / 3)


def test_numbers_and_masks_pass_between_routines():
    def formula(x):
        with routine("first"):
            third, positive = x / 3, x > 0
        with routine("second"):
            chosen = where(positive, third, -1)
        return [chosen]

    np.testing.assert_array_equal(on_rows(formula, X)[:, 0], np.where(X > 0, X / 3, -1))


def test_a_load_is_not_moved_past_a_store():
    def swapped(x):
        (pair := Reals(2)).write([x, x / 3])
        first, second = pair.read(2)
        pair.write([second, first])
        return [*pair.read(2), first]

    np.testing.assert_array_equal(on_rows(swapped, X), np.c_[X / 3, X, X])


def test_a_very_long_run_of_arithmetic_keeps_its_order():
    def recurrence(x):
        first = x
        for step in range(3000):
            x = (x + step) / 1.5 - first
        return [x]

    np.testing.assert_array_equal(on_rows(recurrence, X).T, recurrence(X))


@pytest.mark.parametrize("most", [6, 100])
def test_a_triangle_visits_each_pair_once(most):
    def trace():
        given = memory.arguments()
        visits = Ints(given[1])
        for i, earlier in control.triangle(given[0], most, Int.of):
            for j in earlier:
                visits[i * 6 + j] += 1

    compiled(trace)(4, visits := np.zeros((6, 6), int))
    np.testing.assert_array_equal(visits, np.pad(np.tri(4), (0, 2)))


def test_a_table_gives_constants_and_inputs_alike():
    def formula(x):
        table = Table(vector(*range(1, 8), x, x / 3))
        order, found = IntTable([8, 0, 7, 6]), Reals(4)
        for index in loop(4):
            found[index] = table[order[index]]
        return found.read(4)

    np.testing.assert_array_equal(on_rows(formula, X), np.c_[X / 3, X * 0 + 1, X, X * 0 + 7])


def test_a_c_function_is_called_for_the_chosen_lanes_alone():
    seen = []

    @ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)
    def logarithm(x):
        seen.append(x)
        return math.log(x)

    def formula(x):
        function = Int.of(ctypes.cast(logarithm, ctypes.c_void_p).value)
        (result := Reals(1))[0] = 0
        for lane in control.lanes(x > 0):
            result.set_lane(0, lane, memory.call(function, Real, x.at(lane)))
        return [result[0]]

    expected = [math.log(x) if x > 0 else 0 for x in X]
    np.testing.assert_array_equal(on_rows(formula, X)[:, 0], expected)
    assert seen == X[X > 0].tolist()


def test_what_nothing_reads_is_not_compiled():
    with graph.tracing(4, fuses=True) as traced:
        source = memory.Doubles(memory.arguments()[0])
        Reals(1)[0] = source[0] / 3
        source[1] = source[0] + 1
    text = llvm_text.write(traced).text
    assert "fadd" in text
    assert "fdiv" not in text
