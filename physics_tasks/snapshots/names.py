"""Finds the class or function that a snapshot names, wherever it lives now. It imports nothing.

A file may name only what the owner's code uses or stands beside, or a class that holds only data.
A name from a file of version 1 or 2 starts with "module:", which says where to look first.
"""

import dataclasses
import sys
import types
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from physics_tasks import objects

_BUILT_IN = {kind.__name__: kind for kind in (*objects.COLLECTIONS, types.SimpleNamespace)}


class Names:
    """What a name can mean to one owner."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        self._modules = [kind.__module__ for kind in classes_of(owner)]

    def in_reach(self) -> Iterator[object]:
        """The owner's attributes, its classes', and what their methods name."""
        yield from objects.attributes(self._owner).values()
        for kind in classes_of(self._owner)[:-1]:
            for member in vars(kind).values():
                yield member
                if isinstance(member, types.FunctionType):
                    yield from objects.named_by(member).values()

    def function(self, name: str, old: types.FunctionType | None) -> types.FunctionType | None:
        """The function of this name that may take the place of `old`."""
        modules = [*([old.__module__] if old else []), *self._modules]
        found = self._near(name, modules)
        return next((one for one in found if isinstance(one, types.FunctionType)), None)

    def kinds(self, name: str, examples: Iterable[object]) -> Iterator[type]:
        """The classes of this name, likeliest first: one of the `examples` may have it."""
        for found in self._candidates(name, examples):
            if isinstance(found, type) and found.__qualname__ == name.rpartition(":")[2]:
                yield found

    def _candidates(self, name: str, examples: Iterable[object]) -> Iterator[object]:
        module, _, bare = name.rpartition(":")
        yield from filter(_holds_only_data, [_find(module, bare)])
        yield from (*map(type, examples), _BUILT_IN.get(bare))
        yield from self._near(name, self._modules)
        yield from (type(part) for _, part in objects.walk(self._owner, "", {}))
        modules = [one.__name__ for one in self.in_reach() if isinstance(one, types.ModuleType)]
        yield from filter(_holds_only_data, [_find(module, bare) for module in modules])
        yield _only_data_class(bare)

    def _near(self, name: str, modules: list[str]) -> Iterator[object]:
        """Whatever has this name, of all that is defined in some modules or is in reach."""
        first, _, bare = name.rpartition(":")
        for module in sorted(modules, key=first.__ne__):
            if getattr(found := _find(module, bare), "__module__", None) == module:
                yield found
        for found in self.in_reach():
            if isinstance(found, type | types.FunctionType) and found.__qualname__ == bare:
                yield found


def classes_of(value: object) -> tuple[type, ...]:
    """An object's class, or a class itself, and then its bases."""
    return (value if isinstance(value, type) else type(value)).__mro__


def _only_data_class(name: str) -> type | None:
    """The one such class in any module that is imported. The program's own hide a library's."""
    found = (_find(module, name) for module in list(sys.modules))
    kinds = list({kind for kind in found if _holds_only_data(kind)})
    kinds = [kind for kind in kinds if not _is_installed(kind.__module__)] or kinds
    return kinds[0] if len(kinds) == 1 else None


def _holds_only_data(kind: object) -> TypeGuard[type]:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind)
        or hasattr(kind, "__members__")
        or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    )


def _is_installed(module: str) -> bool:
    in_standard_library = module.partition(".")[0] in sys.stdlib_module_names
    return in_standard_library or "-packages" in str(_find(module, "__file__"))


def _find(module: str, name: str) -> object:
    """What a name such as "Outer.inner" means in a module that is already imported."""
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found
