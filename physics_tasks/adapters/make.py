"""`pt.make`: one door for every kind of environment."""

import os
import sys
from pathlib import Path
from typing import Any

from physics_tasks import suite
from physics_tasks.adapters.foreign import gym_copies, ids
from physics_tasks.adapters.foreign.base import ForeignEnvironment, comes_from
from physics_tasks.adapters.foreign.dm import DmEnvironment
from physics_tasks.adapters.foreign.gym_env import GymEnvironment
from physics_tasks.environment import layers
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.single import Environment
from physics_tasks.errors import unknown
from physics_tasks.suite import registry

_MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".mako", ".mjb", ".mjz", ".xacro")


def make(what: Any, /, random: int | None = None, **kwargs: Any) -> Any:
    """Makes a `dm_env` environment that this package's wrappers, batches and tools all take.

    Args:
        what: A task's name ("walker-walk"), the path of a model file, a Gymnasium or PyBullet id,
            or an environment of Gymnasium, the old gym or `dm_env`. One of ours is returned as is.
        random: The seed of its episodes.
        kwargs: With a name, path or id: the task's keywords, `pt.load_model`'s or the library's.
    """
    if isinstance(what, str | os.PathLike):
        name = os.fspath(what)
        if pair := task_names().get(name):
            return suite.load(*pair, kwargs | {"random": random})
        if isinstance(what, os.PathLike) or is_model_file(name):
            from physics_tasks.adapters.model_file import load_model

            return load_model(what, random=random, **kwargs)
        check_name(name)
        what = ids.make(name, **kwargs)
    elif kwargs:
        raise TypeError(
            f"{', '.join(kwargs)} cannot be applied to an environment that exists already: "
            "pass keywords with a name, a path or an id"
        )
    env = _adapt(what)
    if random is not None:
        layers.reseed(env, random)
    return env


def task_names() -> dict[str, tuple[str, str]]:
    """The registered tasks, by names such as "walker-walk"."""
    return {f"{domain}-{task}": (domain, task) for domain, task in registry.tasks()}


def is_model_file(name: str) -> bool:
    """Whether a name has the suffix of a model file."""
    return Path(name).suffix.lower() in _MODEL_SUFFIXES


def check_name(name: str) -> None:
    """Raises `ValueError` unless a name is a task's, or has the form of a model file or an id."""
    if name in registry.DOMAINS:
        raise ValueError(f"name a task after {name}: {', '.join(registry.DOMAINS[name])}")
    if not (name in task_names() or is_model_file(name) or ids.is_id(name)):
        raise ValueError(
            f"{unknown('task', name, task_names())}. A model file (.xml, .urdf, .mako) or a "
            "Gymnasium id with its version (Hopper-v5) will also do"
        )


def _adapt(env: Any) -> Any:
    def has(*names: str) -> bool:
        return not isinstance(env, type) and all(hasattr(env, name) for name in names)

    is_gym = has("reset", "step", "action_space", "observation_space")
    # A gym wrapper may pass on the specs of a dm_env within it, and a dm_env may offer spaces.
    if has("reset", "step", "action_spec", "observation_spec") and (
        hasattr(type(env), "action_spec") or not is_gym
    ):
        ours = Environment | BatchEnvironment | ForeignEnvironment
        return env if isinstance(layers.unwrap(env)[1], ours) else DmEnvironment(env)
    if not is_gym or callable(env.action_space):
        raise TypeError(
            "pt.make takes a task's name, a model file, a Gymnasium id, or one agent's environment "
            f"of Gymnasium, gym or dm_env; got {env!r}"
        )
    if hasattr(env, "single_action_space") or hasattr(env, "step_async"):
        raise TypeError(
            f"{type(env).__name__} holds many environments: give pt.make one, and then use pt.batch"
        )
    if _uses_bullet(gym_copies.chain(env)[-1]):
        from physics_tasks.adapters.foreign.bullet import BulletEnvironment

        return BulletEnvironment(env)
    return GymEnvironment(env)


def _uses_bullet(core: Any) -> bool:
    """Whether it comes from one of Bullet's packages, or holds a client or a client's number."""
    return comes_from(core, "pybullet_envs") or (
        "pybullet" in sys.modules
        and any(
            type(value).__name__ == "BulletClient"
            or (type(value) is int and "client" in name.lower())
            for name, value in vars(core).items()
        )
    )
