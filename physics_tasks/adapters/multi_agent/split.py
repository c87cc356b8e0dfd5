"""`Split`: one environment's, or a batch's, actions and observations, agent by agent."""

import abc
from collections.abc import Mapping, Sequence
from typing import TypeVar

import dm_env
import mujoco
import numpy as np
from dm_env import specs

from physics_tasks.adapters.foreign.base import by_path
from physics_tasks.adapters.multi_agent import configurations
from physics_tasks.adapters.multi_agent.kinematic_tree import KinematicTree
from physics_tasks.arrays import Array
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.observations import flat_order
from physics_tasks.errors import require_count, unknown
from physics_tasks.physics import controls
from physics_tasks.physics.action_specs import action_names
from physics_tasks.physics.axes import control_names
from physics_tasks.tree import Tree

T = TypeVar("T")
Agents = str | Sequence[Sequence[str]] | Mapping[str, Sequence[str]]


class Split:
    """Knows which entries of the action each agent sets, and what each sees.

    Attributes:
        controls: Each agent's controls by name, in the order of its action.
        entries: The same as indices into the environment's action.
        action_specs: Each agent's part of the action spec.
        widths: The length of each agent's observation.
        state_size: The length of the environment's whole observation.
    """

    def __init__(self, env: Env, agents: Agents, agent_obsk: int | None) -> None:
        if agent_obsk is not None:
            require_count("agent_obsk", agent_obsk, least=0)
        self._env, self._shape = env, env.batch_shape
        self._spec = spec = env.action_spec()
        if not isinstance(spec, specs.BoundedArray) or len(spec.shape) != 1:
            raise ValueError(f"only a vector of controls can be split among agents, got {spec}")
        core = core_of(env)
        if (model := core.mujoco_model) is None:
            raise TypeError(
                f"only a MuJoCo environment can be split among agents, and {core.name} is none"
            )
        tree = KinematicTree(model)
        names, control_of = _match(action_names(spec), model)
        if isinstance(agents, str):
            self.entries = _numbered(_configuration(agents, tree, control_of))
        else:
            self.entries = _by_names(agents, names)

        self.controls = {a: [names[i] for i in own] for a, own in self.entries.items()}
        low, high = (np.broadcast_to(bound, spec.shape) for bound in (spec.minimum, spec.maximum))
        self.action_specs = {
            a: specs.BoundedArray([len(own)], spec.dtype, low[own], high[own], "\t".join(named))
            for (a, own), named in zip(self.entries.items(), self.controls.values(), strict=True)
        }
        self._checks = {a: ActionCheck(part, self._shape) for a, part in self.action_specs.items()}

        self._observed = env.observation_spec()
        leaves = by_path(self._observed, self._observed)
        flat = isinstance(self._observed, Mapping) and list(leaves) == list(self._observed)
        self._is_flat = flat
        self._order = flat_order(self._observed) if flat else list(leaves)
        self.state_size = sum(int(np.prod(leaf.shape)) for leaf in leaves.values())

        self._views: np.ndarray | None = None
        self.widths = dict.fromkeys(self.entries, self.state_size)
        if agent_obsk is not None:
            if None in control_of:
                raise ValueError(
                    f"the action {names[control_of.index(None)]!r} is not one of the model's "
                    "controls, so it has no neighbours: leave agent_obsk as None"
                )
            views = [
                _view(tree, [j for i in own if (j := control_of[i]) is not None], agent_obsk)
                for own in self.entries.values()
            ]
            self.widths = dict(zip(self.entries, map(len, views), strict=True))
            self._padding = np.zeros((*self._shape, 1))  # The index -1 stands for it.
            self._views = np.full((len(views), max(self.widths.values())), -1)
            for padded, view in zip(self._views, views, strict=True):
                padded[: len(view)] = view

    def join(self, actions: Mapping[str, Array]) -> np.ndarray:
        """The environment's action, from one for each agent."""
        for agent in actions:
            if agent not in self.entries:
                raise ValueError(unknown("agent", agent, map(str, self.entries)))
        joined = np.empty(self._shape + self._spec.shape, self._spec.dtype)
        for agent, entries in self.entries.items():
            if agent not in actions:
                raise ValueError(f"there is no action for {agent}: every agent acts at every step")
            try:
                joined[..., entries] = self._checks[agent](actions[agent])
            except ValueError as error:
                raise ValueError(f"{agent}: {error}") from None
        return joined

    def state(self, observation: Tree) -> np.ndarray:
        """The whole observation as one float32 vector, row by row in a batch."""
        parts = observation if self._is_flat else by_path(self._observed, observation)
        rows = [np.asarray(parts[path]).reshape(*self._shape, -1) for path in self._order]
        return np.concatenate(rows, axis=-1, dtype=np.float32)

    def padded(self, state: np.ndarray) -> np.ndarray:
        """What each sees now, `(agents, width)`: the `state`, or its part of `qpos` and `qvel`."""
        if self._views is None:
            return state[..., None, :].repeat(len(self.entries), -2)
        data = self._env.physics.data
        joints = np.concatenate([data.qpos, data.qvel, self._padding], -1, dtype=np.float32)
        return joints.take(self._views, -1)

    def observe(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """As `padded`, by agent and without the padding."""
        padded, widths = self.padded(state), enumerate(self.widths.items())
        return {agent: padded[..., i, :width].copy() for i, (agent, width) in widths}


class SplitView(abc.ABC):
    """A view of one environment, or of a batch, as several agents.

    Attributes:
        env: The environment that they share.
        controls: Each agent's controls by name, in the order of its action.
    """

    def __init__(self, env: Env, agents: Agents, agent_obsk: int | None) -> None:
        self.env, self.split = env, Split(env, agents, agent_obsk)
        self.controls = self.split.controls

    @abc.abstractmethod
    def observe(self, time_step: dm_env.TimeStep) -> dict[str, np.ndarray]:
        """What this view's policy sees of a time step."""

    def by_agent(self, action: Tree) -> dict[str, Array]:
        """What that policy returns, as an action for each agent."""
        return dict(action)

    def close(self) -> None:
        """Closes the environment."""
        self.env.close()


def _numbered(groups: Sequence[T]) -> dict[str, T]:
    return {f"agent_{i}": group for i, group in enumerate(groups)}


def _by_names(agents: Agents, names: list[str]) -> dict[str, list[int]]:
    """Checks that lists of names hold each of `names` exactly once, and returns their indices."""
    if isinstance(agents, list | tuple):
        agents = _numbered(agents)
    if not isinstance(agents, Mapping):
        raise TypeError(
            f'agents must be a configuration such as "2x4", or a list of control names for each '
            f"agent; got {agents!r}"
        )
    owners: dict[str, str] = {}
    for agent, group in agents.items():
        if isinstance(group, str) or not hasattr(group, "__len__") or not len(group):
            raise ValueError(f"{agent} needs a list of one or more control names, got {group!r}")
        for name in group:
            if name not in names:
                raise ValueError(f"{agent} has an {unknown('control', name, names)}")
            if name in owners:
                raise ValueError(
                    f"the control {name!r} is given to {owners[name]} and to {agent}: "
                    "list each control once"
                )
            owners[name] = agent
    if missed := [name for name in names if name not in owners]:
        raise ValueError(f"no agent has {', '.join(map(repr, missed))}: give each control to one")
    return {agent: [names.index(name) for name in group] for agent, group in agents.items()}


def _match(names: list[str], model: mujoco.MjModel) -> tuple[list[str], list[int | None]]:
    """A name for each entry of the action, and its entry of `ctrl` or None."""
    telling = controls.telling_names(model)
    index = {name: i for known in (control_names(model), telling) for i, name in enumerate(known)}
    numbered = len(names) == model.nu and all(n.endswith(f"[{i}]") for i, n in enumerate(names))
    found: list[int | None] = (
        list(range(model.nu)) if numbered else [index.get(name) for name in names]
    )
    return [name if i is None else telling[i] for name, i in zip(names, found, strict=True)], found


def _configuration(name: str, tree: KinematicTree, control_of: list[int | None]) -> list[list[int]]:
    if None in control_of or len(control_of) != tree.model.nu:
        known = configurations.plain(list(range(len(control_of))))
    else:
        known = {
            key: [[control_of.index(control) for control in group] for group in groups]
            for key, groups in configurations.find(tree).items()
        }
    if name not in known:
        raise ValueError(
            f"{unknown('configuration', name, known)}. Or list each agent's controls by name"
        )
    return known[name]


def _view(tree: KinematicTree, own_controls: list[int], hops: int) -> np.ndarray:
    """Indices into `qpos` and `qvel` joined: own joints, then neighbours, then the root."""
    model = tree.model
    own = list(dict.fromkeys(joint for control in own_controls for joint in tree.driven[control]))
    root = sorted(tree.root_joints())
    near = sorted(tree.within(hops, own) - {*own, *root})
    qpos = np.split(np.arange(model.nq), model.jnt_qposadr[1:])
    qvel = np.split(model.nq + np.arange(model.nv), model.jnt_dofadr[1:])
    layout = ((qpos, own), (qvel, own), (qpos, near), (qpos, root), (qvel, root))
    return np.array([i for runs, joints in layout for j in joints for i in runs[j]], int)
