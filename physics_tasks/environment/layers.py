"""Seeds, draws, saves and restores an environment through its wrappers, whoever wrote them.

A wrapper keeps the environment inside it as `_env`, `env` or `_environment`.
"""

import abc
import contextlib
import dataclasses
import inspect
from typing import Any

import dm_env
import mujoco
import numpy as np

from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.single import Environment, task_seed
from physics_tasks.errors import type_name
from physics_tasks.seeds import Seeds, as_seed, stream_seed
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.snapshot import Record, Snapshot, check_type

_INNER = ("_env", "env", "_environment")


class Layer(dm_env.Environment):
    """A wrapper that works on one environment or a batch, and knows its state row by row."""

    @abc.abstractmethod
    def around(self, env: Any) -> "Layer":
        """A wrapper with the same settings around another environment."""

    def on_seed(self, seeds: list[int], rows: np.ndarray) -> None:
        """Restarts any random streams of the rows in a mask."""

    def row_state(self) -> dict[str, np.ndarray]:
        """The wrapper's state, as arrays with a row (or a single one) in front."""
        return {}

    def set_row_state(self, state: dict[str, np.ndarray]) -> None:
        """Takes back what `row_state` gave."""


def unwrap(env: Any) -> tuple[list[Any], Any]:
    """The wrappers, outermost first, and the environment within them."""
    wrappers = []
    while not isinstance(env, Environment | BatchEnvironment):
        # Not through __getattr__, with which a wrapper answers for the layers within it.
        found = (inspect.getattr_static(env, name, None) and getattr(env, name) for name in _INNER)
        inner = next((candidate for candidate in found if hasattr(candidate, "step")), None)
        if inner is None:
            break
        wrappers.append(env)
        env = inner
    return wrappers, env


def batch_shape(env: Any) -> tuple[int, ...]:
    """`(num_envs,)` for a batch, wrapped or not, and `()` for one environment."""
    _, core = unwrap(env)
    return (core.num_envs,) if isinstance(core, BatchEnvironment) else ()


def control_timestep(env: Any) -> float:
    """The seconds between actions, from the outermost layer that states them, or else 0."""
    wrappers, core = unwrap(env)
    for layer in (*wrappers, core):
        with contextlib.suppress(AttributeError):  # Another library's may not pass it on.
            return float(layer.control_timestep())
    looped = isinstance(core, BatchEnvironment) and getattr(core, "rows", None)
    return control_timestep(looped[0]) if looped else 0.0


def model_of(source: Any) -> mujoco.MjModel | None:
    """The model of a physics, an environment or a batch, or None if it does not run on MuJoCo."""
    _, core = unwrap(source)
    if isinstance(core, BatchEnvironment) and hasattr(core, "rows"):
        return model_of(core.rows[0])
    physics = getattr(core, "physics", core)
    return getattr(getattr(physics, "model", None), "ptr", None)


def default_camera(source: Any) -> int:
    """Camera 0, which usually follows the robot, or the free camera if there is none."""
    return 0 if getattr(model_of(source), "ncam", 0) else -1


def known_seeds(env: Any) -> list[int]:
    """A number for each row (or the single one) that follows from its seed, and draws nothing."""
    _, core = unwrap(env)
    if isinstance(core, BatchEnvironment):
        return core.seeds
    if isinstance(core, Environment):
        return [task_seed(core.task)]
    return [stream_seed(next(iter(_streams(core)), None))]


def seeded_with(env: Any) -> int | None:
    """A seed that follows from one environment's, or None if it is known to have none."""
    _, core = unwrap(env)
    owner = core.task if isinstance(core, Environment) else core
    return owner.seeded_with if hasattr(owner, "seeded_with") else known_seeds(core)[0]


def _streams(layer: Any) -> list[np.random.RandomState]:
    owners = (layer, getattr(layer, "__dict__", {}).get("_task"))
    values = (value for owner in owners for value in getattr(owner, "__dict__", {}).values())
    return [value for value in values if isinstance(value, np.random.RandomState)]


def reseed(env: Any, seed: Seeds, mask: Any = None) -> None:
    """Seeds the environment and its wrappers. Other people's are seeded by their `RandomState`s."""
    wrappers, core = unwrap(env)
    if isinstance(core, BatchEnvironment):
        core.reseed(seed, mask)
        seeds = core.seeds
    elif isinstance(core, Environment):
        core.reseed(seed)  # type: ignore[arg-type]
        seeds = known_seeds(core)
    else:
        seeds = [as_seed(seed)]
        if hasattr(core, "reseed"):
            core.reseed(seeds[0])
        else:
            for stream in _streams(core):
                stream.seed(seeds[0])
    rows = np.ones(len(seeds), bool) if mask is None else np.asarray(mask)
    for depth, wrapper in enumerate(reversed(wrappers)):
        if isinstance(wrapper, Layer):
            wrapper.on_seed(seeds, rows)
        elif mask is None:
            for stream in _streams(wrapper):
                stream.seed([depth, *seeds])


def render(env: Any, *args: Any, **kwargs: Any) -> np.ndarray:
    """The picture of any environment or batch. The arguments are `Physics.render`'s."""
    _, core = unwrap(env)
    if hasattr(core, "render"):
        return core.render(*args, **kwargs)
    if not hasattr(core, "physics"):
        raise TypeError(f"a {type(core).__name__} has neither render() nor a physics to draw")
    from physics_tasks import render as rendering

    return rendering.render(core.physics, *args, **kwargs)


def _split(env: Any) -> tuple[list[Any], Environment | BatchEnvironment]:
    wrappers, core = unwrap(env)
    if not isinstance(core, Environment | BatchEnvironment):
        raise NotImplementedError(
            f"snapshots need a physics_tasks environment, and this is a {type_name(core)}"
        )
    return wrappers, core


def _name(wrapper: object) -> str:
    kind = type(wrapper)
    return f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"


def snapshot(env: Any) -> Snapshot:
    """A snapshot of the environment, with the state of its wrappers."""
    wrappers, core = _split(env)
    taken = core.snapshot()
    for wrapper in reversed(wrappers):
        states: list[Record]
        if isinstance(wrapper, Layer):
            arrays = {name: array.copy() for name, array in wrapper.row_state().items()}
            states = [{k: v[row, ...] for k, v in arrays.items()} for row in range(len(taken.rows))]
        elif taken.batched:
            taken.shared.append(encoding.capture(wrapper, _INNER))
            states = [{}] * len(taken.rows)
        else:
            states = [encoding.capture(wrapper, _INNER)]
        for record, state in zip(taken.rows, states, strict=True):
            record.setdefault("wrappers", []).append([_name(wrapper), state])
    return taken


def restore(env: Any, saved: Snapshot) -> None:
    """Restores the environment and its wrappers, which must be those of the snapshot."""
    check_type(saved)
    wrappers, core = _split(env)
    batched = isinstance(core, BatchEnvironment)
    records = saved.rows_for(getattr(core, "num_envs", None))
    stacks = [record.get("wrappers", []) for record in records]
    depth = len(stacks[0]) - len(wrappers)  # The rows of a looped batch have wrappers of their own.
    theirs, ours = [name for name, _ in stacks[0]], [_name(w) for w in reversed(wrappers)]
    if depth < 0 or theirs[depth:] != ours or (depth and not batched):
        raise ValueError(f"the snapshot has the wrappers {theirs}, and this environment has {ours}")
    foreign = [wrapper for wrapper in reversed(wrappers) if not isinstance(wrapper, Layer)]
    if len(saved.shared) != (len(foreign) if batched else 0):
        raise ValueError("another library's wrapper cannot pass its state between batch and row")

    inner = [record | {"wrappers": record.get("wrappers", [])[:depth]} for record in saved.rows]
    core.restore(dataclasses.replace(saved, rows=inner, shared=[]))
    shared = iter(saved.shared)
    for i, wrapper in enumerate(reversed(wrappers), depth):
        states = [stack[i][1] for stack in stacks]
        if isinstance(wrapper, Layer):
            wrapper.set_row_state({k: np.stack([state[k] for state in states]) for k in states[0]})
        else:
            decoding.restore(wrapper, next(shared) if batched else states[0], _INNER)
