"""The fast batch: an `ArrayTask`'s hooks run once on all rows, and the physics on threads."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from physics_tasks.backends import BatchBackend
from physics_tasks.environment import observations
from physics_tasks.environment.batch import BatchEnvironment, Outcome
from physics_tasks.environment.row_resets import RowResets
from physics_tasks.environment.single import (
    NOT_TASK_STATE,
    Environment,
    final_discounts,
    require_same_variation,
)
from physics_tasks.environment.state_watch import ROW_ATTRIBUTES, StateWatch
from physics_tasks.errors import SharedStateError
from physics_tasks.snapshots import decoding, encoding, identity, physics_records
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.task.episode import Episode, load_row, store_row
from physics_tasks.task.row_random import RowRandom
from physics_tasks.task.task import ArrayTask

T = TypeVar("T")


class ArrayBatch(BatchEnvironment):
    """Steps every row with one call into MuJoCo. It takes over `template`, and never steps it."""

    def __init__(self, template: Environment, seeds: list[int], num_threads: int) -> None:
        super().__init__(template, seeds)
        task, shape = template.task, (self.num_envs,)
        assert isinstance(task, ArrayTask)
        self.physics = template.physics.batched(self.num_envs, num_threads, task.edited_fields())
        assert isinstance(self.physics.backend, BatchBackend)
        self._backend = self.physics.backend
        self._backend.raises = False
        self.num_threads = self._backend.num_threads

        # One SeedSequence for all: making each its own would take longer than a reset.
        source = np.random.SeedSequence(0)
        self._random = RowRandom([np.random.RandomState(np.random.MT19937(source)) for _ in seeds])
        self._task = task.twin(self._random, Episode(shape))
        for name, value in vars(task.episode).items():  # Those that its constructor set.
            setattr(self.task.episode, name, np.broadcast_to(value, shape + value.shape))
        self._resets = RowResets(self.physics, self.task, self._random.streams)
        self._watch = StateWatch(self.task, self.physics, quick=True)
        self._step_counts = np.zeros(shape, int)
        self._shapes_checked = False
        self._reseed(np.arange(self.num_envs))

    @property
    def task(self) -> ArrayTask:
        """The task of all rows. A change to its attributes reaches their steps and resets."""
        return self._task

    @property
    def info(self) -> dict[str, Any]:
        return observations.copy_observation(self._in_hooks(self.task.get_info, self.physics))

    def render(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return self.physics.render(*args, **kwargs)

    def _reseed(self, rows: np.ndarray) -> None:
        self._resets.seed(rows, self.seeds)

    def _advance(self, actions: Any, stepping: np.ndarray | None, resetting: np.ndarray) -> Outcome:
        self._require_own_streams()
        if self._watch.changes():  # By the program, between steps.
            self._watch = StateWatch(self._task, self.physics, quick=True)
        outcome = self._in_hooks(self._run_hooks, actions, stepping, resetting)
        for change in self._watch.changes():
            if change.differs and not change.first:
                raise change.refusal(f"a step of {type(self._task).__name__}")
        return outcome

    def _in_hooks(self, function: Callable[..., T], *args: object) -> T:
        fields = self._backend.row_fields
        fields.in_hooks = True
        try:
            return function(*args)
        finally:
            fields.in_hooks = False

    def _require_own_streams(self) -> None:
        if self.task.random is not self._random:
            vars(self.task)["_random"] = self._random
            raise SharedStateError(
                "task.random was replaced, and each row of a batch has a stream of its own",
                "seed the rows with reset(seed=...)",
            )

    def _run_hooks(
        self, actions: Any, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> Outcome:
        failed = self._backend.diverged = np.zeros(self.num_envs, bool)
        if stepping is None:
            reward = self._step(actions)
            observation = self._get_observation()
            termination = self.task.get_termination(self.physics)
            self._step_counts += 1
        else:
            reward, termination = np.zeros(self.num_envs), None
            if steps := stepping.any():
                with self._only(stepping):
                    reward = self._step(actions)
            if resetting.any():
                self._resets.reset(np.flatnonzero(resetting))
            with self._only(stepping | resetting):
                observation = self._get_observation()
            if steps:
                with self._only(stepping):
                    termination = self.task.get_termination(self.physics)
            self._step_counts = np.where(resetting, 0, self._step_counts + stepping)
            failed &= stepping

        ended, discount = self._step_counts >= self.step_limit, np.ones(self.num_envs)
        if termination is not None:
            final = self._per_row(final_discounts(termination), "get_termination")
            goes_on = np.isnan(final)
            ended, discount = ended | ~goes_on, np.where(goes_on, 1.0, final)
        return Outcome(observation, reward, discount, ended, failed)

    def _step(self, actions: Any) -> np.ndarray:
        task, physics = self.task, self.physics
        task.before_step(actions, physics)
        physics.step(self._template._n_sub_steps)
        task.after_step(physics)
        return self._per_row(np.array(task.get_reward(physics), float), "get_reward")

    def _per_row(self, values: np.ndarray, hook: str) -> np.ndarray:
        if values.shape != (self.num_envs,):
            raise ValueError(
                f"{type(self.task).__name__}.{hook} returned shape {values.shape} in a batch of "
                f"{self.num_envs}: it needs one number a row. Reduce over axis=-1, and give a "
                "constant the shape physics.batch_shape"
            )
        return values

    def _get_observation(self) -> Any:
        observation = self.task.get_observation(self.physics)
        if not self._shapes_checked:
            self._check_shapes(observation)
        if self._template._flat_observation:
            return observations.flatten_observation(observation, batch_shape=(self.num_envs,))
        return observations.copy_observation(observation)

    def _check_shapes(self, observation: Any) -> None:
        alone = self._template.trial_observation()
        parts = observation if isinstance(observation, Mapping) else {"": observation}
        for key, value in parts.items():

            def check(batched: Any, single: Any, key: str = key) -> None:
                expected = (self.num_envs, *np.shape(single))
                if np.shape(batched) != expected:
                    raise ValueError(
                        f"{type(self.task).__name__}.get_observation gave {key!r} the shape "
                        f"{np.shape(batched)} in a batch, not {expected}. Index from the end, "
                        "as in qpos[..., 1:], and reduce over axis=-1"
                    )

            observations.map_leaves(check, value, alone[key] if parts is observation else alone)
        self._shapes_checked = True

    @contextlib.contextmanager
    def _only(self, rows: np.ndarray) -> Iterator[None]:
        """Hooks run on every row. Undoes what they do within the block to those outside a mask."""
        others = np.flatnonzero(~rows)
        if not others.size:
            yield
            return
        episode = vars(self.task.episode)
        kept_variables = {name: values[others] for name, values in episode.items()}
        self._random.active = rows
        try:
            with self._backend.masked(rows):
                yield
        finally:
            self._random.active = None
            for name, values in kept_variables.items():
                episode[name][others] = values

    def _observe(self) -> Any:
        with self._only(np.zeros(self.num_envs, bool)):
            return self._in_hooks(self._get_observation)

    def _capture(self) -> Snapshot:
        shared = encoding.capture(self.task, ROW_ATTRIBUTES + NOT_TASK_STATE)
        records = [
            {
                "physics": physics,
                "task": shared
                | {
                    "_random": encoding.encode(self._random.streams[row]),
                    "_seed": self.seeds[row],
                    "episode": encoding.encode(load_row(self.task.episode, row)),
                },
                "step_count": int(self._step_counts[row]),
            }
            for row, physics in enumerate(physics_records.capture(self.physics))
        ]
        return Snapshot(self._template.identity(), records, batched=True)

    def _restore(self, snapshot: Snapshot) -> None:
        identity.check(snapshot.identity, self._template.identity())
        records = snapshot.rows_for(self.num_envs)
        require_same_variation(self.task, records[0])
        self._due[:] = True  # Until all of it is in place.
        shared = {k: v for k, v in records[0]["task"].items() if k not in ROW_ATTRIBUTES}
        decoding.restore(self.task, shared, ROW_ATTRIBUTES + NOT_TASK_STATE)
        vars(self.task.episode).clear()
        for row, record in enumerate(records):
            decoding.decode(record["task"]["_random"], self._random.streams[row])
            if "episode" in record["task"]:
                store_row(self.task.episode, row, decoding.decode(record["task"]["episode"]))
        physics_records.restore(self.physics, [r["physics"] for r in records])
        self._step_counts = np.array([record["step_count"] for record in records])

    def __reduce__(self) -> tuple[Any, ...]:
        template = copy.copy(self._template)  # With the task's settings as they are now.
        template._task = self.task.twin(template.task.random, template.task.episode)
        return _rebuild, (template, self.num_threads, self.snapshot())

    def close(self) -> None:
        super().close()
        self.physics.free()
        for name in ("_backend", "_resets", "_watch"):
            self.__dict__.pop(name, None)


def _rebuild(template: Environment, num_threads: int, snapshot: Snapshot) -> ArrayBatch:
    envs = ArrayBatch(template, [record["seed"] for record in snapshot.rows], num_threads)
    envs.restore(snapshot)
    return envs
