"""Adds a camera's picture to the observation."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment.adapted import EnvLike
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.imports import counts_as
from physics_tasks.snapshots.leaves import Record
from physics_tasks.tree import Tree
from physics_tasks.wrappers import base

STATE_KEY = "state"


class Wrapper(base.Wrapper, key="pixels", only_observes=True):
    """Observes a rendered picture. It draws dm_control's own environments with our renderers too.

    Args:
        pixels_only: Whether to drop the other observations. Otherwise an observation that is one
            bare array is kept under "state".
        render_kwargs: For `Physics.render`, such as `{"height": 84, "width": 84, "camera_id": 0}`.
        observation_key: The picture's name in the observation.
    """

    def __init__(
        self,
        env: EnvLike,
        pixels_only: bool = True,
        render_kwargs: Mapping[str, object] | None = None,
        observation_key: str = "pixels",
    ) -> None:
        self._view: dict[str, Any] = dict(render_kwargs or {})
        super().__init__(
            env, pixels_only=pixels_only, render_kwargs=self._view, observation_key=observation_key
        )
        self._pixels_only, self._key = pixels_only, observation_key
        inner = env.observation_spec()
        if not isinstance(inner, specs.Array | Mapping):
            raise ValueError(f"pixels needs an array or a mapping of observations, got {inner}")
        self._spec = self._others(inner)
        if observation_key in self._spec:
            raise ValueError(
                f"the observation already has {observation_key!r}: choose another observation_key"
            )
        self._latest = self._draw()
        shape = self._latest.shape[len(self.batch_shape) :]
        self._spec[observation_key] = specs.Array(shape, self._latest.dtype, observation_key)

    def observation_spec(self) -> Tree:
        return self._spec.copy()

    def _others(self, observation: Tree) -> collections.OrderedDict[str, Tree]:
        if self._pixels_only:
            return collections.OrderedDict()
        named = observation if isinstance(observation, Mapping) else {STATE_KEY: observation}
        return collections.OrderedDict(named)

    def _draw(self) -> np.ndarray:
        return self.inner_env.render(**self._view)

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        pixels = self._draw()
        if isinstance(self.inner_env, BatchEnvironment):
            diverged = self.inner_env.diverged  # Such a row repeats its last good observation.
            pixels[diverged] = self._latest[diverged]
            self._latest[...] = pixels
        observation = self._others(time_step.observation)
        observation[self._key] = pixels
        return time_step._replace(observation=observation)

    def load_state(self, records: Sequence[Record]) -> None:
        super().load_state(records)
        if self.batch_shape:  # Drawn again, which keeps pictures out of snapshots.
            self._latest = self._draw()


counts_as(Wrapper, "dm_control.suite.wrappers.pixels", "Wrapper")  # TorchRL asks.
