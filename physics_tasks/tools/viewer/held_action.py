"""The action that the viewer holds between steps, and the cursor that edits it."""

from collections.abc import Mapping

import numpy as np
from dm_env import specs

from physics_tasks.environment.actions import ActionCheck
from physics_tasks.errors import unknown
from physics_tasks.physics.action_specs import action_names, bounds
from physics_tasks.tree import Tree, leaves, map_leaves

INCREMENT = 0.05


class Part:
    """One array of one agent's action, flattened. The panels call it a group."""

    def __init__(self, name: str, spec: specs.Array) -> None:
        self.name, self.spec, self.names = name, spec, action_names(spec)
        self.discrete = spec.dtype.kind != "f"
        self.low, self.high = map(np.ravel, bounds(spec))
        self.values = self.neutral()

    def neutral(self) -> np.ndarray:
        """The middle of a discrete range. Otherwise the value nearest to zero."""
        values = np.zeros(len(self.low)).clip(self.low, self.high)
        if self.discrete:
            ranged = np.isfinite(self.low) & np.isfinite(self.high)
            values[ranged] = (self.low[ranged] + self.high[ranged] + 1) // 2
        return values

    def overridden(self, overrides: Mapping[str, float]) -> np.ndarray:
        """The values in the spec's shape, with those that `overrides` names replaced."""
        pairs = zip(self.names, self.values, strict=True)
        values = [overrides.get(name, value) for name, value in pairs]
        return np.array(values, float).reshape(self.spec.shape)


def _parts(spec: Tree) -> Tree:
    paths = (path for path, _ in leaves(spec))
    return map_leaves(lambda array: Part(next(paths) or "action", array), spec)


class HeldAction:
    """Every agent's action, and which agent, part (`type`) and index are selected."""

    def __init__(self, specs_by_agent: Mapping[str, Tree]) -> None:
        self._trees = {agent: _parts(spec) for agent, spec in specs_by_agent.items()}
        self._check = ActionCheck(specs_by_agent)
        self._all: list[Part] = [part for _, part in leaves(self._trees)]
        self.agents = list(self._trees)
        self.agent = self.type = self.index = 0

    @property
    def types(self) -> list[Part]:
        """The parts of the selected agent's action."""
        return [part for _, part in leaves(self._trees[self.agents[self.agent]])]

    @property
    def part(self) -> Part:
        """The selected part."""
        return self.types[self.type]

    def move(self, agent: int = 0, type: int = 0, index: int = 0) -> None:
        """Moves the cursor, wrapping round. In another agent or type it starts at the first."""
        before = self.agent, self.type
        self.agent = (self.agent + agent) % len(self.agents)
        self.type = (self.type + type) % len(self.types)
        if (self.agent, self.type) != before:
            self.index = 0
        self.index = (self.index + index) % max(1, len(self.part.names))

    def nudge(self, direction: int) -> None:
        """Moves the selected value up or down. A discrete one wraps round, and any other stops."""
        part, index = self.part, self.index
        if not part.names:  # A model may have no controls.
            return
        low, high = part.low[index], part.high[index]
        # Rounded, so that as many steps down as up return to zero exactly.
        value = round(part.values[index] + direction * (1 if part.discrete else INCREMENT), 9)
        if part.discrete and np.isfinite(high - low):
            value = low + (value - low) % (high - low + 1)
        part.values[index] = np.clip(value, low, high)

    def neutralize(self) -> None:
        """Returns every value to its neutral one."""
        for part in self._all:
            part.values = part.neutral()

    def take(self, actions: Mapping[str, Tree]) -> None:
        """Holds a policy's actions from now on."""
        for part, (_, value) in zip(self._all, leaves(self._check(actions)), strict=True):
            part.values = np.array(value, float).ravel()

    def actions(self, overrides: Mapping[str, float]) -> dict[str, Tree]:
        """Each agent's action, shaped as its spec, with the named values replaced."""
        return map_leaves(lambda p: p.overridden(overrides).astype(p.spec.dtype), self._trees)

    def check_overrides(self, overrides: Mapping[str, float]) -> None:
        """Raises `ValueError` unless each is the name of an action, with a value that it takes."""
        names = [name for part in self._all for name in part.names]
        for name in overrides:
            if name not in names:
                raise ValueError(unknown("action", name, names))
        self._check(map_leaves(lambda part: part.overridden(overrides), self._trees))
