"""What `physics-tasks info` tells of an environment."""

import dataclasses
import inspect
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from dm_env import specs

from physics_tasks.compose.task import ComposedTask
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import Core, Env, core_of, step_seconds
from physics_tasks.environment.single import Environment
from physics_tasks.physics.action_specs import action_names
from physics_tasks.tree import leaves


def _bounds(spec: specs.Array, side: str) -> list[float | None]:
    """None stands for no bound, since JSON has no infinity."""
    bounds = np.broadcast_to(getattr(spec, side, math.inf), spec.shape).ravel().tolist()
    return [bound if math.isfinite(bound) else None for bound in bounds]


def _actions(env: Env) -> Iterator[dict[str, object]]:
    for prefix, spec in leaves(env.action_spec()):
        lows, highs = _bounds(spec, "minimum"), _bounds(spec, "maximum")
        for name, low, high in zip(action_names(spec), lows, highs, strict=True):
            yield {"name": f"{prefix}/{name}" if prefix else name, "minimum": low, "maximum": high}


def task_text(env: Core) -> str:
    """What the task says of itself, or nothing if its docstring tells no goal."""
    if isinstance(env, Environment):
        task = env.task
        own = getattr(task, "description", None)
        text = inspect.cleandoc(own if own and isinstance(own, str) else task.__doc__ or "")
        is_signature = text.startswith(f"{type(task).__name__}(")  # A dataclass's default.
        return "" if is_signature or text == inspect.getdoc(ComposedTask) else text
    # A foreign environment's docstring is a whole manual page: take its first paragraph of prose.
    paragraphs = inspect.cleandoc(env.defined_by.__doc__ or "").split("\n\n")
    prose = ([line for line in p.splitlines() if not line.startswith("#")] for p in paragraphs)
    return "\n".join(next(filter(None, prose), []))


def describe(given: EnvLike) -> dict[str, Any]:
    """The task's description and settings, its named actions, its observations and its timing.

    What a foreign environment does not state is None.
    """
    core = core_of(env := adapt(given))
    task = core.defined_by if isinstance(core, Environment) else None
    fields = dataclasses.fields(task) if dataclasses.is_dataclass(task) else ()
    settings = {f.name: getattr(task, f.name) for f in fields if f.name != "description"}
    return {
        "description": task_text(core),
        "settings": {k: v for k, v in settings.items() if isinstance(v, bool | int | float | str)},
        "actions": list(_actions(env)),
        "observations": [
            {"name": name or "observation", "shape": spec.shape, "dtype": spec.dtype.name}
            for name, spec in leaves(env.observation_spec())
        ],
        "physics_timestep": env.physics.timestep() if core.mujoco_model else None,
        "control_timestep": step_seconds(env),
        "episode_steps": None if math.isinf(env.step_limit) else env.step_limit,
    }
