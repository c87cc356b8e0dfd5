"""Arenas: a ground, a sky and lights. Each function returns a new `MjSpec`."""

import math
from collections.abc import Sequence
from pathlib import Path

import mujoco
import numpy as np

from physics_tasks.compose import terrains
from physics_tasks.errors import require_count, require_positive
from physics_tasks.models import files
from physics_tasks.seeds import as_seed

__all__ = ["floor", "rough_terrain", "terrain_grid", "walls"]

XML = Path(__file__).parents[1] / "xml"  # The folder of this package's own models.

_WALL_THICKNESS = 0.1
_CELLS_A_BUMP = 4
_BORDER = 2  # Metres.
_MOST_POINTS = 2**24


def floor(size: float = 5) -> mujoco.MjSpec:
    """An endless plane, the geom "floor", that is drawn out to `size` metres from the origin."""
    require_positive("size", size)
    spec = files.load_spec(XML / "outdoors.xml")
    spec.worldbody.add_geom(
        name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(size, size, 1), material="ground"
    )
    return spec


def walls(size: float = 2, height: float = 0.5) -> mujoco.MjSpec:
    """A floor, and the body "walls", whose inner faces are `size` metres from the origin."""
    require_positive("size", size)
    require_positive("height", height)
    spec = floor(size + _WALL_THICKNESS)
    body = spec.worldbody.add_body(name="walls")
    half = _WALL_THICKNESS / 2
    for side, x, y in (("east", 1, 0), ("north", 0, 1), ("west", -1, 0), ("south", 0, -1)):
        body.add_geom(
            name=f"{side}_wall",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=(x * (size + half), y * (size + half), height / 2),
            size=(half, size + 2 * half, height / 2) if x else (size, half, height / 2),
            rgba=(0.75, 0.73, 0.68, 1),
        )
    return spec


def rough_terrain(
    size: float = 5, height: float = 0.1, bump_width: float = 0.8, seed: int = 0
) -> mujoco.MjSpec:
    """Smooth random bumps, the geom "floor", which ends `size` metres from the origin.

    Its highest point is at z = 0, so whatever clears a flat floor clears this one.

    Args:
        size: Half the side of the square.
        height: From the lowest point to the highest.
        bump_width: The distance between independent heights.
        seed: Chooses the bumps.
    """
    require_positive("size", size)
    require_positive("height", height)
    require_positive("bump_width", bump_width)
    bumps = math.ceil(2 * size / bump_width)
    heights = terrains.smooth_noise(
        bumps * _CELLS_A_BUMP + 1, bumps, np.random.RandomState(as_seed(seed))
    )
    return _on_field(heights, (size, size, height), (0, 0, -height))


def terrain_grid(
    kinds: Sequence[terrains.Tile],
    levels: int = 10,
    size: float = 5,
    cell: float = 0.05,
    seed: int = 0,
) -> mujoco.MjSpec:
    """Square tiles in one height field, the geom "floor", with a level border 2 m wide.

    The kinds lie side by side along y, and get harder along x. The origin is the middle of the
    first tile, whose difficulty is 0. `curricula.terrain_levels` moves a robot between them.

    Args:
        kinds: Those of `terrains`, or functions like them.
        levels: How many difficulties there are, from 0 to 1.
        size: The side of a tile.
        cell: The distance between the field's points. The face of a step is a ramp this deep.
        seed: Chooses what is random in the tiles.
    """
    if callable(kinds) or not kinds or not all(map(callable, kinds)):
        raise TypeError(f"kinds must be a list of functions, such as terrains.stairs: {kinds!r}")
    require_count("levels", levels)
    require_positive("size", size)
    require_positive("cell", cell)
    cells = 2 * math.ceil(size / cell / 2 - 1e-9)  # Even, so that a point lies at a tile's centre.
    border, random = math.ceil(_BORDER * cells / size), np.random.RandomState(as_seed(seed))
    shape = [count * cells + 1 + 2 * border for count in (len(kinds), levels)]
    if math.prod(shape) > _MOST_POINTS:
        raise ValueError(
            f"this grid has {math.prod(shape):,} points, and may have {_MOST_POINTS:,}: give it "
            "fewer tiles, or a larger cell"
        )
    heights, centres = np.zeros(shape), list[float]()
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, cells + 1)] * 2)
    for level, difficulty in enumerate(np.linspace(0, 1, levels).tolist()):
        for place, kind in enumerate(kinds):
            tile = np.asarray(kind(x, y, difficulty, random), float)
            if tile.shape != x.shape or not np.isfinite(tile).all():
                raise ValueError(f"{kind!r} must give a finite height for each point of x and y")
            row, column = border + place * cells, border + level * cells
            heights[row : row + cells + 1, column : column + cells + 1] = tile
            centres += level * size, place * size, tile[cells // 2, cells // 2]
    half_x, half_y = ((points - 1) * size / cells / 2 for points in reversed(shape))
    middle = (levels - 1) * size / 2, (len(kinds) - 1) * size / 2, heights.min()
    spec = _on_field(heights, (half_x, half_y, np.ptp(heights) or 1), middle)
    numbers = [levels, len(kinds), size, *centres]
    spec.add_numeric(name=terrains.LAYOUT, data=numbers, size=len(numbers))
    return spec


def _on_field(
    heights: np.ndarray, size: Sequence[float], position: Sequence[float]
) -> mujoco.MjSpec:
    """MuJoCo scales the heights to run from 0 to the last of `size`."""
    spec, (rows, columns) = files.load_spec(XML / "outdoors.xml"), heights.shape
    spec.add_hfield(
        name="floor", size=(*size, 0.2), nrow=rows, ncol=columns, userdata=heights.ravel()
    )
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_HFIELD,
        hfieldname="floor",
        pos=position,
        material="ground",
    )
    return spec
