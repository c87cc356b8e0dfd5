"""Joins an observation into one vector."""

import dm_env
import numpy as np

from physics_tasks.environment import observations
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.task.task import Observation
from physics_tasks.tree import Tree
from physics_tasks.wrappers import base


class Wrapper(base.Wrapper, key="flatten", only_observes=True):
    """Gives one vector under `key`, in the order of the observation's spec, and says what is in it.

    Attributes:
        labels: A name for each element: "height", "velocity[3]", "arm_pos[2,1]".
    """

    def __init__(self, env: EnvLike, key: str = observations.FLAT_OBSERVATION_KEY) -> None:
        super().__init__(env, key=key)
        inner = env.observation_spec()
        self._key = key
        self._order = observations.flat_order(inner)
        self._spec = observations.flatten_spec(inner, key)
        self.labels = [
            f"{name}[{','.join(map(str, index))}]" if index else name
            for name in self._order
            for index in np.ndindex(inner[name].shape)
        ]

    def observation_spec(self) -> Tree:
        return self._spec.copy()

    def _observe(self, time_step: dm_env.TimeStep, mask: base.Mask) -> dm_env.TimeStep:
        # In the spec's order, which the labels follow, whatever kind of mapping arrives.
        parts = Observation([(name, time_step.observation[name]) for name in self._order])
        flat = observations.flatten_observation(parts, self._key, self.batch_shape)
        return dm_env.TimeStep(*time_step[:3], flat)
