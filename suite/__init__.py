"""Named tasks: the DeepMind Control Suite, our own, and whatever `register` adds.

`ALL_TASKS`, `BENCHMARKING`, `EASY`, `HARD`, `EXTRA`, `REWARD_VIZ` and `NO_REWARD_VIZ` are tuples of
(domain, task) pairs, and `TASKS_BY_DOMAIN` maps each domain to its tasks. They leave out the tasks
that need an extra: `ROBOTS` has those of real robots, and `GYMNASIUM` Gymnasium's.
"""

import dataclasses
import importlib
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from physics_tasks.environment.adapted import adapt
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.factory import Factory
from physics_tasks.environment.single import Environment
from physics_tasks.seeds import Seeds
from physics_tasks.suite import registry
from physics_tasks.suite.registry import register

__all__ = ["load", "load_batch", "register"]

Keywords = Mapping[str, object] | None
Pairs = tuple[tuple[str, str], ...]


def load(
    domain_name: str,
    task_name: str,
    task_kwargs: Keywords = None,
    environment_kwargs: Keywords = None,
    visualize_reward: bool = False,
    *,
    backend: str | None = None,
) -> Environment:
    """Makes a task's environment.

    Args:
        domain_name: Such as "walker".
        task_name: Such as "walk".
        task_kwargs: `random` (a seed or a `RandomState`), `time_limit`, and the task's own.
        environment_kwargs: Any of `Environment`'s settings, in place of the task's.
        visualize_reward: Whether to tint the model by the reward.
        backend: "mujoco", which is the default, or "compiled". See `pt.batch`.
    """
    factory = _factory(domain_name, task_name, task_kwargs, environment_kwargs, visualize_reward)
    return factory(backend=backend)


def load_batch(
    domain_name: str,
    task_name: str,
    num_envs: int,
    seed: Seeds = None,
    num_threads: int | None = None,
    task_kwargs: Keywords = None,
    environment_kwargs: Keywords = None,
    visualize_reward: bool = False,
    *,
    backend: str | None = None,
) -> BatchEnvironment:
    """Makes a batch of a task's environments.

    `num_envs`, `seed` and `num_threads` are as for `pt.batch`, and the rest as for `load`.
    """
    factory = _factory(domain_name, task_name, task_kwargs, environment_kwargs, visualize_reward)
    return factory.batch(num_envs, seed, num_threads, backend=backend)


def _factory(
    domain_name: str, task_name: str, keywords: Keywords, settings: Keywords, tinted: bool
) -> Factory[Environment]:
    factory = registry.find(domain_name, task_name).given(keywords or {})
    if settings is not None:
        factory = factory.given({"environment_kwargs": settings})

    def make(**given: object) -> Environment:
        env = factory.make(**given)
        adapt(env).task.visualize_reward = tinted
        return env

    return factory if tinted is False else dataclasses.replace(factory, make=make)


def _untagged(*tags: str) -> Pairs:
    return tuple(sorted(set(registry.tasks()).difference(*map(registry.tasks, tags))))


def _by_domain() -> dict[str, tuple[str, ...]]:
    groups = itertools.groupby(registry.tasks(), lambda pair: pair[0])
    return {domain: tuple(task for _, task in pairs) for domain, pairs in groups}


_LISTS = {
    "ALL_TASKS": registry.tasks,
    "BENCHMARKING": lambda: registry.tasks("benchmarking"),
    "EASY": lambda: registry.tasks("easy"),
    "HARD": lambda: registry.tasks("hard"),
    "GYMNASIUM": lambda: registry.tasks("gymnasium"),
    "ROBOTS": lambda: registry.tasks("robots"),
    "EXTRA": lambda: _untagged("benchmarking"),
    "NO_REWARD_VIZ": lambda: registry.tasks("no_reward_visualization"),
    "REWARD_VIZ": lambda: _untagged("no_reward_visualization", "own"),
    "TASKS_BY_DOMAIN": _by_domain,
}
_MODULES = (*registry.STOCK_TASKS, "base", "common")

if TYPE_CHECKING:
    # fmt: off
    from physics_tasks.suite import (  # noqa: F401, I001
        acrobot, ant, arm, ball_in_cup, base, cartpole, cheetah, common, dog, finger, fish, g1, go1,
        gymnasium, hopper, humanoid, humanoid_CMU, lqr, manipulator, panda, pendulum, point_mass,
        quadruped, reacher, rope, stacker, swimmer, walker,
    )
    # fmt: on
    ALL_TASKS: Pairs
    BENCHMARKING: Pairs
    EASY: Pairs
    HARD: Pairs
    EXTRA: Pairs
    GYMNASIUM: Pairs
    ROBOTS: Pairs
    NO_REWARD_VIZ: Pairs
    REWARD_VIZ: Pairs
    TASKS_BY_DOMAIN: dict[str, tuple[str, ...]]
else:

    def __getattr__(name: str) -> object:
        """The lists are made on each use, so that they include tasks registered later."""
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _LISTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _LISTS[name]()


def __dir__() -> list[str]:
    return [*globals(), *_LISTS, *_MODULES]
