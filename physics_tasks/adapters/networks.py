"""An observation as neural networks take it, the same in training and in play."""

from collections.abc import Mapping

import numpy as np

from physics_tasks.environment.observations import flat_order
from physics_tasks.tree import Tree, walk

ACTOR, CRITIC = "actor", "critic"

_POLICY = "policy"  # What Isaac Lab's tasks call the actor's group, and rsl_rl then takes for it.


def network_inputs(observation: Tree, rows: int) -> dict[str, np.ndarray]:
    """New arrays of float32 by name, each with an axis of rows, which the observation has too.

    A picture becomes `(rows, C, H, W)`, from 0 to 1, with a stack's frames along C. All else
    becomes a vector. If "actor" or "critic" is missing or nested, it is added as one vector, joined
    in the order of `pt.flatten_observation`. The actor's comes from "actor", or else "policy", or
    else all but "critic". The critic's comes from "critic", or else is the actor's.
    """
    named = observation if isinstance(observation, Mapping) else {ACTOR: observation}
    groups = {
        key: {"/".join(map(str, keys)): _input(one, rows) for keys, one in walk({key: named[key]})}
        for key in flat_order(named)
    }
    inputs = {name: one for group in groups.values() for name, one in group.items()}
    if ACTOR not in inputs:
        own = [groups[key] for key in (ACTOR, _POLICY) if key in groups][:1]
        inputs[ACTOR] = _joined(own or [groups[key] for key in groups if key != CRITIC], rows)
    if CRITIC not in inputs:
        inputs[CRITIC] = _joined([groups[CRITIC]], rows) if CRITIC in groups else inputs[ACTOR]
    return inputs


def _input(values: np.ndarray, rows: int) -> np.ndarray:
    if values.dtype != np.uint8 or values.ndim < 4:
        return values.reshape(rows, -1).astype(np.float32)
    pictures = np.divide(np.moveaxis(values, -1, -3), 255, dtype=np.float32, order="C")
    return pictures.reshape(rows, -1, *pictures.shape[-2:])


def _joined(groups: list[dict[str, np.ndarray]], rows: int) -> np.ndarray:
    vectors = [one for group in groups for one in group.values() if one.ndim == 2]
    return np.concatenate([np.empty((rows, 0), np.float32), *vectors], axis=1)
