"""An observation as neural networks take it, the same in training and in play."""

from collections.abc import Mapping

import numpy as np

from physics_tasks.environment.observations import flat_order
from physics_tasks.tree import Tree, walk

ACTOR = "actor"


def network_inputs(observation: Tree, rows: int) -> dict[str, np.ndarray]:
    """New arrays of float32 by name, each with an axis of rows, which the observation has too.

    A picture becomes `(rows, C, H, W)`, from 0 to 1, and all else a vector. Unless there is one
    called "actor", that is all the vectors joined, in the order of `pt.flatten_observation`.
    """
    named = observation if isinstance(observation, Mapping) else {ACTOR: observation}
    inputs = {}
    for key in flat_order(named):
        for keys, values in walk({key: named[key]}):
            name = "/".join(map(str, keys))
            if values.dtype == np.uint8 and values.ndim == 4:
                inputs[name] = np.divide(
                    values.transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C"
                )
            else:
                inputs[name] = values.reshape(rows, -1).astype(np.float32)
    if ACTOR not in inputs:
        vectors = [one for one in inputs.values() if one.ndim == 2]
        inputs[ACTOR] = np.concatenate([np.empty((rows, 0), np.float32), *vectors], axis=1)
    return inputs
