"""Action specs that name their elements."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import mujoco
import numpy as np
from dm_env import specs

from physics_tasks.physics.axes import control_names
from physics_tasks.physics.model import Model, per_model

if TYPE_CHECKING:
    from physics_tasks.physics.physics import Physics

Bounds = tuple[float, float]


class EitherPrecision(specs.BoundedArray):
    """Actions in single precision. One in double precision reaches the task as it is."""

    def __reduce__(self) -> tuple[object, ...]:
        return EitherPrecision, super().__reduce__()[1]


def action_spec(
    physics: "Physics", extra: Mapping[str, Bounds] | None = None
) -> specs.BoundedArray:
    """The spec of a model's controls, whose `name` is their names joined by tabs.

    Args:
        physics: Its `model` gives the controls. An unlimited one has bounds of ±1e10.
        extra: The names and bounds of a task's own actions, to put in front.
    """
    model = physics.model.ptr
    names = _names(physics.model) if isinstance(physics.model, Model) else control_names(model)
    limits = model.actuator_ctrllimited.tobytes(), model.actuator_ctrlrange.tobytes()
    own = tuple((name, tuple(pair)) for name, pair in extra.items()) if extra else ()
    return _control_spec(own, tuple(names), *limits)


@functools.lru_cache(64)
def _control_spec(
    extra: tuple[tuple[str, Bounds], ...], names: tuple[str, ...], limited: bytes, ranges: bytes
) -> specs.BoundedArray:
    """Each reset asks for it, and making a spec takes longer than a small model's reset."""
    unlimited = [-mujoco.mjMAXVAL, mujoco.mjMAXVAL]
    controls = np.frombuffer(ranges).reshape(-1, 2)
    controls = np.where(np.frombuffer(limited, bool)[:, None], controls, unlimited)
    return named_spec(dict(extra), names, controls)


def named_spec(
    extra: Mapping[str, Bounds], names: Sequence[str], controls: np.ndarray
) -> specs.BoundedArray:
    """The spec of a task's own actions, and then of others with these names and bounds."""
    bounds = np.concatenate([np.reshape([*extra.values()], (len(extra), 2)), controls])
    name = "\t".join(name.replace("\t", " ") for name in [*extra, *names])
    return specs.BoundedArray((len(bounds),), float, bounds[:, 0], bounds[:, 1], name)


@per_model
def _names(model: Model) -> list[str]:
    return control_names(model.ptr)


def action_names(spec: specs.Array) -> list[str]:
    """One name for each element of a spec, numbering them if its `name` does not list them."""
    size = int(np.prod(spec.shape))
    names = spec.name.split("\t") if spec.name else []
    return names if len(names) == size else [f"{spec.name or 'action'}[{i}]" for i in range(size)]


def bounds(spec: specs.Array) -> tuple[np.ndarray, np.ndarray]:
    """A spec's bounds as floats in its shape, infinite if it has none."""
    low = np.broadcast_to(getattr(spec, "minimum", -np.inf), spec.shape).astype(float)
    high = np.broadcast_to(getattr(spec, "maximum", np.inf), spec.shape).astype(float)
    return low, high


def limits(spec: specs.Array) -> tuple[np.ndarray, np.ndarray]:
    """As `bounds`, with infinities in place of MuJoCo's ±1e10, which means "unlimited"."""
    low, high = bounds(spec)
    low[low == -mujoco.mjMAXVAL], high[high == mujoco.mjMAXVAL] = -np.inf, np.inf
    return low, high


def usable_bounds(spec: specs.Array) -> tuple[np.ndarray, np.ndarray]:
    """A spec's bounds, with a range of 2 in place of an unlimited one."""
    low, high = bounds(spec)
    no_low, no_high = low <= -mujoco.mjMAXVAL, high >= mujoco.mjMAXVAL
    low = np.where(no_low, np.where(no_high, -1, high - 2), low)
    return low, np.where(no_high, low + 2, high)
