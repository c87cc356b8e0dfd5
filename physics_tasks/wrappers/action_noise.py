"""Adds noise to actions."""

import dm_env
import numpy as np

from physics_tasks.arrays import clip
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.tree import Tree
from physics_tasks.wrappers import base


class Wrapper(base.NoiseWrapper, key="action_noise"):
    """Adds Gaussian noise of `scale` times each action's range, and clips to the bounds.

    An unlimited control counts as having a range of 2. The noise follows from the environment's
    seed, but has a stream of its own: initial states are the same with and without it.
    """

    def __init__(self, env: EnvLike, scale: float = 0.01) -> None:
        super().__init__(env, scale=scale)
        if not np.all(np.isfinite(scale) & np.greater_equal(scale, 0)):
            raise ValueError(f"scale must be a finite number from 0 up, got {scale}")
        spec = base.bounded_actions(env, "action_noise")
        self._check = ActionCheck(spec, self.batch_shape)
        low, high = usable_bounds(spec)
        self._deviation, self._low, self._high = (  # NumPy is slow to broadcast short rows.
            np.full(self.batch_shape + spec.shape, values)
            for values in (scale * (high - low), spec.minimum, spec.maximum)
        )
        self._start_noise(low.size)

    def _step(self, action: Tree, mask: base.Mask) -> dm_env.TimeStep:
        spec = self._check.spec
        if action is not None:  # None may start an episode.
            noise = self._deviation * self._noise.peek().reshape(self._deviation.shape)
            noisy = self._check(action, mask) + noise
            action = clip(noisy, self._low, self._high).astype(spec.dtype, copy=False)
        time_step = super()._step(action, mask)
        used = np.sign(time_step.step_type)  # 0 for a FIRST step.
        self._noise.advance(used if mask is None else used * mask)
        return time_step
