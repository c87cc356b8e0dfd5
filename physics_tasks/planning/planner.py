"""`Planner`: a sampling model-predictive controller for any task."""

import contextlib
import math

import dm_env
import numpy as np

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.errors import require_count, require_positive
from physics_tasks.planning.rollouts import Rollouts, layers_of_row
from physics_tasks.planning.search import Search
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.seeds import Seeds, row_seeds
from physics_tasks.tree import Tree

# The limits of the default horizon, in seconds. The longest is divided by the cube root of the
# number of actions: with more of them, the same samples fill less time.
SHORTEST_HORIZON, LONGEST_HORIZON = 0.3, 1.6
FEWEST_HORIZON_STEPS = 10
PLANS_A_HORIZON = 12
MOST_STEPS_A_PLAN = 5
FIRST_ROUNDS = 4  # An episode's first plan has no earlier one to build on.
# The default samples are WORK over a control step's physics steps times degrees of freedom.
WORK, FEWEST_SAMPLES, MOST_SAMPLES = 1200, 20, 96
BUDGET, CAP, ROUNDS, FAR, FIRST, OVERHEAD = 300_000, 300, 10, 2.0, 350, 0.05
INCOME, SPEND, ENOUGH = 0.7, 0.008, 0.002
SMOOTH = 2.0
LEAST = 2


class Planner(contextlib.AbstractContextManager["Planner"]):
    """A policy that tries smooth action sequences on copies of `env`, and follows the best.

    Call it once a step with the latest time step. It reads the state from `env`, and changes
    nothing there.

    Attributes:
        samples: The number of sequences tried for each plan.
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
            samples: By default from 20 to 96: more where a control step is cheap.
            horizon: How far to look ahead, in seconds. By default 1.6 for one action and less
                for more, and down to 0.3 while the reward comes and goes.
            replan: The seconds between plans. By default a twelfth of the horizon, and at most
                5 steps.
            num_threads: For the copies, as in `pt.batch`.
            backend: Of the copies, as in `pt.batch`. It need not be that of `env`.
        """
        env = adapt(env, "Planner")
        env.snapshot()  # Refuses an environment that cannot be copied, before all else.
        timestep = env.control_timestep()
        self._actions = UnitActions(env.action_spec())
        reach = LONGEST_HORIZON / max(len(self._actions.zero), 1) ** (1 / 3)
        shortest = max(round(SHORTEST_HORIZON / timestep), FEWEST_HORIZON_STEPS)
        longest = max(round(reach / timestep), shortest)
        if horizon is not None:
            shortest = longest = _steps("horizon", horizon, timestep)
        self._interval = None if replan is None else _steps("replan", replan, timestep)
        shortest = max(shortest, self._interval or 1)
        if shortest > longest:
            raise ValueError(
                f"replan is {replan} s, so plans of {longest * timestep:g} s would run out: "
                "shorten it, or lengthen the horizon"
            )
        physics = layers_of_row(env, 0)[1].physics
        contacts = (
            not physics.model.opt.disableflags & 16 and not physics.model.opt.disableflags & 1
        )
        farthest = longest
        if horizon is None:
            shortest = longest = longest if contacts else round(SMOOTH / timestep)
            farthest = round(FAR * longest) if contacts else longest
        self._env = env
        if samples is not None and require_count("samples", samples) < 2:
            raise ValueError("samples must be at least 2: one of them is always the last plan")
        work = timestep / physics.timestep() * max(physics.model.nv, 1)
        few = min(max(round(WORK / work), FEWEST_SAMPLES), MOST_SAMPLES)
        self._rollouts = Rollouts(env, samples or few, num_threads, backend)
        self._budget = 0.0
        if samples is None and self._rollouts.is_fused:
            self._budget = min(BUDGET / (work * (1 if contacts else 0.5) + 1), CAP * longest)
            a_plan = self._budget * _interval(longest) / longest
            self._rollouts.resize(16 * int(np.clip(a_plan / ROUNDS / 16, LEAST, 32)))
        self.samples = self._rollouts.samples
        seeds = row_seeds(seed, math.prod(env.batch_shape))
        fluid = bool(physics.model.opt.density or physics.model.opt.viscosity)
        self._searches = [
            Search(self._actions.zero, longest, farthest, fluid, one) for one in seeds
        ]
        self._waits = np.zeros(len(seeds), int)  # The steps until each row's next plan.
        self._credit = np.zeros(len(seeds))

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
        search = self._searches[row]
        if afresh:
            search.restart()
            self._credit[row] = FIRST * self._budget
        self._waits[row] = self._interval or _interval(search.steps)
        self._credit[row] += self._waits[row] * self._budget * INCOME
        allowed = max(
            self._credit[row] * min(SPEND * self._waits[row] + afresh * 0.1, 1),
            self._waits[row] * self._budget * INCOME,
        )
        allowed = min(allowed, self._credit[row])
        rounds, spent, lack = 0, 0, 1
        while rounds < (FIRST_ROUNDS if afresh else 1) or (spent < allowed and lack > ENOUGH):
            spent += self.samples * search.steps + OVERHEAD * self._budget
            lack = search.improve(self.samples, self._rollouts.run)
            rounds += 1
        self._credit[row] -= spent

    def close(self) -> None:
        """Frees the copies and their threads, as dropping the planner does. `env` stays open."""
        self._rollouts.close()

    def __exit__(self, *error: object) -> None:
        self.close()


def _interval(steps: int) -> int:
    return int(np.clip(round(steps / PLANS_A_HORIZON), 1, MOST_STEPS_A_PLAN))


def _steps(name: str, seconds: float, timestep: float) -> int:
    require_positive(name, seconds)
    return max(round(seconds / timestep), 1)
