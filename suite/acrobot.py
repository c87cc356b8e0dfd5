"""Acrobot: a double pendulum driven at its middle joint."""

import dataclasses
import math

import physics_tasks as pt
from physics_tasks.arrays import Array, distance
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask

_SINES_AND_COSINES = pt.key[["upper_arm", "lower_arm"] * 2, ["xz", "xz", "zz", "zz"]]


class Physics(pt.Physics):
    def horizontal(self) -> Array:
        """The sine of each arm's angle from upright."""
        return self.orientations()[..., :2]

    def vertical(self) -> Array:
        """The cosine of each arm's angle from upright."""
        return self.orientations()[..., 2:]

    def orientations(self) -> Array:
        """Both sines, then both cosines."""
        return self.named.data.xmat[_SINES_AND_COSINES]

    def to_target(self) -> Array:
        """The distance from the tip to the target."""
        sites = self.named.data.site_xpos
        return distance(sites["target"], sites["tip"])


@dataclasses.dataclass
class Balance(SuiteTask):
    """Swing the tip up to the target and hold it there, with a motor at the elbow alone.

    Observations: `orientations` (sines and cosines of the two arms) and `velocity`.

    Reward: 1 with the tip in the target. Outside it, 0 if `sparse`, else a Gaussian of the
    distance that is 0.1 at 1 m.
    """

    sparse: bool

    def initialize_episode(self, physics: Physics) -> None:
        angles = physics.data.qpos  # The model's only joints are the shoulder and the elbow.
        angles[:] = self.random.uniform(-math.pi, math.pi, angles.size)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(orientations=physics.orientations(), velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        radius = physics.named.model.site_size["target", 0]
        return tolerance(physics.to_target(), (0, radius), margin=0 if self.sparse else 1)


_domain = Domain(__name__, time_limit=10)
get_model_and_assets = _domain.get_model_and_assets
swingup = _domain.define("swingup", "benchmarking", Balance, sparse=False)
swingup_sparse = _domain.define("swingup_sparse", "benchmarking", Balance, sparse=True)
