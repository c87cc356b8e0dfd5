"""Policies: functions from a time step to an action, with the batch axis if it has one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from physics_tasks.arrays import Array
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.errors import unknown
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.planning.planner import Planner
from physics_tasks.tools import user_code
from physics_tasks.tree import Tree, map_leaves

Policy = Callable[[dm_env.TimeStep], Tree]


class UniformActions:
    """Draws actions uniformly within a spec, which may be discrete or a structure of specs."""

    def __init__(self, spec: Tree, seed: int | None = None) -> None:
        self._random = np.random.default_rng(seed)
        self._samplers = map_leaves(self._sampler, spec)

    def _sampler(self, spec: specs.Array) -> Callable[[tuple[int, ...]], np.ndarray]:
        low, high = usable_bounds(spec)
        continuous = spec.dtype.kind == "f"
        span = high - low + (not continuous)

        def sample(leading: tuple[int, ...]) -> np.ndarray:
            drawn = low + span * self._random.random(leading + spec.shape)
            return (drawn if continuous else np.floor(drawn)).astype(spec.dtype, copy=False)

        return sample

    def draw(self, *leading: int) -> Tree:
        """An action, or an array of them with these axes in front."""
        return map_leaves(lambda sample: sample(leading), self._samplers)


def is_network(name: object) -> bool:
    """Whether a policy is the path of an ONNX file."""
    return isinstance(name, str | os.PathLike) and Path(name).suffix.lower() == ".onnx"


def make_policy(
    name: str | bytes,
    env: EnvLike,
    seed: Array = None,
    num_threads: int | None = None,
    **options: Any,
) -> Policy:
    """A policy for one environment or many.

    `name` is "random", "zero", "plan", "module:function", or an ONNX file's path or its bytes.
    `options` are the `Planner`'s. Those that are None are left out. Only it uses `num_threads`.
    """
    options = {key: value for key, value in options.items() if value is not None}
    if name == "plan":
        return Planner(env, seed, num_threads=num_threads, **options)
    if options:
        given = " or ".join(options)
        raise ValueError(f"only the policy 'plan' takes {given}, and this is {name!r}")
    if isinstance(name, bytes) or is_network(name):
        from physics_tasks.tools.onnx_policy import OnnxPolicy

        return OnnxPolicy(name, env)
    spec, shape = env.action_spec(), adapt(env).batch_shape
    if name == "random":
        actions = UniformActions(spec, seed)
        return lambda time_step: actions.draw(*shape)
    if name == "zero":
        zero = map_leaves(lambda s: np.zeros(shape + s.shape).clip(*usable_bounds(s)), spec)
        return lambda time_step: zero
    if ":" not in name:
        raise ValueError(
            unknown("policy", name, ["random", "zero", "plan", "module:function", "FILE.onnx"])
        )
    return user_code.find_function(name)
