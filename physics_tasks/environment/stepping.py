"""The order in which a step runs a task's hooks, for one environment and for a batch alike."""

import functools
from collections.abc import Callable

import dm_env
import numpy as np

from physics_tasks.arrays import Array, as_array
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree, map_leaves

# The reward, the observation, and the final discounts: NaN or None where the episode goes on.
Stepped = tuple[Tree, Tree, np.ndarray | None]

time_step = functools.partial(tuple.__new__, dm_env.TimeStep)  # Skips its constructor in Python.


def advance(
    task: Task, physics: Physics, action: Tree, sub_steps: int, observe: Callable[[], Tree]
) -> Stepped:
    """Takes one control step. `observe` calls `get_observation`, and copies what that gives."""
    task.before_step(action, physics)
    physics.step(sub_steps)
    task.after_step(physics)
    reward = task.get_reward(physics)
    if not isinstance(reward, float):
        reward = map_leaves(_copied, reward)
    observation = observe()
    termination = task.get_termination(physics)
    return reward, observation, None if termination is None else final_discounts(termination)


def _copied(reward: Array) -> Array:
    return np.array(reward, float)[()]


def final_discounts(termination: Array) -> np.ndarray:
    """What `get_termination` returned, as discounts, with NaN where the episode goes on."""
    discounts = as_array(termination)
    if discounts.dtype.kind not in "fiu":
        raise TypeError(
            f"get_termination returned {discounts.dtype} values, not discounts: "
            "return pt.end_where(done)"
        )
    return discounts
