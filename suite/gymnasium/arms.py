"""Gymnasium's arms. The last joints of each model place its goal."""

from typing import ClassVar

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, distance, join, norm
from physics_tasks.suite.gymnasium.base import GymnasiumTask, Named, settings
from physics_tasks.task.rejection import uniform_until


@settings
class _Arm(GymnasiumTask):
    lagging = ("xpos",)

    reward_control_weight: float
    reward_dist_weight: float = 1.0

    def control_weight(self) -> float:
        return self.reward_control_weight

    def placed(self, qpos: Array, places: Array) -> tuple[Array, Array]:
        """A state whose last joints rest at these places, while the arm's barely move."""
        count, qvel = len(places), self.near(self.init_qvel, 0.005)
        return join(qpos[:-count], places), join(qvel[:-count], np.zeros(count))

    def costs(self, gap: Array) -> Named:
        """For the distance to the goal, and for the action."""
        return {
            "reward_dist": -self.reward_dist_weight * gap,
            "reward_ctrl": -self.episode.control_cost,
        }


def _is_within_reach(goal: Array) -> Array:
    return norm(goal) < 0.2


def _is_off_goal(place: Array) -> Array:
    return norm(place) > 0.17


@settings
class Reacher(_Arm):
    """Bring the tip of two links to a target, in 50 steps.

    Observation: the cosines and sines of the angles, the target, the angles' velocities, and the
    way from the target to the tip.

    Reward: minus the distance, less |action|².
    """

    episode_steps = 50

    xml_file: str = "reacher.xml"
    frame_skip: int = 2
    reward_control_weight: float = 1.0

    def first_state(self) -> tuple[Array, Array]:
        qpos = self.near(self.init_qpos, 0.1)
        target = uniform_until(self.random, (-0.2, -0.2), (0.2, 0.2), _is_within_reach)
        return self.placed(qpos, target)

    def offset(self, physics: pt.Physics) -> Array:
        places = physics.named.data.xpos
        return places["fingertip"] - places["target"]

    def senses(self, physics: pt.Physics) -> Named:
        qpos = physics.data.qpos
        return {
            "cosines": np.cos(qpos[..., :2]),
            "sines": np.sin(qpos[..., :2]),
            "target": qpos[..., 2:],
            "qvel": physics.data.qvel[..., :2],
            "offset": self.offset(physics)[..., :2],
        }

    def outcome(self, physics: pt.Physics) -> Named:
        return self.costs(norm(self.offset(physics)))


@settings
class Pusher(_Arm):
    """Push a cylinder to a goal on a table with an arm of seven joints, in 100 steps.

    Observation: the arm's angles and velocities, and where its tip, the cylinder and the goal are.

    Reward: minus the cylinder's distance from the goal, less half its distance from the tip, less
    0.1 |action|².
    """

    episode_steps = 100
    view: ClassVar = {"distance": 4}

    xml_file: str = "pusher_v5.xml"
    frame_skip: int = 5
    reward_control_weight: float = 0.1
    reward_near_weight: float = 0.5

    def first_state(self) -> tuple[Array, Array]:
        cylinder = uniform_until(self.random, (-0.3, -0.2), (0, 0.2), _is_off_goal)
        return self.placed(self.init_qpos, join(cylinder, np.zeros(2)))

    def senses(self, physics: pt.Physics) -> Named:
        places = {name: physics.named.data.xpos[name] for name in ("tips_arm", "object", "goal")}
        return {"qpos": physics.data.qpos[..., :7], "qvel": physics.data.qvel[..., :7], **places}

    def outcome(self, physics: pt.Physics) -> Named:
        places = physics.named.data.xpos
        near = -self.reward_near_weight * distance(places["object"], places["tips_arm"])
        return self.costs(distance(places["object"], places["goal"])) | {"reward_near": near}
