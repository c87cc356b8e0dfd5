"""Arenas: a ground, a sky and lights. Each function returns a new `MjSpec`."""

import math
from pathlib import Path

import mujoco
import numpy as np

from physics_tasks.errors import require_positive
from physics_tasks.models import files
from physics_tasks.seeds import as_seed

XML = Path(__file__).parents[1] / "xml"  # The folder of this package's own models.

_WALL_THICKNESS = 0.1
_CELLS_A_BUMP = 4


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
    knots = np.random.RandomState(as_seed(seed)).rand(bumps + 1, bumps + 1)
    gaps = np.linspace(0, bumps, bumps * _CELLS_A_BUMP + 1)[:, None] - np.arange(bumps + 1)
    blend = np.cos(np.pi / 2 * gaps.clip(-1, 1)) ** 2  # Each row sums to 1.
    spec = files.load_spec(XML / "outdoors.xml")
    spec.add_hfield(
        name="floor",
        size=(size, size, height, 0.2),
        nrow=len(blend),
        ncol=len(blend),
        userdata=(blend @ knots @ blend.T).ravel(),
    )
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_HFIELD,
        hfieldname="floor",
        pos=(0, 0, -height),
        material="ground",
    )
    return spec
