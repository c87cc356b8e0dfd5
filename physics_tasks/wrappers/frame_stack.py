"""Keeps a history of observations."""

import collections
from collections.abc import Iterable

from dm_env import specs

from physics_tasks.environment.adapted import EnvLike
from physics_tasks.errors import require_count
from physics_tasks.tree import Tree
from physics_tasks.wrappers.history import History


class Wrapper(History, key="frame_stack", only_observes=True):
    """Gives the last `num_frames` of each array, oldest first, along a new first axis.

    In a batch that axis follows the batch axis. An episode starts with its first frame repeated.
    With `keys`, only those arrays are stacked.
    """

    _shown = slice(None)

    def __init__(self, env: EnvLike, num_frames: int, keys: Iterable[str] | None = None) -> None:
        keys = [keys] if isinstance(keys, str) else keys if keys is None else list(keys)
        super().__init__(env, num_frames=num_frames, keys=keys)
        count = require_count("num_frames", num_frames)
        self._remember(count if keys is None else dict.fromkeys(keys, count))

    def observation_spec(self) -> Tree:
        spec = collections.OrderedDict(self._env.observation_spec())
        for key, queue in vars(self.per_row).items():
            one, shape = spec[key], queue.shape[1:]
            bounded = type(one) is specs.BoundedArray
            spec[key] = (
                one.replace(shape=shape) if bounded else specs.Array(shape, one.dtype, one.name)
            )
        return spec
