"""`Planner`: a sampling model-predictive controller for any task."""

import math
import numbers
from typing import Any, Self

import dm_env
import numpy as np

from physics_tasks.environment import layers
from physics_tasks.environment.seeds import row_seeds
from physics_tasks.errors import require_count
from physics_tasks.tools.rollouts import Rollouts
from physics_tasks.tools.search import Search
from physics_tasks.tools.unit_actions import UnitActions

HORIZON_SECONDS = 0.8
FEWEST_HORIZON_STEPS = 10
PLANS_A_HORIZON = 8
FIRST_ROUNDS = 4  # An episode's first plan has no earlier one to build on.
# The default samples: as many as this many physics steps a control step pay for, within limits.
PHYSICS_STEPS, FEWEST_SAMPLES, MOST_SAMPLES = 256, 32, 128


class Planner:
    """A policy that tries smooth action sequences on copies of `env`, and follows the best.

    Call it once a step with the latest time step. It reads the state from `env`, and changes
    nothing there.

    Attributes:
        samples: The number of sequences tried for each plan.
        horizon_steps: Their length, in control steps.
        replan_steps: The control steps from one plan to the next.
    """

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        samples: int | None = None,
        horizon: float | None = None,
        replan: float | None = None,
        num_threads: int | None = None,
    ) -> None:
        """Makes the copies.

        Args:
            env: One environment or a batch, wrapped or not. Each row gets a plan of its own.
            seed: Of the search. The same seeds give the same actions, on any number of threads.
            samples: By default from 32 to 128: more where a control step has few physics steps.
            horizon: How far to look ahead, in seconds. By default 0.8, and at least 10 steps.
            replan: The seconds between plans. By default an eighth of the horizon.
            num_threads: For the copies, as in `pt.batch`.
        """
        layers.snapshot(env)  # Refuses an environment that cannot be copied, before all else.
        timestep = env.control_timestep()
        self.horizon_steps = max(round(HORIZON_SECONDS / timestep), FEWEST_HORIZON_STEPS)
        if horizon is not None:
            self.horizon_steps = _steps("horizon", horizon, timestep)
        self.replan_steps = max(round(self.horizon_steps / PLANS_A_HORIZON), 1)
        if replan is not None:
            self.replan_steps = _steps("replan", replan, timestep)
        if self.replan_steps > self.horizon_steps:
            raise ValueError(
                f"replan is {replan} s, so plans of {self.horizon_steps * timestep:g} s would run "
                "out: shorten it, or lengthen the horizon"
            )
        if samples is None:
            sub_steps = timestep / np.min(env.physics.timestep())
            samples = int(np.clip(round(PHYSICS_STEPS / sub_steps), FEWEST_SAMPLES, MOST_SAMPLES))
        self.samples = require_count("samples", samples)
        if self.samples < 2:
            raise ValueError("samples must be at least 2: one of them is always the last plan")

        self._env = env
        self._shape = layers.batch_shape(env)
        self._actions = UnitActions(env.action_spec())
        self._rollouts = Rollouts(env, self.samples, num_threads)
        still = np.tile(self._actions.zero, (self.horizon_steps, 1))
        seeds = row_seeds(seed, math.prod(self._shape))
        self._searches = [Search(still, self.samples, one) for one in seeds]
        self._ages = np.zeros(len(seeds), int)  # The steps that each row has been driven for.

    def __call__(self, time_step: dm_env.TimeStep) -> Any:
        """The next action, with the batch axis if `env` has one."""
        self._ages[np.atleast_1d(time_step.first())] = 0
        due = (self._ages % self.replan_steps == 0) & np.logical_not(time_step.last())
        if due.any():
            snapshot = layers.snapshot(self._env)
            for row in np.flatnonzero(due):
                self._rollouts.start(snapshot, row)
                self._plan(self._searches[row], afresh=self._ages[row] == 0)
        self._ages += 1
        units = np.array([search.take_step() for search in self._searches])
        return self._actions.decode(units if self._shape else units[0])

    def _plan(self, search: Search, afresh: bool) -> None:
        if afresh:
            search.restart()
        for _ in range(FIRST_ROUNDS if afresh else 1):
            search.improve(self._rollouts.score)

    def close(self) -> None:
        """Frees the copies and their threads, as dropping the planner does. `env` stays open."""
        self._rollouts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _steps(name: str, seconds: float, timestep: float) -> int:
    if not isinstance(seconds, numbers.Real) or not 0 < seconds < math.inf:
        raise ValueError(f"{name} must be a number of seconds above 0, got {seconds!r}")
    return max(round(seconds / timestep), 1)
