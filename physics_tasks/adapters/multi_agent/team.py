"""`pt.to_team`: a robot's agents as arrays, with DI-engine's contract."""

from typing import NamedTuple

import dm_env
import numpy as np

from physics_tasks.adapters.make import make
from physics_tasks.adapters.multi_agent.split import Agents, SplitView
from physics_tasks.environment.base import Env
from physics_tasks.environment.batch import LAST
from physics_tasks.errors import needs_extra
from physics_tasks.seeds import as_seed
from physics_tasks.tree import Tree

with needs_extra("gymnasium"):
    from gymnasium import spaces
    from gymnasium.vector.utils import batch_space

    from physics_tasks.adapters.spaces import to_space, unbounded

Observation = dict[str, np.ndarray]


class TeamStep(NamedTuple):
    """What `Team.step` returns."""

    obs: Observation
    reward: np.ndarray
    done: bool | np.ndarray
    info: dict[str, Tree]


def to_team(env: object, agents: Agents, agent_obsk: int | None = None) -> "Team":
    """A team view of one environment or a batch. The arguments are `pt.to_pettingzoo`'s."""
    return Team(make(env), agents, agent_obsk)


class Team(SplitView):
    """Agents that share a reward. In a batch every array has its axis in front; spaces do not.

    An observation holds `agent_state`, (agents, width) and padded with zeros, and `global_state`.
    An action is (agents, width), whose padding is ignored, or a list with an array for each agent.

    Attributes:
        ready_obs: The observation to act on next. In a batch a row that is done has been reset
            already: `step` returns its last observation, and this has its new one.
    """

    def __init__(self, env: Env, agents: Agents, agent_obsk: int | None) -> None:
        super().__init__(env, agents, agent_obsk)
        self._shape, split = env.batch_shape, self.split
        self.num_agents = len(split.controls)
        self.observation_space = spaces.Dict(
            agent_state=unbounded(self.num_agents, max(split.widths.values())),
            global_state=unbounded(split.state_size),
        )
        self.reward_space = unbounded(1)
        self.action_space = self._padded_action_space()
        self._sampler: spaces.Space = self._padded_action_space()
        if self._shape:
            self._sampler = batch_space(self._sampler, *self._shape)
        self._padded, self._dtype = self._shape + self.action_space.shape, env.action_spec().dtype
        self._places = np.empty(env.action_spec().shape, int)  # Of each control, in a flat action.
        for i, entries in enumerate(split.entries.values()):
            self._places[entries] = i * self._padded[-1] + np.arange(len(entries))
        self.ready_obs: Observation | None = None
        self._returns = np.zeros(self._shape)
        self._static_seed: int | None = None

    def _padded_action_space(self) -> spaces.Box:
        specs = self.split.action_specs.values()
        parts: list[Tree] = [to_space(spec.replace(dtype=float)) for spec in specs]
        high = np.ones((self.num_agents, max(part.shape[0] for part in parts)), np.float32)
        low = -high
        for i, part in enumerate(parts):
            low[i, : part.shape[0]], high[i, : part.shape[0]] = part.low, part.high
        return spaces.Box(low, high)

    def seed(self, seed: int, dynamic_seed: bool = True) -> None:
        """Seeds the episodes and `random_action`. Without `dynamic_seed`, all start alike."""
        seed = as_seed(seed)
        self.env.reseed(seed)
        self._static_seed = None if dynamic_seed else seed
        self._sampler.seed(seed)
        self.action_space.seed(seed)

    def random_action(self) -> np.ndarray:
        """An action for `step`, drawn from a generator of the team's own."""
        return self._sampler.sample()

    def reset(self) -> Observation:
        """Starts an episode, in every row."""
        return self._restart(None)

    def _restart(self, rows: np.ndarray | None) -> Observation:
        masks = () if rows is None else (rows,)  # A subclass's `reset` may take no argument.
        if self._static_seed is not None:
            self.env.reseed(self._static_seed, *masks)
        time_step = self.env.reset(*masks)
        self._returns[... if rows is None else rows] = 0
        self.ready_obs = self.observe(time_step)
        return self.ready_obs

    def step(self, action: Tree) -> TeamStep:
        """Applies all agents' actions.

        At an episode's end `info` has the environment's own entries, `truncated`, and
        `eval_episode_return`, which in a batch is NaN for the rows that go on.
        """
        if self.ready_obs is None:
            raise RuntimeError("no episode is running: call reset()")
        joined = self._joined(action)
        self.ready_obs = None  # Until the step has returned: a divergence ends the episode.
        time_step = self.env.step(joined)
        obs, done, info = self.observe(time_step), np.equal(time_step.step_type, LAST), {}
        self._returns += time_step.reward
        if np.count_nonzero(done):
            info = dict(self.env.info)
            info["truncated"] = (done & (np.asarray(time_step.discount) != 0))[()]
            info["eval_episode_return"] = np.where(done, self._returns, np.nan)[()]
            if self._shape:
                self._restart(done)
        else:
            self.ready_obs = obs
        reward = np.array(time_step.reward, np.float32)[..., None]
        return TeamStep(obs, reward, done if self._shape else bool(done), info)

    def _joined(self, action: Tree) -> np.ndarray:
        """The usual action needs one look-up. Any other goes agent by agent, to name a fault."""
        if type(action) is np.ndarray and action.shape == self._padded and action.dtype.kind == "f":
            joined = action.reshape(*self._shape, -1).take(self._places, -1)
            if False not in np.isfinite(joined).tobytes() and self._dtype.kind == "f":
                return joined.astype(self._dtype, copy=False)
        return self.split.join(self.by_agent(action))

    def by_agent(self, action: Tree) -> dict[str, Tree]:
        sizes = {agent: len(names) for agent, names in self.controls.items()}
        if isinstance(action, list | tuple):
            shapes = [(*self._shape, size) for size in sizes.values()]
            if [np.shape(part) for part in action] == shapes:
                return dict(zip(sizes, action, strict=True))
        shape = self._shape + self.action_space.shape
        found = np.shape(np.asarray(action, object) if type(action) is list else action)
        if found != shape:
            raise ValueError(
                f"the action has shape {found}; expected {shape}, or a list of arrays of the "
                f"lengths {list(sizes.values())}"
            )
        array = np.asarray(action)
        return {agent: array[..., i, :size] for i, (agent, size) in enumerate(sizes.items())}

    def observe(self, time_step: dm_env.TimeStep) -> Observation:
        state = self.split.state(time_step.observation)
        return {"agent_state": self.split.padded(state), "global_state": state}
