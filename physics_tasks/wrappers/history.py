"""The base of the wrappers that remember recent observations."""

import collections
from collections.abc import Mapping

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment.batch import FIRST
from physics_tasks.errors import unknown
from physics_tasks.wrappers import base


class History(base.Wrapper):
    """Keeps the latest values of some arrays. An episode starts with its first one repeated."""

    _shown: int | slice  # Which of the values are observed.

    def _remember(self, lengths: Mapping[str, int] | int) -> None:
        """Sets how many values to keep, of every array or of those that a mapping names."""
        inner = self._env.observation_spec()
        if not isinstance(inner, Mapping):
            raise ValueError(f"this wrapper needs a mapping of observations, got {inner}")
        arrays = [key for key, spec in inner.items() if isinstance(spec, specs.Array)]
        lengths = lengths if isinstance(lengths, Mapping) else dict.fromkeys(inner, lengths)
        for key, length in lengths.items():
            if key not in arrays:
                raise ValueError(unknown("observation array", key, arrays))
            shape = (*(self.batch_shape or (1,)), length, *inner[key].shape)
            vars(self.per_row)[key] = np.zeros(shape, inner[key].dtype)  # Oldest first.

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        kind, reward, discount, latest = time_step
        observation, single = collections.OrderedDict(latest), not self.batch_shape
        rows = slice(None) if mask is None else mask
        starts = np.count_nonzero(first := np.equal(kind, FIRST))
        for key, queue in vars(self.per_row).items():
            newest = np.asarray(latest[key])[None] if single else latest[key]
            queue[rows, :-1] = queue[rows, 1:]
            queue[rows, -1] = newest[rows]
            if starts:
                queue[first.reshape(-1)] = newest[first.reshape(-1), None]
            observation[key] = queue[0 if single else slice(None), self._shown, ...].copy()[()]
        return dm_env.TimeStep(kind, reward, discount, observation)
