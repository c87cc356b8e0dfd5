"""Keeps a reward's parts among a task's variables: those of the latest step, and their sums."""

import numpy as np

from physics_tasks.arrays import Array, as_array
from physics_tasks.physics.physics import Physics
from physics_tasks.task.state import State

# Snapshots store these names. The time is that of the latest step that was counted.
_LATEST, _SUMS, _TIME = "reward.parts", "reward.sums", "reward.time"


def start(episode: State, physics: Physics, count: int) -> None:
    """Makes the variables for a new episode, whose reward has `count` parts."""
    setattr(episode, _LATEST, np.full(count, np.nan))
    setattr(episode, _SUMS, np.zeros(count))
    setattr(episode, _TIME, physics.data.time)


def add(episode: State, physics: Physics, parts: Array) -> None:
    """Counts a step's parts once, however often it is called. A snapshot may have no tally yet."""
    is_new = as_array(physics.data.time != getattr(episode, _TIME, -1.0))
    setattr(episode, _SUMS, getattr(episode, _SUMS, 0.0) + np.where(is_new[..., None], parts, 0))
    setattr(episode, _LATEST, parts)
    setattr(episode, _TIME, physics.data.time)


def read(episode: State, physics: Physics, count: int) -> tuple[Array, Array]:
    """Each part's latest value, or None unless every row has just had its reward, and its sum."""
    sums = getattr(episode, _SUMS, np.zeros((*physics.batch_shape, count)))
    latest = getattr(episode, _LATEST, np.nan)
    is_current = not np.isnan(latest).any() and np.all(getattr(episode, _TIME) == physics.data.time)
    return np.transpose(latest) if is_current else None, sums.T
