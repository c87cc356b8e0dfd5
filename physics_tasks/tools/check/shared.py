"""Notices changes outside a task: to its class, a global, a closure or the program's streams."""

import random
import types
from collections.abc import Callable, Iterator

import numpy as np

from physics_tasks import objects
from physics_tasks.snapshots import encoding
from physics_tasks.task.task import Task
from physics_tasks.tools.check.problems import is_library

_DATA = (*objects.SCALARS, *objects.COLLECTIONS, dict, np.ndarray, np.random.Generator)


def watch(read: Callable[[], dict[str, object]]) -> Callable[[], list[str]]:
    """Gives a function that names those of the values from `read` that have changed since now."""

    def encoded() -> dict[str, object]:
        return {name: encoding.encode(value) for name, value in read().items()}

    before = encoded()
    return lambda: [n for n, value in encoded().items() if not encoding.same(before.get(n), value)]


def streams() -> dict[str, object]:
    """The states of the random streams that the whole program shares."""
    numpy_state = np.random.get_state(legacy=False)
    return {"np.random": numpy_state, "Python's random module": random.getstate()}


def variables(task: Task) -> dict[str, object]:
    """The data that a task's code can reach outside the task."""
    return {name: v for name, v in _reached(task) if isinstance(v, _DATA) or _is_own(v)}


def _is_own(value: object) -> bool:
    is_data = objects.is_plain(value) and not (callable(value) or objects.is_handle(value))
    return is_data and not isinstance(value, Task) and not is_library(type(value).__module__)


def _reached(task: Task) -> Iterator[tuple[str, object]]:
    held = [part for _, part in objects.walk(task, "", {})]
    for kind in (kind for kind in type(task).__mro__ if not is_library(kind.__module__)):
        members = {name: value for name, value in vars(kind).items() if not name.startswith("__")}
        held += members.values()
        yield from ((f"{kind.__name__}.{name}", value) for name, value in members.items())
    for function in held:
        if isinstance(function, types.FunctionType) and not is_library(function.__module__):
            yield from objects.named_by(function).items()
