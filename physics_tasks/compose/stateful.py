"""`Stateful`: a term that remembers, with its variables among those of the task that runs it."""

import abc
import re
import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias

import numpy as np

from physics_tasks import objects
from physics_tasks.arrays import Array
from physics_tasks.compose.term import Call, Term, part_names
from physics_tasks.errors import SharedStateError
from physics_tasks.physics.physics import Physics
from physics_tasks.task.state import State

if TYPE_CHECKING:
    from physics_tasks.compose.task import ComposedTask

Random: TypeAlias = np.random.RandomState


class Variables:
    """One term's numbers and arrays, as attributes. Each has `batch_shape` in front."""

    __slots__ = ("_episode", "_prefix")
    _episode: State
    _prefix: str

    def __init__(self, episode: State, name: str) -> None:
        object.__setattr__(self, "_episode", episode)
        object.__setattr__(self, "_prefix", f"{name}.")

    def __getattr__(self, name: str) -> Array:
        return getattr(self._episode, self._prefix + name)

    def __setattr__(self, name: str, value: Array) -> None:
        setattr(self._episode, self._prefix + name, value)

    def get(self, name: str) -> Array:
        """A variable, or None if no row has had it yet."""
        return getattr(self, name) if self._prefix + name in self._episode else None


class Stateful(Term, abc.ABC):
    """A term with variables. Its attributes are settings, and what changes goes in `state`.

    A `ComposedTask` finds the terms of this kind that it uses, and calls their hooks. Every hook
    but `start` and `reset` must work with `physics.batch_shape` in front of every array. Variables
    last until a hook sets them again, so those that `reset` leaves alone outlive the episode.

    Attributes:
        reads_poses: Whether `reset` reads anything that follows from the state, such as a body's
            position. If not, set it to False, and resets are quicker.
        updates_last: Whether `update` reads the task's own terms, and so waits for all of them.
    """

    reads_poses: ClassVar[bool] = True
    updates_last: ClassVar[bool] = False
    token: str  # It tells the term from all others, and is the same in its copies.
    _in_use = False

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        self = super().__new__(cls)
        vars(self)["token"] = uuid.uuid4().hex
        return self

    def __setattr__(self, name: str, value: object) -> None:
        if self._in_use:
            raise SharedStateError(
                f"{type(self).__name__}.{name} was set, and a term that a task uses cannot change",
                f"keep it in state.{name}, or make another term",
            )
        super().__setattr__(name, value)

    def __call__(self, physics: Physics) -> Array:
        return self.value(physics, run_of(physics, self).task.state_of(self))

    def __repr__(self) -> str:
        return self.state_name

    @property
    def state_name(self) -> str:
        """What starts the names of its variables in `task.episode`: its class's, in lower case."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__.lstrip("_")).lower()

    def start(self, physics: Physics, state: Variables, random: Random) -> None:
        """Sets the variables that outlive an episode. It runs whenever the task is seeded."""

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        """Sets the variables for a new episode of one environment, after the initialisers."""

    def before_step(
        self, action: Array, physics: Physics, state: Variables, random: Random
    ) -> None:
        """Runs before the physics steps. It may write to the state, such as `qvel`."""

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        """Runs after the physics has stepped, and after the `update` of the terms that it holds."""

    @abc.abstractmethod
    def value(self, physics: Physics, state: Variables) -> Array:
        """The term's value. It may be asked for any number of times, so it changes nothing."""


def held_by(value: object) -> Iterable[object]:
    """What a part of a task holds, or as a function mentions."""
    held = [*(objects.members(value) or {}).values()]
    function = getattr(value, "__func__", value)
    if hasattr(function, "__code__") and not is_ours(function):
        named = objects.named_by(function).values()  # type: ignore[arg-type]
        held += (
            one
            for one in named
            if isinstance(one, Term | tuple | list | dict) or _is_own(one, function)
        )
    return held


def _is_own(value: object, function: object) -> bool:
    """Whether it is a function of the same module as another."""
    return hasattr(value, "__code__") and value.__module__ == function.__module__


def is_ours(value: object) -> bool:
    """Whether a function, or an object's class, is of this package."""
    return str(getattr(value, "__module__", "")).startswith("physics_tasks.")


def find(root: object, seen: dict[int, object]) -> Iterator[Stateful]:
    """The terms with state that an object leads to, each after those that it holds itself.

    On its way it marks the other terms that it meets more than once.
    """
    if isinstance(root, Call) and id(root) in seen and not any(part_names(root)):
        root.is_shared = True
    if isinstance(root, objects.SCALARS) or id(root) in seen:
        return
    seen[id(root)] = root
    for part in held_by(root):
        yield from find(part, seen)
    if isinstance(root, Stateful):
        yield root


def named(terms: Iterable[Stateful]) -> dict[str, Stateful]:
    """Each under its `state_name`, with a number if that is taken. They can change no more."""
    found: dict[str, Stateful] = {}
    for one in terms:
        vars(one)["_in_use"] = True
        name, count = one.state_name, 1
        while name in found:
            name = f"{one.state_name}{(count := count + 1)}"
        found[name] = one
    return found


class Run:
    """The task whose hooks have last had a physics, which is how a term finds its variables.

    Attributes:
        starting: Whether the task is starting an episode.
    """

    __slots__ = ("starting", "task")

    def __init__(self, task: "ComposedTask") -> None:
        self.task, self.starting = task, False


def bind(task: "ComposedTask", physics: Physics) -> Run:
    """Has the terms that get this physics use this task's variables."""
    run = vars(physics.data).get("_run")
    if run is None or run.task is not task:
        run = vars(physics.data)["_run"] = Run(task)
    return run


def run_of(physics: Physics, term: Term) -> Run:
    """What `bind` has last tied to this physics. The term is named if there is none."""
    if (run := vars(physics.data).get("_run")) is None:
        raise ValueError(
            f"the term {term} keeps state, so it has a value only within a task: put it in a "
            "ComposedTask, and reset or step that"
        )
    return run
