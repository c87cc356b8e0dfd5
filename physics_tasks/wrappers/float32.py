"""Single precision, as most networks use."""

import dm_env
import numpy as np

from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.tree import Tree, map_leaves
from physics_tasks.wrappers import base

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


def _narrow(value: Tree) -> Tree:
    if type(value) is np.ndarray and value.ndim:
        return value.astype(_SINGLE) if value.dtype == _DOUBLE else value
    array = np.asarray(value)
    return array.astype(np.float32)[()] if array.dtype == np.float64 else value


def _narrow_spec(spec: Tree) -> Tree:
    return map_leaves(lambda s: s.replace(dtype=np.float32) if s.dtype == np.float64 else s, spec)


class Wrapper(base.Wrapper, key="float32"):
    """Makes every float64 action, observation, reward and discount float32. Physics stays as is."""

    def __init__(self, env: EnvLike) -> None:
        super().__init__(env)
        self._check = ActionCheck(self.action_spec(), self.batch_shape)

    def _step(self, action: Tree, mask: base.Mask) -> dm_env.TimeStep:
        return super()._step(None if action is None else self._check(action, mask), mask)

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        kind, reward, discount, observation = time_step
        reward, discount = map_leaves(_narrow, reward), map_leaves(_narrow, discount)
        return dm_env.TimeStep(kind, reward, discount, map_leaves(_narrow, observation))

    def action_spec(self) -> Tree:
        return _narrow_spec(self._env.action_spec())

    def observation_spec(self) -> Tree:
        return _narrow_spec(self._env.observation_spec())

    def reward_spec(self) -> Tree:
        return _narrow_spec(self._env.reward_spec())

    def discount_spec(self) -> Tree:
        return _narrow_spec(self._env.discount_spec())
