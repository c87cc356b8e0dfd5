"""Keeps a plan, a sequence of actions within ±1, and improves it by trying changes to it."""

from collections.abc import Callable

import numpy as np

Trial = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # As `Rollouts.run`.

SIZES = (0.01, 3.0)  # Of a change. The large ones push actions to their bounds.
KNOTS = (2, 32)  # Of a change, over the length of the plan.
PERIODS = (0.1, 1.0)  # Of a repeated motion, as a share of that length.
GROUPS = 32
ELITE = 0.15
TAIL = 1.0
LATE = 0.9
WHOLE = 0.3
DROP, GROW, SHRINK = 0.3, 1.05, 0.998
SUBSET, SPARSE = 0.3, 0.5
KINDS = (0.4, 0.2, 0.15, 0.05, 0.2)
WARP = (0.005, 0.1)
QUIET = 0.3
BEYOND = 1.5
DECAY = 0.0


class Search:
    """The plan of one environment, from `shortest` to `longest` steps long."""

    def __init__(
        self, rest: np.ndarray, shortest: int, longest: int, lasting: bool, seed: int
    ) -> None:
        self._rest, self._lasting = rest, lasting
        self._shortest, self._longest = shortest, longest
        self._random = np.random.default_rng(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets everything but the random stream, for a new episode."""
        self._length = float(self._shortest)
        self._past = np.tile(self._rest, (self._longest, 1))
        self._plans = np.tile(self._rest, (self._shortest, 3, 1))  # The best, and two blends.
        self._blind, self._trend = True, 1.0

    @property
    def steps(self) -> int:
        """The length of the next plan."""
        return round(self._length)

    def take_step(self) -> np.ndarray:
        """The plan's first action. The rest move up, and the last is held for a step longer."""
        action = self._plans[:1, 0]
        self._past = np.concatenate([self._past[1:], action])
        self._plans = np.concatenate([self._plans[1:], self._plans[-1:]])
        self._length = min(max(self._length * self._trend, self._shortest), self._longest)
        return action[0].clip(-1, 1)

    def improve(self, samples: int, trial: Trial) -> float:
        """Tries the plan and `samples - 1` variations of it, and keeps the best."""
        steps = self.steps
        self._plans = self._plans[np.minimum(np.arange(steps), len(self._plans) - 1)]
        plans = self._variations(samples)
        rewards, futures = trial(plans.clip(-1, 1) if BEYOND > 1 else plans)

        sound = np.isfinite(rewards).sum(axis=0)
        if sound.max() < steps:  # All fail: put it off for as long as possible.
            self._plans[:] = plans[:, sound.argmax(), None]
            return 1
        failed = sound < steps
        rewards[:, failed], futures[failed] = 0, 0
        place = np.linspace(0, 1, steps)
        weights = 1 - DECAY * place + self._lasting * TAIL * 5 * (place > 0.8)
        scores = np.einsum("t,ts->s", weights, rewards)
        # A plan that ends the episode gives up the rest, at the rate of the best that goes on.
        scores -= (futures.max() - futures) * abs(scores[futures == futures.max()].max())
        self._blind = not np.ptp(scores) and not rewards.any()
        spread = np.ptp(scores[~failed])
        scores[failed] = -np.inf
        if self._blind:
            # With no reward in sight, keep moving: a sparse one is never found by standing still.
            self._plans[:] = plans[:, np.flatnonzero(~failed)[-1], None]
            self._trend = 1
            return 1
        order = np.argsort(-scores, kind="stable")
        best = order[0]
        self._plans[:, 0] = plans[:, best]
        for blend, share in ((1, ELITE), (2, ELITE / 3)):
            count = min(max(round(share * len(order)), 2), len(order))
            shares = np.log(count + 0.5) - np.log(np.arange(1, count + 1))
            self._plans[:, blend] = np.einsum(
                "s,tsa->ta", shares / shares.sum(), plans[:, order[:count]]
            )
        own = rewards[:, best]
        means = [part.mean() for part in np.array_split(own, min(5, steps))]
        falls = max(means) - means[-1] > DROP * abs(max(means))
        self._trend = GROW if falls or futures[best] < futures.max() else SHRINK
        top = rewards.max()
        return (top - own.mean()) / (abs(top) or 1) if futures[best] or not futures.max() else 1

    def _variations(self, count: int) -> np.ndarray:
        """The plans themselves, then groups of variations. A group departs at one step, smoothly."""
        random, (steps, _, width) = self._random, self._plans.shape
        groups = min(GROUPS, count)
        size = -(-count // groups)
        starts = random.integers(0, 1 + int(LATE * steps), groups)
        starts[random.random(groups) < WHOLE] = 0
        if self._blind:
            starts //= 4
        since = np.arange(steps)[:, None] - starts

        # Gaits are periodic, so a good guess at what comes next is what came just before.
        kinds = np.cumsum(KINDS).searchsorted(sum(KINDS) * random.random(groups))
        repeats, waves, warps = kinds == 2, kinds == 3, kinds == 4
        periods = steps * self._log_uniform(PERIODS, groups)
        whole = np.ceil(periods).astype(int)
        source = starts + np.where(repeats & (since >= 0), since % whole - whole, since)
        shifts = warps * self._log_uniform(WARP, groups) * steps * random.choice([-1, 1], groups)
        source = source + shifts * np.clip(since / periods, 0, 1)
        past = np.broadcast_to(self._past[:, None], (len(self._past), 3, width))
        line = np.concatenate([past, self._plans, self._plans[-1:]])
        index, blend = np.divmod(np.clip(len(past) + source, 0, len(line) - 2), 1)
        index, parents = index.astype(int), 1 * (kinds == 1)
        bases = line[index, parents]
        bases += blend[..., None] * (line[index + 1, parents] - bases)
        if n := np.count_nonzero(waves):
            phases = random.random((n, 1)) + random.uniform(-0.5, 0.5, (n, 1)) * np.arange(width)
            wave = self._log_uniform((0.5, 3), (n, 1)) * np.sin(
                2 * np.pi * ((since / periods)[:, waves, None] + phases)
            )
            bases[:, waves] = np.where(since[:, waves, None] >= 0, wave, bases[:, waves])

        shape = (groups, size, 1)
        sizes = self._log_uniform((1, SIZES[1]) if self._blind else SIZES, shape)
        sizes[kinds >= 2] *= QUIET
        if width > 2:
            sizes = sizes * (
                random.random((groups, size, width))
                < np.where(random.random(shape) < SPARSE, SUBSET, 1)
            )
        rates = self._log_uniform(KNOTS, groups).clip(max=steps) / steps
        knots, blend = np.divmod(np.maximum(since, 0) * rates, 1)
        knots, each = knots.astype(int), np.arange(groups)
        values = sizes * random.standard_normal((knots.max() + 2, groups, size, width), np.float32)
        values[0, starts > 0] = 0
        plans = np.diff(values, axis=0)[knots, each]
        plans *= blend[..., None, None]
        plans += values[knots, each]
        plans += bases[:, :, None]
        plans = plans.clip(-BEYOND, BEYOND, out=plans).reshape(steps, -1, width)[:, :count]
        plans[:, : min(3, count - 1)] = self._plans[:, : min(3, count - 1)]
        return plans

    def _log_uniform(self, bounds: tuple[float, float], shape: int | tuple[int, ...]) -> np.ndarray:
        low, high = np.log(bounds)
        return np.exp(self._random.uniform(low, high, shape))
