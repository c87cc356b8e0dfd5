"""What a task gives out, as a flat table that is easy to compare and to name in a finding."""

from collections.abc import Iterator

import dm_env
import numpy as np

from physics_tasks.environment.base import Env
from physics_tasks.tree import Tree, map_leaves, walk

Outputs = dict[str, np.ndarray]


def leaves(name: str, tree: Tree) -> Iterator[tuple[str, Tree]]:
    """The arrays or specs in a structure, with names such as `observation['position']`."""
    return ((name + "".join(f"[{key!r}]" for key in keys), leaf) for keys, leaf in walk(tree))


def table(**trees: Tree) -> Outputs:
    """A copy of each array in these structures, in order."""
    return {name: np.array(leaf) for key, tree in trees.items() for name, leaf in leaves(key, tree)}


def of_step(env: Env, time_step: dm_env.TimeStep) -> Outputs:
    """A time step of one environment or a batch, with causes before their effects."""
    return table(
        state=env.physics.get_state(),
        observation=time_step.observation,
        reward=0.0 if time_step.reward is None else time_step.reward,
        termination=time_step.last(),
        discount=1.0 if time_step.discount is None else time_step.discount,
        info=_whole_info(env),
    )


def _whole_info(env: Env) -> dict[str, Tree]:
    """With 0 for what one environment leaves out at a reset, as a batch has it."""
    if env.task.first_info is None:
        return env.info
    return map_leaves(np.zeros_like, env.task.get_info(env.physics), mapping=dict) | env.info


def first_difference(a: Outputs, b: Outputs, tolerance: float = 0.0) -> str | None:
    """The name of the first output in which two tables differ."""
    for name in {**a, **b}:
        if name not in a or name not in b or a[name].shape != b[name].shape:
            return name
        if a[name].dtype.kind in "biuf" and b[name].dtype.kind in "biuf":
            if not np.allclose(a[name], b[name], tolerance, tolerance, equal_nan=True):
                return name
        elif not np.array_equal(a[name], b[name]):
            return name
    return None
