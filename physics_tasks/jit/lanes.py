"""For kernels in float32, whose lanes work together: integers by lane, and moves between lanes."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from physics_tasks.jit.functions import maximum, minimum
from physics_tasks.jit.graph import Node, current, table_of
from physics_tasks.jit.values import Int, Mask, Real, Value, Whole


class Bits(Value):
    """A 32-bit integer for each lane. Arithmetic wraps around, and `>>` shifts in zeros."""

    __slots__ = ()

    @staticmethod
    def of(value: "Integers") -> "Bits":
        if isinstance(value, Bits):
            return value
        if isinstance(value, Int):
            return Bits(current().add("as bits", "bits", value.node))
        return Bits(Node("constant", "bits", detail=value))

    @staticmethod
    def truncated(x: Real) -> "Bits":
        """Without the fraction. `x` must be within range, and no NaN."""
        return Bits(current().pure("fptosi", "bits", x.node))

    @staticmethod
    def within(x: Real) -> "Bits":
        """Those that the float is made of."""
        return Bits(current().pure("bitcast", "bits", x.node))

    def real(self) -> Real:
        """The nearest float."""
        return Real(current().pure("sitofp", "real", self.node))

    def as_float(self) -> Real:
        """The reverse of `within`."""
        return Real(current().pure("bitcast", "real", self.node))

    def at(self, lane: Whole) -> Int:
        """One lane's value."""
        return Int(current().pure("as int", "int", self.node, Int.of(lane).node))

    def first(self) -> Int:
        return self.at(0)

    def at_most(self, limit: "Integers") -> "Bits":
        """The lesser, with no sign: a negative number gives the limit."""
        return pick(self._compare("ult", limit), self, limit)

    def _apply(self, op: str, other: "Integers") -> "Bits":
        return Bits(current().pure(op, "bits", self.node, Bits.of(other).node))

    def _compare(self, test: str, other: "Integers") -> Mask:
        return Mask(current().pure("icmp", "mask", self.node, Bits.of(other).node, detail=test))

    def __add__(self, other: "Integers") -> "Bits":
        return self._apply("add", other)

    def __sub__(self, other: "Integers") -> "Bits":
        return self._apply("sub", other)

    def __mul__(self, other: "Integers") -> "Bits":
        return self._apply("mul", other)

    def __and__(self, other: "Integers") -> "Bits":
        return self._apply("and", other)

    def __or__(self, other: "Integers") -> "Bits":
        return self._apply("or", other)

    def __xor__(self, other: "Integers") -> "Bits":
        return self._apply("xor", other)

    def __lshift__(self, other: "Integers") -> "Bits":
        return self._apply("shl", other)

    def __rshift__(self, other: "Integers") -> "Bits":
        return self._apply("lshr", other)

    def __lt__(self, other: "Integers") -> Mask:
        return self._compare("slt", other)

    def __gt__(self, other: "Integers") -> Mask:
        return self._compare("sgt", other)

    def equals(self, other: "Integers") -> Mask:
        return self._compare("eq", other)


Integers: TypeAlias = Bits | Whole


def pick(condition: Mask, yes: Integers, no: Integers) -> Bits:
    """`where` for `Bits`."""
    nodes = condition.node, Bits.of(yes).node, Bits.of(no).node
    return Bits(current().pure("select", "bits", *nodes))


def group_and_lane(number: Int) -> tuple[Int, Int]:
    """Where an item lies, if each vector holds the next few."""
    return number >> current().width.bit_length() - 1, number & current().width - 1


def groups_for(count: Int) -> Int:
    """The vectors that so many items take."""
    return group_and_lane(count + (current().width - 1))[0]


def by_lane(value: Callable[[int], float]) -> Real:
    """A constant that depends on the lane's number."""
    values = np.array([value(lane) for lane in range(current().width)], np.float32)
    return Real(current().add("load anywhere", "real", table_of(values)))


def lane_numbers() -> Bits:
    """0, 1, 2 and so on."""
    table = table_of(np.arange(current().width, dtype=np.int32))
    return Bits(current().add("load anywhere", "bits", table))


def shuffled(x: Real, source: Callable[[int], int]) -> Real:
    """Each lane takes the value of the lane `source(lane)`."""
    order = tuple(map(source, range(current().width)))
    return Real(current().pure("shuffle", "real", x.node, detail=order))


def permuted(x: Real, sources: Bits) -> Real:
    """The same for sources that are found at run time. Only their low bits count."""
    return Real(current().pure("permute", "real", x.node, (sources & current().width - 1).node))


def _reduced(x: Real, combine: Callable[[Real, Real], Real]) -> Real:
    for bit in range(current().width.bit_length() - 1):
        x = combine(x, shuffled(x, (1 << bit).__xor__))
    return x


def lowest(x: Real) -> Real:
    """The least value of any lane, in every lane."""
    return _reduced(x, minimum)


def highest(x: Real) -> Real:
    """The greatest value of any lane, in every lane."""
    return _reduced(x, maximum)


def runs(table: Int, places: Bits, count: int) -> list[Real]:
    """`table[places]`, `table[places + 1]` and so on, up to four, for floats at that address.

    Every lane is read, so every place must be in range.
    """
    graph = current()
    pointer = graph.pure("address", "pointer", table.node)
    loaded = graph.add("runs", "nothing", pointer, places.node, detail=count)
    return [Real(graph.add("of run", "real", loaded, detail=index)) for index in range(count)]


def store_bytes(address: Int, values: Bits, order: Iterable[int]) -> None:
    """Writes some of the bytes of all the lanes, one after another."""
    pointer = current().pure("address", "pointer", address.node)
    current().effect("store bytes", "nothing", values.node, pointer, detail=tuple(order))
