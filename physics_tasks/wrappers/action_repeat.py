"""Holds each action for several steps."""

import math

import dm_env
import numpy as np

from physics_tasks.environment.adapted import EnvLike
from physics_tasks.environment.batch import MID
from physics_tasks.errors import require_count
from physics_tasks.tree import Tree
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper, key="action_repeat"):
    """Repeats an action `num_repeats` times, or until its episode ends, and sums the rewards."""

    def __init__(self, env: EnvLike, num_repeats: int) -> None:
        super().__init__(env, num_repeats=num_repeats)
        self._num_repeats = require_count("num_repeats", num_repeats)

    def _step(self, action: Tree, mask: base.Mask) -> dm_env.TimeStep:
        time_step = super()._step(action, mask)
        reward, discount = time_step.reward, time_step.discount
        for _ in range(self._num_repeats - 1):
            going = np.equal(time_step.step_type, MID)
            if not (count := np.count_nonzero(going := going if mask is None else going & mask)):
                break
            everyone = count == going.size
            time_step = super()._step(action, None if everyone else going)
            reward = reward + discount * time_step.reward  # A row that waits reports 0.
            later = time_step.discount
            discount = discount * (later if everyone else np.where(going, later, 1))
        return time_step._replace(reward=reward, discount=discount)

    def control_timestep(self) -> float:
        """The time between actions, in seconds."""
        return self.inner_env.control_timestep() * self._num_repeats

    @property
    def step_limit(self) -> float:
        """The most steps in an episode, or infinity."""
        limit = self.inner_env.step_limit
        return limit if math.isinf(limit) else math.ceil(limit / self._num_repeats)
