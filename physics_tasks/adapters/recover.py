"""Rebuilds the environment of a collected dataset.

Datasets store the name of `make_env` and its arguments, so neither may ever change.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from physics_tasks.adapters.make import is_model_file, make
from physics_tasks.adapters.model_physics import ModelPhysics
from physics_tasks.environment.base import Env, core_of
from physics_tasks.wrappers import pixels as pixels_wrapper

if TYPE_CHECKING:
    import gymnasium


def with_pixels(env: Env, view: Mapping[str, object] | None) -> Env:
    """The environment, with a picture in its observation if there is a view."""
    return env if view is None else pixels_wrapper.Wrapper(env, False, view)


def recipe_kwargs(name: str, kwargs: Mapping[str, object], env: Env) -> dict[str, object]:
    """The keywords to store. Those of a model file name its keyframe, or else it has none."""
    if not is_model_file(name):
        return dict(kwargs)
    keyframe = cast(ModelPhysics, core_of(env).physics).keyframe
    others = {key: value for key, value in kwargs.items() if key != "keyframe"}
    return others if keyframe is None else others | {"keyframe": keyframe}


def make_env(
    name: str, kwargs: Mapping[str, object], pixels: Mapping[str, object] | None, **options: Any
) -> "gymnasium.Env":
    """What `pt.make` gives, behind Gymnasium's interface, with the options of `to_gymnasium`."""
    from physics_tasks.adapters.gymnasium import to_gymnasium

    kwargs = {"keyframe": False, **kwargs} if is_model_file(name) else kwargs
    return to_gymnasium(with_pixels(make(name, random=0, **kwargs), pixels), **options)
