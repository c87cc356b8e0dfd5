"""Curricula: terms whose state outlives an episode. Each row has its own. Seeding restarts it."""

from collections.abc import Mapping

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import names, terrains
from physics_tasks.compose.stateful import Random, Stateful, Variables, run_of
from physics_tasks.compose.term import Reader
from physics_tasks.compose.terms import frames
from physics_tasks.errors import require_count
from physics_tasks.physics.physics import Physics


class _Schedule(Stateful):
    reads_poses = False

    def __init__(self, steps: np.ndarray, values: np.ndarray) -> None:
        self.steps, self.values = steps, values

    def start(self, physics: Physics, state: Variables, random: Random) -> None:
        state.steps = 0.0

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        state.steps = state.steps + 1

    def value(self, physics: Physics, state: Variables) -> Array:
        shares = ((state.steps[..., None] - self.steps[:-1]) / np.diff(self.steps)).clip(0, 1)
        return sum(
            (shares[..., i] * rise for i, rise in enumerate(np.diff(self.values))), self.values[0]
        )


def schedule(points: Mapping[float, float]) -> Stateful:
    """A number that follows the steps that an environment has taken, over all its episodes.

    `schedule({0: 0.1, 5000: 1})` rises in a line from 0.1 to 1, and stays there. Multiply a part of
    the reward by it, or make it the `scale` of a command.
    """
    table = np.array(sorted(points.items()) if isinstance(points, Mapping) else [], float)
    if len(table) < 2 or not np.isfinite(table).all():
        raise ValueError(f"a schedule maps two or more counts of steps to numbers, got {points!r}")
    return _Schedule(*table.T.copy())


class _TerrainLevels(Stateful):
    """Its variables `level` and `kind` tell the tile, and `verdict` how the level is to change."""

    reads_poses, updates_last = False, True

    def __init__(self, part: str, command: Reader, first: int) -> None:
        self.part, self.command, self.first = part, command, first
        self.speed = frames.velocity(part, "xy", seen_from=part)

    def start(self, physics: Physics, state: Variables, random: Random) -> None:
        levels = terrains.layout(physics.model).levels
        state.level, state.verdict = float(random.randint(min(self.first + 1, levels))), 0.0

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        grid = terrains.layout(physics.model)
        level = np.maximum(state.level + state.verdict, 0)
        # One that has mastered them all goes back to any, so that it forgets none.
        state.level = np.where(level < grid.levels, level, random.randint(grid.levels))
        state.kind = random.randint(grid.kinds)
        tile = (state.level * grid.kinds + state.kind).astype(int)
        state.centre = centre = np.stack([_lookup(axis, tile) for axis in grid.centres.T])
        start = names.root(physics.model, self.part)[0].start
        physics.data.qpos[start : start + 3] += centre
        state.verdict = state.asked = state.covered = state.farthest = 0.0

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        command, speed = self.command(physics), self.speed(physics)
        state.asked = state.asked + (command[..., 0] ** 2 + command[..., 1] ** 2)
        state.covered = state.covered + (command[..., :2] * speed).sum(axis=-1)
        away = abs(frames.locate(physics, self.part) - state.centre)[..., :2].max(axis=-1)
        state.farthest = np.maximum(state.farthest, away)
        crossed = state.farthest > terrains.layout(physics.model).size / 2
        failed = run_of(physics, self).task.definition.has_failed(physics)
        lagged = (state.covered < state.asked / 2) | failed
        state.verdict = np.where(crossed, 1.0, np.where(lagged, -1.0, 0.0))

    def value(self, physics: Physics, state: Variables) -> Array:
        return state.level


def _lookup(table: np.ndarray, index: Array) -> Array:
    return np.take_along_axis(table, index.reshape(1), 0)[0]


def terrain_levels(part: str, command: Reader, first: int = 0) -> Stateful:
    """Starts a robot on a tile of `arenas.terrain_grid`, at a level that follows how it has done.

    It goes up a level after an episode in which it walked off its tile. Otherwise it goes down if
    a termination ended the episode, or if it went less than half as fast as it was told to. As a
    term, it is the level.

    Args:
        part: The robot. The initialisers place it as if the tile's centre were the origin.
        command: Its first two numbers are the speeds ahead and to the left.
        first: The first level is drawn from 0 up to this.
    """
    if not callable(command):
        raise TypeError(f"command must be a term, such as commands.velocity gives: {command!r}")
    return _TerrainLevels(part, command, require_count("first", first, least=0))
