"""The base of the wrappers that remember recent observations."""

import collections
from collections.abc import Mapping

import dm_env
import numpy as np
from dm_env import specs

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
        observation = collections.OrderedDict(time_step.observation)
        rows = slice(None) if mask is None else mask
        first = np.flatnonzero(time_step.first())
        for key, queue in vars(self.per_row).items():
            newest = np.reshape(observation[key], queue[:, -1].shape)
            queue[rows, :-1] = queue[rows, 1:]
            queue[rows, -1] = newest[rows]
            queue[first] = newest[first, None]
            shown = queue[:, self._shown]
            observation[key] = (shown if self.batch_shape else shown[0]).copy()
        return time_step._replace(observation=observation)
