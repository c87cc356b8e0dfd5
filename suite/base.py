"""What the Control Suite's tasks share: a constructor, a factory, senses and reward terms."""

import dataclasses
import math
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

import mujoco
import numpy as np

from physics_tasks.arrays import Array, mean
from physics_tasks.environment.factory import Factory
from physics_tasks.environment.single import Environment
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common, registry
from physics_tasks.task.task import ArrayTask, Seed, Task

__all__ = ["Built", "Domain", "HingedPhysics", "SuiteTask", "Task", "at_least", "small_control"]


# The settings that dm_control's tasks keep under these names with a leading underscore.
_PRIVATE_IN_DM_CONTROL = (
    *("control_cost_coef", "desired_speed", "fully_observable", "hopping", "insert", "move_speed"),
    *("n_boxes", "observe_reward_factors", "pure_state", "randomize_gains", "sparse", "swing_up"),
    *("target_radius", "target_size", "use_peg"),
)


class Built:
    """A task that was built from some of its settings, and so refuses other values for them."""

    fixed: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.fixed and (name.startswith("_") or vars(self).get(name, value) != value):
            raise AttributeError(
                f"{type(self).__name__}.{name} cannot be set, as the model or the specs were built "
                "from it: make the task again with another value, or override its hooks"
            )
        super().__setattr__(name, value)


@dataclasses.dataclass
class SuiteTask(Built, ArrayTask):
    """A dataclass of settings that also takes `random`, as dm_control's tasks do.

    A subclass needs `@dataclass` only to add settings. Each also goes by dm_control's private name
    for it, such as `_move_speed`.
    """

    if not TYPE_CHECKING:
        random: dataclasses.InitVar[Seed] = dataclasses.field(default=None, kw_only=True)

        def __post_init__(self, random: Seed) -> None:
            self.random = random

    def __init_subclass__(cls, **keywords: object) -> None:
        super().__init_subclass__(**keywords)
        for name in cls.__annotations__.keys() & _PRIVATE_IN_DM_CONTROL:
            setattr(cls, f"_{name}", _other_name(name))


def _other_name(name: str) -> property:
    return property(operator.attrgetter(name), lambda task, value: setattr(task, name, value))


del SuiteTask.random  # The keyword's default, which would hide the property of that name.


@dataclasses.dataclass(frozen=True)
class Domain:
    """The tasks of a module, which all run on the model file of its name, with one timing.

    They use its `Physics` and `get_model_and_assets`, which programs for dm_control may replace.
    """

    module: str
    time_limit: float
    control_timestep: float | None = None

    @property
    def name(self) -> str:
        """Such as "walker"."""
        return self.module.rpartition(".")[2]

    def get_model_and_assets(self) -> common.ModelAndAssets:
        """The model and the files that it includes."""
        return common.with_assets(f"{self.name}.xml")

    def define(
        self, task_name: str, tags: str, task: Callable[..., Task], **settings: object
    ) -> Factory[Environment]:
        """Registers an environment of `task(**settings)`, with tags separated by spaces."""
        return registry.define(f"{self.name} {task_name}", tags, self._make, task, settings)

    def _make(self, task: Callable[..., Task], settings: dict[str, object]) -> Environment:
        module = sys.modules[self.module]
        physics = module.Physics.from_xml_string(*module.get_model_and_assets())
        return Environment(physics, task(**settings), self.time_limit, self.control_timestep)


class HingedPhysics(Physics):
    """An animal whose joints are hinges, but for the free ones of its body and of a ball."""

    def joint_angles(self) -> Array:
        """The hinges' angles."""
        return self.data.qpos.take(_hinges(self.model, "jnt_qposadr"), axis=-1)

    def joint_velocities(self) -> Array:
        """The hinges' angular velocities."""
        return self.data.qvel.take(_hinges(self.model, "jnt_dofadr"), axis=-1)


@per_model
def _hinges(model: Model, addresses: str) -> np.ndarray:
    return getattr(model, addresses)[model.jnt_type == int(mujoco.mjtJoint.mjJNT_HINGE)]


def at_least(x: Array, goal: Array, margin: Array, value_at_margin: float = 0) -> Array:
    """1 from `goal` up. Below, a straight line through `value_at_margin` at `goal - margin`."""
    return tolerance(x, (goal, math.inf), margin, "linear", value_at_margin)


def small_control(physics: Physics) -> Array:
    """1 - mean(u²) / 5, with each control u clipped to ±1: from 0.8 at full effort to 1 at rest."""
    control = physics.data.ctrl
    if physics.batch_shape:
        return 1 - mean(np.minimum(control * control, 1)) / 5
    return 1 - sum([u * u if -1 < u < 1 else 1 for u in control.tolist()]) / (5 * control.size)
