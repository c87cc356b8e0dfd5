"""Pendulum: one pole on a weak motor."""

import math

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask

_COSINE_AND_SINE = pt.key["pole", ["zz", "xz"]]
_NEARLY_UPRIGHT = math.cos(math.radians(8))


class Physics(pt.Physics):
    def pole_vertical(self) -> Array:
        """The cosine of the pole's angle from upright."""
        return self.named.data.xmat["pole", "zz"]

    def pole_orientation(self) -> Array:
        """The cosine and sine of that angle."""
        return self.named.data.xmat[_COSINE_AND_SINE]

    def angular_velocity(self) -> Array:
        """The hinge's velocity, as a vector of one."""
        return self.named.data.qvel["hinge"].copy()


class SwingUp(SuiteTask):
    """Swing the pole up and hold it, with a motor too weak to lift it straight.

    Observations: `orientation` (cosine and sine) and `velocity`.

    Reward: 1 within 8° of upright, else 0.
    """

    def initialize_episode(self, physics: Physics) -> None:
        physics.named.data.qpos["hinge"] = self.random.uniform(-np.pi, np.pi)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(orientation=physics.pole_orientation(), velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        return tolerance(physics.pole_vertical(), (_NEARLY_UPRIGHT, 1))


_domain = Domain(__name__, time_limit=20)
get_model_and_assets = _domain.get_model_and_assets
swingup = _domain.define("swingup", "benchmarking", SwingUp)
