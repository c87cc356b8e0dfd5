"""Physics-based RL and control on MuJoCo: write a task once, and run one copy or thousands."""

import importlib
from typing import TYPE_CHECKING

from physics_tasks.environment.base import Env
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY, flatten_observation
from physics_tasks.environment.randomize import randomize
from physics_tasks.environment.single import Environment
from physics_tasks.errors import PhysicsError
from physics_tasks.imports import after_import
from physics_tasks.models.edits.ranges import shared
from physics_tasks.models.files import load_spec
from physics_tasks.physics.action_specs import action_names, action_spec
from physics_tasks.physics.named import key
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.task.task import ArrayTask, Observation, Task, end_where

__version__ = "0.2.0"

__all__ = [
    "FLAT_OBSERVATION_KEY",
    "ArrayTask",
    "BatchEnvironment",
    "Env",
    "Environment",
    "Observation",
    "Physics",
    "PhysicsError",
    "Snapshot",
    "Task",
    "action_names",
    "action_spec",
    "batch",
    "end_where",
    "flatten_observation",
    "key",
    "load_spec",
    "randomize",
    "shared",
]

# The modules of the upper layers, which load on first use.
_HOMES = {
    "check_task": "tools.check",
    "collect": "tools.collect",
    "find_problems": "tools.check",
    "iter_frames": "tools.frames",
    "load_model": "adapters.model_file",
    "make": "adapters.make",
    "OnnxPolicy": "tools.onnx_policy",
    "patch_dm_control": "adapters.dm_patch",
    "Planner": "planning.planner",
    "Plotter": "tools.plot",
    "Recorder": "tools.video",
    "reset_to": "adapters.model_file",
    "run_episodes": "tools.episodes",
    "to_gymnasium": "adapters.gymnasium",
    "to_pettingzoo": "adapters.multi_agent.pettingzoo",
    "to_rsl_rl": "adapters.rsl_rl",
    "to_sb3": "adapters.sb3",
    "to_team": "adapters.multi_agent.team",
    "view": "tools.viewer",
}
_PACKAGES = ("compose", "randomizers", "render", "rewards", "robots", "suite")

if TYPE_CHECKING:  # The same names, for editors and type checkers.
    from physics_tasks import compose as compose
    from physics_tasks import randomizers as randomizers
    from physics_tasks import render as render
    from physics_tasks import rewards as rewards
    from physics_tasks import robots as robots
    from physics_tasks import suite as suite
    from physics_tasks.adapters.dm_patch import patch_dm_control as patch_dm_control
    from physics_tasks.adapters.gymnasium import to_gymnasium as to_gymnasium
    from physics_tasks.adapters.make import make as make
    from physics_tasks.adapters.model_file import load_model as load_model
    from physics_tasks.adapters.model_file import reset_to as reset_to
    from physics_tasks.adapters.multi_agent.pettingzoo import to_pettingzoo as to_pettingzoo
    from physics_tasks.adapters.multi_agent.team import to_team as to_team
    from physics_tasks.adapters.rsl_rl import to_rsl_rl as to_rsl_rl
    from physics_tasks.adapters.sb3 import to_sb3 as to_sb3
    from physics_tasks.planning.planner import Planner as Planner
    from physics_tasks.tools.check import check_task as check_task
    from physics_tasks.tools.check import find_problems as find_problems
    from physics_tasks.tools.collect import collect as collect
    from physics_tasks.tools.episodes import run_episodes as run_episodes
    from physics_tasks.tools.frames import iter_frames as iter_frames
    from physics_tasks.tools.onnx_policy import OnnxPolicy as OnnxPolicy
    from physics_tasks.tools.plot import Plotter as Plotter
    from physics_tasks.tools.video import Recorder as Recorder
    from physics_tasks.tools.viewer import view as view
else:

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES, *_PACKAGES]


def _register_ids(gymnasium: object) -> None:
    """For an id that starts with "physics_tasks:", Gymnasium imports this module and no other."""
    importlib.import_module(f"{__name__}.adapters.gymnasium_ids").register_stock(gymnasium)


after_import("gymnasium", _register_ids)
