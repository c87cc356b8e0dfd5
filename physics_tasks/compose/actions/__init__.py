"""The usual actions. A task takes one or a list, and its action is their numbers end to end.

An action takes the names of entities, joints or actuators, which may hold * and ?. With none it
takes every actuator. If an actuator is not of the kind that the action needs, the environment's
model gets one that is, in its place.

A setting for each joint is one number, or a mapping from names such as "*_knee" to numbers.

`delay` is a time in seconds, or a range from which each episode draws one. A step then gets the
mean of the delayed action over that step, so half a step's delay gives the mean of two actions.
"""

from physics_tasks.compose.actions.base import Action
from physics_tasks.compose.actions.effector import end_effector
from physics_tasks.compose.actions.joints import gripper, joint_targets, torques, velocities

__all__ = ["Action", "end_effector", "gripper", "joint_targets", "torques", "velocities"]
