"""Arm: seven joints and a parallel gripper, with points to reach and a block to push.

These are goal tasks, and need no dm_control. Every action lies in ±1, and the gripper's comes last:
-1 shuts it and 1 opens it. The links carry their own weight. The settings are:

- `action_type` is "torque", "velocity" (up to 1.5 rad/s for each joint) or "end_effector" (a move
  of up to 2.5 cm along each axis). For the last, a servo keeps the gripper pointing down, within a
  box of 43 × 68 × 32 cm, and trails its aim by about a step.
- `use_dof` is "both", "arm" (the gripper stays shut) or "gripper" (the arm stays put).
- `observation_type` is "state", or "image" for a picture of 84 × 84 pixels.
- `reward_type` is "sparse" or "dense".
- `distance_threshold` is in metres, over the whole vector of the goal.
"""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks.compose import Scene, initializers, props, terms
from physics_tasks.suite.arm_base import ArmTask, make
from physics_tasks.suite.registry import define

_BLOCK = 0.025  # Half its side.


def _offset(random: np.random.RandomState, axes: int, farthest: float) -> np.ndarray:
    """A vector of 10 cm or more, in any direction."""
    direction = random.randn(axes)
    return direction * random.uniform(0.1, farthest) / math.hypot(*direction)


def _goal_near_grip(physics: pt.Physics, random: np.random.RandomState) -> None:
    physics.data.mocap_pos[0] = physics.named.data.site_xpos["arm/grip"] + _offset(random, 3, 0.15)


def _goal_near_block(physics: pt.Physics, random: np.random.RandomState) -> None:
    physics.data.mocap_pos[0] = physics.named.data.qpos["block/root"][:3]
    physics.data.mocap_pos[0, :2] += _offset(random, 2, 0.14)


@dataclasses.dataclass
class Reach(ArmTask):
    """Move the grip to a point that starts 10 to 15 cm away.

    Observations: `observation` (the positions and velocities of the grip and the joints, or an
    image), `achieved_goal` (the grip's position) and `desired_goal`.

    Reward: if sparse, 0 within `distance_threshold` of the goal and -1 elsewhere. If dense, minus
    the distance.
    """

    def __post_init__(self) -> None:
        self.define(terms.position("arm/grip"), terms.position("goal"), [], [_goal_near_grip])


@dataclasses.dataclass
class Push(ArmTask):
    """Push a block to a point on the floor that starts 10 to 14 cm away.

    Observations: `observation` (the positions and velocities of the grip and the joints, then the
    block's position, orientation and velocity, or an image), `achieved_goal` (the block's
    position) and `desired_goal`.

    Reward: if sparse, 0 within `distance_threshold` of the goal and -1 elsewhere. If dense, minus
    the distance.
    """

    def __post_init__(self) -> None:
        block = terms.position("block")
        senses = [block, terms.orientation("block"), terms.joint_velocities("block/root")]
        start = initializers.place("block", (0.43, -0.1, _BLOCK), (0.52, 0.1, _BLOCK), math.pi)
        self.define(block, terms.position("goal"), senses, [start, _goal_near_block])


def _add_goal(scene: Scene) -> None:
    scene.attach("goal", props.marker(radius=0.025), position=(0.47, 0.15, _BLOCK))


def _add_goal_and_block(scene: Scene) -> None:
    _add_goal(scene)
    scene.attach("block", props.box([_BLOCK] * 3, mass=0.2), position=(0.47, 0, _BLOCK))


reach = define("arm reach", "own", make, Reach, _add_goal, 50)
push = define("arm push", "own", make, Push, _add_goal_and_block, 100)
