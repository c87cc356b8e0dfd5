"""Gaussian noise for each row of a batch, with no loop over the rows at most steps."""

import numpy as np

_NUMBERS_A_BLOCK = 2048


class NoiseStreams:
    """One stream of standard normal vectors a row, apart from any task's stream.

    Vector n of a row depends only on the row's seed, n and `salt`, so the whole state is `seeds`
    and `counts`. Vectors are drawn in blocks.
    """

    def __init__(self, seeds: list[int], size: int, salt: int) -> None:
        self.seeds = np.array(seeds, np.int64)
        self.counts = np.zeros(len(seeds), np.int64)
        self._salt = salt
        self._length = max(1, _NUMBERS_A_BLOCK // max(size, 1))
        self._blocks = np.empty((len(seeds), self._length, size))
        self._held = np.full((2, len(seeds)), -1)  # The seed and number of each row's block.

    def peek(self) -> np.ndarray:
        """Each row's next vector, `(rows, size)`. Add 1 to a row's count to move on."""
        block, place = np.divmod(self.counts, self._length)
        for row in np.flatnonzero((self._held[0] != self.seeds) | (self._held[1] != block)):
            self._held[:, row] = self.seeds[row], block[row]
            stream = np.random.default_rng([self._salt, *self._held[:, row]])
            stream.standard_normal(out=self._blocks[row])
        return self._blocks[np.arange(len(place)), place]

    def restart(self, seeds: list[int], rows: np.ndarray) -> None:
        """Seeds the rows in a mask anew."""
        self.seeds = np.where(rows, seeds, self.seeds)
        self.counts = np.where(rows, 0, self.counts)
