"""Terms of the clock, the sensors and the cameras."""

from typing import Any

from physics_tasks.arrays import Array, as_array
from physics_tasks.compose.term import term
from physics_tasks.physics.physics import Physics


@term
def time(physics: Physics) -> Array:
    """The seconds since the episode began."""
    return as_array(physics.data.time)[()]


@term
def sensor(physics: Physics, name: str) -> Array:
    """The reading of one of the model's sensors, as a vector."""
    return physics.named.data.sensordata[name]


@term
def image(
    physics: Physics, camera: int | str, height: int = 84, width: int = 84, **options: Any
) -> Array:
    """A camera's picture. The options, such as `depth`, are those of `Physics.render`."""
    return physics.render(height, width, camera, **options)
