"""Runs an `ArrayTask`'s scalar hooks for rows of a batch, on scratch environments."""

import copy
import functools
import threading
from collections.abc import Callable, Iterator

import numpy as np

from physics_tasks.environment import variables
from physics_tasks.models import binary, fields
from physics_tasks.physics.batched import BatchSimulation
from physics_tasks.physics.physics import Physics
from physics_tasks.task import randomization
from physics_tasks.task.episode import Episode, load_row, store_row
from physics_tasks.task.task import ArrayTask, Task
from physics_tasks.threads import share_out

# The attributes of a task that differ between rows. All others are settings.
ROW_ATTRIBUTES = ("_random", "_seed", "episode")


def settings(task: Task) -> dict[str, object]:
    """A task's attributes that every row shares, as plain data."""
    return variables.capture(task, ROW_ATTRIBUTES)


class _Scratch:
    """One thread's physics and task, which take on one row after another."""

    def __init__(self, physics: Physics, task: ArrayTask, per_row: frozenset[str]) -> None:
        self.physics = physics
        self.task = task.twin(None, Episode())
        self.per_row = per_row
        self.settings = settings(self.task)
        self._watch = fields.Watch(physics.model.ptr, set(fields.WATCHED) - per_row)

    def check_rules(self, hook: str) -> None:
        """Raises if the hook changed something that has no room for a value a row."""
        name = f"{type(self.task).__name__}.{hook}"
        if edited := self._watch.changed():
            raise ValueError(
                f"{name} edits model fields that the rows of a batch share: declare "
                f"model_edits = {(*self.task.model_edits, *edited)!r} on the task"
            )
        now = settings(self.task)
        for key in now:
            if key not in self.settings or not variables.same(now[key], self.settings[key]):
                raise ValueError(
                    f"{name} sets self.{key}, which the rows of a batch share: keep it in "
                    f"self.episode.{key.lstrip('_')}"
                )


class RowResets:
    """Seeds and resets rows. Each draws from its own stream, exactly as it would alone."""

    def __init__(
        self,
        template: Physics,
        task: ArrayTask,
        simulation: BatchSimulation,
        streams: list[np.random.RandomState],
    ) -> None:
        self._template = template
        self._task = task
        self._simulation = simulation
        self._streams = streams
        self._scratch: list[_Scratch] = []
        self._storing = threading.Lock()

    def seed(self, rows: np.ndarray, seeds: list[int]) -> None:
        """Restarts the rows' streams, and runs `initialize_model`."""
        for row in rows:
            self._streams[row].seed(seeds[row])
        if self._task._ranges:
            self._task.episode.randomization[rows] = [(seeds[row], 0) for row in rows] or 0
        if type(self._task).initialize_model is not Task.initialize_model:
            self._for_rows(rows, self._seed_row, "initialize_model", threads=1)

    def reset(self, rows: np.ndarray) -> None:
        """Runs `initialize_episode`, and puts its state and all that follows into the rows."""
        threads = self._simulation.engine.nthread if self._task.parallel_resets else 1
        self._for_rows(rows, self._reset_row, "initialize_episode", min(threads, len(rows)))

    def _seed_row(self, scratch: _Scratch, row: int) -> None:
        scratch.task.initialize_model(scratch.physics)

    def _reset_row(self, scratch: _Scratch, row: int) -> None:
        physics = scratch.physics
        randomization.start_episode(scratch.task, physics)
        self._simulation.engine.state[row] = physics.simulation.read_state()
        for name, output in self._simulation.outputs.items():
            output[row] = getattr(physics.data, name)

    def _for_rows(
        self, rows: np.ndarray, work: Callable[[_Scratch, int], None], hook: str, threads: int
    ) -> None:
        models = self._simulation.rows

        def run(scratch: _Scratch, waiting: Iterator[int]) -> None:
            model, task = scratch.physics.model.ptr, scratch.task
            for row in waiting:
                for name, values in models.values.items():
                    fields.write(model, name, values[row])
                with self._storing:
                    vars(task).update(
                        _random=self._streams[row], episode=load_row(self._task.episode, row)
                    )
                work(scratch, row)
                for name in models.values:
                    models.store(row, name, fields.read(model, name))
                with self._storing:
                    store_row(self._task.episode, row, task.episode)
            scratch.check_rules(hook)

        try:
            share_out([functools.partial(run, one) for one in self._team(threads)], rows.tolist())
        except BaseException:
            self._scratch.clear()  # A hook stopped halfway may have left anything in them.
            raise

    def _team(self, threads: int) -> list[_Scratch]:
        """Scratch environments that match the batch's per-row fields and its task's settings."""
        for name in set(self._task.edited_fields()) - self._simulation.rows.values.keys():
            self._simulation.expand(name)
        per_row = frozenset(self._simulation.rows.values)
        first = self._scratch[0] if self._scratch else None
        if first and not (
            first.per_row == per_row and variables.same(first.settings, settings(self._task))
        ):
            self._scratch.clear()
        while len(self._scratch) < max(threads, 1):
            # The first keeps its textures only if the task edits them. The others copy it.
            model = self._simulation.compiled
            if self._scratch:
                model = copy.copy(self._scratch[0].physics.model.ptr)
            elif any(name.startswith("tex_") for name in per_row):
                model = copy.copy(model)
            else:
                model = binary.without_textures(model)
            self._scratch.append(_Scratch(self._template.on_model(model), self._task, per_row))
        return self._scratch[: max(threads, 1)]
