"""Gives other libraries' `dm_env` environments and wrappers the interface of `Env`, on entry.

All that has to be guessed about them is guessed here. A wrapper keeps the environment inside it as
`_env`, `env` or `_environment`, and random streams are the `RandomState`s among attributes.
"""

import contextlib
import inspect
import math
from collections.abc import Sequence
from typing import Any, NoReturn, Self, TypeAlias

import dm_env
import mujoco
import numpy as np

from physics_tasks import backends, copies, objects
from physics_tasks.environment.base import Core, Env
from physics_tasks.environment.layer import Forwarding, Layer, default_key, layers_of
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import Seed, as_seed, stream_seed
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.leaves import Record
from physics_tasks.tree import Tree

EnvLike: TypeAlias = Env | dm_env.Environment  # Ours, or any other with the methods of `dm_env`.

_INNER = ("_env", "env", "_environment")


def is_environment(value: object) -> bool:
    """Whether `adapt` takes it. A class or a physics has the same methods, and is none."""
    has_methods = hasattr(value, "action_spec") and hasattr(value, "reset")
    return has_methods and not isinstance(value, type | Physics)


def adapt(env: EnvLike, taker: str = "this") -> Env:
    """Any environment as an `Env`. It behaves as before, and one of ours is returned as it is."""
    if isinstance(env, Env):
        return env
    if not is_environment(env):
        raise TypeError(
            f"{taker} takes a dm_env environment or a batch, got {env!r}: load it with suite.load "
            "or pt.make"
        )
    *wrappers, core = unwrap(env)
    adapted = core if isinstance(core, Env) else AdaptedEnvironment(core)
    for wrapper in reversed(wrappers):
        adapted = AdaptedWrapper(wrapper, adapted)
    return adapted


def unwrap(env: EnvLike) -> list[EnvLike]:
    """Another library's wrappers, outermost first, and then the environment within them."""
    # Not through __getattr__, with which a wrapper answers for the layers within it.
    found = (inspect.getattr_static(env, name, None) and getattr(env, name) for name in _INNER)
    inner = None if isinstance(env, Env) else next((x for x in found if hasattr(x, "step")), None)
    return [env] if inner is None else [env, *unwrap(inner)]


def _streams(env: object) -> list[np.random.RandomState]:
    owners = (env, objects.attributes(env).get("_task"))
    values = (value for owner in owners for value in objects.attributes(owner).values())
    return [value for value in values if isinstance(value, np.random.RandomState)]


class _Adapter(Forwarding):
    """A program that sets an attribute means the object within."""

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._env, name, value)


class AdaptedWrapper(_Adapter, Layer):
    """Another library's wrapper. Its attributes are its state."""

    knows_rows = False

    def __init__(self, wrapper: dm_env.Environment, inner: Env) -> None:
        vars(self).update(inner_env=inner, _env=wrapper, batch_shape=inner.batch_shape)
        vars(self).update(snapshot_key=default_key(type(wrapper)))

    def step(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._env.step(*args, **kwargs)

    def render(self, *args: Any, **kwargs: Any) -> Tree:
        drawer = self._env if hasattr(type(self._env), "render") else self.inner_env
        return drawer.render(*args, **kwargs)

    def control_timestep(self) -> float:
        with contextlib.suppress(AttributeError):
            return self._env.control_timestep()
        return self.inner_env.control_timestep()

    def on_seed(self, seeds: list[int], rows: np.ndarray) -> None:
        for stream in _streams(self._env) if rows.all() else ():
            stream.seed([len(layers_of(self.inner_env)), *seeds])

    def save_state(self) -> Sequence[Record]:
        return [encoding.capture(self._env, _INNER)]

    def load_state(self, records: Sequence[Record]) -> None:
        decoding.restore(self._env, records[0], _INNER)

    def __deepcopy__(self, memo: copies.Memo) -> Self:
        """`copy.deepcopy` would ask the wrapper for this method, and get that of what it wraps."""
        other = memo[id(self)] = object.__new__(type(self))
        vars(other).update(copies.deep_copy(vars(self), memo))
        return other


class ForeignCore(Core):
    """An environment of any other library."""

    @property
    def backend(self) -> str | None:
        return None if self.mujoco_model is None else backends.DEFAULT

    def snapshot(self) -> NoReturn:
        raise NotImplementedError(
            f"snapshots need a physics_tasks environment. {self.name} belongs to another library, "
            "which offers no exact snapshots: replay its seed and actions"
        )

    def restore(self, snapshot: object) -> NoReturn:
        self.snapshot()


class AdaptedEnvironment(_Adapter, ForeignCore):
    """Another library's `dm_env` environment, such as dm_control's."""

    def __init__(self, env: dm_env.Environment) -> None:
        vars(self).update(_env=env, _given_seed=None)

    @property
    def info(self) -> dict[str, Tree]:
        return getattr(self._env, "info", {})

    @property
    def step_limit(self) -> float:
        return getattr(self._env, "step_limit", math.inf)

    @property
    def known_seeds(self) -> list[int]:
        return [stream_seed(next(iter(_streams(self._env)), None))]

    @property
    def seeded_with(self) -> int:
        return self.known_seeds[0] if self._given_seed is None else self._given_seed

    @property
    def defined_by(self) -> object:
        return getattr(self._env, "task", None) or self._env

    @property
    def mujoco_model(self) -> mujoco.MjModel | None:
        return getattr(getattr(getattr(self._env, "physics", None), "model", None), "ptr", None)

    def reseed(self, seed: Seed) -> None:
        vars(self).update(_given_seed=as_seed(seed))
        if hasattr(self._env, "reseed"):
            self._env.reseed(self._given_seed)
        else:
            for stream in _streams(self._env):
                stream.seed(self._given_seed)

    def reset(self, seed: Seed | None = None) -> dm_env.TimeStep:
        if seed is not None:
            self.reseed(seed)
        return self._env.reset()

    def step(self, action: Tree) -> dm_env.TimeStep:
        return self._env.step(action)

    def control_timestep(self) -> float:
        return self._env.control_timestep()

    def render(self, *args: Any, **kwargs: Any) -> Tree:
        if hasattr(self._env, "render"):
            return self._env.render(*args, **kwargs)
        if not hasattr(self._env, "physics"):
            kind = type(self._env).__name__
            raise TypeError(f"a {kind} has neither render() nor a physics to draw")
        from physics_tasks import render  # Slow to import.

        return render.render(self._env.physics, *args, **kwargs)


def is_physics_error(error: RuntimeError) -> bool:
    """Whether an error from a step means that it diverged: ours, or dm_control's of that name."""
    return any(kind.__name__ == "PhysicsError" for kind in type(error).__mro__)
