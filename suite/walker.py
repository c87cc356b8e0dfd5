"""Walker: a planar torso on two legs."""

import dataclasses
import math

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, components, ravel
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask, at_least

_PITCHES = pt.key[1:, ["xx", "xz"]]


class Physics(pt.Physics):
    def torso_upright(self) -> Array:
        """The cosine of the torso's tilt."""
        return self.named.data.xmat["torso", "zz"]

    def torso_height(self) -> Array:
        """The height of the torso above the floor."""
        return self.named.data.xpos["torso", "z"]

    def horizontal_velocity(self) -> Array:
        """The forward velocity of the centre of mass."""
        return components(self.named.data.sensordata["torso_subtreelinvel"])[0]

    def orientations(self) -> Array:
        """The cosine and sine of each body's pitch."""
        return ravel(self.named.data.xmat[_PITCHES])


@dataclasses.dataclass
class PlanarWalker(SuiteTask):
    """Get up, and stand or move forward at `move_speed` m/s.

    Observations: `orientations` (each body's cosine and sine), `height` and `velocity`.

    Reward: 3/4 for a torso 1.2 m high and 1/4 for an upright one. To move, that is scaled from 1/6
    at rest to 1 at `move_speed`.
    """

    move_speed: float

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            orientations=physics.orientations(),
            height=physics.torso_height(),
            velocity=physics.data.qvel,
        )

    def get_reward(self, physics: Physics) -> Array:
        tall = tolerance(physics.torso_height(), (1.2, math.inf), margin=0.6)
        standing = (3 * tall + (1 + physics.torso_upright()) / 2) / 4
        if not self.move_speed:
            return standing
        pace = at_least(physics.horizontal_velocity(), self.move_speed, margin=self.move_speed)
        return standing * (1 + 5 * pace) / 6


_domain = Domain(__name__, time_limit=25, control_timestep=0.025)
get_model_and_assets = _domain.get_model_and_assets
stand = _domain.define("stand", "benchmarking", PlanarWalker, move_speed=0)
walk = _domain.define("walk", "benchmarking", PlanarWalker, move_speed=1)
run = _domain.define("run", "benchmarking", PlanarWalker, move_speed=8)
