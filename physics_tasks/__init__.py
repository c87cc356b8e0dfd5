"""Physics-based RL and control on MuJoCo: write a task once, and run one copy or thousands."""

from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY, flatten_observation
from physics_tasks.environment.single import Environment
from physics_tasks.environment.snapshot import Snapshot
from physics_tasks.errors import PhysicsError
from physics_tasks.physics.action_specs import action_names, action_spec
from physics_tasks.physics.named import key
from physics_tasks.physics.physics import Physics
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
]
