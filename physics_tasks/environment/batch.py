"""`BatchEnvironment`: the interface of a batch, and the bookkeeping behind it."""

import abc
import dataclasses

import dm_env
import mujoco
import numpy as np
import numpy.typing as npt

from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.base import Core, Env, core_of
from physics_tasks.environment.observations import copy_observation
from physics_tasks.environment.stepping import time_step
from physics_tasks.seeds import Seeds, row_seeds
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.snapshot import Snapshot, check_type
from physics_tasks.table import Table, by_row, stacked
from physics_tasks.tree import Tree, select, stack, take, walk

# NumPy compares an array with these several times sooner than with the enum's members.
FIRST, MID, LAST = map(int, dm_env.StepType)


@dataclasses.dataclass(slots=True)
class Outcome:
    """What a call did to the rows that it stepped or reset. The other rows hold anything.

    `discount` and `ended` may be None if all rows stepped, and none has ended or diverged.
    """

    observation: Tree
    reward: np.ndarray
    discount: np.ndarray | None
    ended: np.ndarray | None
    diverged: np.ndarray


class _CountsWrappedBatches(abc.ABCMeta):
    def __instancecheck__(cls, value: object) -> bool:
        """A wrapper's class serves one environment and a batch, so what it holds decides."""
        if cls is BatchEnvironment:
            return isinstance(value, Env) and bool(value.batch_shape)
        return super().__instancecheck__(value)


class BatchEnvironment(Core, metaclass=_CountsWrappedBatches):
    """An `Env` of many environments behind one call. `pt.batch` and `suite.load_batch` make one.

    Every field of a time step has a leading axis of `num_envs`. Each environment, or row, runs its
    own episodes: the step after its LAST ignores its action and returns FIRST, with reward 0 and
    discount 1. The specs describe one row. A wrapper around a batch is a `BatchEnvironment` too.

    Attributes:
        num_envs: The number of rows.
        num_threads: The number that step them.
        seeds: Row i equals a single environment seeded with `seeds[i]`.
        physics: The rows' physics, with the batch axis in front.
        diverged: A mask of the rows whose latest step diverged. Such a row is LAST, with reward
            0, discount 0 and its last good observation.
    """

    num_threads = 1
    seeds: list[int]
    seeded_with = None

    def __init__(self, template: Env, seeds: list[int]) -> None:
        self._template = template
        self.num_envs, self.batch_shape = len(seeds), (len(seeds),)
        self.seeds = seeds
        self.diverged = np.zeros(self.num_envs, bool)
        self._needs_reset = np.ones(self.num_envs, bool)
        self._latest: dm_env.TimeStep | None = None
        self._check = ActionCheck(template.action_spec(), self.batch_shape)
        self._closed = False
        self._going_on = np.full(self.num_envs, MID), np.ones(self.num_envs)  # Types, discounts.

    @abc.abstractmethod
    def _advance(
        self, actions: Tree, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> Outcome:
        """Steps one mask of rows (None for all) and resets another."""

    @abc.abstractmethod
    def _reseed(self, rows: np.ndarray) -> None:
        """Seeds these rows from `self.seeds`."""

    @abc.abstractmethod
    def _capture(self) -> Snapshot:
        """A batched snapshot, whose records a single environment could restore."""

    @abc.abstractmethod
    def _restore(self, snapshot: Snapshot) -> None:
        """Checks a snapshot's identity, and puts it into the rows."""

    @abc.abstractmethod
    def _observe(self) -> Tree:
        """The rows' observations, without changing them."""

    @property
    @abc.abstractmethod
    def info(self) -> dict[str, Tree]:
        """The rows' `info`, with the batch axis in front of each value."""

    @abc.abstractmethod
    def like_row(self, row: int) -> Env:
        """The single environment that a row was made from, as a pattern. Do not step it."""

    def untraced(self) -> str | None:
        """Why the step-time hooks run in Python on the compiled back end, or None if they do not.

        Ask during an episode.
        """
        return "the batch is a loop over single environments"

    @property
    def mujoco_model(self) -> mujoco.MjModel | None:
        return core_of(self._template).mujoco_model

    @property
    def known_seeds(self) -> list[int]:
        return self.seeds

    @property
    def terminated(self) -> np.ndarray:
        """A mask of the rows whose latest step ended the episode for good: LAST, discount 0."""
        if self._latest is None:
            return np.zeros(self.num_envs, bool)
        return (self._latest.step_type == LAST) & (self._latest.discount == 0)

    @property
    def truncated(self) -> np.ndarray:
        """A mask of the rows whose latest step cut the episode short, as a time limit does."""
        if self._latest is None:
            return np.zeros(self.num_envs, bool)
        return (self._latest.step_type == LAST) & (self._latest.discount != 0)

    @property
    def at_time_limit(self) -> np.ndarray:
        """A mask of the rows whose latest step met the time limit, whether or not it terminated."""
        return self.truncated

    def reset(self, mask: npt.ArrayLike | None = None, seed: Seeds = None) -> dm_env.TimeStep:  # type: ignore[override]
        """Starts new episodes.

        Args:
            mask: Booleans that choose the rows. The others wait, as in `step`.
            seed: Reseeds those rows first: one integer to derive seeds from, or a seed for each.
        """
        resetting = self._as_mask(mask)
        if seed is not None:
            self.reseed(seed, resetting)
        return self._run(None, np.zeros(self.num_envs, bool), resetting)

    def reseed(self, seed: Seeds, mask: npt.ArrayLike | None = None) -> None:
        """Makes the next episodes of the rows in `mask` those of a new batch with this seed."""
        self._require_open()
        seeds, rows = row_seeds(seed, self.num_envs), self._as_mask(mask)
        self.seeds = np.where(rows, seeds, self.seeds).tolist()
        self._reseed(np.flatnonzero(rows))

    def step(self, actions: Tree, mask: npt.ArrayLike | None = None) -> dm_env.TimeStep:
        """Applies an action to each row.

        Rows outside `mask` wait: they repeat their latest time step, with a reward of 0.

        Raises:
            ValueError: If an action does not fit its spec. Nothing has changed.
        """
        needs_reset = self._needs_reset
        if mask is None and True not in needs_reset.tobytes():
            return self._run(self._check(actions), None, needs_reset)
        chosen = self._as_mask(mask)
        stepping = chosen & ~needs_reset
        actions = self._check(actions, stepping) if np.count_nonzero(stepping) else None
        return self._run(actions, stepping, chosen & needs_reset)

    def _as_mask(self, mask: npt.ArrayLike | None) -> np.ndarray:
        if mask is None:
            return np.ones(self.num_envs, bool)
        array = np.asarray(mask)
        if array.dtype != bool or array.shape != self.batch_shape:
            raise ValueError(
                f"the mask must be {self.num_envs} booleans, got {array.dtype} values of shape "
                f"{array.shape}"
            )
        return array

    def _run(
        self, actions: Tree, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> dm_env.TimeStep:
        self._require_open()
        previous, needs_reset = self._latest, self._needs_reset
        if previous is None:  # No row has a time step to repeat.
            resetting = needs_reset
        try:
            outcome = self._advance(actions, stepping, resetting)
        except BaseException:  # The rows that it touched are halfway through a step.
            self._needs_reset = needs_reset | resetting | (True if stepping is None else stepping)
            raise

        observation, reward, discount = outcome.observation, outcome.reward, outcome.discount
        ended, diverged = outcome.ended, outcome.diverged
        if ended is None or discount is None:
            kind, discount = self._going_on
            self._latest = time_step((kind, reward, discount, observation))
            return time_step(
                (kind.copy(), reward.copy(), discount.copy(), copy_observation(observation))
            )
        if np.count_nonzero(diverged):
            assert previous is not None
            observation = select(diverged, previous.observation, observation)
            reward, discount = np.where(diverged, 0.0, reward), np.where(diverged, 0.0, discount)
            ended = ended | diverged
        latest = dm_env.TimeStep(ended + MID, reward, discount, observation)
        if stepping is not None:
            latest = dm_env.TimeStep(
                np.where(resetting, FIRST, latest.step_type),
                np.where(stepping, reward, 0.0),
                np.where(resetting, 1.0, discount),
                observation,
            )
            waiting = ~(stepping | resetting)
            ended = np.where(waiting, needs_reset, ended & stepping)
            diverged = np.where(waiting, self.diverged, diverged)
            if np.count_nonzero(waiting):
                latest = select(waiting, previous, latest)._replace(reward=latest.reward)
        self._latest, self._needs_reset, self.diverged = latest, ended, diverged
        kind, reward, discount, observation = latest
        return dm_env.TimeStep(
            kind.copy(), reward.copy(), discount.copy(), copy_observation(observation)
        )

    def snapshot(self) -> Snapshot:
        """Saves everything that the future of every row depends on."""
        self._require_open()
        snapshot = self._capture()
        own = {"reset_next_step": self._needs_reset.tolist(), "seed": list(self.seeds)}
        parts = {name: Table.of(values) for name, values in own.items()}
        parts["diverged"] = Table.of(self.diverged.tolist())
        if self._latest is not None:
            parts["time_step"] = _encoded(tuple(self._latest), self.num_envs)
        return dataclasses.replace(snapshot, rows=Table.of(snapshot.rows).joined(**parts))

    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot of a batch of this size, or puts one environment's in every row."""
        self._require_open()
        check_type(snapshot)
        records = snapshot.rows_for(self.num_envs)
        self._restore(snapshot)
        self._needs_reset = records.part("reset_next_step").array().copy()
        self.diverged = records.part("diverged", False).array().copy()
        if "seed" in records.names():
            self.seeds = records.part("seed").array().tolist()
        self._latest = self._restored_time_step(records)

    def _restored_time_step(self, records: Table) -> dm_env.TimeStep | None:
        if "time_step" in records.names():
            return dm_env.TimeStep(*_decoded(records.part("time_step")))
        if self._needs_reset.all():
            return None
        kinds = np.full(self.num_envs, MID if records.part("step_count")[0] else FIRST)
        return dm_env.TimeStep(kinds, np.zeros(kinds.shape), np.ones(kinds.shape), self._observe())

    def action_spec(self) -> Tree:
        """The spec of one row's action."""
        return self._check.spec

    def observation_spec(self) -> Tree:
        """The spec of one row's observation."""
        return self._template.observation_spec()

    def reward_spec(self) -> Tree:
        """The spec of one row's reward."""
        return self._template.reward_spec()

    def discount_spec(self) -> Tree:
        """The spec of one row's discount."""
        return self._template.discount_spec()

    def control_timestep(self) -> float:
        """The time between actions, in seconds."""
        return self._template.control_timestep()

    @property
    def step_limit(self) -> float:
        """The most steps in an episode, or infinity."""
        return self._template.step_limit

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError("this batch is closed: make a new one")

    def close(self) -> None:
        """Frees the rows and ends the threads. Later use raises."""
        self._closed = True


def _is_numeric(arrays: Tree) -> bool:
    return not any(np.asarray(array).dtype.hasobject for _, array in walk(arrays))


def _encoded(arrays: Tree, count: int) -> Table:
    """Each row of a structure of arrays, as plain data."""
    if _is_numeric(arrays):
        return by_row(encoding.encode(take(arrays, ...)), count)
    return Table.of([encoding.encode(take(arrays, (row, ...))) for row in range(count)])


def _decoded(rows: Table) -> Tree:
    """The reverse of `_encoded`."""
    if _is_numeric(decoding.decode(rows[0])):
        return decoding.decode(stacked(rows))
    return stack([decoding.decode(row) for row in rows])
