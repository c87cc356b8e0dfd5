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
        self._blocks = np.empty((len(seeds), self._length, size))
        self._held = np.full((2, len(seeds)), -1)  # The seed and number of each row's block.
        self._firsts = np.arange(len(seeds)) * self._length

    def peek(self) -> np.ndarray:
        """Each row's next vector, `(rows, size)`."""
        seeds, (block, place) = self._state.seeds, np.divmod(self._state.counts, self._length)
        if self._held.tobytes() != seeds.tobytes() + block.tobytes():
            for row in np.flatnonzero((self._held[0] != seeds) | (self._held[1] != block)):
                self._held[:, row] = seeds[row], block[row]
                stream = np.random.default_rng([self._salt, *self._held[:, row].tolist()])
                stream.standard_normal(out=self._blocks[row])
        vectors = self._blocks.reshape(len(seeds) * self._length, self._blocks.shape[-1])
        return vectors.take(self._firsts + place, axis=0)

    def advance(self, rows: np.ndarray | bool) -> None:
        """Moves the rows in a mask on to their next vector."""
        counts = self._state.counts
        counts += rows

    def restart(self, seeds: list[int], rows: np.ndarray) -> None:
        """Seeds the rows in a mask anew."""
        self._state.seeds = np.where(rows, seeds, self._state.seeds)
        self._state.counts[rows] = 0
