"""`GoalTask`: a composed task whose reward follows from two goals, for hindsight relabelling."""

from typing import Any

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose.task import ComposedTask
from physics_tasks.compose.term import Reader, term
from physics_tasks.errors import require_positive, unknown
from physics_tasks.physics.physics import Physics
from physics_tasks.tree import Tree

_REWARD_TYPES = ("sparse", "dense")


@term
def _gap(physics: Physics, achieved_goal: Reader, desired_goal: Reader) -> Array:
    return arrays.distance(achieved_goal(physics), desired_goal(physics))


class GoalTask(ComposedTask):
    """Bring the achieved goal to the desired one. Success does not end the episode.

    Observations: `observation`, `achieved_goal` and `desired_goal`.

    Reward: if sparse, 0 while the goals are closer than `distance_threshold`, and -1 otherwise. If
    dense, minus their distance.
    """

    def __init__(
        self,
        observation: Reader,
        achieved_goal: Reader,
        desired_goal: Reader,
        *,
        distance_threshold: float = 0.05,
        reward_type: str = "sparse",
        **others: Any,
    ) -> None:
        """Joins the parts.

        Args:
            observation: A function of the physics, for all that is not a goal.
            achieved_goal: One that gives the vector which the policy is to change.
            desired_goal: One that gives the vector to reach, of the same length.
            distance_threshold: The distance below which the goal is reached.
            reward_type: "sparse" or "dense".
            **others: For `ComposedTask`, such as `initializers`.
        """
        if reward_type not in _REWARD_TYPES:
            raise ValueError(unknown("reward_type", reward_type, _REWARD_TYPES))
        distance_threshold = require_positive("distance_threshold", distance_threshold)
        self.distance_threshold, self.reward_type = distance_threshold, reward_type
        readers = {
            "observation": observation,
            "achieved_goal": achieved_goal,
            "desired_goal": desired_goal,
        }
        # In the reward's place goes the goals' distance, which both reward and success follow from.
        super().__init__(readers, _gap(achieved_goal, desired_goal), success=None, **others)

    def compute_reward(
        self, achieved_goal: Array, desired_goal: Array, info: object = None
    ) -> Array:
        """The reward for any pairs of goals, with any leading axes. It needs nothing of `info`."""
        achieved, desired = np.asarray(achieved_goal, float), np.asarray(desired_goal, float)
        if achieved.shape[-1:] != desired.shape[-1:] or not achieved.ndim:
            raise ValueError(
                f"the goals must be vectors of one length, got shapes {achieved.shape} and "
                f"{desired.shape}"
            )
        return self._reward_at(arrays.distance(achieved, desired))

    def _reward_at(self, gap: Array) -> Array:
        return -gap if self.reward_type == "dense" else (gap < self.distance_threshold) - 1.0

    def get_reward(self, physics: Physics) -> Array:
        return self._reward_at(self.definition.reward(physics))

    def get_info(self, physics: Physics) -> dict[str, Tree]:
        facts = super().get_info(physics)
        gap = self.definition.reward(physics)
        return {"is_success": gap < self.distance_threshold, "distance": gap} | facts
