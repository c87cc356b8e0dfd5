"""Gymnasium's poles on a cart."""

from typing import ClassVar

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, clip, components
from physics_tasks.suite.gymnasium.base import Named, NoisyStart, column, end_unless, settings


@settings
class InvertedPendulum(NoisyStart):
    """Balance a pole, until it tilts by more than 0.2 rad.

    Observation: the cart's position, the pole's angle, and their velocities.

    Reward: 1 while it is up.
    """

    view: ClassVar = {"distance": 2.04}

    xml_file: str = "inverted_pendulum.xml"
    frame_skip: int = 2
    reset_noise_scale: float = 0.01

    def is_up(self, physics: pt.Physics) -> Array:
        return abs(column(physics.data.qpos, 1)) <= 0.2

    def senses(self, physics: pt.Physics) -> Named:
        return {"qpos": physics.data.qpos, "qvel": physics.data.qvel}

    def outcome(self, physics: pt.Physics) -> Named:
        return {"reward_survive": 1.0 * self.is_up(physics)}

    def get_termination(self, physics: pt.Physics) -> Array:
        return end_unless(self.is_up(physics))


@settings
class InvertedDoublePendulum(InvertedPendulum):
    """Balance one pole on another, until the tip falls to 1 m.

    Observation: the cart's position, the sines and cosines of the angles, every velocity, and the
    force of the rail's ends. The last two are clipped to ±10.

    Reward: 10 while it is up, less 0.01 x² + (z - 2)² of the tip, and less 0.001 and 0.005 times
    the squares of the poles' velocities.
    """

    view: ClassVar = {}
    lagging = ("site_xpos",)
    has_normal_velocities = True

    xml_file: str = "inverted_double_pendulum.xml"
    frame_skip: int = 5
    reset_noise_scale: float = 0.1
    healthy_reward: float = 10.0

    def is_up(self, physics: pt.Physics) -> Array:
        return column(physics.data.site_xpos, 0, 2) > 1

    def senses(self, physics: pt.Physics) -> Named:
        data = physics.data
        return {
            "cart": data.qpos[..., :1],
            "sines": np.sin(data.qpos[..., 1:]),
            "cosines": np.cos(data.qpos[..., 1:]),
            "qvel": clip(data.qvel, -10, 10),
            "qfrc_constraint": clip(data.qfrc_constraint[..., :1], -10, 10),
        }

    def outcome(self, physics: pt.Physics) -> Named:
        x, _, z = components(physics.data.site_xpos[..., 0, :])
        lower, upper = components(physics.data.qvel[..., 1:3])
        return {
            "reward_survive": float(self.healthy_reward) * self.is_up(physics),
            "distance_penalty": -(0.01 * x**2 + (z - 2) ** 2),
            "velocity_penalty": -(1e-3 * lower**2 + 5e-3 * upper**2),
        }
