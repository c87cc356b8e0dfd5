"""Copies, flattens and describes observations: arrays, or mappings and sequences of them."""

import collections
from collections.abc import Mapping

import numpy as np
from dm_env import specs

from physics_tasks.arrays import as_array
from physics_tasks.task.task import Observation
from physics_tasks.tree import Tree, map_leaves

FLAT_OBSERVATION_KEY = "observations"

_ARRAY, _FLOAT = np.ndarray, np.float64
_ORDERED = (collections.OrderedDict, Observation)


def copy_observation(observation: Tree) -> Tree:
    """A copy that the simulation cannot change, with NumPy values in an `OrderedDict`."""
    if not isinstance(observation, dict):
        return map_leaves(lambda value: np.array(value)[()], observation)
    copied: Tree = collections.OrderedDict()
    for key, value in observation.items():
        if type(value) is _ARRAY:
            copied[key] = value.copy()
        else:
            copied[key] = _FLOAT(value) if isinstance(value, float) else copy_observation(value)
    return copied


def flat_order(observation: Tree) -> list[str]:
    """The keys in the order of flattening. As in dm_control, a plain dict's are sorted."""
    if isinstance(observation, _ORDERED):
        return list(observation)
    if not isinstance(observation, Mapping):
        raise ValueError(f"only a mapping can be flattened, not a {type(observation).__name__}")
    return sorted(observation)


def flatten_observation(
    observation: Tree, output_key: str = FLAT_OBSERVATION_KEY, batch_shape: tuple[int, ...] = ()
) -> collections.OrderedDict:
    """Joins an observation's arrays into one vector under one key, row by row in a batch."""
    arrays = [as_array(observation[key]) for key in flat_order(observation)]
    rows = [array.reshape(*batch_shape, -1) for array in arrays]
    return collections.OrderedDict({output_key: np.concatenate(rows, axis=-1)})


def infer_spec(observation: Tree, name: str | None = None) -> Tree:
    """The spec that an observation conforms to, with each array named by its key."""
    if isinstance(observation, Mapping):
        return collections.OrderedDict((key, infer_spec(v, key)) for key, v in observation.items())
    return map_leaves(lambda array: specs.Array(array.shape, array.dtype, name), observation)


def flatten_spec(spec: Tree, output_key: str = FLAT_OBSERVATION_KEY) -> collections.OrderedDict:
    """The spec of the flattened observation."""
    example = type(spec)((key, np.zeros(part.shape, part.dtype)) for key, part in spec.items())
    return infer_spec(flatten_observation(example, output_key))
