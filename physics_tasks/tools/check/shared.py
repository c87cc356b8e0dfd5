"""Names the state that a task keeps outside itself: on its class, in a global or in a closure."""

import types
from collections.abc import Iterator

import numpy as np

from physics_tasks import objects
from physics_tasks.snapshots import encoding
from physics_tasks.task.task import Task
from physics_tasks.tools.check.problems import Kind, Problem, describe_suspects, is_library

_DATA = (*objects.SCALARS, *objects.COLLECTIONS, dict, np.ndarray, np.random.Generator)


class Outside:
    """Compares what a task's code can reach outside the task with the time when it was made."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._before = self._values()

    def _values(self) -> dict[str, object]:
        reached = _reached(self._task)
        return {n: encoding.encode(v) for n, v in reached if isinstance(v, _DATA) or _is_own(v)}

    def changed(self) -> list[str]:
        """The names of the variables that differ now."""
        now = self._values().items()
        return [name for name, value in now if not encoding.same(self._before.get(name), value)]

    def problem(self, difference: str) -> Problem:
        """The problem of a task whose environments disturb each other in some output."""
        return Problem(
            Kind.SHARED,
            f"running one environment changes the {difference} of another."
            + describe_suspects(self.changed()),
            "keep nothing of an episode in a global, a closure or the class: use self.episode.",
        )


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
