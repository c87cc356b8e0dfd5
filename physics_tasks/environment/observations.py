"""Copies, flattens and describes observations: arrays, or mappings and sequences of them."""

import collections
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from dm_env import specs

from physics_tasks.task.task import Observation

FLAT_OBSERVATION_KEY = "observations"

_ARRAY, _FLOAT = np.ndarray, np.float64
_PARTS = (specs.Array, Mapping)


def _is_sequence(tree: Any) -> bool:
    """A list of specs is a structure, and a list of numbers an array."""
    return isinstance(tree, tuple) or (
        type(tree) is list
        and bool(tree)
        and (isinstance(tree[0], _PARTS) or (type(tree[0]) is list and _is_sequence(tree[0])))
    )


def leaves(tree: Any, like: Any = None, path: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays (or specs) of a structure, with paths such as "arm/0". `like` gives its form."""
    like = tree if like is None else like
    if not (isinstance(like, Mapping) or _is_sequence(like)):
        yield path, tree
        return
    for key, part in like.items() if isinstance(like, Mapping) else enumerate(like):
        yield from leaves(tree[key], part, f"{path}/{key}" if path else str(key))


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Applies `function` to the matching arrays (or specs) of like structures."""
    if isinstance(tree, Mapping):
        return collections.OrderedDict(
            (key, map_leaves(function, part, *(other[key] for other in others)))
            for key, part in tree.items()
        )
    if _is_sequence(tree):
        parts = [map_leaves(function, *group) for group in zip(tree, *others, strict=True)]
        return getattr(type(tree), "_make", tuple)(parts)
    return function(tree, *others)


def copy_observation(observation: Any) -> Any:
    """A copy that the simulation cannot change, with NumPy values in an `OrderedDict`."""
    if not isinstance(observation, dict):
        return map_leaves(lambda value: np.array(value)[()], observation)
    copied: Any = collections.OrderedDict()
    for key, value in observation.items():
        if type(value) is _ARRAY:
            copied[key] = value.copy()
        else:
            copied[key] = _FLOAT(value) if isinstance(value, float) else copy_observation(value)
    return copied


def flat_order(observation: Any) -> list[Any]:
    """The keys in the order of flattening. As in dm_control, a plain dict's are sorted."""
    if not isinstance(observation, Mapping):
        raise ValueError(f"only a mapping can be flattened, not a {type(observation).__name__}")
    ordered = isinstance(observation, collections.OrderedDict | Observation)
    return list(observation) if ordered else sorted(observation)


def flatten_observation(
    observation: Any, output_key: str = FLAT_OBSERVATION_KEY, batch_shape: tuple[int, ...] = ()
) -> collections.OrderedDict:
    """Joins an observation's arrays into one vector (a row) under one key."""
    arrays = [np.asarray(observation[key]) for key in flat_order(observation)]
    rows = [array.reshape(*batch_shape, -1) for array in arrays]
    return collections.OrderedDict({output_key: np.concatenate(rows, axis=-1)})


def infer_spec(observation: Any, name: str | None = None) -> Any:
    """The spec that an observation conforms to, with each array named by its key."""
    if isinstance(observation, Mapping):
        return collections.OrderedDict((key, infer_spec(v, key)) for key, v in observation.items())
    return map_leaves(lambda array: specs.Array(array.shape, array.dtype, name), observation)


def flatten_spec(spec: Any, output_key: str = FLAT_OBSERVATION_KEY) -> collections.OrderedDict:
    """The spec of the flattened observation."""
    example = type(spec)((key, np.zeros(part.shape, part.dtype)) for key, part in spec.items())
    return infer_spec(flatten_observation(example, output_key))
