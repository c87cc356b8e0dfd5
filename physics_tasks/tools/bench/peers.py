"""The other libraries that run the Control Suite. Each is imported only here, when asked for."""

import importlib
import warnings
from types import ModuleType

import dm_env

from physics_tasks.adapters.make import domain_and_task
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.models import log


def optional_module(name: str) -> ModuleType | None:
    """The module, or None if it is missing or, as after `pip install --no-deps`, incomplete."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GLFW's, about the display.
            return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


def dm_control_env(target: Factory[Env], seed: int) -> dm_env.Environment | None:
    """dm_control's environment for the task, or None."""
    pair = domain_and_task(target.name)
    if pair is None or (suite := optional_module("dm_control.suite")) is None:
        return None
    if pair not in suite.ALL_TASKS:
        return None
    with log.ignoring("settotalmass"):
        env = suite.load(*pair, {"random": seed})
    if target.name == "quadruped-escape":  # Spares it an upload to OpenGL at each reset.
        env.physics.__class__ = type("Physics", (type(env.physics),), {"contexts": None})
    return env


def envpool_envs(
    target: Factory[Env], num_envs: int, num_threads: int, seed: int
) -> dm_env.Environment | None:
    """EnvPool's synchronous batch for the task, or None."""
    pair = domain_and_task(target.name)
    if pair is None or (envpool := optional_module("envpool")) is None:
        return None
    wanted = f"{pair[0]}{pair[1]}-v1".replace("_", "").lower()
    for name in envpool.list_all_envs():
        if name.lower() == wanted:
            return envpool.make_dm(name, num_envs=num_envs, num_threads=num_threads, seed=seed)
    return None
