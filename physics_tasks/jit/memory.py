"""Arrays in traced code: in the scratch memory, in constant tables, and at any address."""

import copy
from collections.abc import Iterable, Sequence
from typing import Generic, Self, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from physics_tasks.jit.control import beforehand, loop
from physics_tasks.jit.graph import CACHE_LINE, Kind, Node, current, table_of
from physics_tasks.jit.values import Int, Number, Real, Value, Whole

V = TypeVar("V", Real, Int)
Vector: TypeAlias = npt.NDArray[np.object_]  # Of `Real`, in any shape.

_GROUPS_AHEAD = 2
# The types of element that `Rows` takes, with LLVM's names for them.
ELEMENTS: dict[np.dtype, str] = {
    np.dtype(np.float64): "double",
    np.dtype(np.float32): "float",
    np.dtype(np.int64): "i64",
    np.dtype(np.int32): "i32",
    np.dtype(np.bool_): "i8",
}


def vector(*items: Number) -> Vector:
    """An array of traced numbers."""
    return np.array([Real.of(item) for item in items], object)


def zeros(*shape: int) -> Vector:
    return np.full(shape, Real.of(0), object)


class _Array(Generic[V]):
    """Elements at an address. A subclass says how they are laid out."""

    _type: type[V]
    _kind: Kind
    _layout: str

    def __init__(self, place: int | Int | Node) -> None:
        """`place` is a number of elements to set aside in the scratch memory, or an address."""
        if isinstance(place, Int):
            place = current().pure("address", "pointer", place.node)
        elif not isinstance(place, Node):
            start = current().reserve(int(place) * self._size)
            place = Node("scratch", "pointer", detail=start)
            place.stores = []
        self._pointer, self._stores, self._skipped = place, place.stores, 0

    @property
    def _size(self) -> int:
        return 8

    def __add__(self, index: Whole) -> Self:
        """The elements from an index on."""
        rest, offset = copy.copy(self), Int.of(index) * self._size
        if offset.constant is None:
            rest._pointer = current().pure("offset", "pointer", self._pointer, offset.node)
        else:  # Added last, where it becomes part of the instruction.
            rest._skipped += int(offset.constant)
        return rest

    def pointer(self) -> Node:
        """The address of the first element."""
        if not self._skipped:
            return self._pointer
        return current().add("offset", "pointer", self._pointer, Int.of(self._skipped).node)

    def prefetch(self) -> None:
        """Has the CPU start to load the first element. It need not exist."""
        current().effect("prefetch", "nothing", self.pointer())

    def address(self) -> Int:
        """`pointer`, as an integer."""
        return Int(current().add("as integer", "int", self.pointer()))

    def __getitem__(self, index: Whole) -> V:
        return self._type(
            current().add("load" + self._layout, self._kind, (self + index).pointer())
        )

    def __setitem__(self, index: Whole, value: V | int | float) -> None:
        node = self._type.of(value).node  # type: ignore[arg-type]
        graph, pointer = current(), (self + index).pointer()
        writes = graph.effects if self._stores is None else self._stores
        writes.append(graph.add("store" + self._layout, "nothing", node, pointer))


class Ints(_Array[Int]):
    """64-bit integers."""

    _type, _kind, _layout = Int, "int", ""

    # These three act on the first integer, in an order that all threads agree on.

    def shared(self) -> Int:
        return Int(current().effect("shared load", "int", self.pointer()))

    def exchange(self, value: Whole) -> Int:
        """Sets it, and returns what it was."""
        return self._change("xchg", value)

    def increase(self, step: Whole) -> Int:
        """Adds to it, and returns what it was."""
        return self._change("add", step)

    def _change(self, how: str, value: Whole) -> Int:
        return Int(
            current().effect("atomic", "int", self.pointer(), Int.of(value).node, detail=how)
        )


class Words(_Array[Int]):
    """32-bit integers without a sign."""

    _type, _kind, _layout = Int, "int", " word"

    @property
    def _size(self) -> int:
        return 4


class _Reals(_Array[Real]):
    _type, _kind = Real, "real"

    def read(self, count: int) -> Vector:
        """The first elements."""
        return vector(*(self[index] for index in range(count)))

    def write(self, values: Iterable[Number]) -> None:
        """Sets the first elements."""
        for index, value in enumerate(values):
            self[index] = value


class Doubles(_Reals):
    """Plain float64s. One is read into every lane, and written from the first."""

    _layout = " one"


class Reals(_Reals):
    """Elements with a float for each lane."""

    _layout = ""

    @property
    def _size(self) -> int:
        return current().real_size * current().width

    def set_lane(self, index: Whole, lane: Int, value: Real) -> None:
        """Writes one lane of an element, from the first lane of `value`."""
        element = Doubles((self + index).pointer())
        element._stores = self._stores
        element[lane] = value


class Rows:
    """An array of the caller's, of which each lane has one row."""

    def __init__(
        self, address: Int, length: int, rows: Sequence[Int], dtype: npt.DTypeLike = float
    ) -> None:
        self._size, self._element = np.dtype(dtype).itemsize, ELEMENTS[np.dtype(dtype)]
        self._row_size = length * self._size
        self._starts = [Ints(address + row * self._row_size).pointer() for row in rows]

    def look_ahead(self) -> None:
        """Has the CPU start to load the rows that are likely to come soon. They need not exist."""
        group_size = len(self._starts) * self._row_size
        for line in loop(-(-group_size // CACHE_LINE)):
            pointer = self._pointers(line * CACHE_LINE + _GROUPS_AHEAD * group_size)[0]
            current().effect("prefetch", "nothing", pointer)

    def _pointers(self, offset: Int) -> list[Node]:
        return [current().pure("offset", "pointer", start, offset.node) for start in self._starts]

    def _offsets(self, columns: Sequence[int]) -> Iterable[tuple[Int, list[Node]]]:
        offsets = IntTable([column * self._size for column in columns])
        for index in loop(len(columns)) if len(columns) > 4 else map(Int.of, range(len(columns))):
            yield index, self._pointers(offsets[index])

    def read(self, columns: Sequence[int], into: Reals) -> None:
        """Copies some columns to the first elements of an array."""
        for index, pointers in self._offsets(columns):
            into[index] = Real(current().add("gather", "real", *pointers, detail=self._element))

    def write(self, columns: Sequence[int], source: "Reals | Table") -> None:
        """The reverse of `read`. A zero loses its sign, which other lanes can have changed."""
        for index, pointers in self._offsets(columns):
            node = source[index].node
            current().effect("scatter", "nothing", node, *pointers, detail=self._element)


def constants(values: Sequence[int]) -> Ints:
    """Integers that are compiled into the code."""
    return Ints(table_of(np.array(values or [0], np.int64)))


class IntTable:
    """Constant integers, to look up at run time."""

    def __init__(self, values: Iterable[int]) -> None:
        self._values = [int(value) for value in values]
        self._all_equal = len(set(self._values)) <= 1
        self._array = constants(self._values)

    def __getitem__(self, index: Whole) -> Int:
        if self._all_equal:
            return Int.of(self._values[0] if self._values else 0)
        known = Int.of(index).constant
        return self._array[index] if known is None else Int.of(self._values[int(known)])


class Table:
    """Traced numbers, to look up at run time. A constant that they all are stays a constant."""

    def __init__(self, values: Iterable[Real]) -> None:
        self._values = [value.rounded() for value in values] or [Real.of(0)]
        constants = [value.constant for value in self._values]
        self._all_equal = len({value.node.key for value in self._values}) == 1
        fixed = np.array([constant or 0 for constant in constants], float)
        self._array: Doubles | Reals = Doubles(table_of(fixed))
        if None not in constants:
            return
        table, self._array = self._array, Reals(len(constants))
        if prepared := len(constants) - constants.count(None) > 4:
            with beforehand():
                for index in loop(len(constants)):
                    self._array[index] = table[index]
        for place, value in enumerate(self._values):
            if value.constant is None or not prepared:
                self._array[place] = value

    def __getitem__(self, index: Whole) -> Real:
        known = 0 if self._all_equal else Int.of(index).constant
        return self._array[index] if known is None else self._values[int(known)]


class VectorTable:
    """A `Table` of vectors or matrices of one shape."""

    def __init__(self, values: Iterable[Vector]) -> None:
        stacked = np.stack(list(values))
        self._shape = stacked.shape[1:]
        self._columns = [Table(column) for column in stacked.reshape(len(stacked), -1).T]

    def __getitem__(self, index: Whole) -> Vector:
        return vector(*(column[index] for column in self._columns)).reshape(self._shape)


def arguments() -> Ints:
    """The integers that the caller passes. Ask for them in the main routine."""
    return Ints(current().pure("arguments", "pointer"))


def call(function: Int, result: type[V], *args: Value | Doubles | int) -> V:
    """Calls a C function that returns an `int` or a `double`. A `Real` passes its first lane."""
    nodes = [
        arg.pointer() if isinstance(arg, Doubles) else arg.node
        for arg in (Int.of(arg) if isinstance(arg, int) else arg for arg in args)
    ]
    kind: Kind = "real" if result is Real else "int"
    return result(current().effect("call", kind, Ints(function).pointer(), *nodes))
