"""The robots of MuJoCo Menagerie, through MuJoCo's own `mujoco-menagerie` package."""

import http.client
import urllib.error
import urllib.request
from pathlib import Path
from types import ModuleType

import mujoco

from physics_tasks.errors import needs_extra, unknown
from physics_tasks.models import files

__all__ = ["load", "names"]

_TIMEOUT = 4  # Seconds for the server to answer. Menagerie itself would keep trying for minutes.
_WAY_OUT = (
    "Connect once, and it is kept for later. Or copy its folder from "
    "https://github.com/google-deepmind/mujoco_menagerie into one of your own, and set "
    "MENAGERIE_ROOT to that"
)


def _menagerie() -> ModuleType:
    with needs_extra("robots"):
        import mujoco_menagerie
    return mujoco_menagerie


def names() -> list[str]:
    """Every robot's name. It downloads nothing."""
    return _menagerie().names()


def load(name: str, variant: str | None = None) -> mujoco.MjSpec:
    """A new spec of a robot, for `Scene.attach`. Each robot has a licence of its own.

    Its files come from the folder that `MENAGERIE_ROOT` names. Without that, they are downloaded on
    first use, and kept in Menagerie's cache.

    Args:
        name: One of `names()`, such as "unitree_go1".
        variant: Another of its model files, such as "g1_with_hands". "scene" is usually the robot
            on a floor, for `pt.load_model`.

    Raises:
        FileNotFoundError: If there is no copy of it, and none can be downloaded.
    """
    menagerie = _menagerie()
    if name not in (known := menagerie.names()):
        longer = [one for one in known if str(name).lower() in one.split("_")]
        raise ValueError(unknown("robot", name, known, nearest=next(iter(longer), None)))
    robot = menagerie.get(name)
    if variant is not None and variant not in robot.entry_names:
        raise ValueError(unknown(f"variant of {name}", variant, robot.entry_names))
    return files.load_spec(_folder(name) / robot.entry(variant or robot.default_model).file)


def scene_of(name: str) -> str | None:
    """The variant that shows a robot in its surroundings, if it has one."""
    return _menagerie().get(name).default_scene


def _folder(name: str) -> Path:
    menagerie = _menagerie()
    robot, cache = menagerie.get(name), menagerie.Cache()
    try:
        if not (cache.root or cache.is_cached(robot)):
            _require_answer(f"{cache.base_url}/{robot.asset}")
        return robot.path(cache)
    except (menagerie.MenagerieError, OSError, http.client.HTTPException) as error:
        way_out = "Put its folder there, or unset that to download it" if cache.root else _WAY_OUT
        raise FileNotFoundError(f"there is no copy of {name} ({error}). {way_out}") from None


def _require_answer(url: str) -> None:
    request = urllib.request.Request(url, method="HEAD")
    try:
        urllib.request.urlopen(request, timeout=_TIMEOUT).close()
    except urllib.error.HTTPError as error:  # An answer all the same. The download decides.
        error.close()
