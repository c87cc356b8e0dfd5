"""Keeps a plan, a sequence of actions within ±1, and improves it by trying changes to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from physics_tasks.planning.variations import Variations

Trial = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # As `Rollouts.run`.

ELITE = 0.15  # The share of the samples that are blended.
END, LASTING = 0.2, 5  # The end of a plan, as a share of it, and the extra weight if rewards last.
COLLAPSE = 0.5  # The share of its reward that a plan has lost by its end, for the next to grow.
GROW, SHRINK = 1.05, 0.998  # Factors on the length, at each step.
ENOUGH = 0.002  # Within this share of the best reward at every step, a plan needs no more work.


class Horizon(NamedTuple):
    """The fewest and the most steps in a plan, and whether the reward at its end is taken to last."""

    shortest: int
    longest: int
    lasting: bool = False


class Search:
    """The plan of one environment."""

    def __init__(self, rest: np.ndarray, horizon: Horizon, seed: int) -> None:
        self._rest, self._horizon = rest, horizon
        self._variations = Variations(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets everything but the random stream, for a new episode."""
        self._length, self._trend = float(self._horizon.shortest), 1.0
        self._past = np.tile(self._rest, (self._horizon.longest, 1))
        self._plans = np.tile(self._rest, (self.steps, 2, 1))  # The best, and a blend of good ones.
        self._is_blind = True

    @property
    def steps(self) -> int:
        """The length of the next plan."""
        return round(self._length)

    def take_step(self) -> np.ndarray:
        """The plan's first action. The rest move up, and the last is held for a step longer."""
        action, (shortest, longest, _) = self._plans[:1, 0], self._horizon
        self._past = np.concatenate([self._past[1:], action])
        self._plans = np.concatenate([self._plans[1:], self._plans[-1:]])
        self._length = min(max(self._length * self._trend, shortest), longest)
        return action[0].clip(-1, 1)

    def improve(self, samples: int, trial: Trial) -> bool:
        """Tries `samples` plans, the last among them, and keeps the best.

        Returns whether that leaves something to gain.
        """
        steps, own = self.steps, min(2, samples - 1)
        self._plans = self._plans[np.minimum(np.arange(steps), len(self._plans) - 1)]
        plans = self._variations.draw(samples, self._past, self._plans, self._is_blind)
        plans[:, :own] = self._plans[:, :own]
        rewards, futures = trial(plans.clip(-1, 1))

        sound = np.isfinite(rewards).sum(axis=0)
        if sound.max() < steps:  # All fail: put it off for as long as possible.
            self._plans[:] = plans[:, sound.argmax(), None]
            return True
        kept = np.flatnonzero(sound == steps)
        rewards, futures = rewards[:, kept], futures[kept]
        scores = self._scores(rewards, futures)
        self._is_blind = not (np.ptp(scores) or np.ptp(rewards))
        if self._is_blind:  # Keep moving: a sparse reward is never found by standing still.
            self._plans[:], self._trend = plans[:, kept[-1], None], 1.0
            return True

        order = np.argsort(-scores, kind="stable")[: max(round(ELITE * len(kept)), 2)]
        shares = np.log((len(order) + 0.5) / np.arange(1, len(order) + 1))
        self._plans[:, 0] = plans[:, kept[best := order[0]]]
        self._plans[:, 1] = np.einsum("s,tsa->ta", shares / shares.sum(), plans[:, kept[order]])
        is_at_risk = _collapses(rewards[:, best]) or futures.min() < futures.max()
        self._trend = GROW if is_at_risk else SHRINK
        return rewards.max() - rewards[:, best].mean() > ENOUGH * abs(rewards.max())

    def _scores(self, rewards: np.ndarray, futures: np.ndarray) -> np.ndarray:
        scores = rewards.sum(axis=0)
        if self._horizon.lasting:
            scores += LASTING * rewards[int((1 - END) * len(rewards)) :].sum(axis=0)
        # A plan that ends the episode gives up the rest, at the rate of the best that goes on.
        return scores - (futures.max() - futures) * scores[futures == futures.max()].max()


def _collapses(rewards: np.ndarray) -> bool:
    """Whether a plan sees a fall that it cannot avoid, as a longer one might have."""
    parts = np.array_split(rewards, min(round(1 / END), len(rewards)))
    means = [part.sum() / len(part) for part in parts]
    return max(means) - means[-1] > COLLAPSE * abs(max(means))
