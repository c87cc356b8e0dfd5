"""Finger: two links that push a free spinner."""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, components, vector
from physics_tasks.rewards import tolerance
from physics_tasks.suite.base import Domain, SuiteTask

_TOUCH = pt.key[["touchtop", "touchbottom"]]
_VELOCITIES = pt.key[["proximal_velocity", "distal_velocity", "hinge_velocity"]]
_POSITIONS = pt.key[["proximal", "distal", "spinner", "tip", "target"]]


class Physics(pt.Physics):
    def touch(self) -> Array:
        """log(1 + force) at the top and the bottom of the fingertip."""
        return np.log1p(self.named.data.sensordata[_TOUCH])

    def hinge_velocity(self) -> Array:
        """The spinner's angular velocity."""
        return components(self.named.data.sensordata["hinge_velocity"])[0]

    def _positions(self) -> tuple[Array, ...]:
        """The finger's two angles, then x and z from the hinge to the tip and to the target."""
        readings = components(self.named.data.sensordata[_POSITIONS])
        proximal, distal, x, _, z, tip_x, _, tip_z, target_x, _, target_z = readings
        return proximal, distal, tip_x - x, tip_z - z, target_x - x, target_z - z

    def bounded_position(self) -> Array:
        """The finger's two angles, then `tip_position`."""
        return vector(*self._positions()[:4])

    def tip_position(self) -> Array:
        """The spinner's tip, relative to its hinge, in the plane."""
        return vector(*self._positions()[2:4])

    def target_position(self) -> Array:
        """The target, relative to the spinner's hinge, in the plane."""
        return vector(*self._positions()[4:])

    def velocity(self) -> Array:
        """The angular velocities of the finger's joints and the spinner, from their sensors."""
        return self.named.data.sensordata[_VELOCITIES]

    def to_target(self) -> Array:
        """The vector from the spinner's tip to the target."""
        return self.target_position() - self.tip_position()

    def dist_to_target(self) -> Array:
        """The distance from the tip to the target's edge: negative inside it."""
        _, _, tip_x, tip_z, x, z = self._positions()
        radius = self.named.model.site_size["target", 0]
        return ((x - tip_x) ** 2 + (z - tip_z) ** 2) ** 0.5 - radius


class _Finger(SuiteTask):
    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_joints_until_free(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            position=physics.bounded_position(), velocity=physics.velocity(), touch=physics.touch()
        )


class Spin(_Finger):
    """Keep the spinner turning.

    Observations: `position` (the finger's angles and the spinner's tip), `velocity` and `touch`.

    Reward: 1 while it turns at 15 rad/s or more in the negative direction, else 0.
    """

    model_edits = ("site_rgba", "dof_damping")

    def initialize_episode(self, physics: Physics) -> None:
        physics.named.model.site_rgba[["target", "tip"], "a"] = 0
        physics.named.model.dof_damping["hinge"] = 0.03
        super().initialize_episode(physics)

    def get_reward(self, physics: Physics) -> Array:
        return tolerance(physics.hinge_velocity(), (-math.inf, -15))


@dataclasses.dataclass
class Turn(_Finger):
    """Turn the spinner until its tip lies in a target of `target_radius` metres.

    Observations: `position` (the finger's angles and the spinner's tip), `velocity`, `touch`,
    `target_position` and `dist_to_target`.

    Reward: 1 with the tip in the target, else 0.
    """

    target_radius: float

    model_edits = ("site_pos", "site_size")

    def initialize_episode(self, physics: Physics) -> None:
        model, angle = physics.named.model, self.random.uniform(-np.pi, np.pi)
        offset = model.geom_size["cap1"].sum() * np.array([np.sin(angle), np.cos(angle)])
        hinge = physics.named.data.xanchor["hinge"][::2]
        with physics.unfollowed_edits():
            model.site_pos["target", ["x", "z"]] = hinge + offset
            model.site_size["target", 0] = self.target_radius
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = super().get_observation(physics)
        observation["target_position"] = physics.target_position()
        observation["dist_to_target"] = physics.dist_to_target()
        return observation

    def get_reward(self, physics: Physics) -> Array:
        return tolerance(physics.dist_to_target(), (-math.inf, 0))


_domain = Domain(__name__, time_limit=20, control_timestep=0.02)
get_model_and_assets = _domain.get_model_and_assets
spin = _domain.define("spin", "benchmarking", Spin)
turn_easy = _domain.define("turn_easy", "benchmarking", Turn, target_radius=0.07)
turn_hard = _domain.define("turn_hard", "benchmarking", Turn, target_radius=0.03)
