"""The slow batch: separate environments of any kind, stepped in turn."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from physics_tasks.environment import layers
from physics_tasks.environment.batch import BatchEnvironment, Outcome, stack
from physics_tasks.environment.observations import map_leaves
from physics_tasks.environment.stacked import Stacked
from physics_tasks.log import warn_now_and_then
from physics_tasks.snapshots.snapshot import Snapshot


class LoopBatch(BatchEnvironment):
    """Holds one `dm_env` environment a row, in `rows`."""

    num_threads = 1

    def __init__(self, rows: list[Any], seeds: list[int], *, seeded: bool) -> None:
        super().__init__(rows[0], seeds)
        self.rows = rows
        self._spec = rows[0].observation_spec()
        self._blank = map_leaves(lambda spec: np.zeros(spec.shape, spec.dtype), self._spec)
        self._types = rows[0].reward_spec().dtype, rows[0].discount_spec().dtype
        if not seeded:
            self._reseed(np.arange(self.num_envs))

    @property
    def physics(self) -> Stacked:
        """The rows' physics, with the batch axis in front."""
        return Stacked([env.physics for env in self.rows])

    @property
    def info(self) -> dict[str, Any]:
        return _join([getattr(env, "info", {}) for env in self.rows])

    def render(self, *args: Any, rows: Any = None, **kwargs: Any) -> np.ndarray:
        self._require_open()
        chosen = np.arange(self.num_envs)[slice(None) if rows is None else rows]
        return np.stack([layers.render(self.rows[i], *args, **kwargs) for i in chosen])

    def observation_spec(self) -> Any:
        return self._spec

    def _reseed(self, rows: np.ndarray) -> None:
        for row in rows:
            layers.reseed(self.rows[row], self.seeds[row])

    def _advance(self, actions: Any, stepping: np.ndarray | None, resetting: np.ndarray) -> Outcome:
        count = self.num_envs
        seen = [self._blank] * count
        reward, discount = np.zeros(count, self._types[0]), np.ones(count, self._types[1])
        ended, diverged = np.zeros(count, bool), np.zeros(count, bool)
        for row, env in enumerate(self.rows):
            if resetting[row]:
                seen[row] = env.reset().observation
            elif stepping is None or stepping[row]:
                try:
                    step = env.step(map_leaves(lambda array, row=row: array[row], actions))
                except RuntimeError as error:
                    if type(error).__name__ != "PhysicsError":  # Ours or dm_control's.
                        raise
                    diverged[row] = True
                    warn_now_and_then("divergence", f"row {row}: {error}")
                    continue
                seen[row], ended[row] = step.observation, step.last()
                reward[row], discount[row] = step.reward, step.discount
        observation = map_leaves(lambda blank, *values: np.stack(values), self._blank, *seen)
        return Outcome(observation, reward, discount, ended, diverged)

    def _observe(self) -> Any:
        # A wrapper's observation cannot be asked for again, so those rows start from a blank.
        return stack([getattr(type(e), "observe", lambda _: self._blank)(e) for e in self.rows])

    def _capture(self) -> Snapshot:
        taken = [layers.snapshot(env) for env in self.rows]
        # A factory may have built each row's model from its seed.
        records = [one.rows[0] | {"identity": one.identity} for one in taken]
        return Snapshot(taken[0].identity, records, batched=True)

    def _restore(self, snapshot: Snapshot) -> None:
        for env, record in zip(self.rows, snapshot.rows_for(self.num_envs), strict=True):
            identity = record.get("identity", snapshot.identity)
            one = dataclasses.replace(snapshot, identity=identity, rows=[record], batched=False)
            layers.restore(env, one)

    def close(self) -> None:
        for env in () if self._closed else self.rows:
            env.close()
        super().close()


def _join(values: list[Any]) -> Any:
    """The rows' values as one array, which holds objects, and None for a gap, where they differ."""
    if all(isinstance(value, Mapping) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
        return {key: _join([value.get(key) for value in values]) for key in keys}
    numeric = all(isinstance(value, np.ndarray | np.generic | int | float) for value in values)
    if numeric and len({np.shape(value) for value in values}) == 1:
        return np.stack(values)
    return np.fromiter(values, object)
