"""Bends a plan so that it ends at rest, by Newton's method. Sampling alone cannot keep a balance.

The unknowns are how far to move each knot of each action towards either of its limits. Rollouts
give the derivatives, by differences.
"""

from collections.abc import Callable

import numpy as np

from physics_tasks.planning.rollouts import Trial

MOST_KNOTS, KNOTS_A_JOINT = 14, 3
SAMPLES_A_KNOT = 4  # Up and down, from at least two plans.
NUDGE = 1e-9  # A fall magnifies it a million times.
DAMPINGS = 0.03, 30  # The range of those that are tried at once, as multiples of the error.
ITERATIONS, PROGRESS, STILL = 4, 0.9, 1e-5


def count_knots(samples: int, actions: int, joints: int) -> int:
    """As many as the samples allow, or 0 if those are too few to stop every joint."""
    knots = min(MOST_KNOTS, (samples // SAMPLES_A_KNOT - 1) // max(actions, 1))
    return knots if knots > 1 and knots * actions >= KNOTS_A_JOINT * joints else 0


def halt(
    plan: np.ndarray, knots: int, samples: int, trial: Callable[[np.ndarray], Trial]
) -> np.ndarray:
    """A plan like this one, `(steps, actions)`, that ends at least as near to rest."""
    steps, actions = plan.shape
    hats = np.maximum(1 - abs(np.linspace(0, knots - 1, steps)[:, None] - np.arange(knots)), 0)
    shapes = np.einsum("tk,ab->tkab", hats, np.eye(actions)).reshape(steps, 1, -1, actions)
    group = 1 + 2 * knots * actions  # A plan, and a nudge along each move.
    dampings = np.geomspace(*DAMPINGS, samples // group)

    tried, least = plan[:, None].clip(-1, 1), np.inf
    weights, goal = None, np.inf
    for done in range(1, ITERATIONS + 1):
        centres = tried[:, :, None]
        moves = np.concatenate([shapes * (limit - centres) for limit in (-1, 1)], axis=2)
        plans = np.concatenate([centres, centres + NUDGE * moves], axis=2)
        plans = plans.reshape(steps, -1, actions)
        used = plans.shape[1]
        motions = trial(plans[:, np.minimum(np.arange(samples), used - 1)]).motions[:used]
        if not np.isfinite(motions).all():
            break
        motions = motions.reshape(used // group, group, -1)
        errors = np.linalg.norm(motions[:, 0], axis=1)
        if errors.min() < least:
            plan, least = tried[:, errors.argmin()], errors.min()

        merits = errors if weights is None else np.linalg.norm(motions[:, 0] @ weights, axis=1)
        best = merits.argmin()
        if done == ITERATIONS or least < STILL or merits[best] > goal:
            break
        motion, error = motions[best, 0], errors[best]
        slopes = (motions[best, 1:] - motion).T / NUDGE
        # A step is judged by the change of plan that it leaves to make. Its motion would mislead,
        # since the slightest change moves that a long way in the direction of a fall.
        directions, gains, _ = np.linalg.svd(slopes, full_matrices=False)
        weights = directions / np.hypot(gains, error)
        goal = PROGRESS * float(np.linalg.norm(motion @ weights))
        amounts = np.array([_amounts(slopes, motion, error * damping) for damping in dampings])
        changes = np.einsum("sk,tka->tsa", amounts, moves[:, best])
        tried = (tried[:, best, None] + changes).clip(-1, 1)
    return plan


def _amounts(slopes: np.ndarray, motion: np.ndarray, damping: float) -> np.ndarray:
    """The amount of each move, none negative, that best cancels the motion."""
    from scipy.optimize import nnls

    count = slopes.shape[1]
    matrix = np.vstack([slopes, np.hypot(damping, NUDGE * abs(slopes).max()) * np.eye(count)])
    return nnls(matrix, np.r_[-motion, np.zeros(count)], maxiter=100 * count)[0]
