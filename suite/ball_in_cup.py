"""Ball in cup: a planar cup with a ball on a string."""

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, components
from physics_tasks.suite.base import Domain, SuiteTask


class Physics(pt.Physics):
    def ball_to_target(self) -> Array:
        """The vector from the ball to the inside of the cup, in the plane."""
        data = self.named.data
        return (data.site_xpos["target"] - data.xpos["ball"])[..., ::2]

    def in_target(self) -> Array:
        """1 if the whole ball is in the cup, else 0."""
        data, model = self.named.data, self.named.model
        x, _, z = components(data.site_xpos["target"] - data.xpos["ball"])
        width, _, height = components(model.site_size["target"])
        radius = model.geom_size["ball", 0]
        return 1.0 * ((abs(x) < width - radius) & (abs(z) < height - radius))


class BallInCup(SuiteTask):
    """Swing the ball into the cup.

    Observations: `position` and `velocity` of the cup and the ball.

    Reward: 1 while the ball is in the cup, else 0.
    """

    def initialize_episode(self, physics: Physics) -> None:
        def place_ball() -> None:
            physics.named.data.qpos["ball_x"] = self.random.uniform(-0.2, 0.2)
            physics.named.data.qpos["ball_z"] = self.random.uniform(0.2, 0.5)

        randomizers.retry_until_free(physics, place_ball)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(position=physics.data.qpos, velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        return physics.in_target()


_domain = Domain(__name__, time_limit=20, control_timestep=0.02)
get_model_and_assets = _domain.get_model_and_assets
catch = _domain.define("catch", "benchmarking easy", BallInCup)
