"""Deep copies that leave nothing tied to the original.

`copy.deepcopy` shares functions and weak references, so a closure over a task would go on reading
the old task. It also cuts a view off from its array, and recurses without end on a wrapper that
passes on every attribute.
"""

import contextlib
import copyreg
import dataclasses
import functools
import gc
import operator
import types
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from physics_tasks import objects

T = TypeVar("T")

Memo = dict[int, object]
Substitute = Callable[[object], object | None]
Call = tuple[Callable[..., object], tuple[object, ...]]

_SHARED = {type(None), bool, int, float, complex, str, bytes, types.CodeType, property}
_WEAK = (weakref.ref, *weakref.ProxyTypes)
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
_PASSED_THROUGH = (dict, *objects.COLLECTIONS, functools.partial, objects.Code)


@dataclasses.dataclass(eq=False)
class Proxy:
    """Takes an object's place in a pickle or a deep copy, and comes out of it as that object.

    Attributes:
        reduce: Gives a function that makes the object, and the arguments to pickle or copy for it.
        copy: Makes the object from the memo, if a deep copy has a better way than that.
    """

    reduce: Callable[[], Call]
    copy: Callable[[Memo], object] | None = None

    def __reduce__(self) -> Call:
        return self.reduce()

    def __deepcopy__(self, memo: Memo) -> object:
        if self.copy:
            return self.copy(memo)
        make, arguments = self.reduce()
        return make(*deep_copy(arguments, memo))


def deep_copy(
    value: T, memo: Memo, substitute: Substitute = lambda part: None, *, exhaustive: bool = False
) -> T:
    """Like `copy.deepcopy`, but a closure over something that is copied closes over the copy.

    So it is with a weak reference or a view. What only a closure or a weak reference holds stays
    the program's own.

    Args:
        value: What to copy.
        memo: As for `deepcopy`.
        substitute: Gives what to put in an object's place, or None to copy it. It is not asked
            about the insides of what `objects.members` cannot look into.
        exhaustive: For another library's objects. Copies all that closures and weak references
            hold, asks `substitute` about everything, and calls no `__deepcopy__` that is written
            in Python, which would know of neither.

    Raises:
        TypeError: With the path to it, if something cannot be copied.
    """
    copier = _Copier(value, memo, substitute, exhaustive)
    try:
        return copier.copy(value)
    except TypeError as error:
        if not copier.failed_at:
            raise
        raise TypeError(f"{copier.failed_at.lstrip('._')} cannot be copied: {error}") from error


class _Copier:
    def __init__(self, root: object, memo: Memo, substitute: Substitute, exhaustive: bool) -> None:
        self._memo: dict[int, Any] = memo  # Each copy has the type of its original.
        self._substitute, self._exhaustive = substitute, exhaustive
        self._replaced: dict[int, bool] = {}
        self.failed_at: str | None = None
        held = [] if exhaustive else [*objects.walk(root, "", dict.fromkeys(memo), closures=False)]
        self._paths = {id(part): path for path, part in held}
        self._originals = [part for _, part in held]
        memo[id(self._originals)] = self._originals  # An id is reused once its object is gone.
        functions = (f for f in self._originals if isinstance(f, types.FunctionType))
        self._assigned = {id(c) for f in functions for c in objects.assigned_cells(f).values()}
        for _, part in held:  # Before the memo grows, so that the order of copying has no say.
            self._is_replaced(part)

    def copy(self, value: T) -> T:
        """The one copy of an object. A cycle may make it while the object's parts are copied."""
        if type(value) in _SHARED or issubclass(type(value), (type, types.ModuleType)):
            return value
        if id(value) not in self._memo:
            self._originals.append(value)
            try:
                self._memo.setdefault(id(value), self._new(value))
            except TypeError:
                self.failed_at = self.failed_at or self._paths.get(id(value))
                raise
        return self._memo[id(value)]

    def _new(self, value: object) -> object:
        if self._exhaustive and (other := self._substitute(value)) is not None:
            return other
        if type(value) in (list, dict):  # The commonest, which need none of the checks below.
            return self._rebuilt(value)
        if type(value) in _WEAK:  # First, since a weak proxy passes for its target in `isinstance`.
            return self._weak_reference(value)
        if type(value) is tuple:
            items = tuple(map(self.copy, value))
            return value if all(map(operator.is_, items, value)) else items
        if isinstance(value, types.FunctionType):
            return self._function(value) if self._is_replaced(value) else value
        if isinstance(value, types.MethodType):
            function = self.copy(value.__func__) if self._exhaustive else value.__func__
            return types.MethodType(function, self.copy(value.__self__))
        if isinstance(value, _DICT_VIEWS):  # The type is named as in "dict_keys".
            (viewed,) = gc.get_referents(value)
            return getattr(self.copy(viewed), type(value).__name__.partition("_")[2])()
        if isinstance(value, np.ndarray):
            if (base := objects.viewed(value)) is not None and id(base) in self._paths:
                offset = objects.address(value) - objects.address(base)
                return np.ndarray(value.shape, value.dtype, self.copy(base), offset, value.strides)
            if value.dtype.hasobject:
                return self._rebuilt(value)
        # Methods are looked up on the type, since `__getattr__` may answer for another object.
        own_way = getattr(type(value), "__deepcopy__", None)
        in_python = isinstance(own_way, types.FunctionType)
        inherited = "__deepcopy__" not in vars(type(value))  # From C, it may give the base class.
        if own_way is None or (self._exhaustive and (in_python or inherited)):
            return self._rebuilt(value)
        # It will call `copy.deepcopy`, which must find in the memo what it would get wrong.
        for _, part in objects.walk(value, "", {}, closures=False) if in_python else ():
            is_function = isinstance(part, types.FunctionType | types.BuiltinMethodType)
            if part is not value and (is_function or objects.viewed(part) is not None):
                self.copy(part)
        return self._memo[id(value)] if id(value) in self._memo else own_way(value, self._memo)

    def _rebuilt(self, value: object) -> object:
        """A copy made from what the object would give to pickle."""
        reduce = copyreg.dispatch_table.get(type(value))
        recipe = reduce(value) if reduce else type(value).__reduce_ex__(value, 4)
        if isinstance(recipe, str):  # The name of a global.
            return value
        other = recipe[0](*map(self.copy, recipe[1]))
        if self._memo.setdefault(id(value), other) is not other:
            return other
        state, items, pairs, set_state = (*recipe, None, None, None, None)[2:6]
        set_state = set_state or getattr(type(other), "__setstate__", None)
        if state is not None and set_state:
            set_state(other, self.copy(state))
        elif state is not None:
            attributes, slots = state if isinstance(state, tuple) else (state, {})
            for name, part in (attributes or {}).items():
                vars(other)[name] = self.copy(part)
            for name, part in (slots or {}).items():
                object.__setattr__(other, name, self.copy(part))
        for item in items or ():
            other.append(self.copy(item))
        for key, item in pairs or ():
            other[self.copy(key)] = self.copy(item)
        return other

    def _weak_reference(self, weak: Any) -> object:
        is_ref = type(weak) is weakref.ref
        with contextlib.suppress(ReferenceError):  # A proxy whose target is gone.
            target = weak() if is_ref else weak.__repr__.__self__
            if target is not None and self._is_replaced(target):
                return (weakref.ref if is_ref else weakref.proxy)(self.copy(target))
        return weak

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        def copied(parts: dict[str, object]) -> dict[str, object]:
            return {name: self.copy(p) if self._is_replaced(p) else p for name, p in parts.items()}

        cells = objects.cells(function)
        own = {
            name: self._memo.setdefault(id(cell), types.CellType())
            for name, cell in cells.items()
            if id(cell) in self._assigned or self._is_replaced(cell.cell_contents)
        }
        # It is filled afterwards, since what it closes over usually leads back to it.
        other = self._memo[id(function)] = objects.with_cells(function, own)
        for name, part in copied({name: cells[name].cell_contents for name in own}).items():
            own[name].cell_contents = part
        objects.set_defaults(other, copied(objects.defaults(function)))
        vars(other).update(copied(vars(function)))
        return other

    def _is_replaced(self, part: object) -> bool:
        """Whether a closure or a weak reference gets another object in this one's place."""
        if self._exhaustive:
            return type(part) is not types.FunctionType or "<locals>" in part.__qualname__
        if id(part) not in self._replaced:
            self._replaced[id(part)] = False  # For a function that refers to itself.
            self._replaced[id(part)] = not isinstance(part, objects.SCALARS) and self._decide(part)
        return self._replaced[id(part)]

    def _decide(self, part: object) -> bool:
        if id(part) in self._memo:
            return True
        if isinstance(part, types.FunctionType):
            assigned = not self._assigned.isdisjoint(map(id, part.__closure__ or ()))
            return sum(map(self._is_replaced, objects.variables(part).values())) > 0 or assigned
        if (other := self._substitute(part)) is not None:
            self._memo[id(part)] = other
            return True
        if id(part) in self._paths and not isinstance(part, type | tuple | types.ModuleType):
            return True
        # What only a closure holds stays the program's own, unless it leads to something copied.
        passes = isinstance(part, _PASSED_THROUGH) or objects.bound_to(part) is not None
        inner = (objects.members(part) or {}).values() if passes else ()
        return sum(map(self._is_replaced, inner)) > 0  # Not `any`: each may have a substitute.
