"""Keeps a plan, a sequence of actions within ±1, and improves it by trying changes to it."""

import collections
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from physics_tasks.arrays import dot
from physics_tasks.planning import halting
from physics_tasks.planning.rollouts import Trial
from physics_tasks.planning.variations import Variations

ELITE = 0.15  # The share of the samples that are blended.
END, LASTING = 0.2, 5  # The end of a plan, as a share of it, and the extra weight if rewards last.
COLLAPSE = 0.5  # The share of its reward that a plan has lost by its end, for the next to grow.
JUMP, JUMPS = 0.5, 5  # So many changes by this share of the rewards' range make a plan shrink.
# Factors on the length at each step, above the usual one and below it. A plan shrinks by a step, so
# that its end stays put.
GROWTH, RECOVERY = 1.03, 1.001
RESTING = 0.1  # If a plan ends at rest, its last reward is taken to last for this share of it.
STILL = 0.01  # With less motion than this at its end, a plan needs no more work.
LATE, NEAR = 0.3, 0.3  # A plan is worth halting if, so late, it comes so near to the best reward.
REMEMBERED = 100  # States.
ENOUGH = 0.002  # Within this share of the best reward at every step, a plan needs no more work.


class Horizon(NamedTuple):
    """The steps in a plan.

    Attributes:
        shortest: While the reward comes and goes.
        after_a_fall: Once a plan has seen its reward collapse, or another its episode end.
        longest: While no reward is in sight.
        lasting: Whether the reward at a plan's end is taken to last.
    """

    shortest: int
    usual: int
    after_a_fall: int
    longest: int
    lasting: bool = False


class Search:
    """The plan of one environment. With `knots`, as in `halting`, it seeks to end at rest."""

    def __init__(self, rest: np.ndarray, horizon: Horizon, seed: int, knots: int = 0) -> None:
        self._rest, self._horizon, self._knots = rest, horizon, knots
        self._variations = Variations(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets everything but the random stream, for a new episode."""
        self._length, self._aim = float(self._horizon.usual), self._horizon.usual
        self._past = np.tile(self._rest, (self._horizon.longest, 1))
        self._plans = np.tile(self._rest, (self.steps, 2, 1))  # The best, and a blend of good ones.
        self._has_fallen = self._ends_well = False
        self._visited: collections.deque[np.ndarray] = collections.deque(maxlen=REMEMBERED)

    @property
    def steps(self) -> int:
        """The length of the next plan."""
        return round(self._length)

    def take_step(self) -> np.ndarray:
        """The plan's first action. The rest move up, and the last is held for a step longer."""
        action = self._plans[:1, 0]
        self._past = np.concatenate([self._past[1:], action])
        self._plans = np.concatenate([self._plans[1:], self._plans[-1:]])
        growth = RECOVERY if self._length < self._horizon.usual else GROWTH
        self._length = min(max(self._aim, self._length - 1), self._length * growth)
        return action[0].clip(-1, 1)

    def improve(self, samples: int, trial: Callable[[np.ndarray], Trial]) -> bool:
        """Tries `samples` plans, the last among them, and keeps the best.

        Returns whether that leaves something to gain.
        """
        steps, own = self.steps, min(2, samples - 1)
        self._plans = self._plans[np.minimum(np.arange(steps), len(self._plans) - 1)]
        plans = self._variations.draw(samples, self._past, self._plans)
        plans[:, :own] = self._plans[:, :own]
        rewards, futures, start, ends, motions = trial(plans.clip(-1, 1))

        sound = np.isfinite(rewards).sum(axis=0)
        if sound.max() < steps:  # All fail: put it off for as long as possible.
            self._plans[:] = plans[:, sound.argmax(), None]
            return True
        kept = np.flatnonzero(sound == steps)
        rewards, futures = rewards[:, kept], futures[kept]
        unrest = np.nan_to_num(np.linalg.norm(motions[kept], axis=1), nan=np.inf)
        scores = self._scores(rewards, futures, unrest)
        is_blind = not (np.ptp(scores) or np.ptp(rewards))
        if is_blind:  # A sparse reward is never found by standing still.
            if not (self._visited and (self._visited[-1] == start).all()):
                self._visited.append(start)
            scores = _novelty(ends[kept], np.array(self._visited))

        order = np.argsort(-scores, kind="stable")[: max(round(ELITE * len(kept)), 2)]
        shares = np.log((len(order) + 0.5) / np.arange(1, len(order) + 1))
        self._plans[:, 0] = plans[:, kept[best := order[0]]]
        self._plans[:, 1] = np.einsum("s,tsa->ta", shares / shares.sum(), plans[:, kept[order]])
        self._has_fallen |= _collapses(rewards[:, best]) or futures.min() < futures.max()
        self._aim = self._horizon.after_a_fall if self._has_fallen else self._horizon.usual
        if is_blind:
            self._aim = self._horizon.longest
        elif _flickers(rewards[:, best], np.ptp(rewards)):
            self._aim = self._horizon.shortest
        late = rewards[int((1 - LATE) * (steps - 1)) :, best]
        self._ends_well = late.max() > rewards.max() - NEAR * np.ptp(rewards)
        lack = rewards.max() - rewards[:, best].mean()
        may_fall = bool(self._knots) and unrest[best] > STILL
        return is_blind or may_fall or lack > ENOUGH * abs(rewards.max())

    def steady(self, samples: int, trial: Callable[[np.ndarray], Trial]) -> None:
        """Offers the next round a plan like the best that ends at rest, if that may be of use."""
        if self._knots and self._ends_well:
            self._plans[:, 1] = halting.halt(self._plans[:, 0], self._knots, samples, trial)

    def _scores(self, rewards: np.ndarray, futures: np.ndarray, unrest: np.ndarray) -> np.ndarray:
        scores = rewards.sum(axis=0)
        if self._horizon.lasting:
            scores += LASTING * rewards[int((1 - END) * len(rewards)) :].sum(axis=0)
        if self._knots:
            steps_more = len(rewards) * np.minimum(futures, RESTING) / (1 + unrest)
            scores += steps_more * (rewards[-1] - rewards.min())
        # A plan that ends the episode gives up the rest, at the rate of the best that goes on.
        return scores - (futures.max() - futures) * scores[futures == futures.max()].max()


def _novelty(states: np.ndarray, visited: np.ndarray) -> np.ndarray:
    """Each state's squared distance from the nearest one visited, in units of their spread."""
    centre, spread = states.mean(axis=0), states.std(axis=0) + 1e-6
    new, old = (states - centre) / spread, (visited - centre) / spread
    nearest = (dot(old, old) - 2 * np.einsum("si,vi->sv", new, old)).min(axis=1)
    return dot(new, new) + nearest


def _flickers(rewards: np.ndarray, span: float) -> bool:
    """Whether the reward comes and goes within one plan, which needs a closer look."""
    return int(np.count_nonzero(abs(np.diff(rewards)) > JUMP * span)) >= JUMPS


def _collapses(rewards: np.ndarray) -> bool:
    """Whether a plan sees a fall that it cannot avoid, as a longer one might have."""
    parts = np.array_split(rewards, min(round(1 / END), len(rewards)))
    means = [part.sum() / len(part) for part in parts]
    return max(means) - means[-1] > COLLAPSE * abs(max(means))
