"""What a kernel is told when it is called, and the rows that it is working on."""

from collections.abc import Iterator, Sequence

from physics_tasks.jit import graph
from physics_tasks.jit.control import loop, section
from physics_tasks.jit.functions import either
from physics_tasks.jit.memory import Ints, Rows, Table, arguments
from physics_tasks.jit.values import Int, Mask, Real, Whole

_GROUPS_A_TURN = 4


class Job:
    """The kernel's arguments, each an integer or an address, by name.

    Attributes:
        names: Those that the trace has asked for, in the order in which the caller passes them.
        lane_rows: The row that each lane has.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self._arguments, self._width = arguments(), graph.current().width
        self.lane_rows = Ints(self._width)

    def __getitem__(self, name: str) -> Int:
        if name not in self.names:
            self.names.append(name)
        return self._arguments[self.names.index(name)]

    def groups(self) -> Iterator[None]:
        """A loop over groups of rows, which threads take in turns. The last is padded by repeats."""
        turn, count = self._width * _GROUPS_A_TURN, self["row count"]
        with section("repeat") as turns:
            first = Ints(self["next row"]).take_next(turn)
            turns.go_on_if(first < count)
            for group in loop(_GROUPS_A_TURN):
                start = first + group * self._width
                turns.go_on_if(start < count)
                for lane in range(self._width):
                    index = either(start + lane < count, start + lane, count - 1)
                    self.lane_rows[lane] = Ints(self["rows"])[index]
                yield

    def rows(self, name: str, length: Whole, integers: bool = False) -> Rows:
        """The lanes' rows of one of the caller's arrays."""
        rows = [self.lane_rows[lane] for lane in range(self._width)]
        return Rows(self[name], length, rows, "i32" if integers else "double")

    def wants(self, field: str) -> Mask:
        """Whether the caller has given an array for a data field."""
        return self[field] > 0

    def publish(
        self, field: str, length: int, columns: Sequence[int], values: Sequence[Real]
    ) -> None:
        """Writes some columns of a data field."""
        self.rows(field, length, integers=field == "ncon").write(columns, Table(values))
