"""Rescales actions."""

import dm_env
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.tree import Tree
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper, key="action_scale"):
    """Takes actions from `minimum` to `maximum`, and maps them onto the environment's bounds.

    An unlimited control counts as having the bounds ±1.
    """

    def __init__(self, env: EnvLike, minimum: Array, maximum: Array) -> None:
        super().__init__(env, minimum=minimum, maximum=maximum)
        self._inner = inner = base.bounded_actions(env, "action_scale")
        low, high = np.array(minimum), np.array(maximum)
        for name, bound in (("minimum", low), ("maximum", high)):
            if not np.isfinite(bound).all() or bound.shape not in ((), (1,), inner.shape):
                raise ValueError(
                    f"{name} must be one finite number, or an array of them of shape "
                    f"{inner.shape}, got {bound}"
                )
        if (low >= high).any():
            raise ValueError(f"minimum must be below maximum, got {low} and {high}")
        spec = inner.replace(
            minimum=low, maximum=high, dtype=np.result_type(low, high, inner.dtype)
        )
        self._check = ActionCheck(spec, self.batch_shape)
        # Every operand keeps its own type, as in dm_control: float32 rounds differently.
        self._lowest, highest = (bound.astype(inner.dtype) for bound in usable_bounds(inner))
        self._low, self._gain = low, (highest - self._lowest) / (high - low)

    def action_spec(self) -> Tree:
        return self._check.spec

    def _step(self, action: Tree, mask: base.Mask) -> dm_env.TimeStep:
        if action is not None:  # None may start an episode.
            self._check(action, mask)
            given = np.asarray(action)
            if mask is not None:  # The other rows may hold anything.
                given = np.where(mask.reshape(-1, *[1] * len(self._inner.shape)), given, 0)
            scaled = self._lowest + self._gain * (given - self._low)
            action = scaled.astype(self._inner.dtype, copy=False)
        return super()._step(action, mask)
