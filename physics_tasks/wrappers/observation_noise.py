"""Adds noise to observations."""

import collections
import math
from collections.abc import Mapping

import dm_env
import numpy as np
import numpy.typing as npt
from dm_env import specs

from physics_tasks.arrays import clip
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.errors import unknown
from physics_tasks.wrappers import base


class Wrapper(base.NoiseWrapper, key="observation_noise", only_observes=True):
    """Adds Gaussian noise with the standard deviation `scale`, and clips to any bounds.

    One number applies to every floating-point array. A mapping gives a number or an array for
    each key that it names. The noise follows from the environment's seed, but has a stream of its
    own: states and rewards are the same with and without it.
    """

    def __init__(self, env: EnvLike, scale: float | Mapping[str, npt.ArrayLike] = 0.01) -> None:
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
        self._parts, deviations, size = [], [], 0
        for key in (key for key in floats if key in scales):
            spec, start = inner[key], size
            size += math.prod(spec.shape)
            bounds = (spec.minimum, spec.maximum) if isinstance(spec, specs.BoundedArray) else ()
            shape = self.batch_shape + spec.shape
            self._parts.append((key, np.s_[:, start:size], shape, spec.dtype, bounds))
            deviations.append(_deviation(scales[key], key, spec).ravel())
        self._deviations = np.tile(np.concatenate(deviations), (math.prod(self.batch_shape), 1))
        self._start_noise(size)
        self.per_row.latest = np.zeros((math.prod(self.batch_shape), size))  # For rows that wait.

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        latest = self.per_row.latest
        if mask is None:
            latest[...] = self._noise.peek()
            self._noise.advance(1)
        else:
            drawing = mask | ~latest.any(axis=-1)  # A batch's first call starts every row.
            np.copyto(latest, self._noise.peek(), where=drawing[:, None])
            self._noise.advance(drawing)
        scaled = latest * self._deviations
        observation = collections.OrderedDict(time_step.observation)
        for key, columns, shape, dtype, bounds in self._parts:
            noisy = observation[key] + scaled[columns].reshape(shape)
            observation[key] = (clip(noisy, *bounds) if bounds else noisy).astype(dtype, copy=False)
        return dm_env.TimeStep(*time_step[:3], observation)


def _deviation(scale: npt.ArrayLike, key: str, spec: specs.Array) -> np.ndarray:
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
