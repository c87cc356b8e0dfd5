"""The base of every wrapper."""

from typing import Self

import numpy as np
from dm_env import specs

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.layer import Layer, default_key, layers_of
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.leaves import Record
from physics_tasks.task import state
from physics_tasks.task.noise import NoiseStreams

Mask = np.ndarray | None

_NOT_STATE = ("_env", "_settings", "batch_shape", "inner", "row_state")
_ATTRIBUTES = "$attributes"  # Beside the variables in a record.


class Wrapper(Layer):
    """An `Env` that passes all on to the one within. Subclasses override `_step` or `_observe`.

    `reset` and `step` take the arguments of whichever it wraps: one environment or a batch.
    `reseed`, `snapshot` and `restore` reach the environment and every wrapper.

    Attributes:
        row_state: Where to keep what changes, for snapshots to find it: arrays with an axis of
            rows in front, which has length 1 around one environment. Make each in `__init__`.
    """

    snapshot_key, _declares_state = "base", True

    def __init_subclass__(cls, key: str | None = None, only_observes: bool = False) -> None:
        """Neither is inherited. With a `key` to name it, snapshots hold only its `row_state`."""
        super().__init_subclass__()
        cls._declares_state = key is not None
        cls.snapshot_key, cls.only_observes = key or default_key(cls), only_observes

    def __init__(self, env: EnvLike, **settings: object) -> None:
        """`settings` are the subclass's other arguments, from which `around` makes it again."""
        super().__init__(env, adapt(env, "a wrapper"))
        self._settings = settings
        self.row_state = state.State(self.batch_shape or (1,), "row_state")

    def around(self, env: Env) -> Self:
        return type(self)(env, **self._settings)

    def save_state(self) -> list[Record]:
        if self._declares_state:
            return state.save(self.row_state)
        others = [list(self.batch_shape), encoding.capture(self, _NOT_STATE)]
        return [row | {_ATTRIBUTES: others} for row in state.save(self.row_state)]

    def load_state(self, records: list[Record]) -> None:
        batch_shape, others = records[0].get(_ATTRIBUTES, (None, {}))
        records = [{k: v for k, v in row.items() if k != _ATTRIBUTES} for row in records]
        own = vars(self.row_state)
        for name in own.keys() | records[0].keys() if own else ():
            saved = records[0][name].shape if name in records[0] else None
            if saved != (shape := own[name].shape[1:] if name in own else None):
                raise ValueError(
                    f"the snapshot is from a {self.snapshot_key} wrapper with other settings: its "
                    f"{name!r} has the shape {saved}, and this one's {shape}"
                )
        state.load(self.row_state, records)
        if batch_shape == list(self.batch_shape):  # Nothing tells which of them have rows.
            decoding.restore(self, others, _NOT_STATE)


class NoiseWrapper(Wrapper):
    """Draws from streams of its own, which follow from the environment's seeds."""

    def _start_noise(self, size: int) -> None:
        depth = len(layers_of(self.inner))  # No two wrappers in one stack may draw alike.
        self._noise = NoiseStreams(self.row_state, core_of(self).seeds, size, salt=depth)

    def on_seed(self, seeds: list[int], rows: np.ndarray) -> None:
        self._noise.restart(seeds, rows)


def bounded_actions(env: EnvLike, wrapper: str) -> specs.BoundedArray:
    """The environment's action spec, which must be one continuous array with finite bounds."""
    spec = env.action_spec()
    if not isinstance(spec, specs.BoundedArray) or spec.dtype.kind != "f":
        raise ValueError(f"{wrapper} needs one BoundedArray of continuous actions, got {spec}")
    if not np.isfinite([*spec.minimum.flat, *spec.maximum.flat]).all():
        raise ValueError(f"{wrapper} needs finite action bounds, got {spec}")
    return spec
