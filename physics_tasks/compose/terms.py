"""The usual terms: readings to observe, and rewards and conditions made from them.

Each call here returns a function of the physics. A `part` is the name of a body, site or geom, or
of an entity, which stands for its first body. Vectors lie along the world's axes.
"""

from physics_tasks.compose.readings import (
    angular_velocity,
    controls,
    distance,
    height,
    image,
    joined,
    joint_positions,
    joint_velocities,
    orientation,
    position,
    sensor,
    velocity,
)
from physics_tasks.compose.scores import constant, effort, near, product, total, upright, within
from physics_tasks.compose.terrain import terrain_heights

__all__ = [
    "angular_velocity",
    "constant",
    "controls",
    "distance",
    "effort",
    "height",
    "image",
    "joined",
    "joint_positions",
    "joint_velocities",
    "near",
    "orientation",
    "position",
    "product",
    "sensor",
    "terrain_heights",
    "total",
    "upright",
    "velocity",
    "within",
]
