"""Terms of the ground around a part."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import surfaces
from physics_tasks.compose.rotations import to_local
from physics_tasks.compose.term import Term, term
from physics_tasks.compose.terms.frames import locate, rotation
from physics_tasks.errors import require_positive
from physics_tasks.physics.physics import Physics

_MOST_POINTS = 100_000
_UP = np.array([0, 0, 1.0])


def _around(offsets: Sequence[Sequence[float]]) -> np.ndarray:
    points = np.array(offsets, float)
    if points.ndim != 2 or points.shape[1] != 2 or not points.size or not np.isfinite(points).all():
        raise ValueError(f"offsets must be a list of (x, y) pairs, got {offsets!r}")
    return points


@term
def terrain_heights(
    physics: Physics, part: str, offsets: Sequence[Sequence[float]], terrain: str = "floor"
) -> Array:
    """How far the ground is above a part (so negative, below it) at each (x, y) offset from it.

    The offsets lie along the axes of the geom `terrain`. The ground is whatever is fixed in place,
    as `height_scan` sees it.
    """
    _, axes = surfaces.pose(physics, physics.model.name2id(terrain, "geom"))
    x, y = _around(offsets).T
    spread = [axes[..., row, None] * x + axes[..., row + 1, None] * y for row in (0, 3, 6)]
    return surfaces.heights(physics, (part,), spread, axes[..., 2::3], moving=False)


@term
def clearances(physics: Physics, *parts: str) -> Array:
    """How high each of a model's parts is above the ground that is fixed in place."""
    return -surfaces.heights(physics, parts, None, _UP, moving=False)


@term
def _scan(physics: Physics, part: str, offsets: np.ndarray, moving: bool) -> Array:
    axes, (ahead, left) = rotation(physics, part), offsets.T
    east, north = axes[..., 0, None], axes[..., 3, None]
    length = np.sqrt(east * east + north * north)
    is_level = length > 1e-9  # A part that points straight up has no heading.
    length = np.where(is_level, length, 1)
    cos, sin = np.where(is_level, east / length, 1), north / length
    spread = [cos * ahead - sin * left, sin * ahead + cos * left, 0 * ahead]
    return surfaces.heights(physics, (part,), spread, _UP, moving)


def height_scan(
    part: str,
    size: tuple[float, float] = (1.6, 1.0),
    spacing: float = 0.1,
    *,
    offsets: Sequence[Sequence[float]] | None = None,
    moving: bool = True,
) -> Term:
    """How far the ground is above a part (so negative, below it) on a grid that turns with it.

    It sees the top of every geom that can collide, but for the part's own model and for whatever
    is wholly overhead. A mesh counts as its convex hull, as in a contact. A height field is
    bilinear between its points. Where there is nothing, a point reads as the edge of a height
    field does, or else as -10.

    Args:
        part: The grid stays level, and follows the heading of its x axis.
        size: The grid's length and width. Its points run from back to front, and within that from
            right to left.
        spacing: The distance between them.
        offsets: The (ahead, left) of each point, in place of a grid.
        moving: Whether it sees what is not fixed in place, such as a free box.
    """
    if offsets is None:
        require_positive("spacing", spacing)
        if np.shape(size) != (2,):
            raise ValueError(f"size must be a length and a width, got {size!r}")
        counts = [
            math.floor(require_positive("size", s, or_zero=True) / spacing + 1e-9) for s in size
        ]
        if (points := (counts[0] + 1) * (counts[1] + 1)) > _MOST_POINTS:
            raise ValueError(f"this scan has {points:,} points, and may have {_MOST_POINTS:,}")
        ahead, left = (spacing * (np.arange(count + 1) - count / 2) for count in counts)
        offsets = [(x, y) for x in ahead for y in left]
    return _scan(part, _around(offsets), moving)


@term
def off_terrain(physics: Physics, part: str, margin: float = 0.5, terrain: str = "floor") -> Array:
    """Whether a part is within `margin` of the edge of a height field, or beyond it."""
    model = physics.model
    geom = model.name2id(terrain, "geom")
    if model.ptr.geom_type[geom] != int(mujoco.mjtGeom.mjGEOM_HFIELD):
        raise ValueError(f"the geom {terrain!r} is not a height field, and has no edge")
    position, axes = surfaces.pose(physics, geom)
    local = to_local(locate(physics, part) - position, axes)[..., :2]
    return (abs(local) > model.hfield_size[..., model.geom_dataid[geom], :2] - margin).any(axis=-1)
