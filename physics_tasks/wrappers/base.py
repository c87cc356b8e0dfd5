"""The base of every wrapper."""

from typing import Any, Self

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.environment import layers
from physics_tasks.seeds import Seeds
from physics_tasks.snapshots.snapshot import Snapshot

Mask = np.ndarray | None


class Wrapper(layers.Layer):
    """Passes everything on to the environment within. Subclasses override `_step` or `_observe`.

    `reset` and `step` take the arguments of whichever it wraps: one environment or a batch.
    """

    def __init__(self, env: Any, **settings: Any) -> None:
        """`settings` are the subclass's other arguments, from which `around` makes it again."""
        self._env = env
        self._settings = settings
        self.batch_shape = layers.batch_shape(env)

    def around(self, env: Any) -> Self:
        return type(self)(env, **self._settings)

    def _step(self, action: Any, mask: Mask) -> dm_env.TimeStep:
        """Steps the environment within."""
        return self._env.step(action) if mask is None else self._env.step(action, mask)

    def _observe(self, time_step: dm_env.TimeStep, mask: Mask) -> dm_env.TimeStep:
        """Changes a time step on its way out. Rows outside `mask` repeat their last one."""
        return time_step

    def step(self, action: Any, mask: Any = None) -> dm_env.TimeStep:
        mask = None if mask is None else np.asarray(mask)
        return self._observe(self._step(action, mask), mask)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        if self.batch_shape:
            return self._reset(*args, **kwargs)
        return self._reset(None, *args, **kwargs)

    def _reset(self, mask: Any = None, seed: Seeds = None) -> dm_env.TimeStep:
        if seed is not None:  # Not passed down: other people's wrappers would refuse it.
            self.reseed(seed, mask)
        if mask is None:
            return self._observe(self._env.reset(), None)
        return self._observe(self._env.reset(mask), np.asarray(mask))

    def reseed(self, seed: Seeds, mask: Any = None) -> None:
        """Seeds the environment and every wrapper's stream."""
        layers.reseed(self, seed, mask)

    def snapshot(self) -> Snapshot:
        """Saves the environment and the state of every wrapper."""
        return layers.snapshot(self)

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot taken through the same wrappers."""
        layers.restore(self, snapshot)

    def action_spec(self) -> Any:
        return self._env.action_spec()

    def observation_spec(self) -> Any:
        return self._env.observation_spec()

    def reward_spec(self) -> Any:
        return self._env.reward_spec()

    def discount_spec(self) -> Any:
        return self._env.discount_spec()

    def close(self) -> None:
        self._env.close()

    def __getattr__(self, name: str) -> Any:
        if name == "_env" or name.startswith("__"):  # Asked of an empty object by pickle and copy.
            raise AttributeError(name)
        if name == "observe":
            raise AttributeError("observe() would skip this wrapper: keep the latest time step")
        return getattr(self._env, name)


def bounded_actions(env: Any, wrapper: str) -> specs.BoundedArray:
    """The environment's action spec, which must be one continuous array with finite bounds."""
    spec = env.action_spec()
    if not isinstance(spec, specs.BoundedArray) or spec.dtype.kind != "f":
        raise ValueError(f"{wrapper} needs one BoundedArray of continuous actions, got {spec}")
    if not np.isfinite([*spec.minimum.flat, *spec.maximum.flat]).all():
        raise ValueError(f"{wrapper} needs finite action bounds, got {spec}")
    return spec
