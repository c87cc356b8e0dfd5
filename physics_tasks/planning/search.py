"""Keeps a plan, a sequence of actions within ±1, and improves it by trying changes to it."""

from collections.abc import Callable

import numpy as np

Trial = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # As `Rollouts.run`.

SIZES = (0.07, 4.0)  # Of a change. The large ones push actions to their bounds.
# A plan of many steps magnifies an early change, so balancing needs finer ones.
MANY_STEPS, FINE_SIZES = 100, (0.005, 4.0)
KNOTS = (2, 16)  # Of a change, over the length of the plan.
PERIODS = (0.1, 1.0)  # Of a repeated motion, as a share of that length.
REPEATED = 0.3  # The share of the samples that repeat a motion.
REPEAT_SIZE = 0.3  # Their changes are this much smaller.
WHOLE = 0.4  # The share of the samples that change from the first step on.
JUMP = 0.5  # Of the range of the rewards seen: a change in one step that counts as coming or going.
SHRINK, GROW = 0.7, 1.02


class Search:
    """The plan of one environment, from `shortest` to `longest` steps long."""

    def __init__(self, rest: np.ndarray, shortest: int, longest: int, seed: int) -> None:
        self._rest = rest
        self._lengths = shortest, longest
        self._random = np.random.default_rng(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets everything but the random stream, for a new episode."""
        longest = self._lengths[1]
        self._length = float(longest)
        self._past = self._plan = np.tile(self._rest, (longest, 1))

    @property
    def steps(self) -> int:
        """The length of the latest plan."""
        return len(self._plan)

    def take_step(self) -> np.ndarray:
        """The plan's first action. The rest move up, and the last is held for a step longer."""
        action = self._plan[:1]
        self._past = np.concatenate([self._past[1:], action])
        self._plan = np.concatenate([self._plan[1:], self._plan[-1:]])
        return action[0]

    def improve(self, samples: int, trial: Trial) -> None:
        """Tries the plan and `samples - 1` variations of it, and keeps the best."""
        steps = round(self._length)
        self._plan = self._plan[np.minimum(np.arange(steps), self.steps - 1)]
        plans = np.concatenate([self._plan[None], self._variations(samples - 1)])
        rewards, futures = trial(plans)

        sound = np.isfinite(rewards).sum(axis=1)
        if sound.max() < steps:  # All fail: put it off for as long as possible.
            self._plan = plans[sound.argmax()]
            return
        plans, rewards, futures = (x[sound == steps] for x in (plans, rewards, futures))
        scores = rewards.sum(axis=1)
        # A plan that ends the episode gives up the rest, at the rate of the best that goes on.
        scores -= (futures.max() - futures) * scores[futures == futures.max()].max()
        # With no reward in sight, keep moving: a sparse one is never found by standing still.
        best = scores.argmax() if np.ptp(scores) else -1
        self._plan = plans[best]
        self._adapt_length(rewards[best], np.ptp(rewards))

    def _adapt_length(self, rewards: np.ndarray, span: float) -> None:
        """A reward that comes and goes within one plan needs a closer look, not a longer one."""
        flickers = np.count_nonzero(abs(np.diff(rewards)) > JUMP * span) > 1
        self._length = float(np.clip(self._length * (SHRINK if flickers else GROW), *self._lengths))

    def _variations(self, count: int) -> np.ndarray:
        """Each follows the plan up to a step of its own, and departs from it smoothly."""
        random, steps = self._random, self.steps
        starts = random.integers(0, 1 + int(0.7 * steps), (count, 1))
        starts[random.random(count) < WHOLE] = 0
        since = np.arange(steps) - starts
        sizes = self._log_uniform(FINE_SIZES if steps > MANY_STEPS else SIZES, count)
        changes = sizes[..., None] * self._curves(since)

        # Gaits are periodic, so a good guess at what comes next is what came just before.
        repeats = random.random((count, 1)) < REPEATED
        periods = np.ceil(steps * self._log_uniform(PERIODS, count)).astype(int)
        source = starts + np.where(repeats & (since >= 0), since % periods - periods, since)
        plans = np.concatenate([self._past, self._plan])[len(self._past) + source]
        return np.clip(plans + np.where(repeats[..., None], REPEAT_SIZE * changes, changes), -1, 1)

    def _curves(self, since: np.ndarray) -> np.ndarray:
        """Straight lines between standard normal knots. A late one starts from zero."""
        count, steps = since.shape
        values = self._random.standard_normal((count, KNOTS[1] + 2, len(self._rest)))
        values[since[:, 0] < 0, 0] = 0
        knots, blend = np.divmod(np.maximum(since, 0) * self._log_uniform(KNOTS, count) / steps, 1)
        rows, knots, blend = np.arange(count)[:, None], knots.astype(int), blend[..., None]
        return (1 - blend) * values[rows, knots] + blend * values[rows, knots + 1]

    def _log_uniform(self, bounds: tuple[float, float], count: int) -> np.ndarray:
        low, high = np.log(bounds)
        return np.exp(self._random.uniform(low, high, (count, 1)))
