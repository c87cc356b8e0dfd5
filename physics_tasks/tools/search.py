"""Improves an action sequence by trying smooth changes to it."""

from collections.abc import Callable

import numpy as np

SIZES = (0.1, 1.5)
KNOTS = (3, 12)
ELITE = 0.15
MIX = 0.5
LATE = 0.5


class Search:
    def __init__(self, first: np.ndarray, samples: int, seed: int) -> None:
        self._first = first
        self._samples = samples
        self._random = np.random.default_rng(seed)
        self.restart()

    def restart(self) -> None:
        self._plans = np.stack([self._first] * 2)

    def take_step(self) -> np.ndarray:
        action = self._plans[0, 0]
        self._plans = np.concatenate([self._plans[:, 1:], self._plans[:, -1:]], axis=1)
        return action

    def improve(self, score: Callable[[np.ndarray], np.ndarray]) -> None:
        n = self._samples
        which = (self._random.random(n) < MIX).astype(int)
        changes = self._changes()
        k = min(2, n - 1)
        which[:k], changes[:k] = np.arange(k), 0
        plans = np.clip(self._plans[which] + changes, -1, 1)
        scores = score(plans)
        order = np.argsort(-scores, kind="stable")
        if scores[order[0]] == scores[order[-1]]:
            self._plans = plans[[-1, -1]]
            return
        elite = order[: max(2, round(ELITE * n))]
        self._plans = np.stack([plans[order[0]], plans[elite].mean(axis=0)])

    def _changes(self) -> np.ndarray:
        random, n = self._random, self._samples
        steps, size = self._first.shape
        sizes = np.exp(random.uniform(*np.log(SIZES), (n, 1, 1)))
        spans = np.exp(random.uniform(*np.log(KNOTS), (n, 1)))
        time = np.arange(steps) / steps
        knot, blend = np.divmod(random.random((n, 1)) + spans * time, 1)
        values = random.standard_normal((n, int(KNOTS[1]) + 2, size))
        rows, knot, blend = np.arange(n)[:, None], knot.astype(int), blend[..., None]
        curves = (1 - blend) * values[rows, knot] + blend * values[rows, knot + 1]
        start = np.where(random.random((n, 1)) < LATE, random.uniform(-0.1, 0.7, (n, 1)), -1)
        return sizes * curves * np.clip((time - start) * spans, 0, 1)[..., None]
