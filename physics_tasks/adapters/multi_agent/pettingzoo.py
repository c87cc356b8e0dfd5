"""`pt.to_pettingzoo`: one robot as a PettingZoo parallel environment."""

import dm_env
import numpy as np

from physics_tasks.adapters.make import make
from physics_tasks.adapters.multi_agent.split import Agents, SplitView
from physics_tasks.environment.base import Env, core_of, default_camera
from physics_tasks.errors import needs_extra, unknown
from physics_tasks.tree import Tree

with needs_extra("pettingzoo"):
    import gymnasium
    import pettingzoo

    from physics_tasks.adapters.spaces import to_space, unbounded

_RENDER_MODES = ["rgb_array"]


def to_pettingzoo(
    env: object,
    agents: Agents,
    agent_obsk: int | None = None,
    render_mode: str | None = "rgb_array",
) -> "ParallelEnv":
    """Splits a MuJoCo environment's controls among agents, who share its reward.

    Args:
        env: Whatever `pt.make` takes.
        agents: A configuration such as "2x4d", a list of control names for each agent, or a
            mapping from the agents' names to such lists.
        agent_obsk: With None, every agent sees the whole observation. With k, each sees the
            positions and velocities of its joints, the positions of those within k hops, and the
            root's position and velocity.
        render_mode: "rgb_array" or None.
    """
    return ParallelEnv(make(env), agents, agent_obsk, render_mode)


class ParallelEnv(SplitView, pettingzoo.ParallelEnv):
    """All agents act at every step, and their episode ends together."""

    def __init__(
        self, env: Env, agents: Agents, agent_obsk: int | None, render_mode: str | None
    ) -> None:
        if env.batch_shape:
            raise TypeError("PettingZoo takes one environment: for a batch, use pt.to_team")
        if render_mode not in (None, *_RENDER_MODES):
            raise ValueError(unknown("render_mode", render_mode, _RENDER_MODES))
        super().__init__(env, agents, agent_obsk)
        self.render_mode, split = render_mode, self.split
        self.metadata = {
            "name": "physics_tasks",
            "render_modes": _RENDER_MODES,
            "render_fps": 1 / env.control_timestep(),
            "is_parallelizable": True,
        }
        self.possible_agents = list(split.controls)
        self.agents: list[str] = []
        self.action_spaces = {agent: to_space(spec) for agent, spec in split.action_specs.items()}
        self.observation_spaces = {agent: unbounded(width) for agent, width in split.widths.items()}
        self.state_space = unbounded(split.state_size)
        self._state: np.ndarray | None = None

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Tree] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Tree]]:
        if seed is not None:
            self.env.reseed(seed)
        time_step = self.env.reset()
        self.agents = list(self.possible_agents)
        return self.observe(time_step), self._infos()

    def step(self, actions: dict[str, Tree]) -> tuple[dict[str, Tree], ...]:
        if not self.agents:
            raise RuntimeError("no episode is running: call reset()")
        action, agents = self.split.join(actions), self.agents
        self.agents = []  # Until the step has returned: a divergence ends the episode.
        time_step = self.env.step(action)
        ended = bool(time_step.last())
        terminated = ended and bool(time_step.discount == 0)
        self.agents = [] if ended else agents
        shared = (float(time_step.reward), terminated, ended and not terminated)
        return self.observe(time_step), *(dict.fromkeys(agents, x) for x in shared), self._infos()

    def observe(self, time_step: dm_env.TimeStep) -> dict[str, np.ndarray]:
        self._state = self.split.state(time_step.observation)
        return self.split.observe(self._state)

    def _infos(self) -> dict[str, dict[str, Tree]]:
        info = self.env.info
        return {agent: dict(info) for agent in self.possible_agents}

    def state(self) -> np.ndarray:
        """The environment's whole observation, as one vector."""
        if self._state is None:
            raise RuntimeError("there is no state before the first reset()")
        return self._state.copy()

    def render(self) -> np.ndarray | None:
        """The picture from camera 0, or from the free camera if the model has none."""
        if self.render_mode is None:
            return None
        return self.env.render(camera_id=default_camera(core_of(self.env).mujoco_model))
