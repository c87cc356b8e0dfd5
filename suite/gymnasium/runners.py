"""Gymnasium's animals, which are paid for their speed along x."""

import math
from typing import ClassVar

import physics_tasks as pt
from physics_tasks.arrays import Array, clip, components, dot, least, most, norm, ravel
from physics_tasks.suite.gymnasium.base import (
    VELOCITIES,
    Named,
    NoisyStart,
    Range,
    column,
    end_unless,
    settings,
)
from physics_tasks.task.task import control_timestep


@settings
class Animal(NoisyStart):
    """Observes its joints, without those that say where on the ground it is."""

    ground_axes: ClassVar[int] = 2

    ctrl_cost_weight: float
    exclude_current_positions_from_observation: bool = True

    def control_weight(self) -> float | None:
        return self.ctrl_cost_weight

    def senses(self, physics: pt.Physics) -> Named:
        skipped = self.ground_axes if self.exclude_current_positions_from_observation else 0
        return {"qpos": physics.data.qpos[..., skipped:], "qvel": physics.data.qvel}

    def observation_structure(self, physics: pt.Physics) -> dict[str, int]:
        sizes = super().observation_structure(physics)
        return {"skipped_qpos": physics.model.nq - sizes["qpos"], **sizes}

    def readings(self, physics: pt.Physics) -> Named:
        place = physics.data.qpos[..., : self.ground_axes]
        found = dict(zip(("x_position", "y_position"), components(place), strict=False))
        return found | {"distance_from_origin": norm(place)} if self.ground_axes > 1 else found

    def rise(self, physics: pt.Physics) -> Named:
        """The reading of how far its height is above that in the model's file."""
        height = column(physics.data.qpos, self.ground_axes)
        return {"z_distance_from_origin": height - self.init_qpos[self.ground_axes]}


@settings
class Runner(Animal):
    """Its speed is the way that its `place` has come in a step, over the step's time."""

    first_info: ClassVar[tuple[str, ...]] = ("x_position", "y_position", "distance_from_origin")

    forward_reward_weight: float = 1.0

    def begin(self, physics: pt.Physics) -> None:
        super().begin(physics)
        self.episode.place = physics.data.qpos[: self.ground_axes]

    def before_step(self, action: Array, physics: pt.Physics) -> None:
        self.episode.place = self.place(physics)
        super().before_step(action, physics)

    def place(self, physics: pt.Physics) -> Array:
        """Where on the ground it is."""
        return physics.data.qpos[..., : self.ground_axes]

    def outcome(self, physics: pt.Physics) -> Named:
        way, seconds = self.place(physics) - self.episode.place, control_timestep(self, physics)
        speeds = [part / seconds for part in components(way)]
        return {
            **dict(zip(VELOCITIES, speeds, strict=False)),
            "reward_forward": self.forward_reward_weight * speeds[0],
            "reward_ctrl": -self.episode.control_cost,
        }


@settings
class Mortal(Runner):
    """A runner that is paid for its health too, and whose episode may end without it."""

    healthy_z_range: Range
    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True

    def is_healthy(self, physics: pt.Physics) -> Array:
        return between(column(physics.data.qpos, self.ground_axes), self.healthy_z_range)

    def outcome(self, physics: pt.Physics) -> Named:
        survival = self.is_healthy(physics) * float(self.healthy_reward)
        return super().outcome(physics) | {"reward_survive": survival}

    def get_termination(self, physics: pt.Physics) -> Array:
        return end_unless(self.is_healthy(physics)) if self.terminate_when_unhealthy else None


def between(x: Array, limits: Range) -> Array:
    return (limits[0] < x) & (x < limits[1])


@settings
class Swimmer(Runner):
    """Swim along +x with three links.

    Observation: the links' angles, and every velocity.

    Reward: the speed, less 0.0001 |action|².
    """

    xml_file: str = "swimmer.xml"
    frame_skip: int = 4
    ctrl_cost_weight: float = 1e-4
    reset_noise_scale: float = 0.1


@settings
class HalfCheetah(Runner):
    """Run along +x on two legs, in a plane.

    Observation: every joint's position but x, and every velocity.

    Reward: the speed, less 0.1 |action|².
    """

    ground_axes = 1
    first_info = ("x_position",)
    has_normal_velocities = True
    view: ClassVar = {"distance": 4}

    xml_file: str = "half_cheetah.xml"
    frame_skip: int = 5
    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.1


@settings
class Walker2d(Mortal):
    """Walk along +x in a plane, until the torso leaves the heights of 0.8 to 2 m or tilts by 1 rad.

    Observation: every joint's position but x, and every velocity, clipped to ±10.

    Reward: the speed, plus 1 while it is up, less 0.001 |action|².
    """

    ground_axes = 1
    first_info = ("x_position", "z_distance_from_origin")
    view: ClassVar = {"distance": 4, "lookat": (0, 0, 1.15), "elevation": -20}

    xml_file: str = "walker2d_v5.xml"
    frame_skip: int = 4
    ctrl_cost_weight: float = 1e-3
    reset_noise_scale: float = 5e-3
    healthy_z_range: Range = (0.8, 2.0)
    healthy_angle_range: Range = (-1.0, 1.0)

    def is_healthy(self, physics: pt.Physics) -> Array:
        tilt = column(physics.data.qpos, 2)
        return super().is_healthy(physics) & between(tilt, self.healthy_angle_range)

    def senses(self, physics: pt.Physics) -> Named:
        return super().senses(physics) | {"qvel": clip(physics.data.qvel, -10, 10)}

    def readings(self, physics: pt.Physics) -> Named:
        return super().readings(physics) | self.rise(physics)


@settings
class Hopper(Walker2d):
    """Hop along +x in a plane, until the torso falls to 0.7 m or tilts by 0.2 rad.

    Observation: every joint's position but x, and every velocity, clipped to ±10.

    Reward: the speed, plus 1 while it is up, less 0.001 |action|².
    """

    view: ClassVar = {**Walker2d.view, "distance": 3}

    xml_file: str = "hopper.xml"
    healthy_z_range: Range = (0.7, math.inf)
    healthy_angle_range: Range = (-0.2, 0.2)
    healthy_state_range: Range = (-100.0, 100.0)

    def is_healthy(self, physics: pt.Physics) -> Array:
        state = [*components(physics.data.qpos)[2:], *components(physics.data.qvel)]
        low, high = self.healthy_state_range
        return super().is_healthy(physics) & (low < least(state)) & (most(state) < high)


@settings
class Ant(Mortal):
    """Run along +x on four legs, until the torso leaves the heights of 0.2 to 1 m.

    Observation: every joint's position but x and y, every velocity, and the contacts' force and
    torque on each body, clipped to ±1.

    Reward: the torso's speed, plus 1 while it is up, less 0.5 |action|² and 0.0005 |contacts|².
    """

    view: ClassVar = {"distance": 4}
    lagging = ("xpos", "cfrc_ext")
    has_normal_velocities = True

    xml_file: str = "ant.xml"
    frame_skip: int = 5
    ctrl_cost_weight: float = 0.5
    reset_noise_scale: float = 0.1
    healthy_z_range: Range = (0.2, 1.0)
    contact_cost_weight: float = 5e-4
    contact_force_range: Range = (-1.0, 1.0)
    main_body: int | str = 1
    include_cfrc_ext_in_observation: bool = True

    def place(self, physics: pt.Physics) -> Array:
        return physics.named.data.xpos[self.main_body][..., :2]

    def contacts(self, physics: pt.Physics) -> Array:
        """Of each body, the world first."""
        return clip(ravel(physics.data.cfrc_ext), *self.contact_force_range)

    def is_healthy(self, physics: pt.Physics) -> Array:
        height, (low, high) = column(physics.data.qpos, 2), self.healthy_z_range
        return (low <= height) & (height <= high)

    def senses(self, physics: pt.Physics) -> Named:
        end = None if self.include_cfrc_ext_in_observation else 0
        return super().senses(physics) | {"cfrc_ext": self.contacts(physics)[..., 6:end]}

    def outcome(self, physics: pt.Physics) -> Named:
        contacts = self.contacts(physics)
        cost = self.contact_cost_weight * dot(contacts, contacts)
        return super().outcome(physics) | {"reward_contact": -cost}
