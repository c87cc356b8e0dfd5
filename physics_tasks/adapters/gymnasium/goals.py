"""Gymnasium's convention for goal tasks, on which hindsight replay relies."""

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


def find_task(env: Env) -> _ComputesReward | None:
    """Whatever has `compute_reward` in an environment that observes goals, or else None."""
    spec = env.observation_spec()
    if not isinstance(spec, Mapping) or not {"achieved_goal", "desired_goal"} <= spec.keys():
        return None
    owners = (core_of(env).defined_by, core_of(env))
    return next((owner for owner in owners if isinstance(owner, _ComputesReward)), None)


def _may_end(task: object) -> bool:
    hook = getattr(type(task), "get_termination", None)
    if isinstance(task, ComposedTask) and hook is ComposedTask.get_termination:
        return bool(task.definition.terminations)
    return hook is not Task.get_termination


class Goals:
    """What a step would have given under another goal. Goals may have leading axes."""

    _adapted: Env

    @property
    def _task(self) -> _ComputesReward:
        task = find_task(self._adapted)
        assert task is not None
        return task

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """The task's reward."""
        return self._task.compute_reward(achieved_goal, desired_goal, info)

    def compute_terminated(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """False, unless the task ends episodes: then it needs this method too."""
        task = self._task
        if hasattr(task, "compute_terminated"):
            return task.compute_terminated(achieved_goal, desired_goal, info)
        if _may_end(task):
            raise NotImplementedError(
                f"{type(task).__name__} may end its episodes: give it a method "
                "compute_terminated(achieved_goal, desired_goal, info)"
            )
        return self._never(achieved_goal)

    def compute_truncated(self, achieved_goal: Array, desired_goal: Array, info: object) -> Array:
        """False: the time limit does not depend on the goal."""
        return self._never(achieved_goal)

    def _never(self, goal: Array) -> Array:
        leading = np.ndim(goal) - len(self._adapted.observation_spec()["achieved_goal"].shape)
        return np.zeros(np.shape(goal)[:leading], bool) if leading else False
