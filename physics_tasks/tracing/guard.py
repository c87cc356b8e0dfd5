"""`Guard`: notices, in about a microsecond, any change to the Python objects that it was shown."""

import collections
import contextlib
import functools
import keyword
import types
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from physics_tasks import objects

_SHORT = 16  # Items. A longer list of numbers is compared as a whole.

_Undo = Callable[[], object]


class _Test(NamedTuple):
    """A Python expression with a numbered field for each operand, which holds until a change."""

    template: str
    operands: tuple[object, ...]
    path: str
    undo: _Undo | None


class Guard:
    """Each method takes the `path` by which an error names the object."""

    def __init__(self) -> None:
        self._tests: list[_Test] = []

    def require(
        self,
        template: str,
        *operands: object,
        path: str = "",
        undo: _Undo | None = None,
    ) -> None:
        """Adds an expression such as "len({0}) == {1}". Only its operands may come from a user."""
        self._tests.append(_Test(template, operands, path, undo))

    def attribute(self, owner: object, name: str, value: object, path: str) -> None:
        """`owner.name` must stay `value`, which is what `getattr` gives."""
        is_word = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
        reading = f"{{0}}.{name}" if is_word else "getattr({0}, {2})"
        is_new_each_time = isinstance(value, types.MethodType | types.BuiltinMethodType)
        undo = functools.partial(objects.set_attribute, owner, name, value)
        test = f"{reading} {'==' if is_new_each_time else _same(value)} {{1}}"
        self.require(test, owner, value, name, path=path, undo=undo)

    def item(
        self, holder: object, key: object, value: object, path: str, undo: _Undo | None = None
    ) -> None:
        """`holder[key]` must stay `value`."""
        self.require(f"{{0}}[{{1}}] {_same(value)} {{2}}", holder, key, value, path=path, undo=undo)

    def size(self, names: dict[str, object], path: str) -> None:
        """An object's dictionary must gain no attribute, which might hide one of its class."""
        before = set(names)

        def undo() -> None:
            for name in names.keys() - before:
                del names[name]

        self.require("len({0}) == {1}", names, len(names), path=path, undo=undo)

    def contents(self, holder: dict | list | set | collections.deque, path: str) -> None:
        """It must keep its items, in their order."""
        copy = dict(holder) if isinstance(holder, dict) else list(holder)

        def undo() -> None:
            holder.clear()
            (holder.update if isinstance(holder, dict | set) else holder.extend)(copy)

        first = len(self._tests)
        if not copy:
            self.require("not {0}", holder)
        else:  # The items, or a dict's keys.
            self.require("[*{0}] == {1}", holder, list(copy))
        values = copy.items() if isinstance(copy, dict) else enumerate(copy)
        for key, value in () if isinstance(holder, set) else values:
            if (
                isinstance(copy, dict)
                or len(copy) <= _SHORT
                or type(value) not in (float, int, str)
            ):
                self.item(holder, key, value, path)
        self._tests[first:] = [test._replace(path=path, undo=undo) for test in self._tests[first:]]

    def array(self, array: np.ndarray, path: str) -> None:
        """It must keep its shape and its bytes."""
        copy, shape = array.copy(), array.shape
        if array.flags.c_contiguous and array.size:  # This way makes no copy at each look.
            live = array.reshape(-1).view(np.uint8).data
            test, operands = "{2} == {3}", (bytearray(live), live)
        else:
            test, operands = "{2} == {3}.tobytes()", (array.tobytes(), array)  # type: ignore[assignment]
        self.require(
            "{0}.shape == {1} and " + test,
            *(array, shape, *operands),
            path=path,
            undo=lambda: np.copyto(array, copy),
        )

    def undo_changes(self) -> list[str]:
        """Puts back what has changed since it was shown, and returns the paths."""
        if self.compile()():
            return []
        changed = [test for test in self._tests if not _compiled([test])()]
        for test in reversed(changed):
            with contextlib.suppress(AttributeError, TypeError, ValueError):
                test.undo and test.undo()
        return [test.path for test in changed]

    def compile(self) -> Callable[[], bool]:
        """A function that tells whether nothing has changed."""
        return _compiled(self._tests)


def _same(value: object) -> str:
    """A number may be replaced by its equal."""
    return "==" if type(value) is float and value == value else "is"


def _compiled(tests: list[_Test]) -> Callable[[], bool]:
    """Straight code is far quicker than a loop. The objects go in as variables, never as text."""
    names: dict[str, object] = {}
    terms = ["True"]
    for template, operands, *_ in tests:
        own = {f"v{len(names) + i}": operand for i, operand in enumerate(operands)}
        terms.append(template.format(*own))
        names |= own
    lines = ["def holds():", " try:", f"  return bool({' and '.join(terms)})"]
    exec("\n".join([*lines, " except Exception:", "  return False"]), names)
    return names.pop("holds")  # type: ignore[return-value]
