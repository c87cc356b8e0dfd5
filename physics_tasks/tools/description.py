"""What `physics-tasks info` tells of an environment."""

import dataclasses
import inspect
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from dm_env import specs

from physics_tasks.adapters.foreign import gym_copies
from physics_tasks.environment import layers
from physics_tasks.environment.observations import leaves
from physics_tasks.physics.action_specs import action_names


def _bounds(spec: specs.Array, side: str) -> list[float | None]:
    """None stands for no bound, since JSON has no infinity."""
    bounds = np.broadcast_to(getattr(spec, side, math.inf), spec.shape).ravel().tolist()
    return [bound if math.isfinite(bound) else None for bound in bounds]


def _actions(env: Any) -> Iterator[dict[str, Any]]:
    for prefix, spec in leaves(env.action_spec()):
        lows, highs = _bounds(spec, "minimum"), _bounds(spec, "maximum")
        for name, low, high in zip(action_names(spec), lows, highs, strict=True):
            yield {"name": f"{prefix}/{name}" if prefix else name, "minimum": low, "maximum": high}


def _summary(env: Any) -> str:
    if hasattr(env, "task"):
        return inspect.cleandoc(getattr(env.task, "description", "") or env.task.__doc__ or "")
    # A foreign environment's docstring is a whole manual page: take its first paragraph of prose.
    paragraphs = inspect.cleandoc(gym_copies.chain(env.source)[-1].__doc__ or "").split("\n\n")
    prose = ([line for line in p.splitlines() if not line.startswith("#")] for p in paragraphs)
    return "\n".join(next(filter(None, prose), []))


def describe(env: Any) -> dict[str, Any]:
    """The task's description and settings, its named actions, its observations and its timing.

    What a foreign environment does not state is None.
    """
    task, limit = getattr(env, "task", None), env.step_limit
    fields = dataclasses.fields(task) if dataclasses.is_dataclass(task) else ()
    settings = {f.name: getattr(task, f.name) for f in fields if f.name != "description"}
    return {
        "description": _summary(env),
        "settings": {k: v for k, v in settings.items() if isinstance(v, bool | int | float | str)},
        "actions": list(_actions(env)),
        "observations": [
            {"name": name or "observation", "shape": spec.shape, "dtype": spec.dtype.name}
            for name, spec in leaves(env.observation_spec())
        ],
        "physics_timestep": env.physics.timestep() if hasattr(env, "physics") else None,
        "control_timestep": layers.control_timestep(env) or None,
        "episode_steps": None if math.isinf(limit) else limit,
    }
