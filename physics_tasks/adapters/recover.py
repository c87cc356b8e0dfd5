"""Rebuilds the environment of a collected dataset.

Datasets store the name of `make_env` and its arguments, so neither may ever change.
"""

from collections.abc import Mapping
from typing import Any

from physics_tasks.adapters.make import make
from physics_tasks.wrappers import pixels as pixels_wrapper


def load(name: str, kwargs: Mapping[str, Any], pixels: Mapping[str, Any] | None) -> Any:
    """The environment that `pt.make` gives, with a picture in its observation if asked."""
    env = make(name, random=0, **kwargs)  # Each episode reseeds it.
    if pixels is None:
        return env
    return pixels_wrapper.Wrapper(env, pixels_only=False, render_kwargs=pixels)


def make_env(
    name: str,
    kwargs: Mapping[str, Any],
    pixels: Mapping[str, Any] | None,
    **options: Any,
) -> Any:
    """The same behind Gymnasium's interface, with the options of `to_gymnasium`."""
    from physics_tasks.adapters.gymnasium import to_gymnasium

    return to_gymnasium(load(name, kwargs, pixels), **options)
