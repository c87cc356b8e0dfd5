"""Solves H x = b for a sparse symmetric H, by Gaussian elimination from the last row up.

In that order a tree's matrix gains no entry. A contact between two branches does add some, so there
are two forms: straight code for a pattern that is known, and loops for one found at run time. Both
do the same operations in the same order, but for those on zeros, so they agree to the bit.

x has a NaN unless H is positive definite, which leaves the row to MuJoCo and its warning.
"""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from physics_tasks.backends.compiled.smooth.dynamics import Matrix
from physics_tasks.backends.compiled.spatial import TINY
from physics_tasks.jit.control import Routine, Variable, loop, routine, triangle, when
from physics_tasks.jit.functions import either, where
from physics_tasks.jit.memory import Ints, IntTable, Reals, Table, Vector, constants, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real, Whole

# For each row, the columns left of the diagonal that may not be zero.
Pattern: TypeAlias = list[list[int]]

_MOST_STRAIGHT = 2500  # Multiplications. Longer straight code is slow to compile, and no faster.
_FEW = 400  # A pattern that costs no more is used whole, whatever the contacts are.


def _row_start(row: Whole) -> Int:
    """Where a row starts, in a lower triangle that is stored row by row."""
    return Int.of(row) * (row + 1) >> 1


def pattern_of(size: int, cliques: Iterable[Iterable[int]]) -> Pattern:
    """Where a sum of dense blocks has entries, once elimination has added its own."""
    columns: list[set[int]] = [set() for _ in range(size)]
    for clique in map(set, cliques):
        if clique:
            columns[max(clique)] |= clique - {max(clique)}
    for row in reversed(columns):
        if row:
            columns[max(row)] |= row - {max(row)}
    return [sorted(row) for row in columns]


def _cost(pattern: Pattern) -> int:
    return sum(len(row) * (len(row) + 1) // 2 for row in pattern)


def _checked(inverse: Real) -> Real:
    """That of a pivot, or NaN where MuJoCo takes the pivot for too small."""
    return where((inverse > 0) & (inverse < 1 / TINY), inverse, math.nan)


def _straight(matrix: Matrix, pattern: Pattern, b: Vector) -> Vector:
    """Each row collects its updates in turn, so that it stays in the registers."""
    size, b = len(b), b.copy()
    rows: dict[int, dict[int, Real]] = {}
    inverses = zeros(size)
    for i in reversed(range(size)):
        row = {j: matrix.get((i, j), Real.of(0)).rounded() for j in (*pattern[i], i)}
        for k, below in rows.items():
            if i in below:
                factor = (below[i] * inverses[k]).rounded()
                b[i] = b[i].rounded() - factor * b[k]
                for j in below.keys() & row.keys():
                    row[j] -= factor * below[j]
        inverses[i], rows[i] = 1 / row.pop(i), row
    for i in range(size):
        for j in pattern[i]:
            b[i] = b[i].rounded() - rows[i][j] * b[j]
        b[i] = (b[i] * _checked(inverses[i])).rounded()
    return b


class Chain:
    """Some degrees of freedom in rising order, in memory, each with where its row of H starts.

    Attributes:
        outside: Whether their block of H lies outside the fixed pattern.
    """

    def __init__(self, links: Ints, length: Int, outside: Mask) -> None:
        self.links, self.length, self.outside = links, length, outside

    def __getitem__(self, index: Whole) -> Int:
        return self.links[2 * index]

    def __iter__(self) -> Iterator[tuple[Int, Int]]:
        return ((index, self[index]) for index in loop(self.length))


def _links(dofs: Iterable[int]) -> list[int]:
    return [number for dof in dofs for number in (dof, dof * (dof + 1) // 2)]


class Chains:
    """Constant chains with a sign for each link, in one table. `places` finds each in it."""

    def __init__(self, system: "System", chains: list[dict[int, int]]) -> None:
        table: list[int] = []
        places: dict[tuple[tuple[int, int], ...], int] = {}
        for chain in chains:
            if places.setdefault(tuple(chain.items()), len(table)) == len(table):
                table += [len(chain), system.is_outside_pattern(chain), *_links(chain)]
                table += [sign > 0 for sign in chain.values()]
        self.places = IntTable(places[tuple(chain.items())] for chain in chains)
        self._table = constants(table)
        self._all_positive = all(sign > 0 for chain in chains for sign in chain.values())

    def __getitem__(self, place: Int) -> Chain:
        entry = self._table + place
        return Chain(entry + 2, entry[0], entry[1] > 0)

    def sign(self, chain: Chain, index: Int) -> Real:
        positive = 1 if self._all_positive else (chain.links + 2 * chain.length)[index]
        return Table(vector(-1, 1))[positive]


class System:
    """H and b in memory, where contacts can add to them. Entries outside the pattern rest at 0.

    Args:
        always: The blocks that H has in any state.
        sometimes: Those that contacts can add.
    """

    def __init__(self, size: int, always: list[list[int]], sometimes: list[list[int]]) -> None:
        self._size, self._widest = size, pattern_of(size, always + sometimes)
        self._pattern = self._widest if _cost(self._widest) <= _FEW else pattern_of(size, always)
        self._may_widen = self._pattern != self._widest
        self._matrix, self.vector = Reals(size * (size + 1) // 2), Reals(size)
        self._marks, self._marked, self._coupled = Ints(size * size), Ints(1), Ints(1)
        self._links, self._lengths = Ints(2 * size * size + 2), Ints(size)
        links = [[*row, *[0] * (size - len(row))] for row in self._pattern]
        self._fixed = constants(_links(dof for row in links for dof in row))
        self._solver: Routine | None = None

    def solve_tree(self, matrix: Matrix, b: Vector) -> Vector:
        """For a matrix within the pattern, to which contacts add nothing."""
        if all(value.is_zero for value in b):
            return b
        if _cost(pattern := pattern_of(self._size, matrix)) <= _FEW:
            return _straight(matrix, pattern, b)
        self.set(matrix, b)
        return self.solve().read(self._size)

    def set(self, matrix: Matrix, b: Vector) -> None:
        self.vector.write(b)
        self._coupled[0] = 0
        for i, columns in enumerate(self._pattern):
            for j in (*columns, i):
                self._matrix[_row_start(i) + j] = matrix.get((i, j), 0)

    def row(self, chain: Chain, index: Whole) -> Reals:
        """H's row for one degree of freedom of a chain."""
        return self._matrix + chain.links[2 * index + 1]

    def solve(self) -> Reals:
        """For what `set` and the contacts have put in place."""
        if self._solver is None:
            self._solver = Routine("solve")
            with self._solver.defined():
                self._trace_solver()
        self._solver()
        return self.vector

    def _trace_solver(self) -> None:
        widened = (self._coupled[0] > 0) & self._may_widen
        in_loops = widened | (_cost(self._pattern) > _MOST_STRAIGHT)
        if self._may_widen:
            with when(widened & (self._marked[0] > 0)), routine("widen"):
                self._widen()
        if not in_loops.never:
            with when(in_loops), routine("eliminate in loops"):
                self._eliminate(widened)
        if not (~in_loops).never:
            with when(~in_loops), routine("eliminate"):
                entries = ((i, j) for i, row in enumerate(self._pattern) for j in (*row, i))
                matrix = {(i, j): self._matrix[_row_start(i) + j] for i, j in entries}
                self.vector.write(_straight(matrix, self._pattern, self.vector.read(self._size)))

    # The pattern at run time: `forget`, then `expect` for each contact.

    def is_outside_pattern(self, dofs: Iterable[int]) -> bool:
        *others, last = sorted(dofs) or [0]
        return not set(others) <= set(self._pattern[last])

    def forget(self) -> None:
        if self._may_widen:
            with when(self._marked[0] > 0):
                for index in loop(self._size**2):
                    self._marks[index] = 0
                self._marked[0] = 0

    def expect(self, chain: Chain) -> None:
        """Notes a block. Its last row's entries are enough: elimination gives the others."""
        if self._may_widen:
            with when(chain.outside):
                self._marked[0] = 1
                self._mark(chain)

    def couple(self, chain: Chain) -> None:
        """Tells that one of those blocks is being added to what `set` gave."""
        self._coupled[0] |= either(chain.outside, 1, 0)

    def _mark(self, chain: Chain) -> None:
        marks = self._marks + chain[chain.length - 1] * self._size
        for index in loop(chain.length - 1):
            marks[chain[index]] = 1

    def _widen(self) -> None:
        """Lists each row's columns, and clears the marks."""
        size = self._size
        fixed = constants([int(j in row) for row in self._pattern for j in range(size)])
        self._marked[0] = 0
        for step in loop(size):
            row = Int.of(size - 1) - step
            marks, links = self._marks + row * size, self._links + row * (2 * size)
            length = Variable(Int.of(0))
            for column in loop(row):
                links[2 * length.value], links[2 * length.value + 1] = column, _row_start(column)
                length.value += marks[column] | (fixed + row * size)[column]
                marks[column] = 0
            self._lengths[row] = length.value
            with when(length.value > IntTable(map(len, self._pattern))[row]):
                self._mark(Chain(links, length.value, Mask.of(True)))

    def _columns(self, row: Int, widened: Mask) -> Chain:
        length = either(widened, self._lengths[row], IntTable(map(len, self._pattern))[row])
        links = Ints(either(widened, self._links.address(), self._fixed.address()))
        return Chain(links + row * (2 * self._size), length, widened)

    def _entry(self, pivot: Reals, columns: Chain, index: Whole) -> tuple[Int, Reals, Real]:
        """One of a pivot row's columns, the row of that number, and the pivot row's entry."""
        return (column := columns[index]), self.row(columns, index), pivot[column]

    def _eliminate(self, widened: Mask) -> None:
        b, longest = self.vector, max(map(len, self._widest))
        for step in loop(self._size):
            k = Int.of(self._size - 1) - step
            pivot, columns, last = self._matrix + _row_start(k), self._columns(k, widened), b[k]
            pivot[k] = inverse = 1 / pivot[k]
            item = functools.partial(self._entry, pivot, columns)
            for (i, row, own), earlier in triangle(columns.length, longest, item):
                factor = (own * inverse).rounded()
                b[i] -= factor * last
                for j, _, entry in earlier:
                    row[j] -= factor * entry
        for k in loop(self._size):
            pivot, total = self._matrix + _row_start(k), Variable(b[k])
            for _, j in self._columns(k, widened):
                total.value -= pivot[j] * b[j]
                pivot[j] = 0
            b[k] = total.value * _checked(pivot[k])
