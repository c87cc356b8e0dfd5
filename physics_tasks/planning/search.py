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
GROUPS = 16
ELITE = 0.15
MEAN = 0.5
TAIL = 0.0
LATE = 0.7
BLIND = 1.3
DECAY = 0.0
SUBSET = 0.0


class Search:
    """The plan of one environment. It starts `usual` steps long, from `shortest` to `longest`."""

    def __init__(self, rest: np.ndarray, lengths: tuple[int, int, int], seed: int) -> None:
        self._rest = rest
        self._shortest, self._usual, self._longest = lengths
        self._random = np.random.default_rng(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets everything but the random stream, for a new episode."""
        self._length = float(self._usual)
        self._past = np.tile(self._rest, (self._longest, 1))
        self._plans = np.tile(self._rest, (self._usual, 3, 1))  # The best, and two blends.

    @property
    def steps(self) -> int:
        """The length of the next plan."""
        return round(self._length)

    def take_step(self) -> np.ndarray:
        """The plan's first action. The rest move up, and the last is held for a step longer."""
        action = self._plans[:1, 0]
        self._past = np.concatenate([self._past[1:], action])
        self._plans = np.concatenate([self._plans[1:], self._plans[-1:]])
        return action[0]

    def improve(self, samples: int, trial: Trial) -> None:
        """Tries the plan and `samples - 1` variations of it, and keeps the best."""
        steps = self.steps
        self._plans = self._plans[np.minimum(np.arange(steps), len(self._plans) - 1)]
        plans = self._variations(samples)
        rewards, futures = trial(plans)

        sound = np.isfinite(rewards).sum(axis=0)
        if sound.max() < steps:  # All fail: put it off for as long as possible.
            self._plans[:] = plans[:, sound.argmax(), None]
            return
        if not (kept := np.flatnonzero(sound == steps)).size == samples:
            plans, rewards, futures = plans[:, kept], rewards[:, kept], futures[kept]
        place = np.linspace(0, 1, steps)
        weights = (1 - DECAY * place) + TAIL * 5 * (place > 0.8)
        scores = np.einsum("t,ts->s", weights, rewards)
        # A plan that ends the episode gives up the rest, at the rate of the best that goes on.
        scores -= (futures.max() - futures) * abs(scores[futures == futures.max()].max())
        if not np.ptp(scores):
            # With no reward in sight, keep moving: a sparse one is never found by standing still.
            if not rewards.any():
                self._plans[:] = plans[:, -1, None]
                self._length = min(self._length * BLIND, self._longest)
            return
        order = np.argsort(-scores, kind="stable")
        self._plans[:, 0] = plans[:, order[0]]
        for blend, share in ((1, ELITE), (2, ELITE / 3)):
            count = min(max(round(share * len(order)), 2), len(order))
            shares = np.log(count + 0.5) - np.log(np.arange(1, count + 1))
            self._plans[:, blend] = np.einsum(
                "s,tsa->ta", shares / shares.sum(), plans[:, order[:count]]
            )
        self._adapt_length(rewards[:, order[0]], np.ptp(rewards))

    def _adapt_length(self, rewards: np.ndarray, span: float) -> None:
        """A reward that comes and goes within one plan needs a closer look, not a longer one."""
        flickers = np.count_nonzero(abs(np.diff(rewards)) > JUMP * span) > 1
        if self._length > self._usual:
            if rewards[: self._usual].mean() > 0.5 * span:
                self._length = max(self._length * 0.9, self._usual)
            return
        length = self._length * (SHRINK if flickers else GROW)
        self._length = float(np.clip(length, self._shortest, self._usual))

    def _variations(self, count: int) -> np.ndarray:
        """The plans themselves, then groups of variations. A group departs at one step, smoothly."""
        random, (steps, _, width) = self._random, self._plans.shape
        groups = min(GROUPS, count)
        size = -(-count // groups)
        starts = random.integers(0, 1 + int(LATE * steps), groups)
        starts[random.random(groups) < WHOLE] = 0
        since = np.arange(steps)[:, None] - starts

        # Gaits are periodic, so a good guess at what comes next is what came just before.
        repeats = random.random(groups) < REPEATED
        periods = np.ceil(steps * self._log_uniform(PERIODS, groups)).astype(int)
        source = starts + np.where(repeats & (since >= 0), since % periods - periods, since)
        parents = 1 * (random.random(groups) < MEAN)
        past = np.broadcast_to(self._past[:, None], (len(self._past), 3, width))
        bases = np.concatenate([past, self._plans])[len(past) + source, parents]

        sizes = self._log_uniform(FINE_SIZES if steps > MANY_STEPS else SIZES, (groups, size, 1))
        sizes[repeats] *= REPEAT_SIZE
        if SUBSET:
            sizes = sizes * (
                random.random((groups, size, width))
                < np.where(random.random((groups, size, 1)) < SUBSET, 0.3, 1)
            )
        values = sizes * random.standard_normal((int(KNOTS[1]) + 2, groups, size, width))
        values[0, starts > 0] = 0
        knots, blend = np.divmod(np.maximum(since, 0) * self._log_uniform(KNOTS, groups) / steps, 1)
        knots, each = knots.astype(int), np.arange(groups)
        plans = np.diff(values, axis=0)[knots, each]
        plans *= blend[..., None, None]
        plans += values[knots, each]
        plans += bases[:, :, None]
        plans = plans.clip(-1, 1, out=plans).reshape(steps, -1, width)[:, :count]
        plans[:, : min(3, count - 1)] = self._plans[:, : min(3, count - 1)]
        return plans

    def _log_uniform(self, bounds: tuple[float, float], shape: int | tuple[int, ...]) -> np.ndarray:
        low, high = np.log(bounds)
        return np.exp(self._random.uniform(low, high, shape))
