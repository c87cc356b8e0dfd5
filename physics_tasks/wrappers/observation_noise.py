"""Adds noise to observations."""

import collections
import math
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment import layers
from physics_tasks.errors import unknown
from physics_tasks.task.noise import NoiseStreams
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper):
    """Adds Gaussian noise with the standard deviation `scale`, and clips to any bounds.

    One number applies to every floating-point array. A mapping gives a number or an array for
    each key that it names. The noise follows from the environment's seed, but has a stream of its
    own: states and rewards are the same with and without it.
    """

    def __init__(self, env: Any, scale: float | Mapping[str, Any] = 0.01) -> None:
        super().__init__(env, scale=dict(scale) if isinstance(scale, Mapping) else scale)
        inner = env.observation_spec()
        if not isinstance(inner, Mapping):
            raise ValueError(f"observation_noise needs a mapping of observations, got {inner}")
        floats = [k for k, s in inner.items() if isinstance(s, specs.Array) and s.dtype.kind == "f"]
        scales = scale if isinstance(scale, Mapping) else dict.fromkeys(floats, scale)
        for key in scales.keys() - floats:
            raise ValueError(unknown("floating-point observation", key, floats))
        if not scales:
            raise ValueError(f"observation_noise has no floating-point array to act on: {inner}")
        self._parts, size = [], 0
        for key in (key for key in floats if key in scales):
            spec, start = inner[key], size
            size += math.prod(spec.shape)
            self._parts.append((key, spec, _deviation(scales[key], key, spec), slice(start, size)))
        depth = len(layers.unwrap(env)[0])  # No two wrappers in one stack may draw alike.
        self._noise = NoiseStreams(layers.known_seeds(env), size, salt=depth)
        self._latest = np.zeros((len(self._noise.seeds), size))  # What a waiting row repeats.

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        drawing = np.ones(len(self._latest), bool) if mask is None else mask
        drawing = drawing | ~self._latest.any(axis=-1)  # A batch's first call starts every row.
        self._latest = np.where(drawing[:, None], self._noise.peek(), self._latest)
        self._noise.counts += drawing
        observation = collections.OrderedDict(time_step.observation)
        for key, spec, deviation, columns in self._parts:
            noise = self._latest[:, columns].reshape(self.batch_shape + spec.shape)
            noisy = observation[key] + deviation * noise
            if isinstance(spec, specs.BoundedArray):
                noisy = noisy.clip(spec.minimum, spec.maximum)
            observation[key] = noisy.astype(spec.dtype, copy=False)
        return time_step._replace(observation=observation)

    def on_seed(self, seeds: list[int], rows: np.ndarray) -> None:
        self._noise.restart(seeds, rows)

    def row_state(self) -> dict[str, np.ndarray]:
        return {"seeds": self._noise.seeds, "counts": self._noise.counts, "latest": self._latest}

    def set_row_state(self, state: dict[str, np.ndarray]) -> None:
        if state["latest"].shape != self._latest.shape:
            raise ValueError(
                f"the snapshot has noise on {state['latest'].shape[1]} numbers, and this wrapper "
                f"on {self._latest.shape[1]}"
            )
        self._noise.seeds, self._noise.counts = state["seeds"], state["counts"]
        self._latest = state["latest"]


def _deviation(scale: Any, key: str, spec: specs.Array) -> np.ndarray:
    try:
        deviation = np.broadcast_to(np.array(scale, float), spec.shape)
    except (TypeError, ValueError):
        deviation = np.array(np.nan)
    if not np.all(np.isfinite(deviation) & (deviation >= 0)):
        raise ValueError(
            f"the scale for {key!r} must be a finite number from 0 up, or an array of them that "
            f"fits the shape {spec.shape}, got {scale!r}"
        )
    return deviation
