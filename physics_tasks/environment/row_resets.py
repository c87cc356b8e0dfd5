"""Runs an `ArrayTask`'s `initialize_...` hooks for a batch: a row at a time, or as traced."""

import copy
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from physics_tasks.backends import BatchBackend
from physics_tasks.environment.state_watch import StateWatch
from physics_tasks.errors import UndeclaredEditError
from physics_tasks.models import fields
from physics_tasks.models.edits.watch import Watch
from physics_tasks.physics.physics import Physics
from physics_tasks.task import randomization
from physics_tasks.task.row_streams import OneStream, RowStreams
from physics_tasks.task.state import State, read_row, write_rows
from physics_tasks.task.task import ArrayTask, Task, set_stream
from physics_tasks.threads import share_out

if TYPE_CHECKING:
    from physics_tasks.environment.traced.renewal import Renewed
    from physics_tasks.environment.traced.resets import ResetFormulas
    from physics_tasks.tracing.guard import Guard

_WORTH_TRACING = 200  # Resets of a row. They take as long as a trace.
_ROWS_COMPARED = 4


class _Scratch:
    """One thread's physics and task, which take on one row after another."""

    def __init__(self, physics: Physics, task: ArrayTask, stream: OneStream) -> None:
        self.physics, self.backend = physics, physics.single("a reset")
        self.upkeep = self.backend.upkeep
        self.stream = stream
        self.task = task.twin(self.stream.random, State())
        self._state = StateWatch(self.task, physics)
        self._model = Watch(physics.model.ptr, fields.small())

    def check_rules(self, hook: str, rows: BatchBackend) -> None:
        """Raises if the hook changed something that the rows share."""
        name = f"{type(self.task).__name__}.{hook}"
        own = rows.row_fields.values.keys() | self.upkeep.followed
        edited = self._model.changed(but=own) + [
            asset
            for asset in sorted(self.upkeep.assets - own)
            if not np.array_equal(self.upkeep.views[asset], fields.read(rows.model, asset))
        ]
        if edited:
            raise UndeclaredEditError(
                f"{name} edits model fields that the rows of a batch share",
                f"declare model_edits = {(*self.task.model_edits, *edited)!r} on the task",
            )
        if changes := self._state.changes():
            for change in changes:
                if change.differs:
                    raise change.refusal(name)
            self._state = StateWatch(self.task, self.physics)


class RowResets:
    """Seeds and resets rows. Each draws from its own stream, exactly as it would alone."""

    def __init__(self, physics: Physics, task: ArrayTask, streams: RowStreams) -> None:
        assert isinstance(physics.backend, BatchBackend)
        self._physics, self._backend = physics, physics.backend
        self._task = task
        self._streams = streams
        self._scratch: list[_Scratch] = []
        self._settings = StateWatch(task, physics)
        self._storing = threading.Lock()
        self._traced: Renewed[RowResets, ResetFormulas] | None = None
        self._count, self._waiting = 0, np.zeros(0, int)  # All rows so far, and those left now.

    def seed(self, rows: np.ndarray, seeds: list[int]) -> None:
        """Restarts the rows' streams, and runs `initialize_model`."""
        self._streams.seed_rows({row: seeds[row] for row in rows.tolist()})
        if self._task.varied_ranges:
            self._task.episode.randomization[rows] = [(seeds[row], 0) for row in rows] or 0
        if type(self._task).initialize_model is not Task.initialize_model:
            self._for_rows(rows, self._seed_row, "initialize_model", threads=1)

    def reset(self, rows: np.ndarray) -> None:
        """Runs `initialize_episode`, and puts its state and all that follows into the rows."""
        # One row first makes the task's variables, which a trace may read.
        first = int(not self._count and len(rows) > _WORTH_TRACING)
        self._reset_each(rows[:first])
        self._waiting, self._count = rows[first:], self._count + len(rows)
        formulas = self._formulas() if self._count > _WORTH_TRACING and len(rows) else None
        if len(self._waiting) and formulas:
            formulas.reset(self._waiting, self._streams)
        else:
            self._reset_each(self._waiting)
        chosen = np.zeros(self._backend.batch_shape, bool)
        chosen[rows] = True
        self._backend.end_reset(chosen)

    def _formulas(self) -> "ResetFormulas | None":
        if self._traced is None:
            from physics_tasks.environment.traced.renewal import Renewed

            self._traced = Renewed(RowResets._trace)
        self._expand()
        self._backend.follow_edits()
        return self._traced.current(self)

    def _trace(self, guard: "Guard") -> "ResetFormulas":
        """The first rows are reset by the hook itself, to compare with."""
        from physics_tasks.environment.traced.resets import ResetFormulas

        formulas = ResetFormulas(self._task, self._physics, guard)
        tried, self._waiting = self._waiting[:_ROWS_COMPARED], self._waiting[_ROWS_COMPARED:]
        formulas.compare(tried, self._streams, self._reset_each)
        return formulas

    def _reset_each(self, rows: np.ndarray) -> None:
        if threads := min(
            self._backend.num_threads if self._task.parallel_resets else 1, len(rows)
        ):
            self._for_rows(rows, self._reset_row, "initialize_episode", threads)

    def _expand(self) -> None:
        for name in self._task.edited_fields():
            self._backend.declare(name)

    def _seed_row(self, scratch: _Scratch, row: int) -> None:
        randomization.start_model(scratch.task, scratch.physics)

    def _reset_row(self, scratch: _Scratch, row: int) -> None:
        randomization.start_episode(scratch.task, scratch.physics)
        self._backend.store_state(row, scratch.backend)

    def _for_rows(
        self, rows: np.ndarray, work: Callable[[_Scratch, int], None], hook: str, threads: int
    ) -> None:
        backend = self._backend

        def run(scratch: _Scratch, waiting: Iterator[int]) -> None:
            task, episode, streams = scratch.task, self._task.episode, self._streams
            try:
                for row in waiting:
                    with self._storing:
                        backend.load_model(row, scratch.backend)
                        vars(task.episode).clear()
                        vars(task.episode).update(read_row(episode, row))
                    streams.load(row, scratch.stream)
                    if task.random is not scratch.stream.random:  # A hook has replaced it.
                        set_stream(task, scratch.stream.random, None)
                    try:
                        work(scratch, row)
                    finally:
                        streams.store(row, scratch.stream)
                    with self._storing:
                        backend.store_model(row, scratch.backend)
                        write_rows(episode, row, vars(task.episode))
            finally:  # A broken rule may be why the hook failed.
                scratch.check_rules(hook, backend)

        scratches = self._scratches(threads)
        backend.follow_edits()
        try:
            share_out([functools.partial(run, one) for one in scratches], rows.tolist())
        except BaseException:
            self._scratch.clear()  # A hook stopped halfway may have left anything in them.
            raise

    def _scratches(self, threads: int) -> list[_Scratch]:
        """Scratch environments that match the batch's per-row fields and its task's settings."""
        backend = self._backend
        self._expand()
        if self._settings.changes():
            self._settings = StateWatch(self._task, self._physics)
            self._scratch.clear()
        while len(self._scratch) < threads:
            # Each has the textures too, since a hook may draw. The others copy the first.
            model = copy.copy(
                self._scratch[0].physics.model.ptr if self._scratch else backend.model
            )
            physics = self._physics.on_model(model)
            self._scratch.append(_Scratch(physics, self._task, self._streams.one()))
        return self._scratch[:threads]
