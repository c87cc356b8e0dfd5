"""Functions that are traced once and called from many places, which keeps a kernel small."""

import functools
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar, cast

import numpy as np

from physics_tasks.jit.control import Routine
from physics_tasks.jit.graph import Node, current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import vector
from physics_tasks.jit.records import Record
from physics_tasks.jit.values import Mask, Value

P = ParamSpec("P")
T = TypeVar("T")


def _mapped(item: object, change: Callable[[Value], Value]) -> object:
    """The same structure, with each traced value changed."""
    if isinstance(item, Value):
        return change(item)
    if isinstance(item, Record):
        return type(item).at(change(item.place.address))  # type: ignore[arg-type]
    if isinstance(item, np.ndarray):
        return vector(*map(change, item))  # type: ignore[arg-type]
    return tuple(_mapped(part, change) for part in item) if isinstance(item, tuple) else item


class _Cells:
    """Places in the scratch memory for structures that are all like the first."""

    def __init__(self) -> None:
        self._places: list[Node] = []

    def _each(self) -> Iterator[Node]:
        yield from list(self._places)
        while True:
            self._places.append(place := Node("scratch", "pointer", detail=current().reserve(8)))
            place.stores = []
            yield place

    def write(self, item: object) -> None:
        def store(value: Value) -> Value:
            node, place = value.node, next(places)
            if isinstance(value, Mask):
                node = current().add("sext", "bits", value.spread())
            assert place.stores is not None
            place.stores.append(current().add("store", "nothing", node, place))
            return value

        places = self._each()
        self._like = _mapped(item, store)

    def read(self) -> object:
        def load(value: Value) -> Value:
            if isinstance(value, Mask):
                return Bits(current().add("load", "bits", next(places))) < 0
            return type(value)(current().add("load", value.node.kind, next(places)))

        places = self._each()
        return _mapped(self._like, load)


def subroutine(function: Callable[P, T]) -> Callable[P, T]:
    """It takes and returns traced values, vectors, records and tuples of them, and may not recurse.

    Any other argument is a constant, and the function is traced once for each value of it.
    """

    @functools.wraps(function)
    def call(*args: object) -> object:
        constants = (a for a in args if not isinstance(a, Value | Record | np.ndarray | tuple))
        known, key = current().subroutines, (function, *constants)
        if is_new := key not in known:
            known[key] = Routine(function.__name__), _Cells(), _Cells()
        routine, arguments, results = cast(tuple[Routine, _Cells, _Cells], known[key])
        arguments.write(args)
        if is_new:
            with routine.defined():
                results.write(function(*arguments.read()))  # type: ignore[misc, call-arg]
        routine()
        return results.read()

    return cast(Callable[P, T], call)
