"""`Feet`: the terms of a gait."""

from typing import TYPE_CHECKING

import mujoco
import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose.stateful import Random, Stateful, Variables, run_of
from physics_tasks.compose.term import Term, term
from physics_tasks.compose.terms import frames, ground, shaping
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import control_timestep

if TYPE_CHECKING:
    from physics_tasks.compose.scene import Scene


class _Flights(Stateful):
    """Its value is the air times, and then the landings."""

    reads_poses = False

    def __init__(self, contact: Term, count: int) -> None:
        self.contact, self.count = contact, count

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        state.air_time = state.landing = np.zeros(self.count)

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        is_down = self.contact(physics)
        step = np.expand_dims(control_timestep(run_of(physics, self).task, physics), -1)
        state.landing = np.where(is_down, state.air_time, 0)
        state.air_time = np.where(is_down, 0, state.air_time + step)

    def value(self, physics: Physics, state: Variables) -> Array:
        return arrays.join(state.air_time, state.landing)


@term
def _speeds(physics: Physics, parts: tuple[str, ...]) -> Array:
    velocities = (frames.linear_velocity(physics, part) for part in parts)
    return np.sqrt(arrays.vector(*(v[..., 0] ** 2 + v[..., 1] ** 2 for v in velocities)))


def _solid(spec: mujoco.MjSpec, part: str) -> str:
    """What can touch the ground: the part itself, or the body that carries a site."""
    is_site = spec.site(part) and not (spec.body(part) or spec.geom(part))
    return spec.site(part).parent.name if is_site else part


class Feet:
    """Terms with one number for each foot. `Scene.feet` makes it.

    Attributes:
        contact: Whether the foot touches the ground. A site does if its body does.
        air_time: The seconds since it last did, which is 0 while it does.
        landing: At the step in which it comes down, the seconds that it was up. Otherwise 0.
        speed: Its horizontal speed.
        slip: That speed while it touches the ground, and 0 in the air.
        height: That of its origin above the ground, which is above 0 even while it touches.
    """

    def __init__(self, scene: "Scene", parts: tuple[str, ...], floor: str | None) -> None:
        if not parts or not all(isinstance(part, str) for part in parts):
            raise ValueError(
                f"feet takes the name of each foot's body, geom or site as an argument, got {parts}"
            )
        touching = (scene.touching(_solid(scene.spec, part), floor) for part in parts)
        self.contact = shaping.joined(*touching) > 0
        flights = _Flights(self.contact, len(parts))
        self.air_time, self.landing = flights[: len(parts)], flights[len(parts) :]
        self.speed = _speeds(parts)
        self.slip = self.speed * self.contact
        self.height = ground.clearances(*parts)
