"""The fast batch: an `ArrayTask`'s hooks run once on all rows, and the physics on threads."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from physics_tasks.backends import BatchBackend
from physics_tasks.environment import kernels, observations
from physics_tasks.environment.batch import BatchEnvironment, Outcome
from physics_tasks.environment.row_resets import RowResets
from physics_tasks.environment.single import Environment
from physics_tasks.environment.state_watch import StateWatch
from physics_tasks.environment.stepping import Stepped, advance
from physics_tasks.errors import SharedStateError
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import identity, records
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.table import Table
from physics_tasks.task import randomization, state
from physics_tasks.task.row_generators import RowGenerators
from physics_tasks.task.row_twisters import RowTwisters
from physics_tasks.task.state import State
from physics_tasks.task.task import ArrayTask, set_stream, with_time_limit
from physics_tasks.tree import Tree, select, walk

if TYPE_CHECKING:
    from physics_tasks.environment.traced.steps import StepKernel
    from physics_tasks.tracing.guard import Guard

T = TypeVar("T")


class ArrayBatch(BatchEnvironment):
    """Steps every row with one call of a back end. It takes over `template`, and never steps it."""

    physics: Physics
    _template: Environment

    def __init__(self, template: Environment, seeds: list[int], num_threads: int) -> None:
        super().__init__(template, seeds)
        task, shape = template.task, self.batch_shape
        assert isinstance(task, ArrayTask)
        task.check_rows(template.physics)
        self.physics = template.physics.batched(
            self.num_envs, num_threads, task.edited_fields(), backend=template.backend
        )
        assert isinstance(self.physics.backend, BatchBackend)
        self._backend = self.physics.backend
        self._backend.raises = False
        self.num_threads = self._backend.num_threads

        self._random = (RowGenerators if task.uses_generator else RowTwisters)(self.num_envs)
        self._task = task.twin(self._random, State(shape))
        for name, value in vars(task.episode).items():  # Those that its constructor set.
            setattr(self.task.episode, name, np.broadcast_to(value, shape + value.shape))
        self._resets = RowResets(self.physics, self.task, self._random)
        self._watch = StateWatch(self.task, self.physics, quick=True)
        self._traced = kernels.for_steps(self.physics, ArrayBatch._make_kernel)
        self._precision = kernels.Precision()
        self._step_counts = np.zeros(shape, int)
        self._shapes_checked = False
        self._reseed(np.arange(self.num_envs))

    @property
    def backend(self) -> str:
        return self._template.backend

    @property
    def task(self) -> ArrayTask:
        """The task of all rows. A change to its attributes reaches their steps and resets."""
        return self._task

    @property
    def info(self) -> dict[str, Tree]:
        self._require_open()
        info = self._in_hooks(self.task.get_info, self.physics)
        info = observations.copy_observation(with_time_limit(info, self.at_time_limit))
        if (first := self._task.first_info) is not None and np.count_nonzero(
            starting := self._step_counts == 0
        ):
            for name in info.keys() - first:
                info[name][starting] = 0
        return info

    @property
    def at_time_limit(self) -> np.ndarray:
        return self._step_counts >= self._template.step_limit

    def like_row(self, row: int) -> Environment:
        return self._template

    def _reseed(self, rows: np.ndarray) -> None:
        self._resets.seed(rows, self.seeds)

    def _advance(
        self, actions: Tree, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> Outcome:
        self._require_own_streams()
        (diverged := self._backend.diverged).fill(False)
        if type(actions) is np.ndarray:
            self._precision.latest = actions.dtype
        if stepping is None and (kernel := self._kernel()) is not None:
            stepped = kernel.step(actions, None, self._template.physics_steps)
        elif stepping is not None and self._traced is not None:
            stepped = self._step_and_reset_apart(actions, stepping, resetting)
        else:
            stepped = self._in_python(self._step_and_reset, actions, stepping, resetting)
        reward, observation, final = stepped

        if stepping is None:
            self._most_steps += 1
            self._uncounted += 1
            if (
                final is None
                and self._most_steps < self._template.step_limit
                and True not in diverged.tobytes()
            ):
                return Outcome(observation, reward, None, None, diverged)
        else:
            self._step_counts = np.where(resetting, 0, self._step_counts + stepping)
            diverged &= stepping
        self._backend.diverged = np.zeros(self.num_envs, bool)
        ended, discount = self.at_time_limit, np.ones(self.num_envs)
        if final is not None:
            goes_on = np.isnan(self._per_row(final, "get_termination"))
            ended, discount = ended | ~goes_on, np.where(goes_on, 1.0, final)
        return Outcome(observation, reward, discount, ended, diverged)

    @property
    def _step_counts(self) -> np.ndarray:
        """Adding to them at every step would cost a small batch a tenth of its time."""
        if self._uncounted:
            self._step_counts = self._counts + self._uncounted
        return self._counts

    @_step_counts.setter
    def _step_counts(self, counts: np.ndarray) -> None:
        self._counts, self._uncounted, self._most_steps = counts, 0, int(counts.max())

    def _make_kernel(self, guard: "Guard") -> "StepKernel":
        spec, flattens = self._precision.of(self.action_spec(), guard), self._template.flattens
        kernel = kernels.step_kernel(self._task, self.physics, spec, flattens, guard)
        if not self._shapes_checked:
            self._observe_in_python(np.zeros(self.num_envs, bool))
        return kernel

    def _kernel(self) -> "StepKernel | None":
        """The task's hooks as a kernel, if they run as one."""
        if self._traced is None:
            return None
        self._backend.follow_edits()
        return self._traced.current(self)

    def untraced(self) -> str | None:
        self._require_open()
        if self._latest is None:
            return kernels.NO_EPISODE
        if self._traced is None:
            spec = self.action_spec()
            return kernels.why_untraced(self._task, self.physics, spec, self._template.flattens)
        return None if self._kernel() else self._traced.reason

    def rolls_out(self) -> bool:
        """Whether `roll_out` can take its steps."""
        return bool((kernel := self._kernel()) and kernel.rolls_out())

    def roll_out(self, actions: Tree) -> tuple[np.ndarray, np.ndarray | None]:
        """As `StepKernel.roll_out`. It ends all episodes."""
        kernel = self._kernel()
        assert kernel is not None
        self._needs_reset[:] = True
        return kernel.roll_out(actions, self._template.physics_steps)

    def _in_python(self, hooks: Callable[..., Stepped], *args: object) -> Stepped:
        if self._watch.changes():  # By the program, between steps.
            self._watch = StateWatch(self._task, self.physics, quick=True)
        reward, observation, final = self._in_hooks(hooks, *args)
        for change in self._watch.changes():
            if change.differs and not change.first:
                raise change.refusal(f"a step of {type(self._task).__name__}")
        return self._per_row(reward, "get_reward"), observation, final

    def _in_hooks(self, function: Callable[..., T], *args: object) -> T:
        fields = self._backend.row_fields
        fields.in_hooks = True
        try:
            return function(*args)
        finally:
            fields.in_hooks = False

    def _require_own_streams(self) -> None:
        if self._task.random is not self._random:
            set_stream(self._task, self._random, None)
            raise SharedStateError(
                "task.random was replaced, and each row of a batch has a stream of its own",
                "seed the rows with reset(seed=...)",
            )

    def _step_and_reset_apart(
        self, actions: Tree, stepping: np.ndarray, resetting: np.ndarray
    ) -> Stepped:
        """A kernel works on the rows that it is given, and leaves the others alone."""
        reward, final = np.zeros(self.num_envs), None
        if steps := np.count_nonzero(stepping):
            if not (kernel := self._kernel()):
                return self._in_python(self._step_and_reset, actions, stepping, resetting)
            reward, observation, final = kernel.step(
                actions, stepping, self._template.physics_steps
            )
            if not np.count_nonzero(resetting):
                return reward, observation, final
        self._resets.reset(resetting.nonzero()[0])
        if not (current := self._kernel()):
            seen = self._in_python(lambda: (reward, self._observe_in_python(resetting), None))[1]
        else:
            seen = current.observe(resetting)
        if steps and seen is not observation:
            seen = select(resetting, seen, observation)
        return reward, seen, final

    def _step(self, actions: Tree, observe: Callable[[], Tree]) -> Stepped:
        return advance(self._task, self.physics, actions, self._template.physics_steps, observe)

    def _step_and_reset(
        self, actions: Tree, stepping: np.ndarray | None, resetting: np.ndarray
    ) -> Stepped:
        """The resets come just before the observation, so that one call observes all rows."""
        if stepping is None:
            return self._step(actions, self._get_observation)

        def reset_and_observe() -> Tree:
            if resetting.any():
                self._resets.reset(np.flatnonzero(resetting))
            with self._masked(stepping | resetting):
                return self._get_observation()

        def observe_unmasked() -> Tree:
            mask.close()
            observation = reset_and_observe()
            mask.enter_context(self._masked(stepping))
            return observation

        if not stepping.any():
            return np.zeros(self.num_envs), reset_and_observe(), None
        with contextlib.ExitStack() as mask:
            mask.enter_context(self._masked(stepping))
            observe = observe_unmasked if resetting.any() else self._get_observation
            return self._step(actions, observe)

    def _per_row(self, values: np.ndarray, hook: str) -> np.ndarray:
        if getattr(values, "shape", None) != self.batch_shape:
            raise ValueError(
                f"{type(self.task).__name__}.{hook} returned shape {np.shape(values)} in a batch "
                f"of {self.num_envs}: it needs a number for each row. Reduce over axis=-1, and "
                "give a constant the shape physics.batch_shape"
            )
        return values

    def _get_observation(self) -> Tree:
        observation = self._task.get_observation(self.physics)
        if not self._shapes_checked:
            self._check_shapes(observation)
        if self._template.flattens:
            return observations.flatten_observation(observation, batch_shape=self.batch_shape)
        return observations.copy_observation(observation)

    def _check_shapes(self, observation: Tree) -> None:
        alone = self._template.trial_observation()
        pairs = zip(walk(observation), walk(alone, observation), strict=True)
        for (keys, batched), (_, single) in pairs:
            if np.shape(batched) != (expected := (self.num_envs, *np.shape(single))):
                raise ValueError(
                    f"{type(self.task).__name__}.get_observation gave {(*keys, '')[0]!r} the "
                    f"shape {np.shape(batched)} in a batch, not {expected}. Index from the end, "
                    "as in qpos[..., 1:], and reduce over axis=-1"
                )
        self._shapes_checked = True

    @contextlib.contextmanager
    def _masked(self, rows: np.ndarray) -> Iterator[None]:
        """Hooks run on every row. Undoes what they do within the block to those outside a mask."""
        if rows.all():
            yield
            return
        variables = state.masked(self._task.episode, rows, randomization.original_names(self._task))
        with self._backend.masked(rows), self._random.masked(rows), variables:
            yield

    def _observe(self) -> Tree:
        kernel, nobody = self._kernel(), np.zeros(self.num_envs, bool)
        if kernel and kernel.only_observes:
            return kernel.observe()
        return self._observe_in_python(nobody)

    def _observe_in_python(self, rows: np.ndarray) -> Tree:
        with self._masked(rows):
            return self._in_hooks(self._get_observation)

    def _capture(self) -> Snapshot:
        self._require_own_streams()
        rows = records.capture(self._task, self.physics, self.seeds, self._step_counts.tolist())
        return Snapshot(self._template.identity(), rows, batched=True)

    def _restore(self, snapshot: Snapshot) -> None:
        self._require_own_streams()
        rows = identity.fitted(snapshot, self._template.identity()).rows_for(self.num_envs)
        records.check(self._task, rows)
        self._needs_reset[:] = True  # Until all of it is in place.
        records.restore(self._task, self.physics, rows)
        self._step_counts = rows.part("step_count").array().copy()

    def __reduce__(self) -> tuple[object, ...]:
        old = self._template.task  # The new one has the settings as they are now.
        task = self._task.twin(old.random, old.episode)
        randomization.set_ranges(task, dict(old.varied_ranges))  # The snapshot has later ones.
        template = self._template.with_task(task)
        return _rebuild, (template, self.num_threads, self.snapshot())

    def close(self) -> None:
        super().close()
        self.physics.free()
        self._traced = None
        for name in ("_backend", "_resets", "_watch"):
            self.__dict__.pop(name, None)


def _rebuild(template: Environment, num_threads: int, snapshot: Snapshot) -> ArrayBatch:
    envs = ArrayBatch(template, list(Table.of(snapshot.rows).part("seed")), num_threads)
    envs.restore(snapshot)
    return envs
