"""What counts as a seed, and the seeds for the rows of a batch and for streams beside a task's."""

from collections.abc import Sequence
from typing import TypeAlias, TypeGuard

import numpy as np

Stream: TypeAlias = np.random.RandomState | np.random.Generator
Seed: TypeAlias = int | Stream | np.random.SeedSequence
Seeds: TypeAlias = Seed | Sequence[Seed] | np.ndarray | None

GLOBAL_STREAM = np.random.mtrand._rand  # What `np.random`'s functions draw from.

_LIMIT = 2**32  # Of the seeds that RandomState takes.
_STRIDE = 0x9E3779B9  # Odd, so its multiples repeat only after _LIMIT rows.


def as_seed(seed: object) -> int:
    """Any seed as a whole number below 2**32. A larger one is hashed."""
    whole = as_whole(seed)
    return whole if whole < _LIMIT else as_whole(np.random.SeedSequence(whole))


def as_whole(seed: object) -> int:
    """Any seed as a whole number. A generator draws one.

    Raises:
        ValueError: If it is no seed.
    """
    if isinstance(seed, Stream):
        return int.from_bytes(seed.bytes(4), "little")
    if isinstance(seed, np.random.SeedSequence):
        return int(seed.generate_state(1)[0])
    if isinstance(seed, np.ndarray) and not seed.ndim:
        seed = seed[()]
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(
            "a seed must be NumPy's Generator, RandomState or SeedSequence, or a whole number "
            f"from 0 up, got {seed!r}"
        )
    return int(seed)


def is_many(seed: Seeds) -> TypeGuard[Sequence[Seed]]:
    """Whether it is a seed for each row."""
    if isinstance(seed, np.ndarray):
        return seed.ndim == 1
    return isinstance(seed, Sequence) and not isinstance(seed, str | bytes)


def row_seeds(seed: Seeds, num_envs: int) -> list[int]:
    """A seed for each row: those given, or distinct ones derived from one seed or from entropy.

    A row's derived seed does not depend on `num_envs`.
    """
    if is_many(seed):
        if len(seed) != num_envs:
            raise ValueError(f"got {len(seed)} seeds for {num_envs} environments: give one each")
        return [as_seed(one) for one in seed]
    return derived_seeds(None if seed is None else as_seed(seed), range(num_envs))


def derived_seeds(seed: int | None, rows: range) -> list[int]:
    """The seeds that these rows get from one seed, or from entropy."""
    first = as_seed(np.random.SeedSequence(seed))
    return [(first + row * _STRIDE) % _LIMIT for row in rows]


def stream_seed(stream: Stream | None) -> int:
    """A seed that follows from a stream's state and draws nothing from it, or a fresh one."""
    if stream is None:
        return as_seed(np.random.SeedSequence())
    if isinstance(stream, np.random.Generator):
        parts = stream.bit_generator.state["state"].values()
    else:
        parts = stream.get_state(legacy=False)["state"].values()
    return as_seed(np.random.SeedSequence([int(x) for part in parts for x in np.ravel(part)]))
