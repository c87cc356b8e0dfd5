"""Adds a camera's picture to the observation."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.caching import cached_property
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.imports import counts_as
from physics_tasks.snapshots.leaves import Record
from physics_tasks.tree import Tree, take, walk
from physics_tasks.wrappers import base

STATE_KEY = "state"


class Wrapper(base.Wrapper, key="pixels", only_observes=True):
    """Observes a rendered picture. It draws dm_control's own environments with our renderers too.

    Args:
        env: One environment or a batch.
        pixels_only: Whether to drop the other observations. Otherwise an observation that is one
            bare array is kept under "state".
        render_kwargs: For `Physics.render`, such as `{"height": 84, "width": 84, "camera_id": 0}`.
        observation_key: The picture's name in the observation. If `render_kwargs` has `outputs`,
            the other kinds get names such as "pixels_depth".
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
        self._latest = self._draw()
        self._seen: Tree = None  # The inner observation that went with them.
        for key, picture in self._latest.items():
            if key in self._spec:
                raise ValueError(
                    f"the observation already has {key!r}: choose another observation_key"
                )
            self._spec[key] = specs.Array(
                picture.shape[len(self.batch_shape) :], picture.dtype, key
            )

    def observation_spec(self) -> Tree:
        return self._spec.copy()

    def _others(self, observation: Tree) -> collections.OrderedDict[str, Tree]:
        if self._pixels_only:
            return collections.OrderedDict()
        named = observation if isinstance(observation, Mapping) else {STATE_KEY: observation}
        return collections.OrderedDict(named)

    def _draw(self, **rows: Any) -> dict[str, np.ndarray]:
        """The pictures, by their keys in the observation."""
        drawn, key = self.inner_env.render(**self._view, **rows), self._key
        if not isinstance(drawn, dict):
            return {key: drawn}
        return {key if name == "rgb" else f"{key}_{name}": image for name, image in drawn.items()}

    @cached_property
    def _draws_some_rows(self) -> bool:
        """A user's wrapper within may have a `render` of its own, which knows nothing of `rows`."""
        try:
            drawn = self._draw(rows=np.arange(self.batch_shape[0]) == 0)
        except TypeError:
            return False
        return all(len(pictures) == 1 for pictures in drawn.values())

    def _draw_rows(self, wanted: np.ndarray) -> dict[str, np.ndarray]:
        """The other rows repeat their last pictures."""
        if not wanted.any():
            drawn = {}
        elif wanted.all():
            drawn = self._draw()
        elif self._draws_some_rows:
            drawn = self._draw(rows=wanted)
        else:
            drawn = take(self._draw(), wanted)
        for key, pictures in drawn.items():
            self._latest[key][wanted] = pictures
        return {key: pictures.copy() for key, pictures in self._latest.items()}

    def _moved(self, inner: Tree, mask: base.Mask) -> np.ndarray:
        """The rows in the mask, and any that a first reset or the batch's own user has moved."""
        if mask is None or self._seen is None:
            return np.ones(self.batch_shape, bool)
        for (_, now), (_, before) in zip(walk(inner), walk(self._seen), strict=True):
            mask = mask | (now != before).reshape(len(mask), -1).any(axis=1)
        return mask

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        observation = self._others(inner := time_step.observation)
        if isinstance(self.inner_env, BatchEnvironment):
            diverged = self.inner_env.diverged  # Such a row repeats its last good observation.
            observation.update(self._draw_rows(self._moved(inner, mask) & ~diverged))
            self._seen = inner
        else:
            observation.update(self._draw())
        return time_step._replace(observation=observation)

    def load_state(self, records: Sequence[Record]) -> None:
        super().load_state(records)
        if self.batch_shape:  # Drawn again, which keeps pictures out of snapshots.
            self._latest, self._seen = self._draw(), None


counts_as(Wrapper, "dm_control.suite.wrappers.pixels", "Wrapper")  # TorchRL asks.
