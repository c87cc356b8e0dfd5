"""Stacker: a planar arm that stacks boxes."""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, least
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common, manipulator
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.registry import define

_BOXES = [f"box{i}" for i in range(4)]
_BOX_JOINTS = [f"{box}_{axis}" for box in _BOXES for axis in "xyz"]


def make_model(n_boxes: int) -> common.ModelAndAssets:
    """The model with up to four boxes, and the files that it includes."""
    root = common.parse("stacker.xml")
    common.remove(root, "body", _BOXES[n_boxes:])
    return common.with_assets(root)


class Physics(manipulator.Physics):
    touch_sensors = pt.key[:]


@dataclasses.dataclass
class Stack(SuiteTask):
    """Put any of `n_boxes` boxes at a target, on a stack if it is high, and let go.

    Observations: `arm_pos` (sines and cosines), `arm_vel` and `touch`. If `fully_observable`, also
    `hand_pos`, `box_pos`, `box_vel` and `target_pos`.

    Reward: the nearest box's closeness to the target, times a term that is 1 once the hand is
    10 cm from the target.
    """

    n_boxes: int
    fully_observable: bool

    model_edits = ("body_pos",)
    fixed = ("n_boxes", "fully_observable", "_box_names", "_box_joint_names")

    def initialize_episode(self, physics: Physics) -> None:
        model, random = physics.named.model, self.random

        def place_all() -> None:
            manipulator.randomize_arm(physics, random)
            level = random.randint(self.n_boxes)
            model.body_pos["target", "z"] = model.geom_size["target", 0] * (2 * level + 1)
            model.body_pos["target", "x"] = random.uniform(-0.37, 0.37)
            for box in _BOXES[: self.n_boxes]:
                pose = random.uniform([0.1, 0, 0], [0.3, 0.7, 2 * np.pi])
                physics.named.data.qpos[[f"{box}_{axis}" for axis in "xzy"]] = pose

        with physics.unfollowed_edits():
            randomizers.retry_until_free(physics, place_all)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = manipulator.observe_arm(physics)
        if self.fully_observable:
            observation.update(
                hand_pos=physics.body_2d_pose("hand"),
                box_pos=physics.body_2d_pose(_BOXES[: self.n_boxes]),
                box_vel=physics.joint_vel(_BOX_JOINTS[: 3 * self.n_boxes]),
                target_pos=physics.body_2d_pose("target", orientation=False),
            )
        return observation

    def get_reward(self, physics: Physics) -> Array:
        gap = least([physics.site_distance(box, "target") for box in _BOXES[: self.n_boxes]])
        placed = tolerance(gap, margin=2 * physics.named.model.geom_size["target", 0])
        released = tolerance(physics.site_distance("grasp", "target"), (0.1, math.inf), margin=0.01)
        return placed * released


def _make(n_boxes: int, fully_observable: bool = True) -> pt.Environment:
    physics = Physics.from_xml_string(*make_model(n_boxes))
    task = Stack(n_boxes, fully_observable)
    return pt.Environment(physics, task, time_limit=10, control_timestep=0.01)


stack_2 = define("stacker stack_2", "hard", _make, 2)
stack_4 = define("stacker stack_4", "hard", _make, 4)
