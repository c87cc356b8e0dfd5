"""Seeds for the rows of a batch."""

from collections.abc import Sequence

import numpy as np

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
    entropy = None if seed is None else check_seed(seed)
    first = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    return [(first + row * _STRIDE) % _LIMIT for row in range(num_envs)]
