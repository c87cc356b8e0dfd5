"""Gives the viewer one interface to whatever it shows."""

from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.adapters.make import make
from physics_tasks.adapters.multi_agent.split import Split
from physics_tasks.environment import layers
from physics_tasks.environment.observations import leaves
from physics_tasks.tools import policies

Policy = str | Callable[[Any], Any]
Decider = Callable[[], Mapping[Any, Any]]


class Subject:
    """A `dm_env` environment with a MuJoCo `physics`, as a team of one."""

    def __init__(self, env: Any) -> None:
        if layers.batch_shape(env):
            raise ValueError("the viewer shows one environment, and this is a batch")
        self.env, self._core = env, layers.unwrap(env)[1]
        if getattr(self._core, "physics", None) is None:
            name = getattr(self._core, "name", type(self._core).__name__)
            raise TypeError(
                f"{name} does not run on MuJoCo, so it cannot be viewed: record a video"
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
        self._time_step = self.env.step(self._joined(actions))
        rewards = [reward for _, reward in leaves(self._time_step.reward)]
        return float(np.mean(rewards)), self._time_step.last()

    def reward_parts(self) -> dict[str, float]:
        """The named parts of the latest reward."""
        parts = getattr(self._core, "info", {}).get("reward_parts", {})
        return {name: float(value) for name, value in parts.items()}

    def decider(self, policy: Policy, seed: int, options: Mapping[str, Any]) -> Decider:
        """A function that gives each agent's next action under a policy."""
        if isinstance(policy, str):
            policy = policies.make_policy(policy, self.env, seed, **options)
        return lambda: self._by_agent(policy(self._time_step))

    def _by_agent(self, action: Any) -> dict[Any, Any]:
        return {"agent": action}

    def _joined(self, actions: Mapping[Any, Any]) -> Any:
        return actions["agent"]


class TeamSubject(Subject):
    """What `pt.to_pettingzoo` or `pt.to_team` gives."""

    def __init__(self, team: Any) -> None:
        super().__init__(team.env)
        self._team, self._split = team, team._split

    def action_specs(self) -> dict[Any, Any]:
        return self._split.action_specs

    def decider(self, policy: Policy, seed: int, options: Mapping[str, Any]) -> Decider:
        """Our policies drive the whole robot. A user's sees and acts as in the team's own loop."""
        if isinstance(policy, str) and ":" not in policy:
            return super().decider(policy, seed, options)
        if isinstance(policy, str):
            policy = policies.make_policy(policy, self.env, seed, **options)
        by_agent = getattr(self._team, "_by_agent", dict)
        return lambda: by_agent(policy(self._team._observe(self._time_step)))

    def _by_agent(self, action: Any) -> dict[Any, Any]:
        return {agent: action[entries] for agent, entries in self._split._entries.items()}

    def _joined(self, actions: Mapping[Any, Any]) -> Any:
        return self._split.join(actions)


def subject_of(env: Any) -> Subject:
    """The subject for a team, or for anything that `pt.make` takes."""
    is_team = isinstance(getattr(env, "_split", None), Split)
    return TeamSubject(env) if is_team else Subject(make(env))
