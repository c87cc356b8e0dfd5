"""What a kernel is told when it is called, and the rows that it is working on."""

from collections.abc import Iterator, Sequence

from physics_tasks.jit import graph
from physics_tasks.jit.control import Variable, loop, pause, section, when
from physics_tasks.jit.functions import either
from physics_tasks.jit.memory import Ints, Reals, Rows, Table, Vector, arguments
from physics_tasks.jit.values import Int, Mask, Real

_PATIENCE = 4000  # Pauses: about 0.1 ms.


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
        """A loop over groups of rows. The last is padded with repeats of its last row."""
        for start, stop in self._chunks():
            for group in loop((stop - start + (self._width - 1)) >> self._width.bit_length() - 1):
                for lane in range(self._width):
                    index = start + group * self._width + lane
                    self.lane_rows[lane] = Ints(self["rows"])[either(index < stop, index, stop - 1)]
                yield

    def _chunks(self) -> Iterator[tuple[Int, Int]]:
        """A loop over the parts of `rows` that this thread takes.

        The calling thread offers the rows, and returns once all are done. It takes them from the
        front and the others from the back, so that most stay in one core's cache from call to
        call. The others stay a little longer, since a new call may follow sooner than they could
        be woken. Any thread that waits in vain returns, and leaves the waiting to Python.
        """
        untaken, undone, back = (Ints(self[name]) for name in ("untaken", "undone", "back"))
        leads, waited = self["leads"] > 0, Variable(Int.of(0))
        with when(leads):
            for counter in (back, undone, untaken):
                counter.exchange(self["row count"])
        (front := Ints(1))[0] = 0
        with section("repeat") as staying:
            with section("repeat") as working:
                working.go_on_if(untaken.shared() > 0)
                chunk = self["chunk"]
                working.go_on_if((left := untaken.increase(chunk * -1)) > 0)
                size = either(left < chunk, left, chunk)
                end = Ints(either(leads, front.address(), back.address()))
                start = end.increase(either(leads, size, size * -1)) - either(leads, 0, size)
                yield start, start + size
                undone.increase(size * -1)
                waited.value = Int.of(0)
            staying.go_on_if((waited.value < _PATIENCE) & (~leads | (undone.shared() > 0)))
            waited.value += 1
            pause()
        Ints(self["awake"]).exchange(0)

    def rows(self, name: str, length: int, integers: bool = False) -> Rows:
        """The lanes' rows of one of the caller's arrays."""
        rows = [self.lane_rows[lane] for lane in range(self._width)]
        return Rows(self[name], length, rows, "i32" if integers else "double")

    def read(self, name: str, length: int, columns: Sequence[int]) -> Vector:
        """Some columns of those."""
        self.rows(name, length).read(columns, memory := Reals(len(columns)))
        return memory.read(len(columns))

    def wants(self, field: str) -> Mask:
        """Whether the caller has given an array for a data field."""
        return self[field] > 0

    def publish(
        self, field: str, length: int, columns: Sequence[int], values: Sequence[Real]
    ) -> None:
        """Writes some columns of a data field."""
        rows = self.rows(field, length, integers=field == "ncon")
        rows.look_ahead()
        rows.write(columns, Table(values))
