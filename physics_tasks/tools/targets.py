"""What the command line's words name: the environments to run or measure."""

from collections.abc import Sequence

from physics_tasks.adapters import make
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.suite import registry


def find_one(words: Sequence[str]) -> Factory[Env]:
    """What is named by "DOMAIN TASK", "DOMAIN-TASK", a model file or a Gymnasium id."""
    if len(words) not in (1, 2):
        raise ValueError(f"name one task, as DOMAIN TASK, not {' '.join(words)!r}")
    return registry.find(*words) if len(words) == 2 else make.find(words[0])


def find_many(words: Sequence[str]) -> list[Factory[Env]]:
    """All that is named as for `find_one`, or by "DOMAIN", "benchmarking" or "all"."""
    found: list[Factory[Env]] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word in ("all", "benchmarking"):
            found += map(find_one, registry.tasks(None if word == "all" else word))
        elif word not in registry.DOMAINS:
            found.append(find_one([word]))
        elif rest and (rest[0] in registry.tasks_of(word) or not _stands_alone(rest[0])):
            found.append(find_one([word, rest.pop(0)]))
        else:
            found += registry.tasks_of(word).values()
    return found


def _stands_alone(word: str) -> bool:
    groups = ("all", "benchmarking", *registry.DOMAINS)
    return word in groups or "-" in word or make.is_model_file(word)
