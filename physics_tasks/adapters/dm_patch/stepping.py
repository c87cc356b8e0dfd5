"""Takes Python's overhead out of a step, and leaves every call to MuJoCo as it is."""

import contextlib
import operator

import mujoco
from dm_control.mujoco import engine, wrapper

from physics_tasks.adapters.dm_patch.imports import swap

_their_check = engine.Physics.check_invalid_state


class _Check(contextlib.ContextDecorator):
    """`check_invalid_state`, which calls dm_control's only once there is a warning to report."""

    def __init__(self, physics: engine.Physics) -> None:
        self._physics = physics

    def __enter__(self) -> None:
        self._physics._warnings_before[...] = self._physics._warnings

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        counts, before = self._physics._warnings, self._physics._warnings_before
        if kind is None and counts.tobytes() != before.tobytes():
            after, counts[...] = counts.copy(), before
            with _their_check(self._physics):
                counts[...] = after


def _check_invalid_state(self: engine.Physics) -> _Check:
    return _Check(self)


def _shorten(owner: type, name: str, path: str) -> None:
    """Has a property that only passes on an attribute do so in C."""
    old = vars(owner)[name]
    swap(owner, name, property(operator.attrgetter(path), old.fset, old.fdel, old.__doc__))


def apply() -> None:
    swap(engine.Physics, "check_invalid_state", _check_invalid_state)
    for name, path in {"data": "_data", "model": "_data.model", "named": "_named"}.items():
        _shorten(engine.Physics, name, path)
    _shorten(wrapper.MjData, "model", "_model")
    pairs = ((wrapper.MjModel, mujoco.MjModel, "_model"), (wrapper.MjData, mujoco.MjData, "_data"))
    for owner, struct, inner in pairs:
        _shorten(owner, "ptr", inner)
        for name in dir(struct):
            found = vars(owner).get(name)
            # Those that dm_control generates are lambdas. The few that it writes out do more.
            if isinstance(found, property) and getattr(found.fget, "__name__", "") == "<lambda>":
                _shorten(owner, name, f"{inner}.{name}")
