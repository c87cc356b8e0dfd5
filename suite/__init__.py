"""Named tasks: the DeepMind Control Suite, our ant, arm and rope, and whatever `register` adds.

`ALL_TASKS`, `BENCHMARKING`, `EASY`, `HARD`, `EXTRA`, `REWARD_VIZ` and `NO_REWARD_VIZ` are tuples of
(domain, task) pairs, and `TASKS_BY_DOMAIN` maps each domain to its tasks.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from physics_tasks.environment import layers
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.single import Environment
from physics_tasks.seeds import Seeds
from physics_tasks.suite import (  # noqa: F401 - Importing a domain registers its tasks.
    acrobot,
    ant,
    arm,
    ball_in_cup,
    cartpole,
    cheetah,
    dog,
    finger,
    fish,
    hopper,
    humanoid,
    humanoid_CMU,
    lqr,
    manipulator,
    pendulum,
    point_mass,
    quadruped,
    reacher,
    registry,
    rope,
    stacker,
    swimmer,
    walker,
)
from physics_tasks.suite.registry import register

__all__ = ["load", "load_batch", "register"]


def load(
    domain_name: str,
    task_name: str,
    task_kwargs: Mapping[str, Any] | None = None,
    environment_kwargs: Mapping[str, Any] | None = None,
    visualize_reward: bool = False,
) -> Environment:
    """Makes a task's environment.

    Args:
        domain_name: Such as "walker".
        task_name: Such as "walk".
        task_kwargs: `random` (a seed or a `RandomState`), `time_limit`, and the task's own.
        environment_kwargs: Any of `Environment`'s settings, in place of the task's.
        visualize_reward: Whether to tint the model by the reward.
    """
    kwargs = dict(task_kwargs or {})
    if environment_kwargs is not None:
        kwargs["environment_kwargs"] = environment_kwargs
    env = registry.find(domain_name, task_name)(**kwargs)
    if visualize_reward is not False:
        layers.unwrap(env)[1].task.visualize_reward = visualize_reward
    return env


def load_batch(
    domain_name: str,
    task_name: str,
    num_envs: int,
    seed: Seeds = None,
    num_threads: int | None = None,
    task_kwargs: Mapping[str, Any] | None = None,
    environment_kwargs: Mapping[str, Any] | None = None,
    visualize_reward: bool = False,
) -> Any:
    """Makes a batch of a task's environments. See `load` and `pt.batch` for the arguments."""
    kwargs = dict(task_kwargs or {})
    if (given := kwargs.pop("random", None)) is not None:
        if seed is not None:
            raise ValueError(
                "give a batch its seed once: as seed, not as task_kwargs['random'] too"
            )
        seed = given

    def make(random: int | None) -> Environment:
        seeded = kwargs | {"random": random}
        return load(domain_name, task_name, seeded, environment_kwargs, visualize_reward)

    # A factory that is not told the seed builds every row alike, which spares comparing them.
    told = "random" in inspect.signature(registry.find(domain_name, task_name).make).parameters
    return batch(make if told else lambda: make(None), num_envs, seed, num_threads)


def _untagged(*tags: str) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(set(registry.tasks()).difference(*map(registry.tasks, tags))))


_LISTS: dict[str, Callable[[], Any]] = {
    "ALL_TASKS": registry.tasks,
    "BENCHMARKING": lambda: registry.tasks("benchmarking"),
    "EASY": lambda: registry.tasks("easy"),
    "HARD": lambda: registry.tasks("hard"),
    "EXTRA": lambda: _untagged("benchmarking"),
    "NO_REWARD_VIZ": lambda: registry.tasks("no_reward_visualization"),
    "REWARD_VIZ": lambda: _untagged("no_reward_visualization", "own"),
    "TASKS_BY_DOMAIN": lambda: {d: tuple(registry.DOMAINS[d]) for d in sorted(registry.DOMAINS)},
}


def __getattr__(name: str) -> Any:
    """The lists are made on each use, so that they include tasks registered later."""
    if name not in _LISTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _LISTS[name]()


def __dir__() -> list[str]:
    return [*globals(), *_LISTS]
