"""Turns the user's `agents` into each agent's entries of the action."""

import collections
from collections.abc import Mapping, Sequence

from physics_tasks.adapters.multi_agent.configurations import Groups
from physics_tasks.errors import unknown

Agents = str | Sequence[Sequence[str]] | Mapping[str, Sequence[str]]


def number(groups: Sequence[Sequence[int]] | Groups) -> dict[str, list[int]]:
    """Names the agents "agent_0", "agent_1" and so on."""
    return {f"agent_{i}": list(group) for i, group in enumerate(groups)}


def by_names(agents: Agents, names: list[str]) -> dict[str, list[int]]:
    """Checks that lists of names hold each of `names` exactly once, and returns their indices."""
    if isinstance(agents, list | tuple):
        agents = {f"agent_{i}": group for i, group in enumerate(agents)}
    if not isinstance(agents, Mapping):
        raise TypeError(
            f'agents must be a configuration such as "2x4", or a list of control names for each '
            f"agent; got {agents!r}"
        )
    owners = collections.defaultdict(list)
    for agent, group in agents.items():
        if isinstance(group, str) or not hasattr(group, "__len__") or not len(group):
            raise ValueError(f"{agent} needs a list of one or more control names, got {group!r}")
        for name in group:
            if name not in names:
                raise ValueError(f"{agent} has an {unknown('control', name, names)}")
            owners[name].append(agent)
    for name, given_to in owners.items():
        if len(given_to) > 1:
            raise ValueError(
                f"the control {name!r} is given to {' and to '.join(map(str, given_to))}: "
                "list each control once"
            )
    if missed := [name for name in names if name not in owners]:
        raise ValueError(f"no agent has {', '.join(map(repr, missed))}: give each control to one")
    return {agent: [names.index(name) for name in group] for agent, group in agents.items()}
