"""Compares a new kernel with the hooks that it was traced from, before it is used."""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np

from physics_tasks.environment.traced.hooks import NotTracedError
from physics_tasks.environment.traced.step_trace import ACT, END, OBSERVE, REWARD, hook_calls
from physics_tasks.environment.traced.steps import StepKernel
from physics_tasks.physics.action_specs import usable_bounds
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree, map_leaves, take, walk

_HOOKS = {
    ACT: "before_step",
    REWARD: "after_step or get_reward",
    OBSERVE: "get_observation",
    END: "get_termination",
}

Outcome = dict[object, np.ndarray]


def compare(kernel: StepKernel, task: Task, physics: Physics, spec: Tree, flattens: bool) -> None:
    """Runs each stage both ways, on the rows as they are, and leaves them as they were.

    Raises:
        NotTracedError: If the two differ, or the hook raises.
    """
    random, row = np.random.default_rng(0), ... if physics.batch_shape else (0, ...)
    for (_, array), (_, part) in zip(walk(kernel.action), walk(spec), strict=True):
        array[...] = random.uniform(*usable_bounds(part), array.shape)
    action = map_leaves(lambda array: array[row].copy(), kernel.action, mapping=dict)
    results = {REWARD: kernel.reward, OBSERVE: kernel.observation, END: kernel.termination}
    sound = np.isfinite(physics.backend.read_state()).all(axis=-1)

    for bit, call in hook_calls(task, physics, flattens).items():
        result = None if results.get(bit) is None else take(results[bit], row)
        try:
            with _undone(task, physics, kernel.draws), np.errstate(all="ignore"):
                returned = call(action) if bit == ACT else call()
                if bit in (REWARD, END) and result is not None:
                    returned = np.array(np.nan if returned is None else returned, float)
                expected = _outcome(task, physics, None if bit == ACT else returned)
            with _undone(task, physics, kernel.draws):
                kernel.run(bit, None)
                found = _outcome(task, physics, result)
        except Exception as error:
            raise NotTracedError(f"{_HOOKS[bit]} raises {error!r}") from None
        if not _agree(found, expected, sound):
            raise NotTracedError(f"{_HOOKS[bit]} gives other numbers than its trace")


def _outcome(task: Task, physics: Physics, result: Tree) -> Outcome:
    """A copy of all that a stage can have changed."""
    parts: dict[object, Tree] = {} if result is None else dict(walk(result))
    parts.update([(None, physics.backend.read_state()), *vars(task.episode).items()])
    return {key: np.array(part) for key, part in parts.items()}


def _agree(found: Outcome, expected: Outcome, rows: np.ndarray) -> bool:
    def close(a: np.ndarray, b: np.ndarray) -> bool:
        tolerance = 1e-5 if a.dtype == np.float32 else 1e-9
        alike = (a.shape, a.dtype) == (b.shape, b.dtype)
        return alike and np.allclose(a[rows], b[rows], tolerance, tolerance, equal_nan=True)

    return found.keys() == expected.keys() and all(close(found[k], expected[k]) for k in found)


@contextlib.contextmanager
def _undone(task: Task, physics: Physics, draws: bool) -> Iterator[None]:
    """Within the block the task has copies of its variables and, if it draws, of its stream."""
    state, random, variables = physics.backend.read_state(), task.random, dict(vars(task.episode))
    vars(task)["_random"] = copy.deepcopy(random) if draws else random
    vars(task.episode).update(copy.deepcopy(variables))
    try:
        yield
    finally:
        vars(task)["_random"] = random
        vars(task.episode).clear()
        vars(task.episode).update(variables)
        physics.backend.write_state(state)
