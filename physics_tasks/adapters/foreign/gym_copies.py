"""Copies and pickles a stack of Gymnasium wrappers whose innermost environment needs help."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from physics_tasks.physics.pickling import Portable


@dataclasses.dataclass(eq=False)
class Recipe:
    """Whoever unpickles or deep-copies this gets `build(*arguments)` in its place."""

    build: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.build, self.arguments


def chain(env: Any) -> list[Any]:
    """The wrappers, outermost first, and then the environment within them."""
    inner = vars(env).get("env")
    return [env, *chain(inner)] if hasattr(inner, "action_space") else [env]


def around(env: Any, core: Any) -> Any:
    """Shallow copies of `env`'s wrappers, around another core."""
    for wrapper in reversed(chain(env)[:-1]):
        outer = object.__new__(type(wrapper))
        vars(outer).update(vars(wrapper), env=core)
        core = outer
    return core


def mujoco_copy(core: Any) -> Recipe:
    """Gymnasium's own copy of a `MujocoEnv` loses the episode and every edit to the model."""
    renderer = copy.copy(core.mujoco_renderer)
    vars(renderer).update(
        model=None, data=None, viewer=None, _viewers={}
    )  # OpenGL contexts are not copied.
    state = vars(core) | {"model": None, "data": Portable(core.data), "mujoco_renderer": renderer}
    return Recipe(_revive_mujoco, (type(core), state))


def _revive_mujoco(kind: type, state: dict[str, Any]) -> Any:
    core: Any = object.__new__(kind)
    vars(core).update(state)
    core.mujoco_renderer.data = core.data
    core.model = core.mujoco_renderer.model = core.data.model  # A copy of the data brings its own.
    return core
