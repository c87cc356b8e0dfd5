"""Branches, loops, variables and routines in traced code. Each body is traced once."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, Literal, TypeVar

from physics_tasks.jit.graph import Block, Kind, Node, current
from physics_tasks.jit.values import Int, Mask, Value, Whole

V = TypeVar("V", bound=Value)
T = TypeVar("T")
Case = TypeVar("Case", bound=int | tuple[int, ...])

_MOST_UNROLLED = 32


class Variable(Generic[V]):
    """A value that a loop or a branch can change. It belongs to one routine."""

    def __init__(self, value: V) -> None:
        self._type: type[V] = type(value)
        self._kind: Kind = "mask" if isinstance(value, Mask) else value.node.kind
        self._place = Node("variable", "pointer", detail=self._kind)
        self._place.stores = []
        self.value = value

    @property
    def value(self) -> V:
        return self._type(current().add("load", self._kind, self._place))

    @value.setter
    def value(self, value: V) -> None:
        node = value.spread() if isinstance(value, Mask) else value.node
        assert self._place.stores is not None
        self._place.stores.append(current().add("store", "nothing", node, self._place))


class Section:
    """A block that can be left early."""

    def __init__(self, block: Block) -> None:
        self._block = block

    def go_on_if(self, condition: Mask) -> None:
        """Leaves the section, unless the condition holds in some lane."""
        current().effect("go on", "nothing", condition.any().node, detail=self._block)

    def leave(self) -> None:
        self.go_on_if(Mask.of(False))


@contextlib.contextmanager
def section(kind: Literal["once", "repeat"] = "once") -> Iterator[Section]:
    """Runs the body once, or again and again until it is left."""
    graph = current()
    graph.effect(kind, "nothing", detail=(block := Block(graph.block)))
    with graph.inside(block):
        yield Section(block)


@contextlib.contextmanager
def when(condition: Mask) -> Iterator[None]:
    """Runs the body, for all lanes, if the condition holds in some lane."""
    with section() as body:
        body.go_on_if(condition)
        yield


def loop(stop: Whole, start: Whole = 0) -> Iterator[Int]:
    """`range`, at run time."""
    counter = Variable(Int.of(start))
    with section("repeat") as body:
        index = counter.value
        body.go_on_if(index < stop)
        yield index
        counter.value = index + 1


def triangle(count: Int, most: int, item: Callable[[Whole], T]) -> Iterator[tuple[T, Iterable[T]]]:
    """A loop over `count` items, each with a loop over those up to itself.

    If there are never more than a few, `most`, both loops are unrolled.
    """
    if most > _MOST_UNROLLED:
        for index in loop(count):
            yield item(index), map(item, loop(index + 1))
        return
    items = []
    with section() as body:
        for number in range(most):
            body.go_on_if(count > number)
            items.append(item(number))
            yield items[-1], items


def cases(value: Int, *groups: Case) -> Iterator[Case]:
    """Yields each number or group of numbers, for a body that runs if `value` is that or in it."""
    with section() as choice:
        for group in groups:
            numbers = group if isinstance(group, tuple) else (group,)
            with when(functools.reduce(operator.or_, map(value.equals, numbers))):
                yield group
                choice.leave()


def branches(condition: Mask) -> Iterator[bool]:
    """Yields True for the body that runs if the condition holds in some lane, then False."""
    with section() as choice:
        with when(condition):
            yield True
            choice.leave()
        yield False


def lanes(mask: Mask) -> Iterator[Int]:
    """A loop over the lanes in which a mask holds."""
    remaining = Variable(mask.bits())
    with section("repeat") as body:
        bits = remaining.value
        body.go_on_if(bits > 0)
        remaining.value = bits & (bits - 1)
        yield bits.lowest_bit()


def pause() -> None:
    """Tells the CPU that this thread is only waiting for another."""
    current().effect("pause", "nothing")


@contextlib.contextmanager
def beforehand() -> Iterator[None]:
    """The body runs only once for each thread's scratch memory, before anything else."""
    with current().inside(current().preparation):
        yield


class Routine:
    """Code that is compiled as one function, and runs wherever the routine is called.

    Small functions compile far sooner than one large one. A routine that is called from several
    places must pass its results through arrays.
    """

    def __init__(self, name: str) -> None:
        self._block = Block(None, f"{name} {len(current().routines)}")
        current().routines.append(self._block)

    def defined(self) -> contextlib.AbstractContextManager[Block]:
        """What is traced within the block becomes its body."""
        return current().inside(self._block)

    def __call__(self) -> None:
        current().effect("routine", "nothing", detail=self._block)


@contextlib.contextmanager
def routine(name: str) -> Iterator[None]:
    """Runs the body here, as a function of its own."""
    with (called := Routine(name)).defined():
        yield
    called()
