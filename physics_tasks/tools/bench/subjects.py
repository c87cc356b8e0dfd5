"""What `bench` can time: all that the other commands take, and Menagerie's robots."""

import functools
import importlib.util
import itertools
from collections.abc import Sequence
from typing import Any

from physics_tasks import robots
from physics_tasks.adapters.make import make
from physics_tasks.environment.base import Env
from physics_tasks.environment.factory import Factory
from physics_tasks.suite import registry
from physics_tasks.tools import targets

_ROBOTS = ("unitree_go1", "unitree_h1", "boston_dynamics_spot", "franka_emika_panda", "aloha")


def find(words: Sequence[str]) -> list[Factory[Env]]:
    """As `targets.find_many`. A robot's name stands for its scene, and "robots" for five."""
    found: list[Factory[Env]] = []
    for are_robots, run in itertools.groupby(words, _names_robots):
        if are_robots:
            names = (name for word in run for name in (_ROBOTS if word == "robots" else [word]))
            found += (Factory(name, functools.partial(_in_scene, name)) for name in names)
        else:
            found += targets.find_many(list(run))
    return found


def _names_robots(word: str) -> bool:
    if word in registry.DOMAINS:
        return False
    has_extra = importlib.util.find_spec("mujoco_menagerie") is not None
    return word == "robots" or (has_extra and word in robots.names())


def _in_scene(name: str, **options: Any) -> Env:
    return make(robots.load(name, robots.scene_of(name)), **options)
