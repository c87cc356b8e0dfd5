"""Rewards match dm_control's where random play never goes: in, at and around each goal.

Every term of dm_control's rewards is a call to `tolerance`. A least-squares search finds states
that meet them, and the test checks that each was compared both inside and outside its bounds.
"""

import mujoco
import numpy as np
import pytest
from dm_control.utils import rewards
from scipy import optimize

from physics_tasks import suite
from tests import reference
from tests.compare import assert_close

ALL = slice(None)
LARGE = ("dog", "humanoid", "humanoid_CMU", "manipulator", "quadruped", "stacker")
# Without a call to `tolerance`: lqr has no branch, and ball_in_cup is tested below.
TASKS = [
    pytest.param(domain, task, marks=[pytest.mark.slow] * (domain in LARGE))
    for domain, task in reference.suite.ALL_TASKS
    if domain not in ("lqr", "ball_in_cup")
]


class Terms:
    """dm_control's reward at a state, and the value and bounds of each of its terms."""

    def __init__(self, env, monkeypatch):
        self.env, self.seen = env, []
        self.start = env.physics.position()
        tolerance = rewards.tolerance

        def watched(x, bounds=(0, 0), *args, **kwargs):
            # The quadruped's cosine is to be 1 or more, which leaves it no room either.
            tight = bounds == (1, np.inf) and "quadruped" in type(env.task).__module__
            self.seen += [(value, *((1, 1) if tight else bounds)) for value in np.ravel(x)]
            return tolerance(x, bounds, *args, **kwargs)

        monkeypatch.setattr(rewards, "tolerance", watched)

    def state(self, offsets):
        model, qpos = self.env.physics.model, self.start.copy()
        mujoco.mj_integratePos(model.ptr, qpos, offsets[: model.nv], 1)
        return np.concatenate([qpos, offsets[model.nv :], np.zeros(model.na)])

    def at(self, offsets):
        self.seen = []
        self.env.physics.set_state(self.state(offsets))
        mujoco.mj_forward(self.env.physics.model.ptr, self.env.physics.data.ptr)
        return self.env.task.get_reward(self.env.physics), np.reshape(self.seen, (-1, 3)).T

    def misses(self, offsets, terms, short):
        value, low, high = self.at(offsets)[1][:, terms]
        inset = np.minimum((high - low) / 4, 0.02)
        wanted = low - 0.01 if short else np.clip(value, low + inset, high - inset)
        return np.arcsinh(value - wanted) * np.where(low < high, 1, 0.1)

    def search(self, guess, terms=ALL, short=False):
        """Offsets from the start that meet the terms as nearly as can be, or fall just short."""
        with self.env.physics.model.disable("contact"):  # For a smooth search.
            if terms == ALL:
                return optimize.least_squares(self.misses, guess, args=(ALL, False), max_nfev=8).x
            for _ in range(30):  # Newton's method, with the shortest step.
                (miss,) = self.misses(guess, terms, short)
                if abs(miss) < 1e-4:
                    break
                slope = optimize.approx_fprime(guess, self.misses, 1e-7, terms, short).ravel()
                if not slope.any():
                    break
                step = miss * slope / (slope @ slope)
                guess = guess - step / max(1, np.linalg.norm(step))
            return guess


def compare(ours, envs, state, control, expected):
    for env in (ours, envs):
        env.physics.set_state(state)
        env.physics.set_control(control)
        env.physics.forward()
        assert_close(np.ravel(env.task.get_reward(env.physics))[-1], float(expected), 1e-9)


def started(domain, task):
    envs = [reference.load(domain, task, 0), suite.load(domain, task, {"random": 0})]
    envs.append(suite.load_batch(domain, task, 1, [0]))
    for env in envs:
        env.reset()
    return envs


@pytest.mark.slow
@pytest.mark.parametrize(("domain", "task"), TASKS)
def test_every_term_matches_inside_and_outside_its_bounds(domain, task, monkeypatch):
    theirs, ours, envs = started(domain, task)
    terms, random = Terms(theirs, monkeypatch), np.random.default_rng(0)
    inside, outside = False, False

    def compare_around(goal):
        nonlocal inside, outside
        for scale in [0, *np.geomspace(1e-4, 10, 20)]:
            offsets = goal + scale * random.standard_normal(len(goal))
            control = random.uniform(-1.2, 1.2, theirs.physics.model.nu) * (scale > 1e-3)
            theirs.physics.set_control(control)
            reward, (value, low, high) = terms.at(offsets)
            if (warnings := theirs.physics.data.warning.number).any():  # Too many contacts.
                warnings.fill(0)
                continue
            compare(ours, envs, terms.state(offsets), control, reward)
            within = (low <= value) & (value <= high)
            inside = inside | (within & (reward > 0)) | (low == high)
            outside = outside | ~within
        theirs.physics.set_control(0)

    size = 2 * theirs.physics.model.nv
    compare_around(np.zeros(size))
    compare_around(terms.search(np.zeros(size)))
    for attempt in range(12):
        guess = min(0.2 * attempt, 1) * random.standard_normal(size)
        for term in np.flatnonzero(~inside):
            compare_around(terms.search(guess, [term]))
        for term in np.flatnonzero(~outside):
            compare_around(terms.search(guess, [term], short=True))
    assert inside.all(), f"no state met the terms {np.flatnonzero(~inside)}"
    assert outside.all(), f"no state missed the terms {np.flatnonzero(~outside)}"


def test_the_ball_counts_only_in_the_cup():
    theirs, ours, envs = started("ball_in_cup", "catch")
    physics, earned = theirs.physics, set()
    physics.named.data.qpos[["ball_x", "ball_z"]] += physics.ball_to_target()
    caught = physics.get_state()
    for noise in np.random.default_rng(0).normal(0, 0.015, (60, len(caught))):
        physics.set_state(caught + noise)
        physics.forward()
        earned.add(reward := theirs.task.get_reward(physics))
        compare(ours, envs, caught + noise, 0, reward)
    assert earned == {0, 1}
