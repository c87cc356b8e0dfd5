"""What the command line's words name: the environments to run or measure."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from physics_tasks import suite
from physics_tasks.adapters import make
from physics_tasks.environment.make_batch import batch
from physics_tasks.seeds import Seeds
from physics_tasks.suite import registry


@dataclasses.dataclass(frozen=True)
class Target:
    """A name that `pt.make` takes (a task, a model file or a Gymnasium id), and keywords for it."""

    name: str
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def domain_and_task(self) -> tuple[str, str] | None:
        """Such as ("walker", "walk"), or None if this is no registered task."""
        return make.task_names().get(self.name)

    def load(self, random: int | None = None) -> Any:
        """One environment."""
        seed = {} if random is None else {"random": random}
        return make.make(self.name, **{**self.kwargs, **seed})

    def load_batch(self, num_envs: int, seed: Seeds = None, num_threads: int | None = None) -> Any:
        """A batch."""
        if self.domain_and_task:
            return suite.load_batch(*self.domain_and_task, num_envs, seed, num_threads, self.kwargs)
        return batch(lambda: self.load(), num_envs, seed, num_threads)


def find_one(words: Sequence[str], kwargs: Mapping[str, Any] | None = None) -> Target:
    """The target named "DOMAIN TASK", "DOMAIN-TASK", or by a model file or a Gymnasium id."""
    if len(words) == 1:
        make.check_name(words[0])
    elif len(words) == 2:
        registry.find(*words)
    else:
        raise ValueError(f"name one task, as DOMAIN TASK, not {' '.join(words)!r}")
    return Target("-".join(words), kwargs or {})


def find_many(words: Sequence[str]) -> list[Target]:
    """The targets named as for `find_one`, or by "DOMAIN", "benchmarking" or "all"."""
    found: list[Target] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word in ("all", "benchmarking"):
            found += map(find_one, registry.tasks(None if word == "all" else word))
        elif word not in registry.DOMAINS:
            found.append(find_one([word]))
        elif rest and (rest[0] in registry.DOMAINS[word] or not _stands_alone(rest[0])):
            found.append(find_one([word, rest.pop(0)]))
        else:
            found += [find_one([word, task]) for task in registry.DOMAINS[word]]
    return found


def _stands_alone(word: str) -> bool:
    groups = ("all", "benchmarking", *registry.DOMAINS)
    return word in groups or "-" in word or make.is_model_file(word)
