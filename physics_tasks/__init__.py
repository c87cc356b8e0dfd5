"""Physics-based RL and control on MuJoCo: write a task once, and run one copy or thousands."""

import importlib
from typing import Any

from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY, flatten_observation
from physics_tasks.environment.randomize import randomize
from physics_tasks.environment.single import Environment
from physics_tasks.errors import PhysicsError
from physics_tasks.physics.action_specs import action_names, action_spec
from physics_tasks.physics.named import key
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.task.task import ArrayTask, Observation, Task, end_where

__version__ = "0.1.0"

__all__ = [
    "FLAT_OBSERVATION_KEY",
    "ArrayTask",
    "BatchEnvironment",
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
    "randomize",
]

# The modules of the upper layers, which load on first use.
_HOMES = {
    "check_task": "tools.check",
    "collect": "tools.collect",
    "iter_frames": "tools.frames",
    "load_model": "adapters.model_file",
    "make": "adapters.make",
    "Planner": "planning.planner",
    "to_gymnasium": "adapters.gymnasium",
    "to_pettingzoo": "adapters.multi_agent.pettingzoo",
    "to_sb3": "adapters.sb3",
    "to_team": "adapters.multi_agent.team",
    "view": "tools.viewer",
}
_PACKAGES = ("compose", "randomizers", "render", "rewards", "suite")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES, *_PACKAGES]
