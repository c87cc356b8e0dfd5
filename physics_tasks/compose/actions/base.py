"""`Action`: a part of a task's action, with its names, its limits and its delay."""

import abc
import collections
import functools
import math
from collections.abc import Iterable, Mapping, Sequence

import mujoco
import numpy as np
from dm_env import specs

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose.stateful import Random, Stateful, Variables, run_of
from physics_tasks.errors import Range, require_range
from physics_tasks.physics.action_specs import Bounds, named_spec
from physics_tasks.physics.model import Model
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import control_timestep


class Action(Stateful):
    """Turns some numbers into controls. A subclass gives `names` and `apply`.

    Attributes:
        limit: Each number is clipped to this, either way. None leaves it as it is.
        delay: The least and the most, in seconds.
    """

    reads_poses = False
    limit: float | None = 1.0
    delay = (0.0, 0.0)

    def __init__(self, delay: Range = 0) -> None:
        self.delay = require_range("delay", delay, least=0)

    @abc.abstractmethod
    def names(self, model: Model) -> Sequence[str]:
        """One for each of its numbers."""

    def full_names(self, model: Model) -> Sequence[str]:
        """Longer names, for a task in which another action has one of its `names`."""
        return self.names(model)

    @abc.abstractmethod
    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        """Sets the controls from its own numbers, which have `batch_shape` in front."""

    def actuators(self, model: Model) -> Iterable[int]:
        """Those that it drives, and no other action may."""
        return ()

    def adapt_model(self, physics: Physics) -> None:
        """Makes any edits that it needs in the model."""

    def bounds(self, model: Model) -> np.ndarray:
        """The (low, high) of each number."""
        limit = mujoco.mjMAXVAL if self.limit is None else self.limit
        return np.tile((-limit, limit), (len(self.names(model)), 1))

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        if self.delay[1]:
            step = control_timestep(run_of(physics, self).task, physics)
            kept = math.ceil(self.delay[1] / step - 1e-9)
            state.delay = random.uniform(*self.delay)
            state.earlier = np.zeros((kept, len(self.names(physics.model))))

    def take(self, action: Array, physics: Physics, state: Variables) -> Array:
        """Applies its numbers within their limit and after their delay. Returns them undelayed."""
        if self.limit is not None:
            action = arrays.clip(action, -self.limit, self.limit)
        if not self.delay[1]:
            self.apply(action, physics, state)
            return action
        steps = state.delay / control_timestep(run_of(physics, self).task, physics)
        recent = [action, *np.moveaxis(state.earlier, -2, 0)]
        shares = (np.maximum(1 - abs(steps - age), 0)[..., None] for age in range(len(recent)))
        delayed = functools.reduce(np.add, map(np.multiply, shares, recent))
        state.earlier = np.stack(recent[:-1], axis=-2)
        self.apply(delayed, physics, state)
        return action

    def value(self, physics: Physics, state: Variables) -> Array:
        raise TypeError("an action has no value: for the latest one, use terms.last_action()")


def joined_spec(
    parts: Sequence[Action], model: Model, extra: Mapping[str, Bounds]
) -> specs.BoundedArray:
    """The spec of several actions end to end, after a task's own."""
    counts = collections.Counter(name for part in parts for name in part.names(model))
    names: list[str] = []
    for part in parts:
        clashes = any(counts[name] > 1 for name in part.names(model))
        names += part.full_names(model) if clashes else part.names(model)
    return named_spec(extra, names, np.concatenate([part.bounds(model) for part in parts]))
