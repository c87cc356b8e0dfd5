"""Reacher: a planar arm of two links."""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, distance
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask

_TARGET, _FINGER = pt.key["target", :2], pt.key["finger", :2]


class Physics(pt.Physics):
    def finger_to_target(self) -> Array:
        """The vector from the finger to the target, in the plane."""
        geoms = self.named.data.geom_xpos
        return geoms[_TARGET] - geoms[_FINGER]

    def finger_to_target_dist(self) -> Array:
        """Its length."""
        geoms = self.named.data.geom_xpos
        return distance(geoms[_TARGET], geoms[_FINGER])


@dataclasses.dataclass
class Reacher(SuiteTask):
    """Put the finger on a target of `target_size` metres' radius.

    Observations: `position`, `to_target` (from the finger) and `velocity`.

    Reward: 1 while the finger overlaps the target, else 0.
    """

    target_size: float

    model_edits = ("geom_pos", "geom_size")

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        angle, reach = self.random.uniform(0, 2 * np.pi), self.random.uniform(0.05, 0.2)
        model = physics.named.model
        with physics.unfollowed_edits():
            model.geom_pos["target"][:2] = reach * np.sin(angle), reach * np.cos(angle)
            model.geom_size["target", 0] = self.target_size
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            position=physics.data.qpos,
            to_target=physics.finger_to_target(),
            velocity=physics.data.qvel,
        )

    def get_reward(self, physics: Physics) -> Array:
        sizes = physics.named.model.geom_size
        gap = physics.finger_to_target_dist() - (sizes["target", 0] + sizes["finger", 0])
        return tolerance(gap, (-math.inf, 0))


_domain = Domain(__name__, time_limit=20)
get_model_and_assets = _domain.get_model_and_assets
easy = _domain.define("easy", "benchmarking easy", Reacher, target_size=0.05)
hard = _domain.define("hard", "benchmarking", Reacher, target_size=0.015)
