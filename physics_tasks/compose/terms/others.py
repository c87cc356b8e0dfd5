"""Terms of the clock, the sensors and the cameras."""

from collections.abc import Sequence
from typing import Any

from physics_tasks.arrays import Array, as_array
from physics_tasks.compose.term import Reader, Term, term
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


@term
def _one_of(physics: Physics, pictures: Reader, name: str) -> Array:
    return pictures(physics)[name].copy()


def images(
    camera: int | str,
    height: int = 84,
    width: int = 84,
    outputs: Sequence[str] = ("rgb", "depth", "segmentation"),
    **options: Any,
) -> dict[str, Term]:
    """A term for each of a camera's `outputs`. A task draws them in one pass, and they agree."""
    from physics_tasks.render.request import check_outputs  # Slow to import.

    checked = check_outputs(outputs)
    pictures = image(camera, height, width, outputs=checked, **options)
    return {name: _one_of(pictures, name) for name in outputs}
