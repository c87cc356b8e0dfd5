"""Finds code of a task, and actions of an agent, that have no effect."""

import copy
import difflib
import inspect
from collections.abc import Iterator
from types import FunctionType

import numpy as np

from physics_tasks.environment.single import Environment
from physics_tasks.task.task import Task
from physics_tasks.tools.check.problems import Kind, Problem, is_library
from physics_tasks.tools.policies import UniformActions

# The hooks that have defaults. A task that misspells any other cannot be made.
_OPTIONAL_HOOKS = (
    *("adapt_model", "initialize_model", "initialize_episode"),
    *("before_step", "after_step", "get_termination", "get_info"),
)
_LIKENESS = 0.8  # "get_terminated" has 0.83 of "get_termination".


def _own_methods(task: Task) -> dict[str, FunctionType]:
    """Those that the author wrote, by name."""
    methods = inspect.getmembers_static(type(task), inspect.isfunction)
    return {name: method for name, method in methods if not is_library(method.__module__)}


def misspelt_hooks(task: Task) -> Iterator[Problem]:
    """Methods that look like a hook which the task leaves out, and that no other method names."""
    own = _own_methods(task)
    named = [inspect.unwrap(method).__code__.co_names for method in own.values()]
    missing = [hook for hook in _OPTIONAL_HOOKS if hook not in own]
    for name in own:
        if name.startswith("_") or hasattr(Task, name) or any(name in one for one in named):
            continue
        for hook in difflib.get_close_matches(name, missing, 1, _LIKENESS):
            finding = f"{name} is no hook, and no method of the task calls it."
            yield Problem(Kind.UNUSED, finding, f"rename it {hook}, if it is meant to be that.")


def ignored_actions(env: Environment, steps: int) -> Iterator[Problem]:
    """A `before_step` under which other actions give the same controls and states."""
    if "before_step" not in _own_methods(env.task) or not env.physics.model.nu:
        return
    one, other = (_states(copy.deepcopy(env), seed, steps) for seed in (0, 1))
    if np.array_equal(one, other):
        yield Problem(
            Kind.UNUSED,
            f"within {steps} steps, the action reaches neither the controls nor the state.",
            "call super().before_step(action, physics) or physics.set_control in before_step. If "
            "the action is delayed for longer than that, check with more steps.",
        )


def _states(env: Environment, action_seed: int, steps: int) -> list[np.ndarray]:
    actions, states = UniformActions(env.action_spec(), action_seed), []
    env.reset(seed=0)
    for _ in range(steps):
        env.step(actions.draw())
        states.append(env.physics.backend.read_state())
    return states
