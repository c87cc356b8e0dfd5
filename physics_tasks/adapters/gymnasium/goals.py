"""Gymnasium's convention for goal tasks, on which hindsight replay relies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from physics_tasks.compose.task import ComposedTask
from physics_tasks.environment import layers
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.task.task import Task

METHODS = ("compute_reward", "compute_terminated", "compute_truncated")


def find_task(env: Any) -> Any:
    """Whatever has `compute_reward` in an environment that observes goals, or else None."""
    spec = env.observation_spec()
    if not isinstance(spec, Mapping) or not {"achieved_goal", "desired_goal"} <= spec.keys():
        return None
    _, core = layers.unwrap(env)
    if isinstance(core, LoopBatch):
        _, core = layers.unwrap(core.rows[0])
    source = getattr(core, "source", None)  # What pt.make was given.
    owners = (getattr(core, "task", None), core, getattr(source, "unwrapped", source))
    return next((owner for owner in owners if hasattr(owner, "compute_reward")), None)


def _may_end(task: Any) -> bool:
    hook = getattr(type(task), "get_termination", None)
    if hook is ComposedTask.get_termination:
        return bool(task.definition.terminations)
    return hook is not Task.get_termination


class Goals:
    """What a step would have given under another goal. Goals may have leading axes."""

    env: Any

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """The task's reward."""
        return find_task(self.env).compute_reward(achieved_goal, desired_goal, info)

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """False, unless the task ends episodes: then it needs this method too."""
        task = find_task(self.env)
        if hasattr(task, "compute_terminated"):
            return task.compute_terminated(achieved_goal, desired_goal, info)
        if _may_end(task):
            raise NotImplementedError(
                f"{type(task).__name__} may end its episodes: give it a method "
                "compute_terminated(achieved_goal, desired_goal, info)"
            )
        return self._never(achieved_goal)

    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """False: the time limit does not depend on the goal."""
        return self._never(achieved_goal)

    def _never(self, goal: Any) -> Any:
        leading = np.ndim(goal) - len(self.env.observation_spec()["achieved_goal"].shape)
        return np.zeros(np.shape(goal)[:leading], bool) if leading else False
