"""Deep copies that leave nothing tied to the original.

`copy.deepcopy` shares functions, so a closure over a task would go on reading the old task. It also
cuts a view off from its array.
"""

import contextlib
import copy
import functools
import types
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from physics_tasks import objects

T = TypeVar("T")

Substitute = Callable[[object], object | None]

_PASSED_THROUGH = (dict, *objects.COLLECTIONS, functools.partial, objects.Code)


def deep_copy(value: T, memo: dict[int, object], substitute: Substitute = lambda held: None) -> T:
    """`copy.deepcopy`, in which a closure over something that is copied closes over the copy.

    Args:
        value: What to copy.
        memo: As for `deepcopy`.
        substitute: Gives what to put in an object's place, or None to copy it.

    Raises:
        TypeError: With the path to it, if something cannot be copied.
    """
    skipped: dict[int, object] = dict.fromkeys(memo)  # What is copied already needs no look.
    held = {
        id(part): (path, part) for path, part in objects.walk(value, "", skipped, closures=False)
    }
    ties = _Ties({key: part for key, (_, part) in held.items()}, memo, substitute)
    try:
        ties.prepare()
        copied = copy.deepcopy(value, memo)
    except TypeError as error:
        for path, part in held.values():
            if objects.members(part) is None and id(part) not in memo and not _can_copy(part):
                raise TypeError(f"{path.lstrip('._')} cannot be copied: {error}") from error
        raise
    ties.fill()
    return copied


def _can_copy(part: object) -> bool:
    with contextlib.suppress(TypeError):
        return copy.deepcopy(part) is not NotImplemented
    return False


class _Ties:
    """Makes the functions of a deep copy before it, and gives them their values after it."""

    def __init__(
        self, held: dict[int, object], memo: dict[int, object], substitute: Substitute
    ) -> None:
        self._held, self._memo, self._substitute = held, memo, substitute
        self._cells: dict[int, tuple[types.CellType, types.CellType]] = {}
        self._functions: list[types.FunctionType] = []
        self._differs: dict[int, bool] = {}
        functions = [f for f in held.values() if isinstance(f, types.FunctionType)]
        self._assigned = {id(c) for f in functions for c in objects.assigned_cells(f).values()}

    def prepare(self) -> None:
        """Puts in the memo all that `deepcopy` would get wrong, but for the values of closures."""
        for part in self._held.values():
            self._is_replaced(part)
        for part in self._held.values():
            base, owner = objects.viewed(part), objects.bound_to(part)
            if id(part) in self._memo:
                continue
            if isinstance(part, np.ndarray) and base is not None and id(base) in self._held:
                offset = objects.address(part) - objects.address(base)
                own = copy.deepcopy(base, self._memo)
                self._memo[id(part)] = np.ndarray(part.shape, part.dtype, own, offset, part.strides)
            elif isinstance(part, types.BuiltinMethodType) and owner is not None:
                self._memo[id(part)] = getattr(copy.deepcopy(owner, self._memo), part.__name__)

    def _is_replaced(self, part: object) -> bool:
        """Whether the copy has another object in this one's place."""
        if isinstance(part, objects.SCALARS) or id(part) in self._memo:
            return id(part) in self._memo
        if id(part) not in self._differs:
            self._differs[id(part)] = False  # For a function that refers to itself.
            self._differs[id(part)] = self._decide(part)
        return self._differs[id(part)]

    def _decide(self, part: object) -> bool:
        if isinstance(part, types.FunctionType):
            return self._rebuild(part)
        if (other := self._substitute(part)) is not None:
            self._memo[id(part)] = other
            return True
        if id(part) in self._held and not isinstance(part, type | tuple):
            return True
        # What only a closure holds stays the program's own, unless it leads to something copied.
        passes = isinstance(part, _PASSED_THROUGH) or objects.bound_to(part) is not None
        inner = (objects.members(part) or {}).values() if passes else ()
        return sum(map(self._is_replaced, inner)) > 0

    def _rebuild(self, function: types.FunctionType) -> bool:
        replaced = {n for n, held in objects.variables(function).items() if self._is_replaced(held)}
        own = {
            name: self._cells.setdefault(id(cell), (cell, types.CellType()))[1]
            for name, cell in objects.cells(function).items()
            if name in replaced or id(cell) in self._assigned
        }
        if own or replaced:
            self._memo[id(function)] = other = objects.with_cells(function, own)
            self._functions.append(other)
        return bool(own or replaced)

    def fill(self) -> None:
        """Gives the new cells and defaults the copies of their values."""

        def copied(part: object) -> object:
            return copy.deepcopy(part, self._memo) if self._is_replaced(part) else part

        for old, new in list(self._cells.values()):
            new.cell_contents = copied(old.cell_contents)
        for function in self._functions:
            defaults = objects.defaults(function).items()
            objects.set_defaults(function, {name: copied(value) for name, value in defaults})
