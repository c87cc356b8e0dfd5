"""Draws variations of a plan: a sequence of actions, scaled so that their bounds are ±1."""

import math

import numpy as np

BEYOND = 1.5  # How far a plan may go. An action past its bound stays there under a small change.
SIZES = (0.01, 3.0)  # Of a change. The large ones push actions to their bounds.
KNOTS = (2, 32)  # Of a change, over the length of the plan.
WHOLE, LATEST = 0.3, 0.9  # The share that change from the first step on, and the latest start.
SPARSE, CHOSEN = 0.5, 0.3  # The share that change only some actions, and the share of those.
PERIODS = (0.1, 1.0)  # Of a repeated motion, as a share of the plan's length.
SHIFTS = (0.005, 0.1)  # Of a motion in time, likewise.
QUIET = 0.3  # A change to a repeated or shifted motion is this much smaller.
MOST_GROUPS = 32  # The samples of a group share all but their random numbers, which saves time.

# What a variation starts from, and how often.
BEST, BLEND, SCALE, REPEAT, WAVE, SHIFT = range(6)
SHARES = (0.35, 0.2, 0.1, 0.15, 0.05, 0.15)


class Variations:
    """Each follows a plan up to a step of its own, and departs from it smoothly."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def draw(self, count: int, past: np.ndarray, plans: np.ndarray) -> np.ndarray:
        """Variations of shape `(steps, count, actions)`.

        Args:
            past: The actions that came before, oldest first.
            plans: The best plan and a blend of good ones, `(steps, 2, actions)`.
        """
        random, (steps, _, width) = self._random, plans.shape
        groups = min(MOST_GROUPS, count)
        starts = random.integers(0, 1 + int(LATEST * steps), groups)
        starts[random.random(groups) < WHOLE] = 0
        kinds = np.cumsum(SHARES)[:-1].searchsorted(random.random(groups))

        shape = (groups, -(-count // groups), 1)
        sizes = self._log_uniform(SIZES, shape)
        sizes[kinds >= REPEAT] *= QUIET
        if width > 2:
            shares = np.where(random.random(shape) < SPARSE, CHOSEN, 1)
            sizes = sizes * (random.random((*shape[:2], width)) < shares)
        varied = self._curves(steps, starts, np.broadcast_to(sizes, (*shape[:2], width)))
        varied += self._motions(past, plans, starts, kinds)[:, :, None]
        return varied.clip(-BEYOND, BEYOND, out=varied).reshape(steps, -1, width)[:, :count]

    def _motions(
        self, past: np.ndarray, plans: np.ndarray, starts: np.ndarray, kinds: np.ndarray
    ) -> np.ndarray:
        """What each group starts from, `(steps, groups, actions)`."""
        random, (steps, _, width), groups = self._random, plans.shape, len(kinds)
        since = np.arange(steps)[:, None] - starts
        periods = np.ceil(steps * self._log_uniform(PERIODS, groups))
        # Gaits are periodic, so a good guess at what comes next is what came just before.
        times = starts + np.where(
            (kinds == REPEAT) & (since >= 0), since % periods - periods, since
        )
        shifts = steps * self._log_uniform(SHIFTS, groups) * random.choice([-1, 1], groups)
        times += (kinds == SHIFT) * shifts * np.clip(since / periods, 0, 1)

        line = np.concatenate([np.stack([past, past], axis=1), plans, plans[-1:]])
        index, share = np.divmod(np.clip(len(past) + times, 0, len(line) - 2), 1)
        before, after = (line[index.astype(int) + k, 1 * (kinds == BLEND)] for k in (0, 1))
        motions = before + share[..., None] * (after - before)
        # No small change can stop or turn round a motion that is past its bounds.
        factors = np.where((kinds == SCALE) & (since >= 0), random.uniform(-1, 0.7, groups), 1)
        motions *= factors[..., None]

        for group in np.flatnonzero(kinds == WAVE):  # One that travels along the actuators.
            phases = random.random() + random.uniform(-0.5, 0.5) * np.arange(width)
            turns = np.arange(steps - starts[group])[:, None] / periods[group] + phases
            motions[starts[group] :, group] = random.uniform(0.5, 2.5) * np.sin(2 * np.pi * turns)
        return motions

    def _curves(self, steps: int, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Straight lines between normal knots of these sizes. A late one starts from zero."""
        rates = self._log_uniform(KNOTS, len(starts)).clip(max=steps) / steps
        knots, shares = np.divmod(np.maximum(np.arange(steps)[:, None] - starts, 0) * rates, 1)
        values = sizes * self._random.standard_normal((int(knots.max()) + 2, *sizes.shape), "f")
        values[0, starts > 0] = 0
        places = knots.astype(int), np.arange(len(starts))
        curves = np.diff(values, axis=0)[places]
        curves *= shares[..., None, None]
        curves += values[places]
        return curves

    def _log_uniform(self, bounds: tuple[float, float], shape: int | tuple[int, ...]) -> np.ndarray:
        return np.exp(self._random.uniform(math.log(bounds[0]), math.log(bounds[1]), shape))
