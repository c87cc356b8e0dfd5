"""Gives the viewer one interface to whatever it shows."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping

import mujoco
import numpy as np

from physics_tasks.adapters.make import is_model_file, make
from physics_tasks.adapters.multi_agent.split import SplitView
from physics_tasks.environment.base import core_of
from physics_tasks.environment.single import Environment
from physics_tasks.tools.policies import is_network, make_policy
from physics_tasks.tools.viewer.caption import caption
from physics_tasks.tree import Tree, leaves

Policy = str | Callable[[Tree], Tree]


def default_keywords(name: str) -> dict[str, float]:
    """A model file has no end: its usual 1,000 steps would undo the user's work every 2 seconds."""
    return {"time_limit": math.inf} if is_model_file(name) else {}


class Subject:
    """What `pt.to_pettingzoo` or `pt.to_team` gives, or what `pt.make` takes as a team of one."""

    def __init__(self, shown: object, title: str | None = None) -> None:
        self._team = shown if isinstance(shown, SplitView) else None
        name = os.fspath(shown) if isinstance(shown, str | os.PathLike) else ""
        self.env = env = (
            self._team.env if self._team else make(shown, None, **default_keywords(name))
        )
        if env.batch_shape:
            raise ValueError("the viewer shows one environment, and this is a batch")
        self._core = core_of(env)
        if self._core.mujoco_model is None:
            raise TypeError(
                f"{self._core.name} shows no MuJoCo simulation, so it cannot be viewed: record a "
                "video or, if pt.to_gymnasium made it, view the environment within"
            )
        self.key_actions = env.task.key_actions if isinstance(self._core, Environment) else {}
        self.caption = caption(self._core, title or name or None)

    @property
    def task(self) -> object:
        """Our task, or another library's environment."""
        return self._core.defined_by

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
        return self._team.split.action_specs if self._team else {"agent": self.env.action_spec()}

    def reset(self, seed: int) -> None:
        """Starts the episode that a new environment with this seed starts with."""
        self.env.reseed(seed)
        self._time_step = self.env.reset()

    def step(
        self, actions: Mapping[str, Tree], perturb: mujoco.MjvPerturb
    ) -> tuple[dict[str, float], bool]:
        """Returns the reward with its named parts, and whether the episode is over."""
        action = self._team.split.join(actions) if self._team else actions["agent"]
        with self._pushed(perturb):
            self._time_step = self.env.step(action)
        reward = np.mean([reward for _, reward in leaves(self._time_step.reward)])
        rewards = {**self._core.info.get("reward_parts", {}), "reward": reward}
        return {name: float(value) for name, value in rewards.items()}, self._time_step.last()

    def succeeded(self) -> bool | None:
        """`info["is_success"]`, or None if the task has no such thing."""
        success = self._core.info.get("is_success")
        return None if success is None else bool(success)

    @contextlib.contextmanager
    def _pushed(self, perturb: mujoco.MjvPerturb) -> Iterator[None]:
        """Adds the force of a spring to the pointer within the block. A task's own forces stay."""
        if not (perturb.active and 0 < perturb.select < self.model.nbody):
            yield
            return
        wrench = self.data.xfrc_applied[perturb.select]
        before = wrench.copy()
        wrench[:] = 0
        mujoco.mjv_applyPerturbForce(self.model, self.data, perturb)
        wrench += before
        during = wrench.copy()
        yield
        untouched = wrench == during
        wrench[untouched] = before[untouched]

    def decider(self, policy: Policy, seed: int, options: Mapping[str, Tree]) -> Callable[[], Tree]:
        """A function that gives each agent's next action under a policy.

        Our policies drive the whole robot. A user's sees and acts as in the team's own loop.
        """
        team = self._team
        is_ours = is_network(policy) or (isinstance(policy, str) and ":" not in policy)
        act = policy if callable(policy) else make_policy(policy, self.env, seed, **options)

        def decide() -> dict[str, Tree]:
            if team is None:
                return {"agent": act(self._time_step)}
            if not is_ours:
                return team.by_agent(act(team.observe(self._time_step)))
            action = act(self._time_step)
            return {agent: action[entries] for agent, entries in team.split.entries.items()}

        return decide
