"""Pendulum: one pole on a weak motor."""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.registry import define

_COSINE_AND_SINE = pt.key["pole", ["zz", "xz"]]
_NEARLY_UPRIGHT = math.cos(math.radians(8))


def get_model_and_assets() -> common.ModelAndAssets:
    """The model and the files that it includes."""
    return common.with_assets("pendulum.xml")


class Physics(pt.Physics):
    def pole_vertical(self) -> Array:
        """The cosine of the pole's angle from upright."""
        return self.named.data.xmat["pole", "zz"]

    def pole_orientation(self) -> Array:
        """The cosine and sine of that angle."""
        return self.named.data.xmat[_COSINE_AND_SINE]

    def angular_velocity(self) -> Array:
        """The hinge's velocity, as a vector of one."""
        return self.named.data.qvel["hinge"].copy()


@dataclasses.dataclass
class SwingUp(SuiteTask):
    """Swing the pole up and hold it, with a motor too weak to lift it straight.

    Observations: `orientation` (cosine and sine) and `velocity`.

    Reward: 1 within 8° of upright, else 0.
    """

    def initialize_episode(self, physics: Physics) -> None:
        physics.named.data.qpos["hinge"] = self.random.uniform(-np.pi, np.pi)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(orientation=physics.pole_orientation(), velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        return tolerance(physics.pole_vertical(), (_NEARLY_UPRIGHT, 1))


def _make() -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return pt.Environment(physics, SwingUp(), time_limit=20)


swingup = define("pendulum swingup", "benchmarking", _make)
