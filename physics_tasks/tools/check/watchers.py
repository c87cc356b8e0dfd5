"""Each watcher looks at one environment after every reset and step, for one kind of mistake."""

import random
import re
from collections.abc import Iterator

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment.single import Environment
from physics_tasks.environment.state_watch import Change, StateWatch
from physics_tasks.models import fields, layout
from physics_tasks.models.edits.watch import Watch
from physics_tasks.task.task import ArrayTask
from physics_tasks.tools.check import outputs
from physics_tasks.tools.check.problems import Kind, Problem

USE_SELF_RANDOM = "draw everything from self.random, which the environment's seed controls."

_STREAMS = (np.random.RandomState, np.random.Generator, random.Random)
_SPEC_REMEDIES = {
    "observation": "make get_observation agree with observation_spec, in every step.",
    "reward": "return one finite number from get_reward.",
    "discount": "return a discount from 0 to 1 from get_termination, as pt.end_where does.",
}
_FINITE_REMEDY = (
    "look for a missing return, a division by zero, or the root or logarithm of a negative number."
)


class Specs:
    """Holds observations, rewards and discounts to their specs, and to being finite."""

    def __init__(self, env: Environment) -> None:
        self._specs = {field: getattr(env, f"{field}_spec")() for field in _SPEC_REMEDIES}
        self.problems: dict[str, Problem] = {}

    def look(self, time_step: dm_env.TimeStep) -> None:
        for field in ["observation"] if time_step.first() else self._specs:
            wanted = dict(outputs.leaves(field, self._specs[field]))
            values = outputs.table(**{field: getattr(time_step, field)})
            for name in {**wanted, **values}:
                value = values.get(name)
                fault, remedy = _fault(value, wanted.get(name)), _SPEC_REMEDIES[field]
                if value is not None and value.dtype.kind == "f" and not np.isfinite(value).all():
                    fault, remedy = "holds NaN or infinity", _FINITE_REMEDY
                if fault:
                    self.problems.setdefault(name, Problem(Kind.SPEC, f"{name} {fault}.", remedy))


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

    def look(self) -> None:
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

    def look(self) -> None:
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
