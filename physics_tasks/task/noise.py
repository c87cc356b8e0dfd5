"""Gaussian noise for each row of a batch, with no loop over the rows at most steps."""

import numpy as np

from physics_tasks.task.state import State

_NUMBERS_A_BLOCK = 2048


class NoiseStreams:
    """A stream of standard normal vectors for each row, apart from any task's stream.

    Vector n of a row depends only on the row's seed, n and `salt`, so all that it keeps in `state`
    is `seeds` and `counts`. Vectors are drawn in blocks.
    """

    def __init__(self, state: State, seeds: list[int], size: int, salt: int) -> None:
        state.seeds, state.counts = np.array(seeds, np.int64), np.zeros(len(seeds), np.int64)
        self._state, self._salt = state, salt
        self._length = max(1, _NUMBERS_A_BLOCK // max(size, 1))
        self._vectors = np.empty((len(seeds) * self._length, size))  # A block for each row.
        self._held = np.full((2, len(seeds)), -1)  # The seed and number of each row's block.
        self._offsets = np.zeros(len(seeds), np.int64)  # From a row's count to its vector.
        self._seeds = state.seeds  # A restore or a restart replaces the array.
        self._left = 0  # The advances until some row may need a new block.

    def peek(self) -> np.ndarray:
        """Each row's next vector, `(rows, size)`."""
        if self._left <= 0 or self._seeds is not self._state.seeds:
            self._draw_blocks()
        return self._vectors.take(self._state.counts + self._offsets, axis=0)

    def _draw_blocks(self) -> None:
        seeds, (block, place) = self._state.seeds, np.divmod(self._state.counts, self._length)
        for row in np.flatnonzero((self._held[0] != seeds) | (self._held[1] != block)):
            self._held[:, row] = seeds[row], block[row]
            stream = np.random.default_rng([self._salt, *self._held[:, row].tolist()])
            stream.standard_normal(out=self._vectors[row * self._length :][: self._length])
        self._offsets = (np.arange(len(seeds)) - block) * self._length
        self._seeds, self._left = seeds, self._length - int(place.max())

    def advance(self, rows: np.ndarray | int) -> None:
        """Moves the rows in a mask, or with 1 all rows, on to their next vector."""
        counts = self._state.counts
        counts += rows
        self._left -= 1

    def restart(self, seeds: list[int], rows: np.ndarray) -> None:
        """Seeds the rows in a mask anew."""
        self._state.seeds = np.where(rows, seeds, self._state.seeds)
        self._state.counts[rows] = 0
