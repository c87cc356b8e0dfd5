"""Delays observations."""

import collections
import numbers
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.errors import unknown
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper):
    """Gives each array as it was `steps` control steps ago. Rewards are not delayed.

    One number applies to every array, and a mapping gives one for each key that it names. Until an
    episode is that old, it repeats its first observation.
    """

    def __init__(self, env: Any, steps: int | Mapping[str, int] = 1) -> None:
        super().__init__(env, steps=dict(steps) if isinstance(steps, Mapping) else steps)
        inner = env.observation_spec()
        if not isinstance(inner, Mapping):
            raise ValueError(f"observation_delay needs a mapping of observations, got {inner}")
        arrays = [key for key, spec in inner.items() if isinstance(spec, specs.Array)]
        delays = steps if isinstance(steps, Mapping) else dict.fromkeys(inner, steps)
        self._queues: dict[str, np.ndarray] = {}  # Rows, even for one environment; oldest first.
        for key, delay in delays.items():
            if key not in arrays:
                raise ValueError(unknown("observation array", key, arrays))
            if isinstance(delay, bool) or not isinstance(delay, numbers.Integral) or delay < 0:
                raise ValueError(f"steps must be a whole number from 0 up, got {delay!r}")
            shape = (*(self.batch_shape or (1,)), int(delay) + 1, *inner[key].shape)
            self._queues[key] = np.zeros(shape, inner[key].dtype)

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        observation = collections.OrderedDict(time_step.observation)
        rows = slice(None) if mask is None else mask
        first = np.flatnonzero(time_step.first())
        for key, queue in self._queues.items():
            newest = np.reshape(observation[key], queue[:, -1].shape)
            queue[rows, :-1] = queue[rows, 1:]
            queue[rows, -1] = newest[rows]
            queue[first] = newest[first, None]
            observation[key] = queue[:, 0].copy() if self.batch_shape else queue[0, 0].copy()
        return time_step._replace(observation=observation)

    def row_state(self) -> dict[str, np.ndarray]:
        return self._queues

    def set_row_state(self, state: dict[str, np.ndarray]) -> None:
        saved, own = ({k: v.shape[1] - 1 for k, v in s.items()} for s in (state, self._queues))
        if saved != own:
            raise ValueError(f"the snapshot has the delays {saved}, and this wrapper {own}")
        self._queues = state
