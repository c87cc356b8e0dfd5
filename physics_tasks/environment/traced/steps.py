"""`StepKernel`: a whole step of a task in one call, from the action to the termination."""

import collections
import contextlib
import copy
import functools
import operator
from collections.abc import Callable, Iterator

import numpy as np

from physics_tasks.backends.base import Kernels
from physics_tasks.environment.stepping import Stepped
from physics_tasks.environment.traced import step_trace
from physics_tasks.environment.traced.hooks import NotTracedError
from physics_tasks.environment.traced.step_trace import ACT, END, OBSERVE, PHYSICS, REWARD
from physics_tasks.environment.traced.views import DATA, EPISODE, STATE
from physics_tasks.jit.kernel import Call, small_kernel
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.physics.physics import Physics
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.task import Task
from physics_tasks.tracing.guard import Guard
from physics_tasks.tree import Tree, map_leaves, walk

_AFTER = REWARD | OBSERVE | END
_WHOLE = ACT | PHYSICS | _AFTER
_HOOKS = {
    ACT: "before_step",
    REWARD: "get_reward",
    OBSERVE: "get_observation",
    END: "get_termination",
}


class StepKernel:
    """Runs a task's traced hooks on a back end that has `Kernels`: one simulation, or a batch.

    Attributes:
        observation: Each row's latest, in arrays that the next call writes to.
        only_observes: Whether `observe` changes nothing else, and draws nothing.

    Raises:
        NotTracedError: If the hooks cannot be traced, or the kernel does not give their results.
    """

    def __init__(
        self, task: Task, physics: Physics, spec: Tree, flattens: bool, guard: Guard
    ) -> None:
        self._trace = trace = step_trace.trace(task, physics, spec, flattens, guard)
        assert isinstance(backend := physics.backend, Kernels)
        self._backend, self._physics, self._task = backend, physics, task
        self._kernel = small_kernel(functools.partial(step_trace.write_kernel, trace))
        self._shape, self._count = physics.batch_shape, len(backend.state)
        self._arrays = {STATE: backend.state, **trace.sources} | {
            name: np.zeros((self._count, *shape), dtype)
            for name, (shape, dtype) in trace.layouts.items()
            if not step_trace.is_kept_elsewhere(name)
        }
        self._unfinished, events = np.zeros(self._count, bool), np.zeros(2, np.int64)
        self._arrays |= {"unfinished": self._unfinished, "events": events}
        self._events = events.data  # Whether an episode has ended, and the number of an error.
        self._calls: dict[int, Call] = {}
        self._whole = self._call(_WHOLE)

        self._variables = [name for name in trace.layouts if step_trace.is_variable(name)]
        self._has_more = bool(self._variables or any(s.draws for s in trace.stages.values()))
        self._action = self._in_form(trace.action)
        self.observation = self._in_form(trace.observation)
        self._reward, self._final = self._arrays["reward"], self._arrays.get("termination")
        observing = trace.stages[OBSERVE]
        results = (name.startswith(step_trace.OBSERVATION) for name in observing.writes)
        self.only_observes = all(results) and not observing.draws
        self._copy_row = _row_copier(self.observation)
        self._compare(spec, step_trace.hook_calls(task, physics, flattens))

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
        if type(self._action) is np.ndarray:
            self._action[...] = action
        else:
            map_leaves(np.copyto, self._action, action)
        if self._has_more:
            with self._with_variables_and_draws(_WHOLE, rows):
                self._step(rows, sub_steps)
        else:
            self._step(rows, sub_steps)
        if self._events[1]:
            self._raise()
        if not self._events[0]:
            return self._reward, self.observation, None
        self._events[0] = 0
        return self._reward, self.observation, self._final

    def step_one(self, action: Tree, sub_steps: int) -> Stepped:
        """As `step`, for one simulation. The results are copies, without an axis of rows."""
        reward, _, final = self.step(action, None, sub_steps)
        return reward.item(), self._copy_row(), final if final is None else final[0]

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
        kept = [(array, array[backend.diverged]) for _, array in walk(self.observation)]
        backend.run_within(self._call(_AFTER), rows)
        for array, values in kept:  # A row that has diverged keeps its last good observation.
            array[backend.diverged] = values

    def observe(self, rows: np.ndarray | None = None) -> Tree:
        """Brings `observation` up to date in a mask of rows, or in all. One simulation's is a copy."""
        self._run(OBSERVE, rows)
        return self.observation if self._shape else self._copy_row()

    def _run(self, stages: int, rows: np.ndarray | None) -> None:
        with self._with_variables_and_draws(stages, rows):
            self._backend.run_within(self._call(stages), rows)
        if self._events[1]:
            self._raise()

    def _raise(self) -> None:
        error = self._trace.errors()[self._events[1] - 1]
        self._events[0] = self._events[1] = 0
        raise copy.copy(error)

    @contextlib.contextmanager
    def _with_variables_and_draws(self, stages: int, rows: np.ndarray | None) -> Iterator[None]:
        """Copies the task's variables in, and out again, and draws what the stages will use."""
        variables, random, arrays = vars(self._task.episode), self._task.random, self._arrays
        chosen = [stage for bit, stage in self._trace.stages.items() if bit & stages]
        for name in self._variables:
            arrays[name][...] = variables[name.removeprefix(EPISODE)]
        masks = rows is not None and isinstance(random, RowStreams)
        with random.masked(rows) if masks else contextlib.nullcontext():
            for draw in (draw for stage in chosen for draw in stage.draws):
                arrays[draw.name][...] = draw.take(random, self._shape)
        try:
            yield
        finally:
            for name in self._variables:
                if any(name in stage.writes for stage in chosen):
                    values, own = (
                        arrays[name] if self._shape else arrays[name][0],
                        name.removeprefix(EPISODE),
                    )
                    if values.ndim and not any(name in stage.assigned for stage in chosen):
                        variables[own][...] = values
                    else:
                        variables[own] = values.copy()

    def rolls_out(self) -> bool:
        """Whether steps can follow each other with no Python between them."""
        return self._backend.fuses and not any(s.draws for s in self._trace.stages.values())

    def roll_out(
        self, actions: Tree, sub_steps: int
    ) -> tuple[np.ndarray, np.ndarray | None] | None:
        """Takes a step for each item along the actions' first axis, whether episodes end or not.

        It brings no observation up to date, nor any data field that the hooks do not read.

        Returns:
            Each step's rewards, which are NaN once the physics has failed, and terminations. If
            these hooks need Python between steps, None, and nothing has happened.
        """
        trace, backend = self._trace, self._backend
        if not self.rolls_out():
            return None
        stages = _WHOLE & ~OBSERVE if self.only_observes else _WHOLE
        arrays = {
            name: np.ascontiguousarray(part, trace.layouts[name][1])
            for (_, name), (_, part) in zip(walk(trace.action), walk(actions), strict=True)
        }
        steps = len(next(iter(arrays.values())))
        results = {
            n: np.empty((steps, self._count))
            for n in ("reward", "termination")
            if n in self._arrays
        }
        if (call := self._calls.get(0)) is None:
            call = self._calls[0] = Call(self._kernel, backend.num_threads)
            call.give(**self._arrays)
        call.give(**arrays, **results)
        for name, value in {"stages": stages, "repeats": steps, "row count": self._count}.items():
            call.set(name, value)
        read = (
            name for bit, s in trace.stages.items() if bit & stages for name in s.formulas.inputs
        )
        wanted = frozenset(name.removeprefix(DATA) for name in read)
        with self._with_variables_and_draws(stages, None):
            backend.roll_within(call, sub_steps, self._physics.legacy_step, steps, wanted)
        self._events[0] = 0
        if self._events[1]:
            self._raise()
        return results["reward"], results.get("termination")

    def _compare(self, spec: Tree, calls: dict[int, Callable[..., Tree]]) -> None:
        """Runs each stage both ways on the rows as they are, and leaves no trace of that."""
        random = np.random.default_rng(0)
        for (_, array), (_, part) in zip(walk(self._action), walk(spec), strict=True):
            array[...] = random.uniform(*usable_bounds(part), array.shape)
        action = map_leaves(
            lambda a: (a if self._shape else a[0, ...]).copy(), self._action, mapping=dict
        )
        results = {REWARD: self._reward, OBSERVE: self.observation, END: self._final}
        sound = np.isfinite(self._physics.backend.read_state()).all(axis=-1)
        for bit, call in calls.items():
            try:
                with self._undone(), np.errstate(all="ignore"):
                    result = call(action) if bit == ACT else call()
                    expected = self._outcome(None if bit == ACT else result)
                with self._undone():
                    self._run(bit, None)
                    own = results.get(bit)
                    found = self._outcome(
                        own if self._shape or own is None else map_leaves(lambda a: a[0], own)
                    )
            except Exception as error:
                raise NotTracedError(f"{_HOOKS[bit]} raises {error!r}") from None
            if bit == END and not self._shape and result is None:
                expected.setdefault((), np.array(np.nan)) if () in found else None
            if found.keys() != expected.keys() or not all(
                _agree(found[k], expected[k], sound) for k in found
            ):
                raise NotTracedError(f"{_HOOKS[bit]} gives other numbers than its trace")
        self._events[0] = 0

    def _outcome(self, result: Tree) -> dict[object, np.ndarray]:
        parts = {} if result is None else dict(walk(result))
        parts |= {STATE: self._physics.backend.read_state(), **vars(self._task.episode)}
        return {key: np.array(part) for key, part in parts.items()}

    @contextlib.contextmanager
    def _undone(self) -> Iterator[None]:
        """Within the block the task has copies of its stream and its variables."""
        task, backend = self._task, self._physics.backend
        state, random, variables = backend.read_state(), task.random, dict(vars(task.episode))
        if any(stage.draws for stage in self._trace.stages.values()):
            vars(task)["_random"] = copy.deepcopy(random)
        vars(task.episode).update(copy.deepcopy(variables))
        try:
            yield
        finally:
            vars(task)["_random"] = random
            vars(task.episode).clear()
            vars(task.episode).update(variables)
            backend.write_state(state)


def _agree(found: np.ndarray, expected: np.ndarray, rows: np.ndarray) -> bool:
    if found.shape != expected.shape:
        return False
    tolerance = 1e-5 if found.dtype == np.float32 else 1e-9
    return np.allclose(found[rows], expected[rows], tolerance, tolerance, equal_nan=True)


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
