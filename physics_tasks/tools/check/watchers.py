"""Each watcher looks at one environment after every reset and step, for one kind of mistake."""

import random
from collections.abc import Iterator
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment import variables
from physics_tasks.environment.row_resets import ROW_ATTRIBUTES
from physics_tasks.environment.single import Environment
from physics_tasks.models import fields, layout
from physics_tasks.task.task import ArrayTask
from physics_tasks.tools.check import outputs
from physics_tasks.tools.check.problems import Kind, Problem

USE_SELF_RANDOM = "draw everything from self.random, which the environment's seed controls."

_STREAMS = (np.random.RandomState, np.random.Generator, random.Random)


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

    def _hold(self, values: outputs.Outputs, wanted: dict[str, Any], remedy: str) -> None:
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


def _fault(value: np.ndarray | None, spec: Any) -> str | None:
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
    """Notices the attributes of the task and its physics that take more than one value.

    One that is set once and then stays, as a cache does, is no state.
    """

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._first: dict[str, Any] = {}
        self.changed: dict[str, Any] = {}
        self.look(None)

    def look(self, time_step: dm_env.TimeStep | None) -> None:
        owners = (
            ("self", self._env.task, ROW_ATTRIBUTES),
            ("physics", self._env.physics, ("simulation", "baseline")),
        )
        for prefix, owner, skipped in owners:
            for key, plain in variables.capture(owner, skipped).items():
                name = f"{prefix}.{key}"
                if not variables.same(self._first.setdefault(name, plain), plain):
                    self.changed[name] = vars(owner)[key]

    def own_streams(self) -> list[Problem]:
        """A problem for each random stream among the attributes that changed."""
        finding = "the task draws from {}, which reset(seed=...) does not seed."
        streams = (name for name, value in self.changed.items() if isinstance(value, _STREAMS))
        return [Problem(Kind.RANDOM, finding.format(name), USE_SELF_RANDOM) for name in streams]

    def problems(self) -> Iterator[Problem]:
        if not isinstance(self._env.task, ArrayTask):  # It may keep what it sets anew at a reset.
            return
        yield from self.own_streams()
        for name, value in self.changed.items():
            if not isinstance(value, _STREAMS):
                yield Problem(
                    Kind.STATE,
                    f"{name} changes as the task runs, and the rows of a batch would share it.",
                    f"keep it in self.episode.{name.partition('.')[2].lstrip('_')}, which has a "
                    "value for each row.",
                )


class ModelEdits:
    """Notices the model fields that change without being declared."""

    def __init__(self, env: Environment) -> None:
        self._task, model = env.task, env.physics.model.ptr
        small = set(fields.WATCHED) - set(env.task.edited_fields())
        large = set(layout.array_extents("mjModel")) - {*fields.WATCHED, *env.task.edited_fields()}
        arrays = [name for name in large if isinstance(getattr(model, name, None), np.ndarray)]
        # A plain Task has a model of its own, and snapshots find its edits to the small fields.
        self._small = fields.Watch(model, small if isinstance(env.task, ArrayTask) else ())
        self._large = fields.Watch(model, arrays)
        self.edited: set[str] = set()

    def look(self, time_step: dm_env.TimeStep) -> None:
        self.edited.update(self._small.changed())

    def problems(self) -> Iterator[Problem]:
        if edited := sorted(self.edited.union(self._large.changed())):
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
            "np.random": variables.encode(np.random.get_state(legacy=False)),
            "Python's random module": variables.encode(random.getstate()),
        }

    def look(self, time_step: dm_env.TimeStep) -> None:
        """A stream never returns to an earlier state, so one look at the end is enough."""

    def problems(self) -> Iterator[Problem]:
        for name, state in self._states().items():
            if not variables.same(state, self._before[name]):
                yield Problem(Kind.RANDOM, f"the task draws from {name}.", USE_SELF_RANDOM)
