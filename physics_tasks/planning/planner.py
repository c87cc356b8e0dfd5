"""`Planner`: a sampling model-predictive controller for any task."""

import contextlib
import itertools
import math

import dm_env
import numpy as np

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.errors import require_count, require_positive
from physics_tasks.planning import effort
from physics_tasks.planning.rollouts import Rollouts, Trial, layers_of_row
from physics_tasks.planning.search import Horizon, Search
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.seeds import Seeds, row_seeds
from physics_tasks.tree import Tree

FIRST_ROUNDS = 4  # An episode's first plan has no earlier one to build on.


class Planner(contextlib.AbstractContextManager["Planner"]):
    """A policy that tries smooth action sequences on copies of `env`, and follows the best.

    Call it once a step with the latest time step. It reads the state from `env`, and changes
    nothing there.

    Attributes:
        samples: The number of sequences tried at a time.
    """

    def __init__(
        self,
        env: EnvLike,
        seed: Seeds = None,
        samples: int | None = None,
        horizon: float | None = None,
        replan: float | None = None,
        num_threads: int | None = None,
        *,
        backend: str | None = None,
    ) -> None:
        """Makes the copies.

        Args:
            env: One environment or a batch, wrapped or not. Each row gets a plan of its own.
            seed: Of the search. The same seeds give the same actions, on any number of threads.
            samples: The sequences to try for each plan. By default it tries several rounds of
                them, and more where a control step is cheap and the plan is still poor.
            horizon: How far to look ahead, in seconds. By default 2 for a model with no contacts.
                With them it is 1.6 for one action and less for more, and it doubles after a fall.
            replan: The seconds between plans. By default a twelfth of the horizon, and at most
                5 steps.
            num_threads: For the copies, as in `pt.batch`.
            backend: Of the copies, whatever that of `env`. By default "compiled", if that can run
                the model.
        """
        env = adapt(env, "Planner")
        env.snapshot()  # Refuses an environment that cannot be copied, before all else.
        timestep, model = env.control_timestep(), layers_of_row(env, 0)[1].physics.model.ptr
        self._env, self._actions = env, UnitActions(env.action_spec())
        lengths = effort.default_horizon(model, timestep, len(self._actions.zero))
        if horizon is not None:
            steps = _steps("horizon", horizon, timestep)
            lengths = Horizon(steps, steps, steps, steps, lengths.lasting)
        self._interval = None if replan is None else _steps("replan", replan, timestep)
        lengths = lengths._replace(shortest=max(lengths.shortest, self._interval or 1))
        if lengths.shortest > lengths.usual:
            raise ValueError(
                f"replan is {replan} s, so plans of {lengths.usual * timestep:g} s would run out: "
                "shorten it, or lengthen the horizon"
            )
        if samples is not None and require_count("samples", samples) < 2:
            raise ValueError("samples must be at least 2: one of them is always the last plan")

        few = effort.mujoco_samples(model, timestep)
        self._rollouts = rollouts = Rollouts(env, samples or few, num_threads, backend)
        self._budget = effort.Budget()
        if samples is None and rollouts.is_compiled:
            budget, fused = effort.Budget.of(model, timestep, lengths.usual), rollouts.is_fused
            self._budget = budget if fused else self._budget
            rollouts.resize(budget.samples(lengths.usual, effort.ROUNDS if fused else 2))
        self.samples = rollouts.samples
        knots = effort.halting_knots(model, self.samples, len(self._actions.zero))
        seeds = row_seeds(seed, math.prod(env.batch_shape))
        self._searches = [Search(self._actions.zero, lengths, one, knots) for one in seeds]
        self._waits = np.zeros(len(seeds), int)  # The steps until each row's next plan.
        self._saved = np.zeros(len(seeds))  # What each row has left of its budget.

    def __call__(self, time_step: dm_env.TimeStep) -> Tree:
        """The next action, with the batch axis if `env` has one."""
        first = np.atleast_1d(time_step.first())
        needs_plan = (first | (self._waits <= 0)) & np.logical_not(time_step.last())
        if needs_plan.any():
            snapshot = self._env.snapshot()
            for row in np.flatnonzero(needs_plan).tolist():
                self._rollouts.start(snapshot, row)
                self._plan(row, afresh=first[row])
        self._waits -= 1
        units = np.array([search.take_step() for search in self._searches])
        return self._actions.decode(units if self._env.batch_shape else units[0])

    def _plan(self, row: int, afresh: bool) -> None:
        search, income = self._searches[row], self._budget.income
        if afresh:
            search.restart()
            self._saved[row] = effort.START * income
        self._waits[row] = wait = self._interval or effort.interval(search.steps)
        self._saved[row] += wait * income
        floor = self._saved[row] - self._budget.allowance(self._saved[row], wait, afresh)

        def trial(plans: np.ndarray) -> Trial:
            self._saved[row] -= self.samples * len(plans) + effort.A_ROUND * income
            return self._rollouts.run(plans)

        for done in itertools.count(1):
            if done == 2:
                search.steady(self.samples, trial)
            can_gain = search.improve(self.samples, trial)
            goes_on = can_gain and self._saved[row] > floor
            if done >= (FIRST_ROUNDS if afresh else 1) and not goes_on:
                break

    def close(self) -> None:
        """Frees the copies and their threads, as dropping the planner does. `env` stays open."""
        self._rollouts.close()

    def __exit__(self, *error: object) -> None:
        self.close()


def _steps(name: str, seconds: float, timestep: float) -> int:
    require_positive(name, seconds)
    return max(round(seconds / timestep), 1)
