"""C structs that Python fills through NumPy, and that a kernel in float32 reads and writes.

Nothing checks an index: Python sizes every buffer, and a kernel clamps what it computes.
"""

import functools
from collections.abc import Callable, Iterable
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from physics_tasks.jit.graph import CACHE_LINE, Kind, Node, current, table_of
from physics_tasks.jit.lanes import Bits, Integers
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Int, Mask, Number, Real, Value, Whole

Read = TypeVar("Read")
Written = TypeVar("Written")
V = TypeVar("V", bound=Value)
R = TypeVar("R", bound="Record")


class Place(NamedTuple):
    """An address, and a constant to add to it, which becomes part of the instruction."""

    start: Int
    skipped: int = 0

    def after(self, offset: Whole) -> "Place":
        known = Int.of(offset).constant
        if known is None:
            return Place(self.start + offset, self.skipped)
        return Place(self.start, self.skipped + int(known))

    @property
    def address(self) -> Int:
        return self.start + self.skipped

    def pointer(self) -> Node:
        start = current().pure("address", "pointer", self.start.node)
        return current().add("offset", "pointer", start, Int.of(self.skipped).node)


class Field(Generic[Read, Written]):
    """A type of value in memory. As an attribute of a `Record`, it is one of its fields."""

    def dtype(self, width: int) -> np.dtype:
        raise NotImplementedError

    def load(self, place: Place) -> Read:
        raise NotImplementedError

    def store(self, place: Place, value: Written) -> None:
        raise NotImplementedError

    def at(self, address: Int) -> "Items[Read, Written]":
        """An array of these."""
        return Items(self, Place(address))

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: "Record", owner: type) -> Read:
        return self.load(record.place_of(self._name))

    def __set__(self, record: "Record", value: Written) -> None:
        self.store(record.place_of(self._name), value)


class Items(Generic[Read, Written]):
    """An array of some `Field`."""

    def __init__(self, field: Field[Read, Written], place: Place) -> None:
        self._field, self.place = field, place

    def _place(self, index: Whole) -> Place:
        return self.place.after(index * self._field.dtype(current().width).itemsize)

    def __getitem__(self, index: Whole) -> Read:
        return self._field.load(self._place(index))

    def __setitem__(self, index: Whole, value: Written) -> None:
        self._field.store(self._place(index), value)


class _Number(Field[V, Written]):
    _type: type[V]
    _of: Callable[..., V]
    _kind: Kind
    _code: str
    _ops: tuple[str, str]
    _is_wide = False

    def dtype(self, width: int) -> np.dtype:
        return np.dtype((self._code, (width,) * self._is_wide))

    def load(self, place: Place) -> V:
        return self._type(current().add(self._ops[0], self._kind, place.pointer()))

    def store(self, place: Place, value: Written) -> None:
        current().effect(self._ops[1], "nothing", type(self)._of(value).node, place.pointer())


class Long(_Number[Int, Whole]):
    """An int64, which may be an address."""

    _type, _of, _kind, _code, _ops = Int, Int.of, "int", "i8", ("load", "store")


class Integer(Long):
    """An int32."""

    _code, _ops = "i4", ("load signed", "store word")


class Byte(Long):
    """A uint8."""

    _code, _ops = "u1", ("load byte", "store byte")


class Float(_Number[Real, Number]):
    """A float32. It is read into every lane, and written from the first."""

    _type, _of, _kind, _code, _ops = Real, Real.of, "real", "f4", ("load one", "store one")


class Double(Float):
    """A float64, which can only be read."""

    _code, _ops = "f8", ("load double", "")


class Lanes(Float):
    """A float32 for each lane."""

    _is_wide, _ops = True, ("load anywhere", "store anywhere")


class LaneBits(_Number[Bits, Integers]):
    """An int32 for each lane."""

    _type, _of, _kind, _code, _is_wide = Bits, Bits.of, "bits", "i4", True
    _ops = ("load anywhere", "store anywhere")


class Flag(Field[Mask, Mask | bool]):
    """A byte that is true or false for all the lanes."""

    def dtype(self, width: int) -> np.dtype:
        return np.dtype("u1")

    def load(self, place: Place) -> Mask:
        return Byte().load(place) > 0

    def store(self, place: Place, value: Mask | bool) -> None:
        Byte().store(place, Int(current().add("sext", "int", Mask.of(value).any().node)))


class Array(Field[Items[Read, Written], None]):
    """Several values in place."""

    def __init__(self, item: Field[Read, Written], count: int = 1) -> None:
        self._item, self._count = item, count

    def dtype(self, width: int) -> np.dtype:
        return np.dtype((self._item.dtype(width), (self._count,)))

    def load(self, place: Place) -> Items[Read, Written]:
        return Items(self._item, place)


class Triple(Field[Vector, Iterable[Number]]):
    """Three `Float`s, or three `Lanes`, as a vector."""

    def __init__(self, item: Float | None = None) -> None:
        self._array = Array(item or Float(), 3)

    def dtype(self, width: int) -> np.dtype:
        return self._array.dtype(width)

    def load(self, place: Place) -> Vector:
        return vector(*(self._array.load(place)[axis] for axis in range(3)))

    def store(self, place: Place, value: Iterable[Number]) -> None:
        for axis, part in enumerate(value):
            self._array.load(place)[axis] = part


class Pointer(Field[Items[Read, Written], Whole]):
    """The address of an array."""

    def __init__(self, item: Field[Read, Written]) -> None:
        self._item = item

    def dtype(self, width: int) -> np.dtype:
        return Long().dtype(width)

    def load(self, place: Place) -> Items[Read, Written]:
        return self._item.at(Long().load(place))

    def store(self, place: Place, value: Whole) -> None:
        Long().store(place, value)


class Inside(Field[R, None]):
    """A record in place."""

    def __init__(self, record: type[R]) -> None:
        self._record = record

    def dtype(self, width: int) -> np.dtype:
        return self._record.dtype(width)

    def load(self, place: Place) -> R:
        return self._record(place)


class Link(Field[R, R]):
    """The address of a record."""

    def __init__(self, record: type[R]) -> None:
        self._record = record

    def dtype(self, width: int) -> np.dtype:
        return Long().dtype(width)

    def load(self, place: Place) -> R:
        return self._record.at(Long().load(place))

    def store(self, place: Place, value: R) -> None:
        Long().store(place, value.place.address)


class Record:
    """A struct at a place. A subclass's `Field`s are its members, in order.

    A subclass that is given a `layout` names some members of a struct that exists already.
    """

    _layout: ClassVar[np.dtype | None]

    def __init_subclass__(cls, layout: np.dtype | None = None) -> None:
        cls._layout = layout

    def __init__(self, place: Place) -> None:
        self.place = place

    @classmethod
    def at(cls, address: Int) -> Self:
        return cls(Place(address))

    @classmethod
    @functools.cache
    def dtype(cls, width: int) -> np.dtype:
        """For that many lanes. Each member starts at the largest power of two in its size."""
        if cls._layout is not None:
            return cls._layout
        fields = {n: f.dtype(width) for n, f in vars(cls).items() if isinstance(f, Field)}
        offsets, end, widest = [], 0, 1
        for dtype in fields.values():
            widest = max(widest, alignment := min(dtype.itemsize & -dtype.itemsize, CACHE_LINE))
            offsets.append(end + -end % alignment)
            end = offsets[-1] + dtype.itemsize
        members = {"names": [*fields], "formats": [*fields.values()], "offsets": offsets}
        return np.dtype({**members, "itemsize": end + -end % widest})  # type: ignore[call-overload]

    def place_of(self, name: str) -> Place:
        return self.place.after(self.dtype(current().width).fields[name][1])  # type: ignore[index]

    def floats(self, name: str) -> Items[Real, Number]:
        """The floats of one member, such as a vector's components or a value's lanes."""
        return Items(Float(), self.place_of(name))


def constant_table(values: np.ndarray) -> Int:
    """The address of an array that is compiled into the code."""
    return Int(current().add("as integer", "int", table_of(values)))


class Records:
    """Python's side: an `array` at an `address`, which keeps alive whatever its fields point to."""

    def __init__(self, dtype: np.dtype, count: int = 1) -> None:
        buffer = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
        skipped = -buffer.ctypes.data % CACHE_LINE
        self.array = buffer[skipped:][: count * dtype.itemsize].view(dtype)
        self.address = buffer.ctypes.data + skipped
        self._targets: dict[tuple[int, str], object] = {}

    def set(self, index: int = 0, **fields: "float | np.ndarray | Records") -> None:
        """Sets fields of one struct. A pointer is given as the array or records to point to."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray | Records):
                self._targets[index, name] = value
                value = value.address if isinstance(value, Records) else value.ctypes.data
            else:
                self._targets.pop((index, name), None)
            self.array[name][index] = value
