"""Seeds for the rows of a batch, and for streams beside a task's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physics_tasks.task.task import Task

Seeds = int | Sequence[int] | np.ndarray | None

_LIMIT = 2**32  # Of the seeds that RandomState takes.
_STRIDE = 0x9E3779B9  # Odd, so its multiples repeat only after _LIMIT rows.


def check_seed(seed: object) -> int:
    """Returns the seed as an `int`, or raises `ValueError`."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed < _LIMIT:
        raise ValueError(f"a seed must be a whole number from 0 to 2**32 - 1, got {seed!r}")
    return int(seed)


def row_seeds(seed: Seeds, num_envs: int) -> list[int]:
    """One seed a row: those given, or distinct ones derived from one seed or from entropy.

    A row's derived seed does not depend on `num_envs`.
    """
    if isinstance(seed, Sequence | np.ndarray) and np.ndim(seed) == 1:
        if len(seed) != num_envs:
            raise ValueError(f"got {len(seed)} seeds for {num_envs} environments: give one each")
        return [check_seed(one) for one in seed]
    return derived_seeds(None if seed is None else check_seed(seed), range(num_envs))


def derived_seeds(seed: int | None, rows: range) -> list[int]:
    """The seeds that these rows get from one seed, or from entropy."""
    first = int(np.random.SeedSequence(seed).generate_state(1)[0])
    return [(first + row * _STRIDE) % _LIMIT for row in rows]


def stream_seed(stream: np.random.RandomState | None) -> int:
    """A seed that follows from a stream's state and draws nothing from it, or a fresh one."""
    state: Any = stream and stream.get_state(legacy=False)["state"]
    entropy = state and [int(x) for part in state.values() for x in np.ravel(part)]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def task_seed(task: Task) -> int:
    """The task's seed or, if it was given a stream or nothing, one that follows from its stream."""
    return stream_seed(task.random) if task._seed is None else task._seed
