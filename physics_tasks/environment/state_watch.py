"""Notices changes to what a task and its physics keep outside `self.episode`."""

import collections
import dataclasses
import functools
import itertools
import math
import operator
import types
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from physics_tasks import objects
from physics_tasks.errors import SharedStateError
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import encoding
from physics_tasks.task.task import ROW_ATTRIBUTES, Task

_MISSING = object()
_METHODS = (types.MethodType, types.BuiltinMethodType, functools.partial)
_FIXED = (tuple, frozenset, objects.Code, *_METHODS)
_SIZED = (dict, *objects.COLLECTIONS)
_LONG, _LARGE = 256, 2**16  # In items, and in bytes.


@dataclasses.dataclass(frozen=True)
class Change:
    """One thing that was replaced, or that changed in place.

    Attributes:
        path: As a hook would write it, such as "self.goal" or "physics.seen[3]".
        value: What is there now.
        differs: False if it was only replaced by its equal.
        first: Whether nothing was there before, as when a cache is filled.
    """

    path: str
    value: object
    differs: bool = True
    first: bool = False

    def refusal(self, hook: str) -> SharedStateError:
        """The error for a hook that made this change in a batch."""
        remedy = f"keep it in self.episode.{self.variable}, or set it in the constructor"
        if self.path.startswith("self.definition."):
            remedy = "keep it in the `state` of a compose.Stateful"
        return SharedStateError(f"{hook} sets {self.path}, which the rows of a batch share", remedy)

    @property
    def variable(self) -> str:
        """A name for it among the episode's variables."""
        _, _, in_closure = self.path.rpartition("'s variable ")
        words = self.path.split(".")[1] if in_closure == self.path else in_closure
        return words.partition("[")[0].partition(".")[0].lstrip("_")


class StateWatch:
    """Compares with the time when it was made.

    One that is `quick` suits every step: it leaves out large arrays and long containers.
    """

    def __init__(self, task: Task, physics: Physics, *, quick: bool = False) -> None:
        self._task, self._physics = task, physics
        self._attributes = self._owners()
        self._holders: list[tuple[str, object, dict[str, object]]] = []
        self._leaves: list[tuple[str, object, object]] = []
        seen: dict[int, object] = {id(task): task}
        for root, value in self._roots():
            for path, part in objects.walk(value, root, seen, longest=_LONG if quick else math.inf):
                if not (quick and _is_large(part)):
                    self._add(path, part)
        # Most holders can be read through a live view, all in one go.
        holders = [holder for _, holder, _ in self._holders]
        views = [_live_view(holder) for holder in (task, *holders)]
        self._views = [vars(physics).values(), *(view for view in views if view is not None)]
        self._others = [h for h, view in zip((task, *holders), views, strict=True) if view is None]
        self._held = self._now()

    def _owners(self) -> list[tuple[str, object, dict[str, object]]]:
        """The task and the physics, each with the start of its paths and with what it keeps."""
        own = objects.attributes(self._task).items()
        settings = {name: value for name, value in own if name not in ROW_ATTRIBUTES}
        physics = self._physics
        return [("self.", self._task, settings), ("physics.", physics, physics.own_attributes())]

    def _roots(self) -> Iterator[tuple[str, object]]:
        for prefix, owner, held in self._attributes:
            yield from ((prefix + name, value) for name, value in held.items())
            for kind in type(owner).__mro__:  # `self.goal[:] = ...` writes to a class's array too.
                for name, value in vars(kind).items():
                    if isinstance(value, dict | np.ndarray) and not name.startswith("__"):
                        yield prefix + name, value

    def _add(self, path: str, part: object) -> None:
        if isinstance(part, _FIXED) or objects.is_handle(part):
            return
        if (members := objects.members(part)) is None:
            if not callable(part):
                self._leaves.append((path, part, encoding.encode(part, path)))
        elif members or not isinstance(part, types.FunctionType):
            self._holders.append((path, part, members))

    def _now(self) -> list[object]:
        held = list(itertools.chain(*self._views))
        for holder in self._others:
            held += (objects.members(holder) or {}).values()
        return held

    def changes(self) -> list[Change]:
        """All that has changed."""
        found = [] if _identical(self._held, self._now()) else self._replaced()
        for path, leaf, plain in self._leaves:
            bare = isinstance(plain, np.ndarray)
            if not encoding.same(plain, leaf if bare else encoding.encode(leaf, path)):
                found.append(Change(path, leaf))
        return found

    def _replaced(self) -> list[Change]:
        found: list[Change] = []
        for (prefix, owner, old), (*_, new) in zip(self._attributes, self._owners(), strict=True):
            found += _differences(prefix, old, new, owner)
        for path, holder, old in self._holders:
            found += _differences(path, old, objects.members(holder) or {}, holder)
        self._held = self._held if found else self._now()  # Only the row's own were replaced.
        return found


def _is_large(part: object) -> bool:
    if isinstance(part, _SIZED):
        return len(part) > _LONG
    if objects.members(part) is not None or callable(part) or objects.is_handle(part):
        return False
    is_stream = isinstance(part, Iterator | np.random.RandomState | np.random.Generator)
    return not is_stream and getattr(part, "nbytes", math.inf) > _LARGE


def _live_view(holder: object) -> Collection[object] | None:
    if isinstance(holder, dict):
        return holder.values()
    if isinstance(holder, list | collections.deque):
        return holder
    return vars(holder).values() if objects.is_only_its_dict(holder) else None


def _identical(old: Collection[object], new: Collection[object]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


def _differences(
    path: str, old: dict[str, object], new: dict[str, object], holder: object
) -> Iterable[Change]:
    for step in old | new:
        before, after = old.get(step, _MISSING), new.get(step, _MISSING)
        if before is after:
            continue
        if before is _MISSING or after is _MISSING:
            member = getattr(type(holder), step.lstrip("."), None)
            differs = not isinstance(member, functools.cached_property)
        else:
            plain = encoding.encode(before, path + step), encoding.encode(after, path + step)
            differs = not encoding.same(*plain)
        empty = before is _MISSING or before is None or (isinstance(before, _SIZED) and not before)
        first = empty and not isinstance(holder, objects.COLLECTIONS)
        yield Change(path + step, after, differs, first)
