"""Makes the environment that an id names, in Gymnasium, its Bullet package or the old gym."""

import contextlib
import functools
import importlib
import importlib.util
import re
import sys
from typing import Any

from physics_tasks.errors import needs_extra, unknown

_VERSION = re.compile(r"-v\d+$")
# The ids of the pybullet wheel that pybullet_envs_gymnasium has not taken over.
_OLD_BULLET = re.compile(r"(CartPole\w*Bullet|Kuka|Minitaur|Racecar|HumanoidDeepMimic)\w*-v\d+")
_OLD_GYM = 'pip install gym==0.23.1 "setuptools<80" pybullet'


def is_id(name: str) -> bool:
    """Whether a name ends in a version, or is registered without one."""
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    return bool(_VERSION.search(name)) or name in {_VERSION.sub("", key) for key in registry}


def make(name: str, **kwargs: Any) -> Any:
    """What the library's own `make` returns. As there, "module:Id-v0" imports the module first."""
    module, _, name = name.rpartition(":")
    if module:
        importlib.import_module(module)
    library = _library_of(name)
    if "Bullet" not in name and not _OLD_BULLET.fullmatch(name):
        return library.make(name, **kwargs)
    with needs_extra("bullet"):
        from physics_tasks.adapters.foreign import bullet
    return bullet.construct(functools.partial(library.make, name, **kwargs))


def _library_of(name: str) -> Any:
    """Imports whatever registers the id, and returns `gymnasium` or `gym`."""
    for library in ("gymnasium", "gym"):
        if name in _ids(sys.modules.get(library)):
            return sys.modules[library]
    if _OLD_BULLET.fullmatch(name):
        gym = _old_gym_with_bullet(name)
        return _checked(gym, name)
    if "Bullet" in name:
        with needs_extra("bullet"):
            import pybullet_envs_gymnasium  # noqa: F401 - It registers its ids.
    elif name.startswith("physics_tasks/"):
        importlib.import_module("physics_tasks.adapters.gymnasium")
    elif not importlib.util.find_spec("gymnasium") and importlib.util.find_spec("gym"):
        return _checked(importlib.import_module("gym"), name)
    with needs_extra("gymnasium"):
        import gymnasium
    return _checked(gymnasium, name)


def _ids(library: Any) -> list[str]:
    registry = getattr(getattr(library, "envs", None), "registry", {})
    return list(getattr(registry, "env_specs", registry))


def _checked(library: Any, name: str) -> Any:
    known = _ids(library)
    if name not in known and name not in {_VERSION.sub("", key) for key in known}:
        raise ValueError(unknown(f"{library.__name__} id", name, known))
    return library


def _old_gym_with_bullet(name: str) -> Any:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Kuka prints its folder.
            import gym
            import pybullet_envs.bullet  # noqa: F401 - It registers its ids.
    except (ImportError, AttributeError) as error:  # The latter on gym 0.26.
        raise ImportError(f"{name} needs the old gym ({error}): run {_OLD_GYM}") from error
    return gym
