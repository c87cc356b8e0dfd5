"""How far the planner looks and how much it tries, from the model and the task's timing.

Nothing here reads a clock, so the machine's speed changes no result.
"""

import dataclasses

import mujoco
import numpy as np

from physics_tasks.planning import halting
from physics_tasks.planning.search import Horizon

# In seconds. With contacts it is divided by the cube root of the number of actions, since with more
# of them the same samples fill less time.
SMOOTH_HORIZON, CONTACT_HORIZON = 2.0, 1.6
NEAR, FAR = 3, 2  # The factors by which it may shrink and grow.
FEWEST_STEPS = 24
PLANS_A_HORIZON, MOST_STEPS_A_PLAN = 12, 5

# Work is counted in physics steps times degrees of freedom. These are for each step of the episode.
COMPILED_WORK, MOST_ROLLOUTS = 350_000, 250
ROUNDS, LANES, MOST_SAMPLES = 7, 16, 512  # The rounds of a plan, and the limits of each.
MUJOCO_WORK, MUJOCO_SAMPLES = 1200, (20, 96)  # The first is for each step of a rollout.
# An episode starts with the budget of this many steps, and may spend this share of it at a step.
START, SPENDING, FIRST_SPENDING = 500, 0.008, 0.1
A_ROUND = 0.07  # What a round costs beside its steps, as a share of one step's budget.

_DISABLE = mujoco.mjtDisableBit
_NO_CONTACTS = int(_DISABLE.mjDSBL_CONTACT) | int(_DISABLE.mjDSBL_CONSTRAINT)


def has_contacts(model: mujoco.MjModel) -> bool:
    """Whether its geoms may touch."""
    can_collide = bool(model.geom_contype.any() or model.npair)
    return can_collide and not model.opt.disableflags & _NO_CONTACTS


def _in_fluid(model: mujoco.MjModel) -> bool:
    return bool(model.opt.density or model.opt.viscosity)


def halting_knots(model: mujoco.MjModel, samples: int, actions: int) -> int:
    """0 where contacts spoil the derivatives, or drag brings a body to rest unaided."""
    is_smooth = not (has_contacts(model) or _in_fluid(model))
    return halting.count_knots(samples, actions, model.nv) if is_smooth else 0


def default_horizon(model: mujoco.MjModel, timestep: float, actions: int) -> Horizon:
    """It is longer without contacts, which make the end of a plan hang on its every detail."""
    # Drag leaves a body where a plan has put it, so the reward at the plan's end lasts.
    contacts, in_fluid = has_contacts(model), _in_fluid(model)
    seconds = CONTACT_HORIZON / max(actions, 1) ** (1 / 3) if contacts else SMOOTH_HORIZON
    steps = max(round(seconds / timestep), FEWEST_STEPS)
    after_a_fall = FAR * steps if contacts else steps
    return Horizon(round(steps / NEAR), steps, after_a_fall, FAR * steps, in_fluid)


def interval(steps: int) -> int:
    """The steps between plans of this length."""
    return min(max(round(steps / PLANS_A_HORIZON), 1), MOST_STEPS_A_PLAN)


def _work(model: mujoco.MjModel, timestep: float) -> float:
    return timestep / model.opt.timestep * max(model.nv, 1)


def mujoco_samples(model: mujoco.MjModel, timestep: float) -> int:
    """The samples of a plan, where MuJoCo or a Python loop takes their steps."""
    return int(np.clip(round(MUJOCO_WORK / _work(model, timestep)), *MUJOCO_SAMPLES))


@dataclasses.dataclass(frozen=True)
class Budget:
    """The steps of rollouts that each step of an episode earns. With 0, a plan is one round."""

    income: float = 0.0

    @staticmethod
    def of(model: mujoco.MjModel, timestep: float, steps: int) -> "Budget":
        """For plans of this length."""
        cost = 1 + _work(model, timestep) * (1 + model.nv / 25 if has_contacts(model) else 0.5)
        return Budget(min(COMPILED_WORK / cost, MOST_ROLLOUTS * steps))

    def samples(self, steps: int, rounds: int) -> int:
        """Those of each round, if a plan of this length has so many."""
        each = self.income * interval(steps) / steps / rounds
        return int(np.clip(each // LANES * LANES, LANES, MOST_SAMPLES))

    def allowance(self, saved: float, wait: int, first: bool) -> float:
        """What a plan may spend of `saved`, which has the income of the `wait` until the next."""
        share = SPENDING * wait + FIRST_SPENDING * first
        return min(max(saved * share, wait * self.income), saved)
