"""Kernels in float32: integers by lane, moves between lanes, records and subroutines."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from physics_tasks.jit import graph, lanes, llvm_text, machine, memory
from physics_tasks.jit.control import branches, cases, loop
from physics_tasks.jit.functions import where
from physics_tasks.jit.records import (
    Array,
    Byte,
    Flag,
    Float,
    Inside,
    Integer,
    LaneBits,
    Lanes,
    Long,
    Pointer,
    Record,
    Records,
    Triple,
)
from physics_tasks.jit.subroutines import subroutine


class Point(Record):
    is_shown, position = Flag(), Triple()


class Sheet(Record):
    kind, count, table = Byte(), Integer(), Long()
    points, values = Array(Inside(Point), 2), Pointer(Float())
    x, numbers, results = Lanes(), LaneBits(), Array(Lanes(), 6)


@pytest.fixture(params=[8, 16])
def run(request):
    """Traces a function of a `Sheet`, and runs it on one with some fields set."""
    width = request.param

    def call(function, **fields):
        with graph.tracing(width, True, real_size=4) as traced:
            function(Sheet.at(memory.arguments()[0]))
        text, size = llvm_text.write(traced)
        code, sheet = machine.Code(machine.build(text, machine.host())), Records(Sheet.dtype(width))
        random = np.random.default_rng(width)
        sheet.array["x"], sheet.array["numbers"] = (
            random.normal(size=width),
            random.permutation(width),
        )
        sheet.set(**fields)
        scratch, arguments = code.new_scratch(size), np.array([sheet.address])
        code.main(scratch.ctypes.data, arguments.ctypes.data)
        return sheet.array[0]

    return call


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_each_lane_loads_its_own_run_of_a_table(run, count):
    def gather(sheet):
        for index, values in enumerate(lanes.runs(sheet.table, sheet.numbers * 5, count)):
            sheet.results[index] = values

    sheet = run(gather, table=np.arange(100, dtype=np.float32))
    assert_array_equal(sheet["results"][:count], 5 * sheet["numbers"] + np.arange(count)[:, None])


def test_values_move_between_lanes(run):
    def move(sheet):
        x = sheet.x
        moved = lanes.permuted(x, sheet.numbers), lanes.shuffled(x, lambda lane: lane ^ 1)
        for index, values in enumerate([*moved, lanes.lowest(x), lanes.highest(x)]):
            sheet.results[index] = values

    sheet = run(move)
    x, (permuted, swapped, lowest, highest) = sheet["x"], sheet["results"][:4]
    assert_array_equal(permuted, x[sheet["numbers"]])
    assert_array_equal(swapped, x.reshape(-1, 2)[:, ::-1].ravel())
    assert (set(lowest), set(highest)) == ({x.min()}, {x.max()})


def test_an_index_is_held_within_a_limit_whatever_its_sign(run):
    def limit(sheet):
        sheet.results[0] = (sheet.numbers - 2).at_most(3).real()

    sheet = run(limit)
    numbers = sheet["numbers"] - 2
    assert_array_equal(sheet["results"][0], np.where(numbers < 0, 3, np.minimum(numbers, 3)))


def test_python_and_the_kernel_agree_on_a_records_layout(run):
    def fill(sheet):
        for index in loop(2):
            point = sheet.points[index]
            point.is_shown, point.position = (
                index > 0,
                (sheet.values[3 * index + i] for i in range(3)),
            )
        sheet.count -= sheet.kind

    sheet = run(fill, kind=200, count=-5, values=np.arange(6, dtype=np.float32))
    assert (sheet["count"], sheet["points"]["is_shown"].astype(bool).tolist()) == (-205, [0, 1])
    assert_array_equal(sheet["points"]["position"], [[0, 1, 2], [3, 4, 5]])


def test_a_subroutine_is_traced_once_for_each_constant(run):
    traced = []

    @subroutine
    def clipped(x, is_kept, limit):
        traced.append(limit)
        return where(is_kept, x, limit), x < limit

    def thrice(sheet):
        for index, (x, limit) in enumerate([(sheet.x, 0), (-sheet.x, 0), (sheet.x, 1)]):
            value, is_less = clipped(x, x > -1, limit)
            sheet.results[index] = where(is_less, value, 7)

    sheet = run(thrice)
    assert traced == [0, 1]
    for result, x, limit in zip(
        sheet["results"], np.outer([1, -1, 1], sheet["x"]), (0, 0, 1), strict=False
    ):
        assert_array_equal(result, np.where(x < limit, np.where(x > -1, x, limit), 7))


@pytest.mark.parametrize(("kind", "expected"), [(1, 11), (2, 120), (3, 120), (4, 100)])
def test_one_case_and_one_branch_run(run, kind, expected):
    def choose(sheet):
        for case in cases(sheet.kind, 1, (2, 3)):
            sheet.count += 1 if case == 1 else 20
        for is_first in branches(sheet.kind.equals(1)):
            sheet.count += 10 if is_first else 100

    assert run(choose, kind=kind)["count"] == expected
