"""Kinds of tile for `arenas.terrain_grid`.

A kind is a function of `(x, y, difficulty, random)` that gives heights. `x` and `y` are arrays of
metres from the tile's centre, and the difficulty runs from 0 to 1. Heights should be 0 at the
tile's edge, and level near its centre, where a robot starts. To change the settings of one of
these, use `functools.partial`.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import mujoco
import numpy as np

from physics_tasks.physics.model import Model, per_model

Tile: TypeAlias = Callable[[np.ndarray, np.ndarray, float, np.random.RandomState], np.ndarray]

__all__ = ["bumps", "inverted", "slopes", "stairs"]

LAYOUT = "terrain_grid"  # The model's <numeric> entry: the `Layout`'s numbers, in order.

_PLATFORM = 0.6  # Half the side of the level square in a tile's middle.
_RIM = 0.25  # The width of the level strip along its edge.


def _climb(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The distance inwards from the rim, as far as the platform."""
    return (x.max() - _RIM - np.maximum(np.maximum(abs(x), abs(y)), _PLATFORM)).clip(0)


def slopes(
    x: np.ndarray, y: np.ndarray, difficulty: float, random: object, steepest: float = 0.4
) -> np.ndarray:
    """A pyramid, whose sides rise by up to `steepest` metres a metre."""
    return difficulty * steepest * _climb(x, y)


def stairs(
    x: np.ndarray,
    y: np.ndarray,
    difficulty: float,
    random: object,
    highest: float = 0.12,
    tread: float = 0.3,
) -> np.ndarray:
    """A pyramid of steps, each `tread` metres deep and up to `highest` high."""
    return difficulty * highest * np.ceil(_climb(x, y) / tread - 1e-9)


def bumps(
    x: np.ndarray,
    y: np.ndarray,
    difficulty: float,
    random: np.random.RandomState,
    highest: float = 0.12,
    width: float = 0.35,
) -> np.ndarray:
    """Smooth random bumps, `width` metres apart and up to `highest` from top to bottom."""
    heights = smooth_noise(len(x), max(round(np.ptp(x) / width), 1), random) - 0.5
    away = np.maximum(abs(x), abs(y))
    fading = np.minimum(away - _PLATFORM, x.max() - away).clip(0, _RIM) / _RIM
    return difficulty * highest * heights * fading


def inverted(tile: Tile) -> Tile:
    """The same kind upside down: a pit to climb out of, in place of a pyramid to climb down."""
    return functools.partial(_inverted, tile)


def _inverted(
    tile: Tile, x: np.ndarray, y: np.ndarray, difficulty: float, random: np.random.RandomState
) -> np.ndarray:
    return -tile(x, y, difficulty, random)


def smooth_noise(points: int, bumps: int, random: np.random.RandomState) -> np.ndarray:
    """A square of heights from 0 to 1, with so many points and bumps along each side."""
    knots = random.rand(bumps + 1, bumps + 1)
    gaps = np.linspace(0, bumps, points)[:, None] - np.arange(bumps + 1)
    blend = np.cos(np.pi / 2 * gaps.clip(-1, 1)) ** 2  # Each row sums to 1.
    return blend @ knots @ blend.T


class Layout(NamedTuple):
    """The tiles of a grid. `centres` has the point on the ground of each, level after level."""

    levels: int
    kinds: int
    size: float
    centres: np.ndarray


@per_model
def layout(model: Model) -> Layout:
    """The tiles of the `arenas.terrain_grid` in a model."""
    if mujoco.mj_name2id(model.ptr, mujoco.mjtObj.mjOBJ_NUMERIC, LAYOUT) < 0:
        raise ValueError("this scene has no tiles: give it arenas.terrain_grid as its arena")
    levels, kinds, size, *centres = model.ptr.numeric(LAYOUT).data.tolist()
    return Layout(int(levels), int(kinds), size, np.reshape(centres, (-1, 3)))
