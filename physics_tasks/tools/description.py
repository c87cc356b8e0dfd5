"""What `physics-tasks info` tells of an environment."""

import dataclasses
import inspect
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from dm_env import specs

from physics_tasks.physics.action_specs import action_names


def _leaves(spec: Any, name: str = "") -> Iterator[tuple[str, specs.Array]]:
    if isinstance(spec, specs.Array):
        yield name, spec
        return
    for key, part in spec.items() if isinstance(spec, Mapping) else enumerate(spec):
        yield from _leaves(part, f"{name}/{key}" if name else str(key))


def _actions(env: Any) -> Iterator[dict[str, Any]]:
    for prefix, spec in _leaves(env.action_spec()):
        bounds = [
            np.broadcast_to(np.asarray(getattr(spec, side, None)), spec.shape).ravel().tolist()
            for side in ("minimum", "maximum")
        ]
        for name, low, high in zip(action_names(spec), *bounds, strict=True):
            yield {"name": f"{prefix}/{name}" if prefix else name, "minimum": low, "maximum": high}


def describe(env: Any) -> dict[str, Any]:
    """The task's docstring and settings, its named actions, its observations and its timing."""
    task, limit, interval = env.task, env.step_limit, env.control_timestep()
    fields = dataclasses.fields(task) if dataclasses.is_dataclass(task) else ()
    settings = {field.name: getattr(task, field.name) for field in fields}
    return {
        "description": inspect.cleandoc(type(task).__doc__ or ""),
        "settings": {k: v for k, v in settings.items() if isinstance(v, bool | int | float | str)},
        "actions": list(_actions(env)),
        "observations": [
            {"name": name or "observation", "shape": spec.shape, "dtype": spec.dtype.name}
            for name, spec in _leaves(env.observation_spec())
        ],
        "physics_timestep": env.physics.timestep(),
        "control_timestep": interval,
        "episode_steps": None if math.isinf(limit) else limit,
    }
