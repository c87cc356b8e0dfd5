"""Copies and pickles a stack of Gymnasium wrappers whose innermost environment needs help."""

from typing import Any, Protocol, SupportsFloat

from physics_tasks import copies, objects
from physics_tasks.backends.pickling import portable


class GymEnv(Protocol):
    """What the environments and wrappers of Gymnasium and of the old gym have in common."""

    action_space: object
    observation_space: object
    render_mode: str | None  # Only Gymnasium's have it.

    def reset(self, *, seed: int = ...) -> object: ...

    def step(self, action: object) -> "Step": ...


# The old gym has one flag for the end, and Gymnasium two.
Step = tuple[object, SupportsFloat, *tuple[bool, ...], dict[str, object]]


def chain(env: GymEnv) -> list[GymEnv]:
    """The wrappers, outermost first, and then the environment within them."""
    is_wrapper = hasattr(vars(env).get("env"), "action_space")
    return [env, *chain(vars(env)["env"])] if is_wrapper else [env]


def around(env: GymEnv, core: object) -> object:
    """Shallow copies of `env`'s wrappers, around another core."""
    for wrapper in reversed(chain(env)[:-1]):
        core = objects.shallow_copy(wrapper, env=core)
    return core


def mujoco_proxy(core: GymEnv) -> copies.Proxy:
    """Gymnasium's own copy of a `MujocoEnv` loses the episode and every edit to the model."""
    state = vars(core) | {"model": None, "data": portable(vars(core)["data"])}
    state["mujoco_renderer"] = objects.shallow_copy(  # OpenGL contexts are not copied.
        state["mujoco_renderer"], model=None, data=None, viewer=None, _viewers={}
    )
    return copies.Proxy(lambda: (_revive_mujoco, (type(core), state)))


def _revive_mujoco(kind: type[GymEnv], state: dict[str, Any]) -> GymEnv:
    core, data = object.__new__(kind), state["data"]  # A copy of the data brings its own model.
    vars(core).update(state, model=data.model)
    vars(state["mujoco_renderer"]).update(model=data.model, data=data)
    return core
