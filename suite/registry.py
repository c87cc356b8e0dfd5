"""The table of named tasks, and the keywords that every one of them takes."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.factory import Factory
from physics_tasks.environment.single import Environment
from physics_tasks.errors import unknown
from physics_tasks.seeds import Seed

Make = Callable[..., Environment]
F = TypeVar("F", bound=Callable[..., EnvLike])

# Each domain is a module of this package, which registers these tasks when it is first needed.
STOCK_TASKS = {
    "acrobot": "swingup swingup_sparse",
    "ant": "run hill",
    "arm": "reach push",
    "ball_in_cup": "catch",
    "cartpole": "balance balance_sparse swingup swingup_sparse two_poles three_poles",
    "cheetah": "run",
    "dog": "stand walk trot run fetch",
    "finger": "spin turn_easy turn_hard",
    "fish": "upright swim",
    "g1": "walk",
    "go1": "walk rough",
    "gymnasium": "ant half_cheetah hopper humanoid humanoid_standup inverted_double_pendulum "
    "inverted_pendulum pusher reacher swimmer walker2d",
    "hopper": "stand hop",
    "humanoid": "stand walk run run_pure_state",
    "humanoid_CMU": "stand walk run",
    "lqr": "lqr_2_1 lqr_6_2",
    "manipulator": "bring_ball bring_peg insert_ball insert_peg",
    "panda": "lift",
    "pendulum": "swingup",
    "point_mass": "easy hard",
    "quadruped": "walk run escape fetch",
    "reacher": "easy hard",
    "rope": "shape",
    "stacker": "stack_2 stack_4",
    "swimmer": "swimmer6 swimmer15",
    "walker": "stand walk run",
}
EXTRAS = ("gymnasium", "robots")  # A task with one of these tags needs the extra of that name.

_STANDARD = ("time_limit", "random", "environment_kwargs")
_SETTINGS = tuple(inspect.signature(Environment.configure).parameters)[1:]
_TIMING = ("time_limit", "control_timestep", "n_sub_steps")


def _call(
    make: Make,
    /,
    *args: object,
    time_limit: float | None = None,
    random: Seed | None = None,
    environment_kwargs: Mapping[str, object] | None = None,
    **kwargs: object,
) -> Environment:
    """Calls `make`, and applies for it whichever of the standard keywords it does not name."""
    parameters = inspect.signature(make).parameters
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        named = [name for name, p in parameters.items() if p.kind is not p.VAR_POSITIONAL]
        _check_keywords("task keyword", kwargs, [*named, *_STANDARD])
    settings: dict[str, Any] = dict(environment_kwargs or {})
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
    env = make(*args, **kwargs)
    if settings:
        env.configure(**settings)
    if "random" not in parameters and random is not None:
        adapt(env).reseed(random)
    return env


def factory(name: str, make: Make, tags: Iterable[str] = ()) -> Factory[Environment]:
    """A factory that takes the standard keywords, whichever of them `make` does."""
    labels = frozenset([tags] if isinstance(tags, str) else tags)
    takes_seed = "random" in inspect.signature(make).parameters
    return Factory(name, functools.partial(_call, make), {}, labels, builds_from_seed=takes_seed)


def _check_keywords(kind: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(unknown(kind, name, known))


DOMAINS: dict[str, dict[str, Factory[Environment]]] = {name: {} for name in STOCK_TASKS}
_origins: dict[str, object] = {}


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
        name = f"{domain_name}-{task_name}"
        origin = getattr(make, "__module__", None), getattr(make, "__qualname__", make)
        known = tasks_of(domain_name) if domain_name in DOMAINS else {}
        # Running a file or a notebook cell again is no clash.
        if task_name in known and _origins[name] != origin:
            raise ValueError(
                f"{domain_name} {task_name} is registered already: choose another name"
            )
        _origins[name] = origin
        DOMAINS.setdefault(domain_name, {})[task_name] = factory(name, cast(Make, make), tags)
        return make

    return add


def define(name: str, tags: str, make: Make, *args: object) -> Factory[Environment]:
    """Registers `make(*args)` as "domain task", with tags separated by spaces."""
    domain_name, task_name = name.split()
    register(domain_name, task_name, tags.split())(functools.partial(make, *args))
    return find(domain_name, task_name)


def tasks_of(domain_name: str) -> dict[str, Factory[Environment]]:
    """The factories of a domain's tasks."""
    if domain_name not in DOMAINS:
        raise ValueError(
            f"{unknown('domain', domain_name, sorted(DOMAINS))}. For one of your own, first import "
            "the file that registers it, as --import FILE does"
        )
    if domain_name in STOCK_TASKS:
        importlib.import_module(f"physics_tasks.suite.{domain_name}")
    return DOMAINS[domain_name]


def find(domain_name: str, task_name: str) -> Factory[Environment]:
    """The factory of a task."""
    if task_name not in (known := tasks_of(domain_name)):
        raise ValueError(unknown(f"{domain_name} task", task_name, known))
    return known[task_name]


def names() -> list[tuple[str, str]]:
    """Every (domain, task) pair. Unlike `tasks`, it imports no domain."""
    return [
        (domain_name, task_name)
        for domain_name, known in DOMAINS.items()
        for task_name in dict.fromkeys([*STOCK_TASKS.get(domain_name, "").split(), *known])
    ]


def tasks(tag: str | None = None, *, extras: bool = False) -> tuple[tuple[str, str], ...]:
    """The (domain, task) pairs, all or those with a tag.

    Those that need an extra are among them only with `extras`, or if the tag is that extra.
    """
    return tuple(
        (domain_name, task_name)
        for domain_name in sorted(DOMAINS)
        for task_name, one in tasks_of(domain_name).items()
        if (tag is None or tag in one.tags)
        and (extras or tag in EXTRAS or one.tags.isdisjoint(EXTRAS))
    )
