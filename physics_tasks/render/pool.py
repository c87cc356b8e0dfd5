"""A cache that is kept outside the objects it serves, so that they still pickle and copy."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Pool(Generic[_Item]):
    """Lends out items that belong to an owner, and drops them when the owner dies.

    A thread that finds none idle makes its own, so there is no lock to wait on or to fork with.
    An item must not refer to its owner.
    """

    def __init__(self) -> None:
        self._idle: dict[int, list[_Item]] = {}

    def take(
        self, owner: object, make: Callable[[], _Item], fits: Callable[[_Item], bool] = bool
    ) -> _Item:
        """An idle item, or a new one. Those that do not fit are out of date, and are dropped."""
        idle = self._idle.get(id(owner))
        if idle is None:
            weakref.finalize(owner, self._idle.pop, id(owner), None).atexit = False
            idle = self._idle.setdefault(id(owner), [])
        while True:
            try:
                item = idle.pop()
            except IndexError:
                break
            if fits(item):
                return item
        return make()

    def give_back(self, owner: object, item: _Item) -> None:
        self._idle[id(owner)].append(item)
