"""Hopper: a planar torso on one leg."""

import dataclasses

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, components
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask, at_least, small_control

_TOUCH = pt.key[["touch_toe", "touch_heel"]]


class Physics(pt.Physics):
    def height(self) -> Array:
        """The height of the torso above the foot."""
        centres = self.named.data.xipos
        return centres["torso", "z"] - centres["foot", "z"]

    def speed(self) -> Array:
        """The forward velocity of the centre of mass."""
        return components(self.named.data.sensordata["torso_subtreelinvel"])[0]

    def touch(self) -> Array:
        """log(1 + force) at the toe and the heel."""
        return np.log1p(self.named.data.sensordata[_TOUCH])


@dataclasses.dataclass
class Hopper(SuiteTask):
    """Get up and stand or, if `hopping`, hop forward at 2 m/s.

    Observations: `position` (all joints but the distance covered), `velocity` and `touch`.

    Reward: 0 unless the torso is 0.6 m above the foot. Then, if `hopping`, the speed over 2 m/s,
    clipped to [0, 1]; otherwise 1, less up to 0.2 for large controls.
    """

    hopping: bool

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        data = physics.data
        return pt.Observation(
            position=data.qpos[..., 1:], velocity=data.qvel, touch=physics.touch()
        )

    def get_reward(self, physics: Physics) -> Array:
        standing = tolerance(physics.height(), (0.6, 2))
        if self.hopping:
            return standing * at_least(physics.speed(), 2, margin=2)
        return standing * small_control(physics)


_domain = Domain(__name__, time_limit=20, control_timestep=0.02)
get_model_and_assets = _domain.get_model_and_assets
stand = _domain.define("stand", "benchmarking", Hopper, hopping=False)
hop = _domain.define("hop", "benchmarking", Hopper, hopping=True)
