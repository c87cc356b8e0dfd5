"""What the command line's words name: the environments to run or measure."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from physics_tasks import suite
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.seeds import Seeds
from physics_tasks.errors import unknown
from physics_tasks.suite import registry


@dataclasses.dataclass(frozen=True)
class Target:
    """A registered task, and keywords for its factory."""

    domain: str
    task: str
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        """Such as "walker-walk"."""
        return f"{self.domain}-{self.task}"

    def load(self, random: int | None = None) -> Any:
        """One environment."""
        return suite.load(self.domain, self.task, {**self.kwargs, "random": random})

    def load_batch(self, num_envs: int, seed: Seeds = None, num_threads: int | None = None) -> Any:
        """A batch."""
        return batch(self.load, num_envs, seed, num_threads)


def find_one(words: Sequence[str], kwargs: Mapping[str, Any] | None = None) -> Target:
    """The target named "DOMAIN TASK" or "DOMAIN-TASK"."""
    if len(words) == 1:
        names = {f"{domain}-{task}": (domain, task) for domain, task in registry.tasks()}
        if words[0] in registry.DOMAINS:
            tasks = ", ".join(registry.DOMAINS[words[0]])
            raise ValueError(f"name a task after {words[0]}: {tasks}")
        if words[0] not in names:
            raise ValueError(unknown("task", words[0], names))
        words = names[words[0]]
    if len(words) != 2:
        raise ValueError(f"name one task, as DOMAIN TASK, not {' '.join(words)!r}")
    registry.find(*words)
    return Target(words[0], words[1], kwargs or {})


def find_many(words: Sequence[str]) -> list[Target]:
    """The targets named by "DOMAIN TASK", "DOMAIN-TASK", "DOMAIN", "benchmarking" or "all"."""
    found, rest = [], list(words)
    while rest:
        word = rest.pop(0)
        if word in ("all", "benchmarking"):
            found += [Target(*pair) for pair in registry.tasks(None if word == "all" else word)]
        elif word not in registry.DOMAINS:
            found.append(find_one([word]))
        elif rest and rest[0] not in registry.DOMAINS and "-" not in rest[0]:
            found.append(find_one([word, rest.pop(0)]))
        else:
            found += [Target(word, task) for task in registry.DOMAINS[word]]
    return found
