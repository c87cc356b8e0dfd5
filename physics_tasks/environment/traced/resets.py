"""`ResetFormulas`: `initialize_episode` for many rows at once, on either back end."""

import contextlib
import copy
import math
from collections.abc import Callable

import numpy as np

from physics_tasks.backends import BatchBackend
from physics_tasks.environment.traced.hooks import NotTracedError, Tracer
from physics_tasks.environment.traced.stream import take_all
from physics_tasks.environment.traced.views import EPISODE, MODEL, STATE
from physics_tasks.models import fields
from physics_tasks.physics.physics import Physics
from physics_tasks.task import randomization
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.state import write_rows
from physics_tasks.task.task import Task
from physics_tasks.tracing.guard import Guard

Arrays = dict[str, np.ndarray]


class ResetFormulas:
    """The hook as NumPy's own operations on columns, which give each row its numbers to the bit.

    Raises:
        NotTracedError: If the hook has to run for one row at a time.
    """

    def __init__(self, task: Task, physics: Physics, guard: Guard) -> None:
        backend = physics.backend
        assert isinstance(backend, BatchBackend)
        self._task, self._backend = task, backend
        guard.attribute(task, "varied_ranges", task.varied_ranges, "the ranges")
        if not backend.sets_at_once(task.varied_fields):
            raise NotTracedError("more than constants follows from the draws of a row's model")
        tracer = Tracer(task, physics, guard, rows=())

        def initialize() -> None:
            task.initialize_episode(physics)

        with tracer.tracing("initialize_episode"):
            self._stage = tracer.stage(initialize)
        self._layouts = tracer.layouts
        if backend.model.nhistory or any(map(fields.is_asset, backend.row_fields.values)):
            raise NotTracedError("the model has delays, or each row has assets of its own")
        if not self._stage.formulas.is_exact:
            raise NotTracedError("NumPy would round some of its numbers otherwise")

    def compute(self, rows: np.ndarray, streams: RowStreams) -> Arrays:
        """What the hook leaves in the rows with these indices.

        It draws from the streams, which are those of these rows alone, and gives the rows their
        next models if those vary.
        """
        stage, count = self._stage, len(rows)
        if self._task.varied_ranges:
            randomization.draw_models(self._task, self._backend, rows)
        arrays = dict(take_all(stage.draws, streams, (count,)))
        arrays[STATE] = self._backend.first_states(rows)
        variables, own = vars(self._task.episode), self._backend.row_fields.values
        for name, (shape, dtype) in self._layouts.items():
            if name.startswith(MODEL):
                arrays[name] = own[name.removeprefix(MODEL)][rows]
            elif name.startswith(EPISODE):
                is_new = name in stage.assigned and name not in stage.formulas.inputs
                fresh = is_new and len(stage.writes.get(name, ())) == math.prod(shape)
                old = None if fresh else variables[name.removeprefix(EPISODE)][rows]
                arrays[name] = (
                    np.empty((count, *shape), dtype)
                    if old is None
                    else old.astype(np.result_type(old, dtype))
                )
        flat = {name: array.reshape(count, -1) for name, array in arrays.items()}
        results, end = stage.formulas.evaluate(flat, count), 0
        for name, places in stage.writes.items():
            flat[name][:, places] = results[:, end : (end := end + len(places))]
        if np.count_nonzero(wrong := results[:, end:]):
            raise copy.copy(stage.errors[wrong.any(axis=0).argmax()])
        return {name: arrays[name] for name in (STATE, *stage.writes) if name in arrays}

    def reset(self, rows: np.ndarray, streams: RowStreams) -> None:
        """Resets the rows with these indices."""
        arrays = self.compute(rows, streams.of_rows(rows))
        write_rows(self._task.episode, rows, _parts(arrays, EPISODE))
        self._backend.start_rows(rows, arrays[STATE], _parts(arrays, MODEL))

    def compare(
        self, rows: np.ndarray, streams: RowStreams, reset: Callable[[np.ndarray], None]
    ) -> None:
        """Resets some rows by the hook itself, and raises unless the formulas agree with that."""
        expected = None
        with contextlib.suppress(OverflowError):
            expected = self.compute(rows, streams.copy_of(rows))
        if self._task.varied_ranges:
            self._task.episode.randomization[rows, 1] -= 1  # The hook gets the same draws.
        reset(rows)
        if expected is None:
            raise NotTracedError("it computes with huge whole numbers")
        found = {STATE: self._backend.read_state()}
        found |= {MODEL + name: values for name, values in self._backend.row_fields.values.items()}
        found |= {EPISODE + name: values for name, values in vars(self._task.episode).items()}
        if not all(
            np.array_equal(values, found[name][rows], True) for name, values in expected.items()
        ):
            raise NotTracedError("it gives other numbers than its trace")


def _parts(arrays: Arrays, prefix: str) -> Arrays:
    """Those whose names start so, under the rest of their names."""
    return {n.removeprefix(prefix): array for n, array in arrays.items() if n.startswith(prefix)}
