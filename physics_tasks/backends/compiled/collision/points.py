"""The contacts of a group of rows.

They form one list. An entry is one contact of one pair of geoms, in whichever lanes have it. So
all lanes agree on what an entry's bodies are, and each has its own contacts in an order that the
others cannot change.
"""

from collections.abc import Iterator

from physics_tasks.backends.compiled.collision.shapes import POINT_SIZE, Point
from physics_tasks.jit.control import loop, when
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import Ints, Reals
from physics_tasks.jit.values import Int, Mask

ABSENT = 1e30  # An entry's distance in the lanes that lack it.


class Points:
    """The list, with room for every contact that all the pairs can have at once."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._count, self._pairs, self._values = Ints(1), Ints(room), Reals(room * POINT_SIZE)
        self._count[0] = 0

    def __iter__(self) -> Iterator[tuple[Int, Int, Point]]:
        """A loop over each entry's index, its pair's and its values. Absent ones may be NaN."""
        for index in loop(self._count[0]):
            yield index, self._pairs[index], Point.read(self._values + index * POINT_SIZE)

    @property
    def count(self) -> Int:
        return self._count[0]

    def append(self, pair: Int, point: Point, present: Mask) -> None:
        with when(present):
            marked = point._replace(distance=where(present, point.distance, ABSENT))
            (self._values + self._add(pair) * POINT_SIZE).write(marked.flat())

    def put(self, index: Int, lane: Int, pair: Int, point: Point) -> None:
        """Sets one lane of an entry, which is either in the list or the next to join it."""
        entry = self._values + index * POINT_SIZE
        with when(index.equals(self.count)):
            self._add(pair)
            entry[0] = ABSENT
        for column, value in enumerate(point.flat()):
            entry.set_lane(column, lane, value)

    def _add(self, pair: Int) -> Int:
        index = self.count
        self._pairs[index], self._count[0] = pair, index + 1
        return index
