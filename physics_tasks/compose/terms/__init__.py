"""The usual terms: readings to observe, and rewards and conditions made from them.

Each call here returns a `Term`, which is a function of the physics: `height("robot")` is the term,
and `height("robot")(physics)` its value.

A `part` is the name of a body, site or geom, or of an entity, which stands for its first body.
Vectors lie along the world's axes, unless they are `seen_from` a part.
"""

from physics_tasks.compose.terms.frames import (
    angular_velocity,
    distance,
    gravity,
    height,
    orientation,
    position,
    upright,
    velocity,
)
from physics_tasks.compose.terms.ground import height_scan, off_terrain, terrain_heights
from physics_tasks.compose.terms.history import action_rate, change, last_action, noisy
from physics_tasks.compose.terms.joints import (
    controls,
    effort,
    encoders,
    joint_positions,
    joint_velocities,
    limit_nearness,
    torques,
)
from physics_tasks.compose.terms.others import image, images, sensor, time
from physics_tasks.compose.terms.shaping import constant, joined, near, product, total, within

__all__ = [
    "action_rate",
    "angular_velocity",
    "change",
    "constant",
    "controls",
    "distance",
    "effort",
    "encoders",
    "gravity",
    "height",
    "height_scan",
    "image",
    "images",
    "joined",
    "joint_positions",
    "joint_velocities",
    "last_action",
    "limit_nearness",
    "near",
    "noisy",
    "off_terrain",
    "orientation",
    "position",
    "product",
    "sensor",
    "terrain_heights",
    "time",
    "torques",
    "total",
    "upright",
    "velocity",
    "within",
]
