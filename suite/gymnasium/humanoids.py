"""Gymnasium's humanoid, which walks or gets up."""

import math
from typing import ClassVar

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, clip, dot, ravel, total
from physics_tasks.log import logger
from physics_tasks.suite.gymnasium.base import Named, Range, column, settings
from physics_tasks.suite.gymnasium.runners import Animal, Mortal

_TENDONS = ("tendon_length", "tendon_velocity")


@settings
class _Figure(Animal):
    """What the two tasks observe, and pay for."""

    lagging = ("xipos", "cinert", "cvel", "cfrc_ext", "ten_length", "ten_velocity")

    frame_skip: int = 5
    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.01
    include_cinert_in_observation: bool = True
    include_cvel_in_observation: bool = True
    include_qfrc_actuator_in_observation: bool = True
    include_cfrc_ext_in_observation: bool = True

    def before_step(self, action: Array, physics: pt.Physics) -> None:
        super().before_step(action.astype(float), physics)  # Its cost is that of `ctrl`.

    def senses(self, physics: pt.Physics) -> Named:
        data = physics.data
        optional = {
            "cinert": (ravel(data.cinert[..., 1:, :]), self.include_cinert_in_observation),
            "cvel": (ravel(data.cvel[..., 1:, :]), self.include_cvel_in_observation),
            "qfrc_actuator": (
                data.qfrc_actuator[..., 6:],
                self.include_qfrc_actuator_in_observation,
            ),
            "cfrc_ext": (ravel(data.cfrc_ext[..., 1:, :]), self.include_cfrc_ext_in_observation),
        }
        chosen = {name: x if wanted else x[..., :0] for name, (x, wanted) in optional.items()}
        return super().senses(physics) | chosen

    def observation_structure(self, physics: pt.Physics) -> dict[str, int]:
        return super().observation_structure(physics) | {"ten_length": 0, "ten_velocity": 0}

    def readings(self, physics: pt.Physics) -> Named:
        tendons = physics.data.ten_length, physics.data.ten_velocity
        return super().readings(physics) | dict(zip(_TENDONS, tendons, strict=True))


def _contact_cost(physics: pt.Physics, weight: float, limits: Range) -> Array:
    contacts = ravel(physics.data.cfrc_ext)
    return clip(weight * dot(contacts, contacts), *limits)


@settings
class Humanoid(_Figure, Mortal):
    """Walk along +x, until the torso leaves the heights of 1 to 2 m.

    Observation: every joint's position but x and y, every velocity, each body's inertia and
    velocity, the motors' torques, and the contacts' force and torque on each body.

    Reward: 1.25 times the speed of the centre of mass, plus 5 while it is up, less 0.1 |action|²,
    and less 5e-7 |contacts|² up to 10.
    """

    first_info = (*Mortal.first_info, *_TENDONS)
    view: ClassVar = {"distance": 4, "lookat": (0, 0, 2), "elevation": -20}

    xml_file: str = "humanoid.xml"
    forward_reward_weight: float = 1.25
    healthy_reward: float = 5.0
    healthy_z_range: Range = (1.0, 2.0)
    contact_cost_weight: float = 5e-7
    contact_cost_range: Range = (-math.inf, 10.0)

    def place(self, physics: pt.Physics) -> Array:
        masses = physics.model.body_mass
        moments = (masses[..., None, :] @ physics.data.xipos)[..., 0, :2]
        return moments / np.expand_dims(total(masses), -1)

    def outcome(self, physics: pt.Physics) -> Named:
        cost = _contact_cost(physics, self.contact_cost_weight, self.contact_cost_range)
        return super().outcome(physics) | {"reward_contact": -cost}


@settings
class HumanoidStandup(_Figure):
    """Get up from lying on the back.

    Observation: as the humanoid's.

    Reward: the torso's height over the physics timestep, plus 1, less 0.1 |action|², and less
    5e-7 |contacts|² up to 10.
    """

    first_info = ("x_position", "y_position", "z_distance_from_origin", *_TENDONS)
    view: ClassVar = {**Humanoid.view, "lookat": (0, 0, 0.8925)}

    xml_file: str = "humanoidstandup.xml"
    uph_cost_weight: float = 1.0
    impact_cost_weight: float = 5e-7
    impact_cost_range: Range = (-math.inf, 10.0)

    def adapt_model(self, physics: pt.Physics) -> None:
        super().adapt_model(physics)
        if self.uph_cost_weight != 1:
            logger.warning("uph_cost_weight changes nothing, since Gymnasium's reward ignores it")

    def outcome(self, physics: pt.Physics) -> Named:
        cost = _contact_cost(physics, self.impact_cost_weight, self.impact_cost_range)
        return {
            "reward_linup": column(physics.data.qpos, 2) / physics.timestep(),
            "reward_quadctrl": -self.episode.control_cost,
            "reward_impact": -cost,
        }

    def get_reward(self, physics: pt.Physics) -> Array:
        return super().get_reward(physics) + 1

    def readings(self, physics: pt.Physics) -> Named:
        found = super().readings(physics) | self.rise(physics)
        return {name: found[name] for name in self.first_info}
