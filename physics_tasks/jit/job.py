"""What a kernel is told when it is called: its arguments, and the group of rows to work on."""

from collections.abc import Sequence

import numpy.typing as npt

from physics_tasks.jit import graph
from physics_tasks.jit.memory import Ints, Reals, Rows, Table, Vector, arguments, call
from physics_tasks.jit.values import Int, Mask, Real

MOST_LANES = 8  # The arguments start with this many places for the lanes' rows.


class Job:
    """The kernel's arguments, each an integer or an address, by name. `Call` is the other side.

    Attributes:
        names: Those that the trace has asked for, in the order in which the caller passes them.
        lane_rows: The row that each lane has. Several lanes may have the same.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.lane_rows, self._width = arguments(), graph.current().width

    def __getitem__(self, name: str) -> Int:
        if name not in self.names:
            self.names.append(name)
        return self.lane_rows[MOST_LANES + self.names.index(name)]

    def _rows(self) -> list[Int]:
        return [self.lane_rows[lane] for lane in range(self._width)]

    def call(self, name: str, rows: Sequence[Int] | None = None) -> None:
        """Runs another kernel on these rows, or on others. The argument is a `Call`'s `entry`."""
        entry = Ints(self[name])
        for lane, row in enumerate(rows or self._rows()):
            Ints(entry[2])[lane] = row
        call(entry[0], Int, entry[1], entry[2])

    def rows(self, array: str | Int, length: int, dtype: npt.DTypeLike = float) -> Rows:
        """The lanes' rows of one of the caller's arrays, which is given by name or by address."""
        return Rows(self[array] if isinstance(array, str) else array, length, self._rows(), dtype)

    def read(
        self, array: str | Int, length: int, columns: Sequence[int], dtype: npt.DTypeLike = float
    ) -> Vector:
        """Some columns of those."""
        self.rows(array, length, dtype).read(columns, memory := Reals(len(columns)))
        return memory.read(len(columns))

    def wants(self, name: str) -> Mask:
        """Whether the caller has given this argument."""
        return self[name] > 0

    def publish(
        self,
        array: str | Int,
        length: int,
        columns: Sequence[int],
        values: Sequence[Real],
        dtype: npt.DTypeLike = float,
    ) -> None:
        """The reverse of `read`."""
        rows = self.rows(array, length, dtype)
        rows.look_ahead()
        rows.write(columns, Table(values))
