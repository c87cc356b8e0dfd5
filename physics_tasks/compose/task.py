"""`ComposedTask`: an `ArrayTask` made of plain functions."""

import dataclasses
import functools
import inspect
from collections.abc import Mapping, Sequence

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose.initializers import Initializer
from physics_tasks.compose.term import Combination, Reader, one_number
from physics_tasks.objects import Code
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import ArrayTask, Observation, Seed, end_where
from physics_tasks.tree import Tree


@dataclasses.dataclass(frozen=True, slots=True)
class Definition(Code):
    """What a `ComposedTask` was made of."""

    observations: dict[str, Reader]
    reward: Reader
    terminations: tuple[Reader, ...]
    initializers: tuple[Initializer, ...]
    success: Reader | None
    description: str | None


def _condition(physics: Physics, reader: Reader, role: str) -> Array:
    value = one_number(physics, reader, role)
    if np.result_type(value) != np.bool_:
        raise TypeError(f"{role} must be true or false, got {value!r}: compare it with a limit")
    return value


class ComposedTask(ArrayTask):
    """A task made of plain functions, which keep no state of their own."""

    def __init__(
        self,
        observations: Mapping[str, Reader],
        reward: Reader,
        terminations: Sequence[Reader] = (),
        initializers: Sequence[Initializer] = (),
        *,
        success: Reader | None = None,
        model_edits: Sequence[str] = (),
        description: str | None = None,
        random: Seed = None,
    ) -> None:
        """Joins the functions. Those of the physics alone must work on a batch.

        Args:
            observations: A function of the physics for each key.
            reward: A function of the physics. The parts of a `terms.total` or `terms.product` are
                reported in `info["reward_parts"]`.
            terminations: Conditions, any of which ends the episode with discount 0.
            initializers: Functions of `(physics, random)`, run in order at each reset.
            success: A condition to report as `info["is_success"]`.
            model_edits: The model fields that the initialisers write to.
            description: What `physics-tasks info` says of the task.
            random: A seed or a `RandomState`.
        """
        if not isinstance(observations, Mapping):
            raise TypeError(f"observations must map names to functions, got {observations!r}")
        roles: dict[str, object] = {
            f"observations[{key!r}]": reader for key, reader in observations.items()
        }
        roles |= {"reward": reward} | ({} if success is None else {"success": success})
        for name, functions in (("terminations", terminations), ("initializers", initializers)):
            if callable(functions):
                raise TypeError(f"{name} must be a list of functions: put {functions!r} in one")
            roles |= {f"{name}[{i}]": function for i, function in enumerate(functions)}
        for role, function in roles.items():
            if not callable(function):
                raise TypeError(f"{role} must be a function, got {function!r}")
        super().__init__(random)
        edits = (model_edits,) if isinstance(model_edits, str) else tuple(model_edits)
        if edits:
            vars(self)["model_edits"] = (*self.model_edits, *edits)
        self.definition = Definition(
            dict(observations),
            reward,
            tuple(terminations),
            tuple(initializers),
            success,
            description,
        )

    @property
    def description(self) -> str:
        """The description given, or else the class's docstring."""
        return self.definition.description or inspect.cleandoc(type(self).__doc__ or "")

    def initialize_episode(self, physics: Physics) -> None:
        for initializer in self.definition.initializers:
            initializer(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        readers = self.definition.observations
        return Observation([(key, reader(physics)) for key, reader in readers.items()])

    def get_reward(self, physics: Physics) -> Array:
        return one_number(physics, self.definition.reward, "the reward")

    def get_termination(self, physics: Physics) -> Array:
        ends = [_condition(physics, end, "a termination") for end in self.definition.terminations]
        return end_where(functools.reduce(np.logical_or, ends)) if ends else None

    def get_info(self, physics: Physics) -> dict[str, Tree]:
        info, reward, success = {}, self.definition.reward, self.definition.success
        if success is not None:
            info["is_success"] = _condition(physics, success, "success")
        if isinstance(reward, Combination):
            info["reward_parts"] = reward.parts(physics)
        return info
