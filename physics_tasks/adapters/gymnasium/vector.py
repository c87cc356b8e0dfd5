"""A batch as a `gymnasium.vector.VectorEnv`."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from physics_tasks.adapters.gymnasium import base
from physics_tasks.arrays import Array
from physics_tasks.environment.adapted import EnvLike
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import core_of
from physics_tasks.environment.batch import FIRST, LAST, BatchEnvironment
from physics_tasks.errors import unknown
from physics_tasks.seeds import as_whole
from physics_tasks.tree import Tree, map_leaves, select

Info = dict[str, Tree]


class GymnasiumVectorEnv(base.Adapter, gymnasium.vector.VectorEnv):
    """Gives what a `SyncVectorEnv` of single environments would, at the speed of the batch.

    A row that diverges is `terminated`, and has "diverged" as its whole info.
    """

    def __init__(
        self,
        env: EnvLike,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        modes = [mode.value for mode in AutoresetMode]
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in modes:
            raise ValueError(unknown("autoreset_mode", autoreset_mode, modes))
        super().__init__(env, **options)
        self._batch = cast(BatchEnvironment, self._adapted)
        self.num_envs = self._batch.num_envs
        self.autoreset_mode = self.metadata["autoreset_mode"] = AutoresetMode(autoreset_mode)
        self.single_observation_space = self.observation_space
        self.single_action_space = self.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all = np.ones(self.num_envs, bool)
        self._needs_reset = self._all.copy()  # The rows that the caller must reset before a step.
        core = core_of(self._batch)  # A loop's rows leave out what a reset does not have.
        self._first_info = core.task.first_info if isinstance(core, ArrayBatch) else None

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Tree] | None = None,
    ) -> tuple[Tree, Info]:
        """Starts new episodes in every row, or in those of `options["reset_mask"]`.

        An integer `seed` gives row i the seed `seed + i`. In a list, None leaves a row's stream be.
        """
        base.check_options(options, ("reset_mask",))
        rows = np.array((options or {}).get("reset_mask", self._all))
        if rows.dtype != bool or rows.shape != self._all.shape:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, got {rows!r}")
        if seed is not None:
            self._reseed(seed, rows)
        return self._reset(rows), self._masked_info(rows, rows)

    def _reseed(self, seed: Array, rows: np.ndarray) -> None:
        if np.ndim(seed) == 0:
            first = as_whole(seed)
            super().reset(seed=first)
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"got {len(seed)} seeds for {self.num_envs} rows: give one each")
        seeds = [0 if one is None else as_whole(one) for one in seed]
        chosen = rows & [one is not None for one in seed]
        self._batch.reseed(seeds, None if chosen.all() else chosen)

    def _reset(self, rows: np.ndarray) -> Tree:
        time_step = self._batch.reset() if rows.all() else self._batch.reset(rows)
        self._needs_reset &= ~rows
        return self._observation(time_step.observation)

    def step(self, actions: Tree) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, Info]:
        if np.count_nonzero(self._needs_reset):
            raise gymnasium.error.ResetNeeded(
                f"the rows {np.flatnonzero(self._needs_reset)} have no episode running: call "
                "reset(), with options={'reset_mask': rows} for only some"
            )
        kind, reward, discount, observation = self._batch.step(actions)
        observation, ended = self._observation(observation), kind == LAST
        if not np.count_nonzero(ended):
            info = self._masked_info(self._all, kind == FIRST)
            return observation, reward, ended, ended.copy(), info

        terminated = ended & (discount == 0)
        truncated = self._truncated(ended, terminated)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = {
                "final_obs": self._final_observations(observation, ended),
                "_final_obs": ended.copy(),
                "final_info": self._step_info(ended, kind),
                "_final_info": ended.copy(),
            }
            observation = self._reset(ended)
            info |= self._masked_info(self._all, ended)
        else:
            info = self._step_info(self._all, kind)
            if self.autoreset_mode is AutoresetMode.DISABLED:
                self._needs_reset = ended.copy()
        return observation, reward, terminated, truncated, info

    def _truncated(self, ended: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        return ended & ~terminated

    def _masked_info(self, rows: np.ndarray, starting: np.ndarray) -> Info:
        """That of some rows. In those that are `starting`, the batch has 0 for a step's entries."""
        info = _with_masks(entries := self._info(), rows)
        if self._first_info is not None and info and np.count_nonzero(starting):
            has_any = np.count_nonzero(stepped := rows & ~starting)
            for key in entries.keys() - self._first_info:
                info[f"_{key}"] = stepped.copy()
                if not has_any:
                    del info[key], info[f"_{key}"]
        return info

    def _step_info(self, rows: np.ndarray, kind: np.ndarray) -> Info:
        """MuJoCo resets a row that diverges, so the task's info on it would be of another state."""
        diverged = self._batch.diverged
        info = self._masked_info(rows & ~diverged, kind == FIRST)
        return info | _with_masks({"diverged": diverged.copy()}, diverged)

    def _final_observations(self, observation: Tree, rows: np.ndarray) -> np.ndarray:
        final = np.full(self.num_envs, None)
        for row in np.flatnonzero(rows):
            own = map_leaves(lambda array, row=row: array[row].copy(), observation)
            final[row] = self._to_element(own)
        return final

    def render(self) -> tuple[Tree, ...]:
        return tuple(super().render())

    def close_extras(self, **kwargs: Any) -> None:
        self.env.close()


def _with_masks(info: Info, rows: np.ndarray) -> Info:
    """Gymnasium's form of a batch's info: "_key" marks the rows that have "key". Others hold 0."""
    masked: Info = {}
    if not info or not (count := np.count_nonzero(rows)):
        return masked
    for key, value in info.items():
        present = rows.copy()
        if isinstance(value, dict):
            value = _with_masks(value, rows)
        elif value.dtype == object:
            present &= [one is not None for one in value]
            value = np.where(present, value, None)
        elif count < len(rows):
            value = select(rows, value, np.zeros_like(value))
        masked[key], masked[f"_{key}"] = value, present
    return masked
