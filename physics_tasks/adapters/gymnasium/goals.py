"""Gymnasium's convention for goal tasks, on which hindsight replay relies."""

import dataclasses
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose.task import ComposedTask
from physics_tasks.environment.base import Env, core_of
from physics_tasks.task.task import Task

METHODS = ("compute_reward", "compute_terminated", "compute_truncated")


@runtime_checkable
class _ComputesReward(Protocol):
    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array: ...


def _may_end(task: object) -> bool:
    hook = getattr(type(task), "get_termination", None)
    if isinstance(task, ComposedTask) and hook is ComposedTask.get_termination:
        return bool(task.definition.terminations)
    return hook is not Task.get_termination


@dataclasses.dataclass
class Goals:
    """What a step would have given under another goal. Goals may have leading axes."""

    task: _ComputesReward
    goal_ndim: int

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """The task's reward."""
        return self.task.compute_reward(achieved_goal, desired_goal, info)

    def compute_terminated(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """False, unless the task ends episodes: then it needs this method too."""
        if hasattr(self.task, "compute_terminated"):
            return self.task.compute_terminated(achieved_goal, desired_goal, info)
        if _may_end(self.task):
            raise NotImplementedError(
                f"{type(self.task).__name__} may end its episodes: give it a method "
                "compute_terminated(achieved_goal, desired_goal, info)"
            )
        return self.compute_truncated(achieved_goal, desired_goal, info)

    def compute_truncated(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """False: the time limit does not depend on the goal."""
        leading = np.ndim(achieved_goal) - self.goal_ndim
        return np.zeros(np.shape(achieved_goal)[:leading], bool) if leading else False


def methods_for(env: Env) -> dict[str, object]:
    """The `METHODS` by name, if the environment observes goals and can compute their reward."""
    spec = env.observation_spec()
    if isinstance(spec, Mapping) and {"achieved_goal", "desired_goal"} <= spec.keys():
        for owner in (core_of(env).defined_by, core_of(env)):
            if isinstance(owner, _ComputesReward):
                goals = Goals(owner, len(spec["achieved_goal"].shape))
                return {name: getattr(goals, name) for name in METHODS}
    return {}
