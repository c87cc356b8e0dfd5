"""The table of named tasks, and the keywords that every one of them takes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from physics_tasks.environment import layers
from physics_tasks.environment.single import Environment
from physics_tasks.errors import unknown

F = TypeVar("F", bound=Callable[..., Any])

_STANDARD = ("time_limit", "random", "environment_kwargs")
_SETTINGS = tuple(inspect.signature(Environment.configure).parameters)[1:]
_TIMING = ("time_limit", "control_timestep", "n_sub_steps")


@dataclasses.dataclass(frozen=True)
class Factory:
    """Calls `make`, and applies for it whichever of the standard keywords it does not name."""

    make: Callable[..., Any]
    tags: frozenset[str] = frozenset()

    def __call__(
        self,
        *args: Any,
        time_limit: float | None = None,
        random: Any = None,
        environment_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        parameters = inspect.signature(self.make).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            named = [name for name, p in parameters.items() if p.kind is not p.VAR_POSITIONAL]
            _check_keywords("task keyword", kwargs, [*named, *_STANDARD])
        settings = dict(environment_kwargs or {})
        _check_keywords("environment keyword", settings, _SETTINGS)
        if time_limit is not None and settings.setdefault("time_limit", time_limit) != time_limit:
            raise ValueError("task_kwargs and environment_kwargs give different time limits")

        if "time_limit" in parameters and "time_limit" in settings:
            kwargs["time_limit"] = settings.pop("time_limit")
        if "random" in parameters and random is not None:
            kwargs["random"] = random
        if "environment_kwargs" in parameters:  # Such a factory sets the timing itself.
            untimed = [name for name in settings if name not in _TIMING]
            kwargs["environment_kwargs"] = {name: settings.pop(name) for name in untimed}
        env = self.make(*args, **kwargs)
        if settings:
            env.configure(**settings)
        if "random" not in parameters and random is not None:
            if isinstance(env, Environment):
                env.reseed(random)
            else:
                layers.reseed(env, random)
        return env


def _check_keywords(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(unknown(kind, name, known))


DOMAINS: dict[str, dict[str, Factory]] = {}


def register(domain_name: str, task_name: str, tags: Iterable[str] = ()) -> Callable[[F], F]:
    """A decorator that adds a function returning an `Environment` to the suite.

    The function need not take `random`, `time_limit` or `environment_kwargs`: whichever it leaves
    out is applied to its result. Its other parameters become `task_kwargs`.

    Args:
        domain_name: A new domain, or one that exists.
        task_name: A name that the domain does not have yet.
        tags: Such as "benchmarking", "easy" or "hard", which put it on those lists.
    """

    def add(make: F) -> F:
        old = DOMAINS.get(domain_name, {}).get(task_name)
        # Running a file or a notebook cell again is no clash.
        if old is not None and _origin(old.make) != _origin(make):
            raise ValueError(
                f"{domain_name} {task_name} is registered already: choose another name"
            )
        labels = frozenset([tags] if isinstance(tags, str) else tags)
        DOMAINS.setdefault(domain_name, {})[task_name] = Factory(make, labels)
        return make

    return add


def _origin(make: Any) -> object:
    return getattr(make, "__module__", None), getattr(make, "__qualname__", make)


def define(name: str, tags: str, make: Callable[..., Environment], *args: Any) -> Factory:
    """Registers `make(*args)` as "domain task", with tags separated by spaces."""
    domain_name, task_name = name.split()
    register(domain_name, task_name, tags.split())(functools.partial(make, *args))
    return find(domain_name, task_name)


def find(domain_name: str, task_name: str) -> Factory:
    """The factory of a task."""
    if domain_name not in DOMAINS:
        raise ValueError(unknown("domain", domain_name, sorted(DOMAINS)))
    if task_name not in DOMAINS[domain_name]:
        raise ValueError(unknown(f"{domain_name} task", task_name, DOMAINS[domain_name]))
    return DOMAINS[domain_name][task_name]


def tasks(tag: str | None = None) -> tuple[tuple[str, str], ...]:
    """The (domain, task) pairs, all or those with a tag."""
    return tuple(
        (domain_name, task_name)
        for domain_name in sorted(DOMAINS)
        for task_name, factory in DOMAINS[domain_name].items()
        if tag is None or tag in factory.tags
    )
