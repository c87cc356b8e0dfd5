"""Makes the environment that an id names, in Gymnasium, its Bullet package or the old gym."""

import contextlib
import functools
import importlib
import importlib.util
import re
import sys
import types

from physics_tasks.adapters.foreign.gym_env import GymEnv
from physics_tasks.errors import needs_extra, unknown

_VERSION = re.compile(r"-v\d+$")
# The ids of the pybullet wheel that pybullet_envs_gymnasium has not taken over.
_OLD_BULLET = re.compile(r"(CartPole\w*Bullet|Kuka|Minitaur|Racecar|HumanoidDeepMimic)\w*-v\d+")
_OLD_GYM = 'pip install gym==0.23.1 "setuptools<80" pybullet'


def is_id(name: str) -> bool:
    """Whether a name ends in a version, or is registered without one."""
    return bool(_VERSION.search(name)) or (
        "gymnasium" in sys.modules and _registers("gymnasium", name)
    )


def make(name: str, **kwargs: object) -> GymEnv:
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


def _library_of(name: str) -> types.ModuleType:
    """Imports whatever registers the id. The old gym gets only what Gymnasium does not have."""
    if name.startswith("physics_tasks/"):
        importlib.import_module("physics_tasks.adapters.gymnasium")
    if _registers("gymnasium", name):
        return sys.modules["gymnasium"]
    if _OLD_BULLET.fullmatch(name):
        _import_old_bullet(name)
    elif "Bullet" in name and (
        importlib.util.find_spec("pybullet_envs_gymnasium") or not _registers("gym", name)
    ):
        with needs_extra("bullet"):
            import pybullet_envs_gymnasium  # noqa: F401 - It registers its ids.
    for library in ("gymnasium", "gym"):
        if _registers(library, name):
            return sys.modules[library]
    with needs_extra("gymnasium"):
        import gymnasium
    raise ValueError(unknown("Gymnasium id", name, gymnasium.registry))


def _registers(library: str, name: str) -> bool:
    """Whether a library is installed and knows an id, which may lack its version."""
    if not importlib.util.find_spec(library):
        return False
    registry = importlib.import_module(library).envs.registry
    known = getattr(registry, "env_specs", registry)
    return any(name in (key, _VERSION.sub("", key)) for key in known)


def _import_old_bullet(name: str) -> None:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Kuka prints its folder.
            import pybullet_envs.bullet  # noqa: F401 - It registers its ids.
    except (ImportError, AttributeError) as error:  # The latter on gym 0.26.
        raise ImportError(f"{name} needs the old gym ({error}): run {_OLD_GYM}") from error
