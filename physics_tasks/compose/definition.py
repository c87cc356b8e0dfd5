"""`Definition`: the parts of a composed task, checked, put in order and read."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import stateful
from physics_tasks.compose.actions.base import Action
from physics_tasks.compose.evaluation import Evaluation
from physics_tasks.compose.initializers import Initializer
from physics_tasks.compose.stateful import Stateful
from physics_tasks.compose.term import Reader, one_number, part_names
from physics_tasks.objects import Code
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import ENDED_BY, TIME_LIMIT, Observation
from physics_tasks.tree import Tree

Conditions: TypeAlias = Mapping[str, Reader] | Sequence[Reader]


@dataclasses.dataclass(slots=True, eq=False)
class Definition(Code):
    """What a `ComposedTask` was made of.

    Attributes:
        placing: The curricula, which reset before the other terms since they may move things.
        terms: All that keep state, by the names that start their variables, in the order to run.
        names: Those names, by the terms' tokens.
        parts: The names of the reward's parts.
    """

    observations: dict[str, Reader]
    reward: Reader
    terminations: Mapping[str, Reader]
    initializers: tuple[Initializer, ...] = ()
    success: Reader | None = None
    description: str | None = None
    truncations: dict[str, Reader] = dataclasses.field(default_factory=dict)
    actions: tuple[Action, ...] = ()
    events: tuple[Stateful, ...] = ()
    placing: tuple[Stateful, ...] = ()
    terms: dict[str, Stateful] = dataclasses.field(init=False)
    names: dict[str, str] = dataclasses.field(init=False)
    parts: tuple[str, ...] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        starts = [(f"initializers[{i}]", one) for i, one in enumerate(self.initializers)]
        for role, function in (*self.readers(), *starts):
            if not callable(function):
                raise TypeError(f"{role} must be a function, got {function!r}")
        reasons = [*self.terminations, *self.truncations, TIME_LIMIT]
        if repeated := [name for name in reasons if reasons.count(name) > 1]:
            raise ValueError(f"two ways for an episode to end are called {repeated[0]!r}")
        readers = [reader for _, reader in self.readers()]
        roots = (self.placing, self.actions, self.events, readers, self.initializers)
        self.terms = stateful.named(stateful.find(roots, {}))
        self.names = {term.token: name for name, term in self.terms.items()}
        self.parts = tuple(part_names(self.reward))
        if repeated := [name for name in self.parts if self.parts.count(name) > 1]:
            raise ValueError(f"the reward has two parts called {repeated[0]!r}: rename one")

    def readers(self) -> Iterator[tuple[str, Reader]]:
        """Each function of the physics alone, after what to call it."""
        for role in ("observations", "terminations", "truncations"):
            yield from ((f"{role}[{key!r}]", one) for key, one in getattr(self, role).items())
        yield "reward", self.reward
        if self.success is not None:
            yield "success", self.success

    def observe(self, physics: Physics) -> Observation:
        """Each observation's value."""
        return Evaluation(observing=True).run(physics, _observation, self.observations)

    def reward_and_parts(self, physics: Physics) -> tuple[Array, list[Array]]:
        """The reward's value, and those of its `parts`."""
        reward = (now := Evaluation()).run(physics, one_number, self.reward, "the reward")
        return reward, [now.parts[name] for name in self.parts]

    def has_failed(self, physics: Physics) -> Array:
        """Whether any of the terminations holds."""
        return _any(physics, self.terminations, "a termination")

    def is_cut_short(self, physics: Physics) -> Array:
        """Whether any of the truncations holds."""
        return _any(physics, self.truncations, "a truncation")

    def facts(self, physics: Physics) -> dict[str, Tree]:
        """All of a task's info that is not of its reward."""
        info: dict[str, Tree] = {}
        if ends := {**self.terminations, **self.truncations}:
            info[ENDED_BY] = {
                k: _condition(physics, end, "a termination") for k, end in ends.items()
            }
        if self.placing:
            info["curriculum"] = {self.names[one.token]: one(physics) for one in self.placing}
        if self.success is not None:
            info["is_success"] = _condition(physics, self.success, "success")
        return info


def _observation(physics: Physics, readers: Mapping[str, Reader]) -> Observation:
    return Observation([(key, reader(physics)) for key, reader in readers.items()])


def _condition(physics: Physics, reader: Reader, role: str) -> Array:
    value = one_number(physics, reader, role)
    if np.result_type(value) != np.bool_:
        raise TypeError(f"{role} must be true or false, got {value!r}: compare it with a limit")
    return value


def _any(physics: Physics, conditions: Mapping[str, Reader], role: str) -> Array:
    values = [_condition(physics, one, role) for one in conditions.values()]
    return functools.reduce(np.logical_or, values) if values else np.False_


def by_name(role: str, conditions: Conditions) -> dict[str, Reader]:
    """Those of a list are called after their role and their place."""
    if callable(conditions):
        raise TypeError(f"{role}s must be a list or a mapping of functions, got {conditions!r}")
    if isinstance(conditions, Mapping):
        return dict(conditions)
    return {f"{role} {place}": one for place, one in enumerate(conditions)}


def all_of(role: str, given: object, kind: type, source: str) -> tuple:
    """One object of a kind, or several."""
    parts = tuple(given) if isinstance(given, Iterable) else () if given is None else (given,)
    for part in parts:
        if not isinstance(part, kind):
            raise TypeError(f"{role} takes what compose.{source} makes, got {part!r}")
    return parts
