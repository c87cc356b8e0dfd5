"""`StepKernel`: a whole step of a task in one call, from the action to the termination."""

import collections
import contextlib
import copy
import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from physics_tasks.backends.base import Kernels
from physics_tasks.environment.stepping import Stepped
from physics_tasks.environment.traced import step_trace
from physics_tasks.environment.traced.step_trace import (
    ACT,
    END,
    OBSERVE,
    PHYSICS,
    REWARD,
    StepTrace,
)
from physics_tasks.environment.traced.stream import Draw, take_all
from physics_tasks.environment.traced.views import DATA, EPISODE, STATE
from physics_tasks.jit.kernel import Call, small_kernel
from physics_tasks.physics.physics import Physics
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree, map_leaves, walk

_AFTER = REWARD | OBSERVE | END
_WHOLE = ACT | PHYSICS | _AFTER
_ROLLING = 0  # The key of the call that `roll_out` sets up for itself.


class _Effects(NamedTuple):
    """What some stages draw, and the variables that they assign anew and that they write into."""

    draws: list[Draw]
    assigned: list[tuple[str, np.ndarray]]
    written: list[tuple[str, np.ndarray]]


class StepKernel:
    """Runs a task's traced hooks on a back end that has `Kernels`: one simulation, or a batch.

    Attributes:
        action: The arrays from which a call takes each row's action.
        reward: Each row's latest, in an array that the next call writes to. So are `observation`
            and `termination`, which is None for a task that has none.
        only_observes: Whether `observe` changes nothing else, and draws nothing.
        draws: Whether any hook draws random numbers.
    """

    def __init__(self, task: Task, physics: Physics, trace: StepTrace) -> None:
        backend = physics.backend
        assert isinstance(backend, Kernels)
        self._backend, self._physics, self._task, self._trace = backend, physics, task, trace
        self._kernel = small_kernel(functools.partial(step_trace.write_kernel, trace))
        self._shape, self._count = physics.batch_shape, len(backend.state)
        self._arrays = {STATE: backend.state, **trace.sources}
        for name, (shape, dtype) in trace.layouts.items():
            self._arrays.setdefault(name, np.zeros((self._count, *shape), dtype))
        self._unfinished, events = np.zeros(self._count, bool), np.zeros(2, np.int64)
        self._arrays |= {"unfinished": self._unfinished, "events": events}
        self._events = events.data  # Whether an episode has ended, and the number of an error.
        self._calls: dict[int, Call] = {}
        self._whole = self._call(_WHOLE)

        self.action, self.observation = map(self._in_form, (trace.action, trace.observation))
        self.reward, self.termination = self._arrays["reward"], self._arrays.get("termination")
        self._copy_row = _row_copier(self.observation)
        self._variables = [  # Their names in `task.episode`, and the kernel's arrays for them.
            (name.removeprefix(EPISODE), self._arrays[name])
            for name in trace.layouts
            if name.startswith(EPISODE)
        ]
        self._effects: dict[int, _Effects] = {}
        self.draws = any(stage.draws for stage in trace.stages.values())
        self._is_simple = type(self.action) is np.ndarray and not (self._variables or self.draws)
        observing = trace.stages[OBSERVE]
        results = (name.startswith(step_trace.OBSERVATION) for name in observing.writes)
        self.only_observes = all(results) and not observing.draws

    def _in_form(self, names: Tree) -> Tree:
        return map_leaves(self._arrays.__getitem__, names)

    def _call(self, stages: int) -> Call:
        if stages not in self._calls:
            self._calls[stages] = call = Call(self._kernel, self._backend.num_threads)
            call.give(**self._arrays)
            for name, value in {"stages": stages, "repeats": 1, "stops": 1}.items():
                call.set(name, value)
        return self._calls[stages]

    def step(self, action: Tree, rows: np.ndarray | None, sub_steps: int) -> Stepped:
        """Steps a mask of rows, or all. The termination is None unless one has ended."""
        if type(self.action) is np.ndarray:
            self.action[...] = action
        else:
            map_leaves(np.copyto, self.action, action)
        if self._variables or self.draws:
            self._with_variables_and_draws(_WHOLE, rows, self._step, rows, sub_steps)
        else:
            self._step(rows, sub_steps)
        final = self._ending() if self._events[0] or self._events[1] else None
        return self.reward, self.observation, final

    def step_one(self, action: Tree, sub_steps: int) -> Stepped:
        """As `step`, for one simulation. The results are copies, without an axis of rows."""
        if self._is_simple and self._backend.fuses:  # As `step` would, in half the time.
            self.action[0] = action
            legacy = self._physics.legacy_step
            if self._backend.run_within(self._whole, None, sub_steps, legacy):
                self._unfinished.fill(False)
                self._finish(None)
            final = self._ending() if self._events[0] or self._events[1] else None
        else:
            final = self.step(action, None, sub_steps)[2]
        return self.reward.item(), self._copy_row(), final if final is None else final[0]

    def _ending(self) -> np.ndarray | None:
        """The terminations if an episode has ended. It raises any error that the kernel met."""
        (ended, error), self._events[0], self._events[1] = self._events.tolist(), 0, 0
        if error:
            raise copy.copy(self._trace.errors()[error - 1])
        return self.termination if ended else None

    def _step(self, rows: np.ndarray | None, sub_steps: int) -> None:
        backend, refresh = self._backend, self._physics.legacy_step
        if backend.fuses:
            if not backend.run_within(self._whole, rows, sub_steps, refresh):
                return
            rows = self._unfinished.copy()
            self._unfinished.fill(False)
        else:
            backend.run_within(self._call(ACT), rows)
            backend.step_rows(rows, sub_steps, refresh)
        self._finish(rows)

    def _finish(self, rows: np.ndarray | None) -> None:
        """Runs the stages after the physics, where that was not the kernel's to do."""
        backend = self._backend
        kept = [(array, array[backend.diverged]) for _, array in walk(self.observation)]
        backend.run_within(self._call(_AFTER), rows)
        for array, values in kept:  # A row that has diverged keeps its last good observation.
            array[backend.diverged] = values

    def observe(self, rows: np.ndarray | None = None) -> Tree:
        """Brings `observation` up to date in a mask of rows, or in all. Alone, it is a copy."""
        self.run(OBSERVE, rows)
        return self.observation if self._shape else self._copy_row()

    def run(self, stages: int, rows: np.ndarray | None) -> None:
        """Runs the stages with these bits, and no physics."""
        run = self._backend.run_within
        self._with_variables_and_draws(stages, rows, run, self._call(stages), rows)
        self._ending()

    def _with_variables_and_draws(
        self, stages: int, rows: np.ndarray | None, run: Callable[..., object], *args: object
    ) -> None:
        """Copies the task's variables in, and out after `run`, and draws what the stages use."""
        draws, assigned, written = self._effects.get(stages) or self._find_effects(stages)
        variables = vars(self._task.episode)
        for name, array in self._variables:
            array[...] = variables[name]
        if draws:
            self._draw(draws, rows)
        try:
            run(*args)
        finally:
            for name, values in assigned:  # Whoever holds the old array must keep its values.
                variables[name] = values.copy()[()]
            for name, values in written:
                variables[name][...] = values

    def _find_effects(self, stages: int) -> _Effects:
        chosen = [stage for bit, stage in self._trace.stages.items() if bit & stages]
        effects = _Effects([draw for stage in chosen for draw in stage.draws], [], [])
        for name, array in self._variables:
            if any(EPISODE + name in stage.writes for stage in chosen):
                is_new = any(EPISODE + name in stage.assigned for stage in chosen)
                values = array if self._shape else array[0, ...]
                (effects.assigned if is_new else effects.written).append((name, values))
        return self._effects.setdefault(stages, effects)

    def _draw(self, draws: list[Draw], rows: np.ndarray | None) -> None:
        random = self._task.random
        with contextlib.ExitStack() as masks:
            if rows is not None and isinstance(random, RowStreams):
                masks.enter_context(random.masked(rows))
            for name, values in take_all(draws, random, self._shape):
                self._arrays[name][...] = values

    def rolls_out(self) -> bool:
        """Whether steps can follow each other with no Python between them."""
        return self._backend.fuses and not self.draws

    def roll_out(self, actions: Tree, sub_steps: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Takes a step for each item along the actions' first axis, whether episodes end or not.

        It brings no observation up to date, nor any data field that the hooks do not read.

        Returns:
            Each step's rewards, which are NaN once the physics has failed, and terminations.
        """
        trace, call = self._trace, self._call(_ROLLING)
        stages = _WHOLE & ~OBSERVE if self.only_observes else _WHOLE
        for (_, name), (_, part) in zip(walk(trace.action), walk(actions), strict=True):
            call.give(**{name: np.ascontiguousarray(part, trace.layouts[name][1])})
        rewards, finals = np.empty((2, steps := len(part), self._count))
        call.give(reward=rewards, termination=finals)
        settings = {"stages": stages, "repeats": steps, "row count": self._count, "stops": 0}
        for name, value in settings.items():
            call.set(name, value)
        chosen = [stage for bit, stage in trace.stages.items() if bit & stages]
        read = {name.removeprefix(DATA) for stage in chosen for name in stage.formulas.inputs}
        roll, refresh = self._backend.roll_within, self._physics.legacy_step
        self._with_variables_and_draws(stages, None, roll, call, sub_steps, refresh, steps, read)
        self._ending()
        return rewards, None if self.termination is None else finals


def _row_copier(arrays: Tree) -> Callable[[], Tree]:
    """A function that copies the first row of each array."""
    copiers = map_leaves(
        lambda a: a[0].copy if a.ndim > 1 else functools.partial(a.__getitem__, 0), arrays
    )
    if not (isinstance(copiers, dict) and all(map(callable, copiers.values()))):
        return functools.partial(map_leaves, operator.call, copiers)
    pairs = list(copiers.items())

    def copy_flat() -> Tree:
        copied = collections.OrderedDict()
        for key, copier in pairs:
            copied[key] = copier()
        return copied

    return copy_flat
