"""Gymnasium: its MuJoCo tasks of version 5, on the model files of the installed package.

A task's settings are Gymnasium's keywords, and a seed gives Gymnasium's episodes.
"""

from physics_tasks.suite.gymnasium.arms import Pusher, Reacher
from physics_tasks.suite.gymnasium.base import GymnasiumTask, define
from physics_tasks.suite.gymnasium.humanoids import Humanoid, HumanoidStandup
from physics_tasks.suite.gymnasium.pendulums import InvertedDoublePendulum, InvertedPendulum
from physics_tasks.suite.gymnasium.runners import Ant, HalfCheetah, Hopper, Swimmer, Walker2d

TASKS: dict[str, type[GymnasiumTask]] = {
    "ant": Ant,
    "half_cheetah": HalfCheetah,
    "hopper": Hopper,
    "humanoid": Humanoid,
    "humanoid_standup": HumanoidStandup,
    "inverted_double_pendulum": InvertedDoublePendulum,
    "inverted_pendulum": InvertedPendulum,
    "pusher": Pusher,
    "reacher": Reacher,
    "swimmer": Swimmer,
    "walker2d": Walker2d,
}
for _name, _task in TASKS.items():
    define(_name, _task)
