"""The slow batch: separate environments of any kind, stepped in turn."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.environment.adapted import EnvLike, adapt, is_physics_error
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.batch import BatchEnvironment, Outcome
from physics_tasks.environment.layer import restore_through
from physics_tasks.environment.single import Environment
from physics_tasks.environment.stacked import Stacked
from physics_tasks.log import warn_now_and_then
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.tree import Tree, map_leaves, stack, take


class LoopBatch(BatchEnvironment):
    """Holds a separate `dm_env` environment for each row, in `rows`."""

    def __init__(self, rows: list[EnvLike], seeds: list[int], *, seeded: bool) -> None:
        self.rows = [adapt(row, "pt.batch") for row in rows]
        super().__init__(self.rows[0], seeds)
        self._spec = rows[0].observation_spec()
        self._blank = map_leaves(lambda spec: np.zeros(spec.shape, spec.dtype), self._spec)
        self._types = rows[0].reward_spec().dtype, rows[0].discount_spec().dtype
        if not seeded:
            self._reseed(np.arange(self.num_envs))

    @property
    def physics(self) -> Physics:
        """The rows' physics, with the batch axis in front."""
        return cast(Physics, Stacked([env.physics for env in self.rows]))

    @property
    def info(self) -> dict[str, Tree]:
        return _join([env.info for env in self.rows])

    @property
    def backend(self) -> str | None:
        return core_of(self._template).backend

    @property
    def defined_by(self) -> object:
        return core_of(self._template).defined_by

    def render(self, *args: Any, rows: Array = None, **kwargs: Any) -> Tree:
        self._require_open()
        chosen = np.arange(self.num_envs)[slice(None) if rows is None else rows]
        return stack([self.rows[i].render(*args, **kwargs) for i in chosen])

    def like_row(self, row: int) -> Env:
        return self.rows[row]

    def observation_spec(self) -> Tree:
        return self._spec

    def _reseed(self, rows: np.ndarray) -> None:
        for row in rows:
            self.rows[row].reseed(self.seeds[row])

    def _advance(
        self, actions: Tree, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> Outcome:
        count = self.num_envs
        seen = [self._blank] * count
        reward, discount = np.zeros(count, self._types[0]), np.ones(count, self._types[1])
        ended, diverged = np.zeros(count, bool), np.zeros(count, bool)
        for row, env in enumerate(self.rows):
            if resetting[row]:
                seen[row] = env.reset().observation
            elif stepping is None or stepping[row]:
                try:
                    step = env.step(take(actions, row))
                except RuntimeError as error:
                    if not is_physics_error(error):
                        raise
                    diverged[row] = True
                    warn_now_and_then("divergence", f"row {row}: {error}")
                    continue
                seen[row], ended[row] = step.observation, step.last()
                reward[row], discount[row] = step.reward, step.discount
        observation = map_leaves(lambda blank, *values: np.stack(values), self._blank, *seen)
        return Outcome(observation, reward, discount, ended, diverged)

    def _observe(self) -> Tree:
        # A wrapper's observation cannot be asked for again, so those rows start from a blank.
        return stack(
            [e.observe() if isinstance(e, Environment) else self._blank for e in self.rows]
        )

    def _capture(self) -> Snapshot:
        taken = [env.snapshot() for env in self.rows]
        # A factory may have built each row's model from its seed.
        records = [one.rows[0] | {"identity": one.identity} for one in taken]
        return Snapshot(taken[0].identity, records, batched=True)

    def _restore(self, snapshot: Snapshot) -> None:
        for row, env in enumerate(self.rows):
            restore_through(env, snapshot.row(row if snapshot.batched else 0))

    def close(self) -> None:
        for env in () if self._closed else self.rows:
            env.close()
        super().close()


def _join(values: list[Tree]) -> Tree:
    """The rows' values as one array, which holds objects, and None for a gap, where they differ."""
    if all(isinstance(value, Mapping) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
        return {key: _join([value.get(key) for value in values]) for key in keys}
    numeric = all(isinstance(value, np.ndarray | np.generic | int | float) for value in values)
    if numeric and len({np.shape(value) for value in values}) == 1:
        return np.stack(values)
    return np.fromiter(values, object)
