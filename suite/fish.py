"""Fish: a swimmer with a tail and two fins, free in a fluid."""

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, distance, in_frame, unit
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask

_FINS = [f"fin{side}_{axis}" for side in ("right", "left") for axis in ("roll", "pitch")]
_JOINTS = pt.key[["tail1", "tail_twist", "tail2", *_FINS]]


class Physics(pt.Physics):
    def upright(self) -> Array:
        """The cosine of the torso's tilt."""
        return self.named.data.xmat["torso", "zz"]

    def torso_velocity(self) -> Array:
        """The torso's linear and angular velocity, in its own frame."""
        return self.data.sensordata

    def joint_angles(self) -> Array:
        """The angles of the tail and the fins."""
        return self.named.data.qpos[_JOINTS]

    def joint_velocities(self) -> Array:
        """The angular velocities of the tail and the fins."""
        return self.named.data.qvel[_JOINTS]

    def mouth_to_target(self) -> Array:
        """The vector from the mouth to the target, in the mouth's frame."""
        data = self.named.data
        return in_frame(data.geom_xpos["target"] - data.geom_xpos["mouth"], data.geom_xmat["mouth"])


def _randomize_pose(physics: Physics, random: np.random.RandomState) -> None:
    physics.named.data.qpos["root"][3:] = unit(random.randn(4))
    physics.named.data.qpos[_JOINTS] = random.uniform(-0.2, 0.2, 7)


class Upright(SuiteTask):
    """Turn the right way up, from any orientation.

    Observations: `joint_angles`, `upright` (the cosine of the tilt) and `velocity`.

    Reward: a Gaussian of 1 - `upright`, which is 0.1 on its side.
    """

    model_edits = ("geom_rgba",)

    def initialize_episode(self, physics: Physics) -> None:
        _randomize_pose(physics, self.random)
        physics.named.model.geom_rgba["target", "a"] = 0
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            joint_angles=physics.joint_angles(),
            upright=physics.upright(),
            velocity=physics.data.qvel,
        )

    def get_reward(self, physics: Physics) -> Array:
        return tolerance(physics.upright(), (1, 1), margin=1)


class Swim(SuiteTask):
    """Swim to a target.

    Observations: `joint_angles`, `upright` (the cosine of the tilt), `target` (from the mouth, in
    its frame) and `velocity`.

    Reward: 7/8 for the mouth's nearness to the target, and 1/8 for being upright.
    """

    model_edits = ("geom_pos",)

    def initialize_episode(self, physics: Physics) -> None:
        _randomize_pose(physics, self.random)
        target = self.random.uniform([-0.4, -0.4, 0.1], [0.4, 0.4, 0.3])
        with physics.unfollowed_edits():
            physics.named.model.geom_pos["target"] = target
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            joint_angles=physics.joint_angles(),
            upright=physics.upright(),
            target=physics.mouth_to_target(),
            velocity=physics.data.qvel,
        )

    def get_reward(self, physics: Physics) -> Array:
        sizes, places = physics.named.model.geom_size, physics.named.data.geom_xpos
        reach = sizes["mouth", 0] + sizes["target", 0]
        near = tolerance(distance(places["mouth"], places["target"]), (0, reach), margin=2 * reach)
        return (7 * near + (1 + physics.upright()) / 2) / 8


_domain = Domain(__name__, time_limit=40, control_timestep=0.04)
get_model_and_assets = _domain.get_model_and_assets
upright = _domain.define("upright", "benchmarking", Upright)
swim = _domain.define("swim", "benchmarking", Swim)
