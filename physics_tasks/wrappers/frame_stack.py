"""Keeps a history of observations."""

import collections
from collections.abc import Iterable, Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.errors import require_count, unknown
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper):
    """Gives the last `num_frames` of each array, oldest first, along a new first axis.

    In a batch that axis follows the batch axis. An episode starts with its first frame repeated.
    With `keys`, only those arrays are stacked.
    """

    def __init__(self, env: Any, num_frames: int, keys: Iterable[str] | None = None) -> None:
        keys = [keys] if isinstance(keys, str) else keys if keys is None else list(keys)
        super().__init__(env, num_frames=num_frames, keys=keys)
        require_count("num_frames", num_frames)
        inner = env.observation_spec()
        if not isinstance(inner, Mapping):
            raise ValueError(f"frame_stack needs a mapping of observations, got {inner}")
        self._spec = collections.OrderedDict(inner)
        self._frames: dict[str, np.ndarray] = {}  # Each has a row axis, even for one environment.
        for key in inner if keys is None else keys:
            if not isinstance(inner.get(key), specs.Array):
                raise ValueError(unknown("observation array", key, inner))
            shape = (num_frames, *inner[key].shape)
            bounded = type(inner[key]) is specs.BoundedArray
            plain = specs.Array(shape, inner[key].dtype, inner[key].name)
            self._spec[key] = inner[key].replace(shape=shape) if bounded else plain
            self._frames[key] = np.zeros((self.batch_shape or (1,)) + shape, inner[key].dtype)

    def observation_spec(self) -> Any:
        return self._spec.copy()

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        observation = collections.OrderedDict(time_step.observation)
        rows = slice(None) if mask is None else mask
        first = np.flatnonzero(time_step.first())
        for key, frames in self._frames.items():
            newest = np.reshape(observation[key], frames[:, -1].shape)
            frames[rows, :-1] = frames[rows, 1:]
            frames[rows, -1] = newest[rows]
            frames[first] = newest[first, None]
            observation[key] = frames.copy() if self.batch_shape else frames[0].copy()
        return time_step._replace(observation=observation)

    def row_state(self) -> dict[str, np.ndarray]:
        return self._frames

    def set_row_state(self, state: dict[str, np.ndarray]) -> None:
        saved, own = ({k: v.shape[1:] for k, v in s.items()} for s in (state, self._frames))
        if saved != own:
            raise ValueError(f"the snapshot stacks frames as {saved}, and this wrapper as {own}")
        self._frames = state
