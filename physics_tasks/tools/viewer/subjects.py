"""Gives the viewer one interface to whatever it shows."""

from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.environment import layers
from physics_tasks.tools import policies
from physics_tasks.tools.viewer.held_action import leaves


class Subject:
    """A `dm_env` environment with a MuJoCo `physics`, as a team of one."""

    def __init__(self, env: Any) -> None:
        if layers.batch_shape(env):
            raise ValueError("the viewer shows one environment, and this is a batch")
        self.env, self._core = env, layers.unwrap(env)[1]
        if getattr(self._core, "physics", None) is None:
            raise TypeError(
                f"the viewer needs an environment on MuJoCo, and this {type(self._core).__name__} "
                "has no physics"
            )
        self.task = getattr(self._core, "task", None)

    @property
    def model(self) -> mujoco.MjModel:
        """The model as it is now: a reset may replace it."""
        return self._core.physics.model.ptr

    @property
    def data(self) -> mujoco.MjData:
        """The environment's own data."""
        return self._core.physics.data.ptr

    def action_specs(self) -> dict[Any, Any]:
        """The spec of each agent's action."""
        return {"agent": self.env.action_spec()}

    def reset(self, seed: int) -> None:
        """Starts the episode that a new environment with this seed starts with."""
        layers.reseed(self.env, seed)
        self._time_step = self.env.reset()

    def step(self, actions: Mapping[Any, Any]) -> tuple[float, bool]:
        """Returns the reward, and whether the episode is over."""
        self._time_step = self.env.step(actions["agent"])
        return float(np.mean(leaves(self._time_step.reward))), self._time_step.last()

    def reward_parts(self) -> dict[str, float]:
        """The named parts of the latest reward."""
        parts = getattr(self._core, "info", {}).get("reward_parts", {})
        return {name: float(value) for name, value in parts.items()}

    def named_policy(self, name: str, seed: int) -> Callable[[Any], Any]:
        """The policy that the command line has this name for."""
        return policies.make_policy(name, self.env, seed)

    def ask(self, policy: Callable[[Any], Any]) -> Mapping[Any, Any]:
        """Each agent's action under the policy."""
        return {"agent": policy(self._time_step)}
