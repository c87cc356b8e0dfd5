"""Each watcher looks at one environment after every reset and step, for one kind of mistake."""

import random
import re
from collections.abc import Iterator
from typing import Protocol

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment.single import Environment
from physics_tasks.environment.state_watch import Change, StateWatch
from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.snapshots import encoding
from physics_tasks.task.task import ArrayTask
from physics_tasks.tools.check import outputs
from physics_tasks.tools.check.problems import Kind, Problem

USE_SELF_RANDOM = "draw everything from self.random, which the environment's seed controls."

_STREAMS = (np.random.RandomState, np.random.Generator, random.Random)


class Watcher(Protocol):
    def look(self, time_step: dm_env.TimeStep) -> None: ...
    def problems(self) -> Iterator[Problem]: ...


class Specs:
    """Holds observations and rewards to their specs, and to being finite."""

    def __init__(self, env: Environment) -> None:
        self._observation = dict(outputs.leaves("observation", env.observation_spec()))
        self._reward = dict(outputs.leaves("reward", env.reward_spec()))
        self._discount = {"discount": env.discount_spec()}
        self._found: dict[str, Problem] = {}

    def look(self, time_step: dm_env.TimeStep) -> None:
        remedy = "make get_observation agree with observation_spec, in every step."
        self._hold(outputs.table(observation=time_step.observation), self._observation, remedy)
        if not time_step.first():
            remedy = "return one finite number from get_reward."
            self._hold(outputs.table(reward=time_step.reward), self._reward, remedy)
            remedy = "return a discount from 0 to 1 from get_termination, as pt.end_where does."
            self._hold(outputs.table(discount=time_step.discount), self._discount, remedy)

    def _hold(self, values: outputs.Outputs, wanted: dict[str, specs.Array], remedy: str) -> None:
        for name in {**wanted, **values}:
            value = values.get(name)
            if value is not None and value.dtype.kind == "f" and not np.isfinite(value).all():
                guard = (
                    "look for a division by zero, or the root or logarithm of a negative number."
                )
                problem = Problem(Kind.SPEC, f"{name} holds NaN or infinity.", guard)
                self._found.setdefault(name, problem)
            elif fault := _fault(value, wanted.get(name)):
                self._found.setdefault(name, Problem(Kind.SPEC, f"{name} {fault}.", remedy))

    def problems(self) -> Iterator[Problem]:
        yield from self._found.values()


def _fault(value: np.ndarray | None, spec: specs.Array | None) -> str | None:
    if value is None or spec is None:
        return "is in the spec, but missing" if value is None else "is not in the spec"
    if value.shape != spec.shape:
        return f"has shape {value.shape}, and its spec says {spec.shape}"
    if value.dtype != spec.dtype:
        return f"has type {value.dtype}, and its spec says {spec.dtype}"
    if isinstance(spec, specs.BoundedArray):
        outside = (value < spec.minimum) | (value > spec.maximum)
        if outside.any():
            return f"holds {value[outside][0]}, outside {spec.minimum} to {spec.maximum}"
    return None


class Attributes:
    """Notices what the task and its physics keep that takes more than one value.

    What is set once and then stays, as a cache does, is no state.
    """

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._watch = StateWatch(env.task, env.physics)
        self._filled: set[str] = set()
        self.changed: dict[str, Change] = {}

    def look(self, time_step: dm_env.TimeStep) -> None:
        for change in self._watch.changes():
            if change.differs and (not change.first or change.path in self._filled):
                self.changed.setdefault(re.sub(r"\[\d+\]$", "", change.path), change)
            self._filled.add(change.path)
        self._watch = StateWatch(self._env.task, self._env.physics)

    def own_streams(self) -> list[Problem]:
        """A problem for each random stream among the attributes that changed."""
        finding = "the task draws from {}, which reset(seed=...) does not seed."
        streams = (path for path, one in self.changed.items() if isinstance(one.value, _STREAMS))
        return [Problem(Kind.RANDOM, finding.format(path), USE_SELF_RANDOM) for path in streams]

    def problems(self) -> Iterator[Problem]:
        if not isinstance(self._env.task, ArrayTask):  # It may keep what it sets anew at a reset.
            return
        yield from self.own_streams()
        for path, change in self.changed.items():
            if not isinstance(change.value, _STREAMS):
                yield Problem(
                    Kind.STATE,
                    f"{path} changes as the task runs, and the rows of a batch would share it.",
                    f"keep it in self.episode.{change.variable}, which has a value for each row.",
                )


class ModelEdits:
    """Notices the model fields that change without being declared."""

    def __init__(self, env: Environment) -> None:
        self._task, model = env.task, env.physics.model.ptr
        self._upkeep = env.physics.single("a check").upkeep
        self._is_array_task = isinstance(env.task, ArrayTask)
        # A plain Task has a model of its own, and snapshots find its edits to the small fields.
        self._small = Watch(model, fields.small() if self._is_array_task else ())
        self._large = Watch(model, layout.array_extents("mjModel").keys() - fields.small())
        self.edited: set[str] = set()

    def look(self, time_step: dm_env.TimeStep) -> None:
        self.edited.update(self._small.changed())

    def problems(self) -> Iterator[Problem]:
        known = {*self._task.edited_fields(), *self._upkeep.followed}
        if not self._is_array_task:
            known.update(self._upkeep.baseline.values)
        if edited := sorted(self.edited.union(self._large.changed()) - known):
            yield Problem(
                Kind.MODEL,
                f"the task writes to the model's {', '.join(edited)} without saying so.",
                f"declare model_edits = {(*self._task.model_edits, *edited)!r} on "
                f"{type(self._task).__name__}.",
            )


class GlobalStreams:
    """Notices draws from the streams that the whole program shares."""

    def __init__(self) -> None:
        self._before = self._states()

    @staticmethod
    def _states() -> dict[str, object]:
        return {
            "np.random": encoding.encode(np.random.get_state(legacy=False)),
            "Python's random module": encoding.encode(random.getstate()),
        }

    def look(self, time_step: dm_env.TimeStep) -> None:
        """A stream never returns to an earlier state, so one look at the end is enough."""

    def problems(self) -> Iterator[Problem]:
        for name, state in self._states().items():
            if not encoding.same(state, self._before[name]):
                yield Problem(Kind.RANDOM, f"the task draws from {name}.", USE_SELF_RANDOM)
