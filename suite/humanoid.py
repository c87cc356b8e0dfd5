"""Humanoid: a simplified person with 21 motors."""

import dataclasses
import math

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, all_in_frame, components, ravel
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask, at_least, small_control


class Physics(pt.Physics):
    trunk = "torso"
    limbs = pt.key[["left_hand", "left_foot", "right_hand", "right_foot"]]
    up_axis = "zz"  # The entry of the trunk's orientation that is 1 when it stands.

    def torso_upright(self) -> Array:
        """The cosine of the trunk's tilt."""
        return self.named.data.xmat[self.trunk, self.up_axis]

    def head_height(self) -> Array:
        """The height of the head above the floor."""
        return self.named.data.xpos["head", "z"]

    def center_of_mass_position(self) -> Array:
        """The position of the centre of mass."""
        return self.named.data.subtree_com[self.trunk].copy()

    def center_of_mass_velocity(self) -> Array:
        """The velocity of the centre of mass."""
        return self.named.data.sensordata[f"{self.trunk}_subtreelinvel"].copy()

    def torso_vertical_orientation(self) -> Array:
        """The world's vertical, in the trunk's frame."""
        return self.named.data.xmat[self.trunk][..., 6:].copy()

    def joint_angles(self) -> Array:
        """The angles of all joints but the free one."""
        return self.data.qpos[..., 7:].copy()

    def extremities(self) -> Array:
        """The positions of the hands and feet, left side first, in the trunk's frame."""
        data = self.named.data
        offsets = data.xpos[self.limbs] - data.xpos[self.trunk][..., None, :]
        return ravel(all_in_frame(offsets, data.xmat[self.trunk]))


@dataclasses.dataclass
class Humanoid(SuiteTask):
    """Get up, and stand still or move in any direction at `move_speed` m/s.

    Observations: `joint_angles`, `head_height`, `extremities` (hands and feet, in the trunk's
    frame), `torso_vertical`, `com_velocity` and `velocity`. With `pure_state`, only `position` and
    `velocity`.

    Reward: the product of terms for a head 1.4 m high, an upright trunk, small controls, and the
    horizontal speed.
    """

    move_speed: float
    pure_state: bool = False

    fixed = ("pure_state",)

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_joints_until_free(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        if self.pure_state:
            return pt.Observation(position=physics.data.qpos, velocity=physics.data.qvel)
        return pt.Observation(
            joint_angles=physics.joint_angles(),
            head_height=physics.head_height(),
            extremities=physics.extremities(),
            torso_vertical=physics.torso_vertical_orientation(),
            com_velocity=physics.center_of_mass_velocity(),
            velocity=physics.data.qvel,
        )

    def get_reward(self, physics: Physics) -> Array:
        tall = tolerance(physics.head_height(), (1.4, math.inf), margin=0.35)
        upright = at_least(physics.torso_upright(), 0.9, margin=1.9)
        x, y, _ = components(physics.center_of_mass_velocity())
        if self.move_speed:
            pace = (1 + 5 * at_least((x * x + y * y) ** 0.5, self.move_speed, self.move_speed)) / 6
        else:
            pace = (tolerance(x, margin=2) + tolerance(y, margin=2)) / 2
        return tall * upright * small_control(physics) * pace


_domain = Domain(__name__, time_limit=25, control_timestep=0.025)
get_model_and_assets = _domain.get_model_and_assets
stand = _domain.define("stand", "benchmarking", Humanoid, move_speed=0)
walk = _domain.define("walk", "benchmarking", Humanoid, move_speed=1)
run = _domain.define("run", "benchmarking", Humanoid, move_speed=10)
run_pure_state = _domain.define("run_pure_state", "", Humanoid, move_speed=10, pure_state=True)
