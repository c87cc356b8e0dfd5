"""`pt.make`: one door for every kind of environment."""

import functools
import os
import sys
from pathlib import Path
from typing import Any, TypeVar, overload

from physics_tasks.adapters import gymnasium_ids
from physics_tasks.adapters.foreign import ids
from physics_tasks.adapters.foreign.base import comes_from
from physics_tasks.adapters.foreign.dm import DmEnvironment
from physics_tasks.adapters.foreign.gym_env import GymEnvironment, chain
from physics_tasks.adapters.model_file import load_model
from physics_tasks.environment.adapted import AdaptedEnvironment, adapt
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.factory import Factory
from physics_tasks.errors import unknown
from physics_tasks.models import files
from physics_tasks.seeds import Seed
from physics_tasks.suite import registry

E = TypeVar("E", bound=Env)

_MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".mako", ".mjb", ".mjz", ".xacro")
_NATIVE = {
    gymnasium_ids.NAMESPACE + gymnasium_ids.original_id(task): f"gymnasium-{task}"
    for task in registry.STOCK_TASKS["gymnasium"].split()
}


@overload
def make(what: E, /, random: Seed | None = None) -> E: ...
@overload
def make(what: object, /, random: Seed | None = None, **kwargs: object) -> Env: ...
def make(what: object, /, random: Seed | None = None, **kwargs: Any) -> Env:
    """Makes a `dm_env` environment that this package's wrappers, batches and tools all take.

    Args:
        what: A task's name ("walker-walk"), a model as for `pt.load_model`, a Gymnasium or
            PyBullet id, or an environment of Gymnasium, the old gym or `dm_env`. One of ours is
            returned as is.
        random: The seed of its episodes.
        kwargs: With a name, path or id: `backend`, and the task's keywords, `pt.load_model`'s or
            the library's.
    """
    if isinstance(what, str | os.PathLike):
        return adapt(find(what)(random=random, **kwargs))
    if files.is_in_memory(what):
        return adapt(load_model(what, random=random, **kwargs))
    if kwargs:
        raise TypeError(
            f"{', '.join(kwargs)} cannot be applied to an environment that exists already: "
            "pass keywords with a name, a path or an id"
        )
    env = _adapt(what)
    if random is not None:
        env.reseed(random)
    return env


def find(what: str | os.PathLike[str]) -> Factory[Env]:
    """The factory of a task's name, a model file or an id. It looks into neither of those."""
    name = os.fspath(what)
    name = _NATIVE.get(name.removeprefix("physics_tasks:"), name)
    if pair := domain_and_task(name):
        return registry.find(*pair)
    if isinstance(what, os.PathLike) or is_model_file(name):
        return Factory(name, functools.partial(load_model, what))
    if name in registry.DOMAINS:
        raise ValueError(f"name a task after {name}: {', '.join(registry.tasks_of(name))}")
    if not ids.is_id(name):
        known = map("-".join, registry.names())
        raise ValueError(
            f"{unknown('task', name, known)}. A model file (.xml, .urdf, "
            ".mako) or a Gymnasium id with its version (Hopper-v5) will also do"
        )
    return Factory(name, lambda random=None, **kwargs: make(ids.make(name, **kwargs), random))


def domain_and_task(name: str) -> tuple[str, str] | None:
    """Such as ("walker", "walk") for "walker-walk", or None if that is no registered task."""
    domains = (domain for domain in list(registry.DOMAINS) if name.startswith(f"{domain}-"))
    pairs = ((domain, name[len(domain) + 1 :]) for domain in domains)
    return next((pair for pair in pairs if pair[1] in registry.tasks_of(pair[0])), None)


def is_model_file(name: str) -> bool:
    """Whether a name has the suffix of a model file."""
    return Path(name).suffix.lower() in _MODEL_SUFFIXES


def _adapt(env: Any) -> Env:
    def has(*names: str) -> bool:
        return not isinstance(env, type) and all(hasattr(env, name) for name in names)

    is_gym = has("reset", "step", "action_space", "observation_space")
    # A gym wrapper may pass on the specs of a dm_env within it, and a dm_env may offer spaces.
    if has("reset", "step", "action_spec", "observation_spec") and (
        hasattr(type(env), "action_spec") or not is_gym
    ):
        is_ours = not isinstance(core_of(adapted := adapt(env)), AdaptedEnvironment)
        return adapted if is_ours else DmEnvironment(env)
    if not is_gym or callable(env.action_space):
        raise TypeError(
            "pt.make takes a task's name, a model file, a Gymnasium id, or one agent's environment "
            f"of Gymnasium, gym or dm_env; got {env!r}"
        )
    if hasattr(env, "single_action_space") or hasattr(env, "step_async"):
        raise TypeError(
            f"{type(env).__name__} holds many environments: give pt.make one, and then use pt.batch"
        )
    if _uses_bullet(chain(env)[-1]):
        from physics_tasks.adapters.foreign.bullet import BulletEnvironment

        return BulletEnvironment(env)
    return GymEnvironment(env)


def _uses_bullet(core: object) -> bool:
    """Whether it comes from one of Bullet's packages, or holds a client or a client's number."""
    return comes_from(core, "pybullet_envs") or (
        "pybullet" in sys.modules
        and any(
            type(value).__name__ == "BulletClient"
            or (type(value) is int and "client" in name.lower())
            for name, value in vars(core).items()
        )
    )
