"""Point mass: a puck pushed around a plane."""

import dataclasses

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, distance, dot, join, unit
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask, small_control


class Physics(pt.Physics):
    def mass_to_target(self) -> Array:
        """The vector from the mass to the target."""
        geoms = self.named.data.geom_xpos
        return geoms["target"] - geoms["pointmass"]

    def mass_to_target_dist(self) -> Array:
        """Its length."""
        geoms = self.named.data.geom_xpos
        return distance(geoms["target"], geoms["pointmass"])


@dataclasses.dataclass
class PointMass(SuiteTask):
    """Move the mass to the origin. With `randomize_gains`, each episode mixes the controls anew.

    Observations: `position` and `velocity`.

    Reward: 1 within the target and 0.1 one radius outside it, less up to a fifth for large
    controls.
    """

    randomize_gains: bool

    model_edits = ("wrap_prm",)

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        if self.randomize_gains:
            first = unit(self.random.randn(2))
            # Seven draws in ten are far enough from parallel.
            draws = (unit(self.random.randn(2)) for _ in range(randomizers.MOST_TRIES))
            second = next(draw for draw in draws if abs(dot(first, draw)) <= 0.9)
            with physics.unfollowed_edits():
                physics.model.wrap_prm[:4] = join(first, second)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(position=physics.data.qpos, velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        radius = physics.named.model.geom_size["target", 0]
        near = tolerance(physics.mass_to_target_dist(), (0, radius), margin=radius)
        return near * small_control(physics)


_domain = Domain(__name__, time_limit=20)
get_model_and_assets = _domain.get_model_and_assets
easy = _domain.define("easy", "benchmarking easy", PointMass, randomize_gains=False)
hard = _domain.define("hard", "", PointMass, randomize_gains=True)
