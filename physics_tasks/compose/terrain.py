"""A term that reads the ground around a part from a height field."""

from collections.abc import Sequence

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose.readings import locate, rotation
from physics_tasks.compose.term import term
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics


@per_model
def _field(model: Model, geom_name: str) -> int:
    geom = model.name2id(geom_name, "geom")
    if model.ptr.geom_type[geom] != int(mujoco.mjtGeom.mjGEOM_HFIELD):
        raise ValueError(f"the geom {geom_name!r} is not a height field: on a plane, use height()")
    return int(model.ptr.geom_dataid[geom])


@term
def terrain_heights(
    physics: Physics, part: str, offsets: Sequence[Sequence[float]], terrain: str = "floor"
) -> Array:
    """How far the ground is above a part (so negative, below it) at each (x, y) offset from it.

    The offsets lie along the terrain's axes. Heights are bilinear between the field's points, and
    beyond its edge are those of the edge.
    """
    model, field = physics.model, _field(physics.model, terrain)
    axes = rotation(physics, terrain).reshape(*physics.batch_shape, 3, 3)
    point = (locate(physics, part) - locate(physics, terrain))[..., None, :] @ axes
    size, columns = model.hfield_size[..., field, None, :], model.hfield_ncol[field]
    last = np.array([columns, model.hfield_nrow[field]]) - 1
    place = ((point[..., :2] + offsets) / size[..., :2] + 1).clip(0, 2) * (last / 2)
    cell = np.minimum(place.astype(int), last - 1)
    x, y = np.moveaxis(place - cell, -1, 0)
    first = model.hfield_adr[field] + cell[..., 1] * columns + cell[..., 0]
    data = np.broadcast_to(model.hfield_data, (*physics.batch_shape, model.nhfielddata))
    a, b, c, d = (np.take_along_axis(data, first + k, -1) for k in (0, 1, columns, columns + 1))
    level = (a * (1 - x) + b * x) * (1 - y) + (c * (1 - x) + d * x) * y
    return level * size[..., 2] - point[..., 2]
