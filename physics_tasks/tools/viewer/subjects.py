"""Gives the viewer one interface to whatever it shows."""

from collections.abc import Callable, Mapping

import mujoco
import numpy as np

from physics_tasks.adapters.make import make
from physics_tasks.adapters.multi_agent.split import SplitView
from physics_tasks.arrays import Array
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.single import Environment
from physics_tasks.tools import policies
from physics_tasks.tree import Tree, leaves

Policy = str | Callable[[Tree], Tree]
Decider = Callable[[], Mapping[str, Tree]]


class Subject:
    """A `dm_env` environment with a MuJoCo `physics`, as a team of one."""

    def __init__(self, env: Env) -> None:
        if env.batch_shape:
            raise ValueError("the viewer shows one environment, and this is a batch")
        self.env, self._core = env, core_of(env)
        if self._core.mujoco_model is None:
            raise TypeError(
                f"{self._core.name} does not run on MuJoCo, so it cannot be viewed: record a video"
            )
        is_ours = isinstance(self._core, Environment)
        self.key_actions = env.task.key_actions if is_ours else {}

    @property
    def model(self) -> mujoco.MjModel:
        """The model as it is now: a reset may replace it."""
        return self._core.physics.model.ptr

    @property
    def data(self) -> mujoco.MjData:
        """The environment's own data."""
        return self._core.physics.data.ptr

    def action_specs(self) -> dict[str, Tree]:
        """The spec of each agent's action."""
        return {"agent": self.env.action_spec()}

    def reset(self, seed: int) -> None:
        """Starts the episode that a new environment with this seed starts with."""
        self._time_step = self.env.reset(seed)

    def step(self, actions: Mapping[str, Tree]) -> tuple[float, bool]:
        """Returns the reward, and whether the episode is over."""
        self._time_step = self.env.step(self._joined(actions))
        rewards = [reward for _, reward in leaves(self._time_step.reward)]
        return float(np.mean(rewards)), self._time_step.last()

    def reward_parts(self) -> dict[str, float]:
        """The named parts of the latest reward."""
        parts = self._core.info.get("reward_parts", {})
        return {name: float(value) for name, value in parts.items()}

    def decider(self, policy: Policy, seed: int, options: Mapping[str, Array]) -> Decider:
        """A function that gives each agent's next action under a policy."""
        if isinstance(policy, str):
            policy = policies.make_policy(policy, self.env, seed, **options)
        return lambda: self._by_agent(policy(self._time_step))

    def _by_agent(self, action: Tree) -> dict[str, Tree]:
        return {"agent": action}

    def _joined(self, actions: Mapping[str, Tree]) -> Tree:
        return actions["agent"]


class TeamSubject(Subject):
    """What `pt.to_pettingzoo` or `pt.to_team` gives."""

    def __init__(self, team: SplitView) -> None:
        super().__init__(team.env)
        self._team, self._split = team, team.split

    def action_specs(self) -> dict[str, Tree]:
        return self._split.action_specs

    def decider(self, policy: Policy, seed: int, options: Mapping[str, Array]) -> Decider:
        """Our policies drive the whole robot. A user's sees and acts as in the team's own loop."""
        if isinstance(policy, str) and ":" not in policy:
            return super().decider(policy, seed, options)
        if isinstance(policy, str):
            policy = policies.make_policy(policy, self.env, seed, **options)
        return lambda: self._team.by_agent(policy(self._team.observe(self._time_step)))

    def _by_agent(self, action: Tree) -> dict[str, Tree]:
        return {agent: action[entries] for agent, entries in self._split.entries.items()}

    def _joined(self, actions: Mapping[str, Tree]) -> Tree:
        return self._split.join(actions)


def subject_of(env: object) -> Subject:
    """The subject for a team, or for anything that `pt.make` takes."""
    return TeamSubject(env) if isinstance(env, SplitView) else Subject(make(env))
