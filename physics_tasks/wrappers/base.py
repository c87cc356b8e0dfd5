"""The base of every wrapper."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from dm_env import specs

from physics_tasks import objects
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.layer import Layer, default_key, layers_of
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.leaves import Record
from physics_tasks.table import Table, by_row
from physics_tasks.task.noise import NoiseStreams
from physics_tasks.task.state import State

Mask = np.ndarray | None

_OWN = ("_env", "_settings", "batch_shape", "inner_env", "per_row")
_DATA = (dict, *objects.COLLECTIONS, np.ndarray, np.random.RandomState, np.random.Generator)
_ATTRIBUTES = "$attributes"  # Beside the variables in a record.


class Wrapper(Layer):
    """An `Env` that passes all on to the one within. Subclasses override `_step` or `_observe`.

    `reset` and `step` take the arguments of whichever it wraps: one environment or a batch.
    `reseed`, `snapshot` and `restore` reach the environment and every wrapper.

    Attributes:
        per_row: Where to keep what changes, for snapshots to find it: arrays with an axis of
            rows in front, which has length 1 around one environment. Make each in `__init__`.
    """

    snapshot_key, _declares_state = "base", True

    def __init_subclass__(cls, key: str | None = None, only_observes: bool = False) -> None:
        """Neither is inherited. With a `key` to name it, snapshots hold only its `per_row`."""
        super().__init_subclass__()
        cls._declares_state = key is not None
        cls.snapshot_key, cls.only_observes = key or default_key(cls), only_observes

    def __init__(self, env: EnvLike, **settings: object) -> None:
        """`settings` are the subclass's other arguments, from which `around` makes it again."""
        self._env, self._settings = env, settings
        self.batch_shape = self.inner_env.batch_shape
        self.per_row = State(self.batch_shape or (1,), "per_row")

    def around(self, env: Env) -> Self:
        return type(self)(env, **self._settings)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "_env":  # A subclass may put more wrappers within itself.
            self.inner_env = adapt(value, "a wrapper")
        super().__setattr__(name, value)

    def row_state(self) -> dict[str, np.ndarray]:
        """The arrays that a snapshot holds for each row: by default, those of `per_row`."""
        return vars(self.per_row)

    def set_row_state(self, state: dict[str, np.ndarray]) -> None:
        """Takes back what `row_state` gave."""
        saved = {name: array.shape[1:] for name, array in state.items()}
        own = {name: array.shape[1:] for name, array in self.row_state().items()}
        if own and saved != own:
            raise ValueError(
                f"the snapshot is from a {self.snapshot_key} wrapper with other settings: its "
                f"arrays have the shapes {saved}, and this one's {own}"
            )
        vars(self.per_row).update(state)

    def save_state(self) -> Sequence[Record]:
        arrays = {name: np.array(value) for name, value in self.row_state().items()}
        rows = by_row(arrays, math.prod(self.batch_shape))
        if self._declares_state:
            return rows
        others = [list(self.batch_shape), encoding.capture(self, self._not_state())]
        return rows.joined(**{_ATTRIBUTES: others})

    def load_state(self, records: Sequence[Record]) -> None:
        batch_shape, others = records[0].get(_ATTRIBUTES, (None, {}))
        if batch_shape == list(self.batch_shape):  # Nothing tells which of them have rows.
            decoding.restore(self, others, self._not_state())
        rows, names = Table.of(records), (name for name in records[0] if name != _ATTRIBUTES)
        self.set_row_state({name: rows.part(name).array().copy() for name in names})

    def _not_state(self) -> list[str]:
        """The settings, and what is more than data: restoring a recorder would break it."""
        return [
            name
            for name, value in objects.attributes(self).items()
            if name in _OWN
            or name.lstrip("_") in self._settings
            or not all(isinstance(part, _DATA) for _, part in objects.walk(value, "", {}))
        ]


class NoiseWrapper(Wrapper):
    """Draws from streams of its own, which follow from the environment's seeds."""

    def _start_noise(self, size: int) -> None:
        depth = len(layers_of(self.inner_env))  # No two wrappers in one stack may draw alike.
        self._noise = NoiseStreams(self.per_row, core_of(self).known_seeds, size, salt=depth)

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
