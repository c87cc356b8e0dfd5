"""Finds the Python objects that code reads as it runs, so that a `Guard` can watch them.

Python tells which lines run, and so which globals and which names of attributes they mention. An
object counts as read if it can be reached through those alone. One that may hold state unseen, such
as a file or a generator, stops the trace before the line that names it runs.
"""

import collections
import contextlib
import enum
import functools
import gc
import operator
import sys
import types
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from physics_tasks import objects
from physics_tasks.tracing import formulas, trusted
from physics_tasks.tracing.guard import Guard
from physics_tasks.tracing.mentions import ANY_NAME, mentions
from physics_tasks.tracing.stops import stop

MOST_BYTES, MOST_ITEMS = 2**22, 2000  # That are compared at each step.

_MISSING = object()
_MUTABLE = (dict, list, set, collections.deque)
_DATA = (*_MUTABLE, tuple, frozenset, enum.Enum)
_WITHIN: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__",),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
}
_DESCRIPTORS = (
    *(types.MemberDescriptorType, types.GetSetDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, type(collections.namedtuple("Pair", "first").first)),  # type: ignore[attr-defined]
)
_BY_REFLECTION = ("__dict__", "__globals__", "__closure__", "__getattribute__", "f_globals")


def _names_in(owner: object) -> Mapping[str, object]:
    """`vars`. For a class it is the dictionary behind that, which is twice as quick to read."""
    return gc.get_referents(vars(owner))[0] if isinstance(owner, type) else vars(owner)


def _code_behind(value: object) -> types.CodeType | None:
    """That of a function, which may be within a method, a property or the like."""
    while type(value) in _WITHIN:
        value = getattr(value, _WITHIN[type(value)][0])
    return value.__code__ if isinstance(value, types.FunctionType) else None


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """For machinery that may call any library, whose lines would pass for the program's."""
    watcher = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(watcher)


class Reads:
    """Gives `guard` all that the code in `watching` reads.

    Args:
        stand_ins: The ids of objects that take others' places during the trace.
        is_live: Tells whether a simulation writes to an array.

    Attributes:
        names: Those of the attributes that may be read, from any object.
    """

    def __init__(
        self, guard: Guard, stand_ins: set[int], is_live: Callable[[np.ndarray], bool]
    ) -> None:
        self._guard, self._stand_ins, self._is_live = guard, stand_ins, is_live
        self._reached: dict[int, object] = {}
        self._owners: list[tuple[object, str]] = []  # Those that have attributes, with their paths.
        self.names: set[str] = set()
        self._aliases: dict[types.CodeType, set[str]] = {}  # The attributes that hold a function.
        self._done: set[tuple[int, str]] = set()  # An owner's id, and a name.
        self._any_name = False  # Whether attributes are read by names that are made at run time.
        self._bytes = self._items = 0
        self._line = "a hook "  # The latest of the program's own.
        self._lines: dict[str, str] = {}

    def line_of(self, path: str) -> str:
        """The line that first led to an object, to start a sentence with."""
        return self._lines.get(path, "a hook ")

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """A debugger sees nothing of the block."""
        before, collects = sys.gettrace(), gc.isenabled()
        gc.disable()  # It would run other objects' finalisers.
        sys.settrace(self._on_call)  # type: ignore[arg-type]
        try:
            yield
        finally:
            sys.settrace(before)
            if collects:
                gc.enable()

    def _on_call(
        self, frame: types.FrameType, event: str, _: object
    ) -> Callable[..., object] | None:
        module = trusted.module_behind(frame)
        if trusted.is_machinery(module):
            return None
        # No line names a method such as `__call__`, and a decorator's function has its own name.
        for name in (frame.f_code.co_name, *sorted(self._aliases.get(frame.f_code, ()))):
            self.name(name)
        return self._on_our_line if trusted.is_ours(module) else self._on_line

    def _on_our_line(self, frame: types.FrameType, event: str, _: object) -> Callable[..., object]:
        formulas.record().check_plain_arrays()
        for operation, name, attributes in mentions(frame.f_code)[frame.f_lineno]:
            for one in attributes if operation == "LOAD_GLOBAL" else [name]:
                self.name(one)
        return self._on_our_line

    def _on_line(self, frame: types.FrameType, event: str, _: object) -> Callable[..., object]:
        formulas.record().check_plain_arrays()
        self._line = trusted.line(frame, frame.f_lineno)
        for operation, name, attributes in mentions(frame.f_code)[frame.f_lineno]:
            if operation in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                stop(f"sets the global {name}")
            elif operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                self._global(frame, name, attributes)
            elif operation == ANY_NAME:
                self._name_any()
            elif operation == "IMPORT_NAME":
                self._import(name)
            elif name in _BY_REFLECTION:
                stop(f"reads {name}")
            else:
                self.name(name)
        return self._on_line

    def _global(self, frame: types.FrameType, name: str, attributes: list[str]) -> None:
        names = frame.f_globals if name in frame.f_globals else frame.f_builtins
        if (value := names.get(name, _MISSING)) is _MISSING:
            return
        if self._is_new(frame.f_globals, name):
            if names is frame.f_globals:
                self._guard.item(names, name, value, name)
            else:
                self._guard.require("{1} not in {0}", frame.f_globals, name)
        rest = collections.deque(attributes)
        while rest and isinstance(value, types.ModuleType):  # `np.abs` reads nothing else of it.
            owner, name = value, f"{name}.{rest[0]}"
            value = getattr(owner, rest[0], None)
            if self._is_new(owner, attribute := rest.popleft()):
                self._guard.attribute(owner, attribute, value, name)
        if (value is getattr or value is hasattr) and name != value.__name__:
            self._name_any()
        self.reach(value, name)
        for attribute in rest:
            self.name(attribute)

    def _import(self, module: str) -> None:
        if module not in sys.modules:
            stop(f"imports {module or 'a module'}")
        for name in module.split(".")[1:]:
            self.name(name)
        self.reach(sys.modules[module], module)
        self.reach(sys.modules[top := module.partition(".")[0]], top)

    def _name_any(self) -> None:
        if not self._any_name:
            self._any_name = True
            for owner, _ in list(self._owners):
                self._name_data(owner)

    def _name_data(self, owner: object) -> None:
        """Names all the attributes of an object that are no methods."""
        for name, value in objects.attributes(owner).items():
            if not (name.startswith(("__", "_abc")) or hasattr(type(value), "__get__")):
                self.name(name)

    def _is_new(self, owner: object, name: str) -> bool:
        known = (id(owner), name) in self._done
        self._done.add((id(owner), name))
        return not known

    def name(self, name: str) -> None:
        """Notes that an attribute, or a variable of a closure, may be read from any object."""
        if name not in self.names:
            self.names.add(name)
            for owner, path in list(self._owners):
                self._attribute(owner, name, path)

    def reach(self, value: object, path: str) -> None:
        """Notes that an object may be read."""
        self._lines.setdefault(path, self._line)
        value = value.value if isinstance(value, enum.Enum) else value
        if id(value) in self._reached or id(value) in self._stand_ins or trusted.is_constant(value):
            return
        self._reached[id(value)] = value
        if type(value) is np.ndarray:
            self._array(value, path)
        elif isinstance(value, objects.Sealed):
            for part in value.contents():
                self.reach(part, path)
        elif isinstance(value, operator.attrgetter):
            for name in ".".join(value.__reduce__()[1]).split("."):
                self.name(name)
        elif type(value) in _WITHIN:
            for name in _WITHIN[type(value)]:
                if isinstance(part := getattr(value, name), types.ModuleType):
                    stop(f"calls {path}")  # A function in C, of which nothing is known.
                self.reach(part, path)
        elif isinstance(value, (*_MUTABLE, tuple, frozenset, types.MappingProxyType)):
            self._container(value, path)
        elif not isinstance(value, _DESCRIPTORS):
            self._owner(value, path)

    def _array(self, array: np.ndarray, path: str) -> None:
        self._bytes += array.nbytes
        if array.dtype.hasobject or self._is_live(array):
            stop(f"reads {path}, which may change within a step")
        if self._bytes > MOST_BYTES:
            stop(f"reads {path}, which is too large to compare at each step")
        self._guard.array(array, path)

    def _container(self, holder: object, path: str) -> None:
        assert isinstance(holder, Mapping | list | tuple | set | frozenset | collections.deque)
        self._items += len(holder)
        if self._items > MOST_ITEMS:
            stop(f"reads {path}, which is too long to compare at each step")
        if isinstance(holder, _MUTABLE):
            self._guard.contents(holder, path)
        elif isinstance(holder, Mapping):
            self._guard.require("{0} == {1}", holder, dict(holder), path=path)
        for key, item in list(holder.items() if isinstance(holder, Mapping) else enumerate(holder)):
            self.reach(key, f"a key of {path}")
            self.reach(item, f"{path}[{key!r}]")
        if type(holder).__module__ not in ("builtins", "collections"):
            self._follow_attributes(holder, path)

    def _owner(self, owner: object, path: str) -> None:
        if isinstance(owner, types.FunctionType):
            if not trusted.is_ours(owner.__globals__.get("__name__", "")):
                self._guard.attribute(owner, "__code__", owner.__code__, path)
                for name in ("__defaults__", "__kwdefaults__"):
                    if (defaults := getattr(owner, name)) is not None:
                        self._guard.attribute(owner, name, defaults, path)
                        self.reach(defaults, f"{path}.{name}")
        elif isinstance(owner, type):
            if not (objects.makes_plain(owner) or issubclass(owner, _DATA)):
                stop(f"uses {path}, of which nothing is known")
        elif not isinstance(owner, types.ModuleType) and not objects.is_plain(owner):
            stop(f"reads {path}, a {type(owner).__name__} whose state cannot be watched")
        elif not isinstance(owner, types.ModuleType) and trusted.is_foreign(type(owner)):
            stop(f"reads {path}, a {type(owner).__name__} of which nothing is known")
        elif isinstance(owner, objects.Handle) and self._is_view(owner):
            stop(f"reads {path}, where it should read the physics that it is given")
        self._follow_attributes(owner, path)

    def _is_view(self, handle: object) -> bool:
        """Whether it leads to a simulation in some other way than through a stand-in."""
        return not any(id(part) in self._stand_ins for part in objects.attributes(handle).values())

    def _follow_attributes(self, owner: object, path: str) -> None:
        self._owners.append((owner, path))
        for name, value in objects.attributes(owner).items():
            if code := _code_behind(value):
                self._aliases.setdefault(code, set()).add(name)
        if isinstance(owner, type | types.ModuleType):
            self._guard.require("len({0}) == {1}", _names_in(owner), len(vars(owner)), path=path)
        elif not isinstance(owner, types.FunctionType):
            self._guard.require("type({0}) is {1}", owner, type(owner), path=path)
            if hasattr(owner, "__dict__"):
                self._guard.size(vars(owner), path)
            self.reach(type(owner), path)
        for base in owner.__bases__ if isinstance(owner, type) else ():  # `super()` leads there.
            if not trusted.is_foreign(base):
                self.reach(base, path)
        for name in list(self.names):
            self._attribute(owner, name, path)
        if self._any_name:
            self._name_data(owner)

    def _attribute(self, owner: object, name: str, path: str) -> None:
        if name == "__class__" or not self._is_new(owner, name):
            return
        if isinstance(owner, types.FunctionType) and (cell := objects.cells(owner).get(name)):
            self._cell(cell, name)
        if isinstance(owner, type):
            value = vars(owner).get(name, _MISSING)
            if value is _MISSING or isinstance(value, _DESCRIPTORS) or name == "__new__":
                return
            undo = functools.partial(setattr, owner, name, value)
            self._guard.item(_names_in(owner), name, value, f"{path}.{name}", undo)
        elif (value := objects.attributes(owner).get(name, _MISSING)) is _MISSING:
            return
        elif id(value) not in self._stand_ins:
            self._guard.attribute(owner, name, value, f"{path}.{name}")
        self.reach(value, f"{path}.{name}")

    def _cell(self, cell: types.CellType, name: str) -> None:
        value = cell.cell_contents
        undo = functools.partial(setattr, cell, "cell_contents", value)
        self._guard.require("{0}.cell_contents is {1}", cell, value, path=name, undo=undo)
        self.reach(value, name)
