"""A cache that is kept outside the objects it serves, so that they still pickle and copy."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Pool(Generic[_Item]):
    """Lends out items that belong to an owner, and drops them when the owner dies.

    A thread that finds none idle makes its own, so there is no lock to wait on or to fork with.
    An item must not refer to its owner.
    """

    def __init__(self) -> None:
        self._idle: dict[int, list[_Item]] = {}

    @contextlib.contextmanager
    def borrow(
        self, owner: object, make: Callable[[], _Item], fits: Callable[[_Item], bool] = bool
    ) -> Iterator[_Item]:
        idle = self._idle.get(id(owner))
        if idle is None:
            weakref.finalize(owner, self._idle.pop, id(owner), None).atexit = False
            idle = self._idle.setdefault(id(owner), [])
        item = _take(idle, fits) or make()
        try:
            yield item
        finally:
            idle.append(item)


def _take(idle: list[_Item], fits: Callable[[_Item], bool]) -> _Item | None:
    """Pops until an item fits. Those that do not are out of date, and are dropped."""
    while True:
        try:
            item = idle.pop()
        except IndexError:
            return None
        if fits(item):
            return item
