"""Traces calls of a task's hooks, each into a `Stage` of formulas."""

import contextlib
import dataclasses
import mmap
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import cast

import mujoco
import numpy as np

from physics_tasks.backends import Backend, BatchBackend
from physics_tasks.environment.traced.inputs import Inputs
from physics_tasks.environment.traced.stream import Draw, TracedStream
from physics_tasks.environment.traced.views import EPISODE, TracedBackend, TracedModel, TracedState
from physics_tasks.jit.values import Real
from physics_tasks.models import fields
from physics_tasks.physics.data import Data
from physics_tasks.physics.named import Named
from physics_tasks.physics.physics import Physics
from physics_tasks.task.state import State
from physics_tasks.task.task import ArrayTask, Task
from physics_tasks.tracing import formulas, functions, stops, trusted  # noqa: F401 - It adds them.
from physics_tasks.tracing.arrays import Traced, checked
from physics_tasks.tracing.formulas import Formulas
from physics_tasks.tracing.guard import Guard
from physics_tasks.tracing.reads import Reads
from physics_tasks.tracing.stops import Untraceable, stop

MOST_OPERATIONS = 50_000  # In one stage.


class NotTracedError(Exception):
    """The hooks have to run in Python. The message says why, with the line if there is one."""


@dataclasses.dataclass
class Stage:
    """What one call did.

    Attributes:
        formulas: Their results are those of `writes`, in order, then a condition for each error.
        writes: For each array that the call returned or changed, the places in its flat row.
        assigned: The variables that it set, and did not only change in place.
        errors: What it raises under those conditions.
    """

    formulas: Formulas
    writes: dict[str, list[int]]
    assigned: set[str]
    draws: list[Draw]
    errors: list[Exception]


class Tracer:
    """Within `tracing`, it turns calls into stages.

    Args:
        guard: It gets all that they read.
        rows: The batch shape that they see.

    Attributes:
        layouts: The shape of a row and the type, for each array that a stage reads or writes.
        sources: The real arrays of the data and model fields among those.
        reads: Within `tracing`, what finds all that the calls read.
    """

    def __init__(self, task: Task, physics: Physics, guard: Guard, rows: tuple[int, ...]) -> None:
        self._task, self._physics, self._guard = task, physics, guard
        self.inputs = Inputs(rows)
        self.layouts: dict[str, tuple[tuple[int, ...], np.dtype]] = {}
        self._real, self._real_episode = physics.backend, task.episode
        self._backend = TracedBackend(
            self._real, self.inputs, guard, self._own_fields(), bool(rows)
        )
        self.sources = self._backend.sources
        self._stream = TracedStream(self.inputs)

    def _own_fields(self) -> Mapping[str, np.ndarray]:
        real = self._real
        if isinstance(real, BatchBackend):
            for names in (real.row_fields.values, real.row_fields.undeclared):
                self._guard.require("len({0}) == {1}", names, len(names))
            return real.row_fields.values
        return {name: fields.read(real.model, name) for name in self._task.edited_fields()}

    @contextlib.contextmanager
    def tracing(self, *methods: str) -> Iterator[None]:
        """The task and the physics are themselves, but for the parts that have stand-ins.

        Args:
            methods: Those of theirs that the block calls, since its own lines are not watched.

        Raises:
            NotTracedError: If the block stopped, raised, or changed anything else. That is undone.
        """
        task, physics = self._task, self._physics
        # A seed replaces the stream, and draws are taken from whichever the task has at the time.
        self._guard.require("type({0}._random) is {1}", task, type(task.random), path="self.random")
        self._guard.item(vars(task), "episode", task.episode, "self.episode")
        self._guard.item(vars(physics), "backend", self._real, "physics.backend")
        if not isinstance(task, ArrayTask) or not isinstance(task.episode, State):
            raise NotTracedError(f"{type(task).__name__} is not an ArrayTask")
        variables = vars(task.episode)
        self._guard.require("len({0}) == {1}", variables, len(variables))
        token = stops.raised.set(stopped := [])
        try:
            with formulas.recording(), self._standing_in():
                for name in methods:
                    self.reads.name(name)
                yield
                self._backend.watch_assets(self.reads.names)
        except (Untraceable, Exception) as error:
            stopped.append(error)
        finally:
            stops.raised.reset(token)
            for name in self.inputs.keys() & {EPISODE + name for name in variables}:
                value = variables[name := name.removeprefix(EPISODE)]
                test = "{0}[{1}].shape == {2} and {0}[{1}].dtype == {3}"
                self._guard.require(test, variables, name, value.shape, value.dtype)
            changed = self._guard.undo_changes()
        if stopped:
            raise NotTracedError(_explained(stopped[0]))
        if changed:
            raise NotTracedError(
                f"{self.reads.line_of(changed[0])}leads to a change in {changed[0]}"
            )

    @contextlib.contextmanager
    def _standing_in(self) -> Iterator[None]:
        task, physics, compiled = self._task, self._physics, self._real.model
        model = TracedModel(compiled, self._backend)
        data = Data(cast(Backend, self._backend), model, mujoco.MjData.__new__(mujoco.MjData))
        self._episode = TracedState(task.episode, self.inputs)
        views = {"backend": self._backend, "model": model, "data": data}
        swaps = [
            (vars(task), {"_random": self._stream, "episode": self._episode}),
            (
                vars(physics),
                views | {"named": Named(compiled, model, data), "batch_shape": self.inputs.rows},
            ),
        ]
        self.reads = Reads(
            self._guard, {id(v) for _, new in swaps for v in new.values()}, self._is_live
        )
        kept = [{name: own[name] for name in new} for own, new in swaps]
        try:
            for own, new in swaps:
                own.update(new)
            self.reads.reach(task, "self")
            self.reads.reach(physics, "physics")
            yield
        finally:
            for (own, _), old in zip(swaps, kept, strict=True):
                own.update(old)

    def _is_live(self, array: np.ndarray) -> bool:
        """Whether it may view a simulation's data, a row's model or the task's variables."""
        rows = self._real.row_fields.values if isinstance(self._real, BatchBackend) else {}
        changing = (*vars(self._real_episode).values(), *rows.values())
        if any(np.may_share_memory(array, other) for other in changing):
            return True
        while isinstance(array.base, np.ndarray):
            array = array.base
        if isinstance(array.base, bytes | bytearray | mmap.mmap | None):
            return False
        model = (fields.read(self._real.model, name) for name in fields.small())
        return not any(np.may_share_memory(array, field) for field in model)

    def stage(self, call: Callable[[], Mapping[str, Traced] | None]) -> Stage:
        """Traces a call, which may return arrays by name. It starts from the inputs as given."""
        inputs, record, drawn = self.inputs, formulas.record(), len(self._stream.draws)
        with self.reads.watching():
            results = dict(call() or {})
        variables = {EPISODE + name: value for name, value in vars(self._episode).items()}
        assigned = {name for name, value in variables.items() if value is not inputs.get(name)}
        writes: dict[str, list[int]] = {}
        values: list[Real] = []
        for name, array in (inputs | variables | results).items():
            items = self._own_items(name, array)
            given = inputs.own(inputs.given[name]) if name in inputs else [None] * len(items)
            places = [i for i, item in enumerate(items) if item is not given[i]]
            if places or name not in inputs:
                writes[name] = places
                values += items[places].tolist()

        refusals = [(self._own_condition(mask), error) for mask, error in record.refusals]
        refusals += record.overflow(values)
        found = Formulas([*values, *(condition for condition, _ in refusals)])
        if Inputs.OTHERS in found.inputs:
            stop("mixes the numbers of several rows")
        if len(found) > MOST_OPERATIONS:
            stop(f"takes {len(found):,} operations a row")
        self._start_again()
        return Stage(found, writes, assigned, self._stream.draws[drawn:], [e for _, e in refusals])

    def _own_items(self, name: str, array: Traced) -> np.ndarray:
        rows = self.inputs.rows
        layout = array.shape[len(rows) :], checked(array.dtype)
        if array.shape[: len(rows)] != rows:
            stop(f"gives the {name} no axis of rows")
        if rows and name.startswith(EPISODE):
            before = self.inputs.get(name)
            if before is None or (before.shape, before.dtype) != (array.shape, array.dtype):
                stop(f"sets {name}, which had another shape or type, or did not exist")
        self.layouts[name] = layout
        return self.inputs.own(array.items)

    def _own_condition(self, mask: Traced) -> Real:
        has_rows = self.inputs.rows and mask.shape[:1] == self.inputs.rows
        return (mask[self.inputs.own_row] if has_rows else mask).any().items[()]

    def _start_again(self) -> None:
        formulas.record().refusals.clear()
        for name, array in self.inputs.items():
            if array.flags.writeable:
                array.items[...] = self.inputs.given[name]
        for name in vars(self._episode) if self.inputs.rows else ():
            vars(self._episode)[name] = self.inputs[EPISODE + name]


def _explained(error: BaseException) -> str:
    """The innermost line of the task's own code, or else of a term's, and what it did."""
    walk = traceback.walk_tb(error.__traceback__)
    frames = [(trusted.module_behind(frame), frame, number) for frame, number in walk]
    frames = [one for one in frames if one[0].partition(".")[0] not in sys.stdlib_module_names]
    frames = [one for one in frames if not trusted.is_machinery(one[0])]
    frames = [one for one in frames if not trusted.is_ours(one[0])] or frames
    deed = str(error) if isinstance(error, Untraceable) else f"raises {error!r}"
    return f"{trusted.line(*frames[-1][1:]) if frames else 'a hook '}{deed}"
