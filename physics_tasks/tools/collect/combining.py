"""Importing this makes `minari.combine_datasets` keep the facts of our episodes.

Of an episode's metadata Minari copies only `seed` and `options`, and it has no hook for the rest.
`options` is no place for facts, since replays pass it to `reset`. So the method that copies
episodes is extended. It treats all other datasets as before.
"""

import functools
from collections.abc import Iterable

from physics_tasks.adapters import recover
from physics_tasks.errors import needs_extra

with needs_extra("minari"):
    from minari.dataset.minari_storage import MinariStorage

_FACTS = ("diverged", "rewards_sum")
_copy_episodes = MinariStorage.update_from_storage


@functools.wraps(_copy_episodes)
def _copy_with_facts(
    self: MinariStorage, storage: MinariStorage, episode_indices: Iterable[int] | None = None
) -> None:
    indices = list(range(storage.total_episodes) if episode_indices is None else episode_indices)
    first = self.total_episodes
    _copy_episodes(self, storage, indices)
    if recover.__name__ in (storage.metadata.get("env_spec") or ""):
        sources = storage.get_episode_metadata(indices)
        facts = [{name: source[name] for name in _FACTS if name in source} for source in sources]
        self.update_episode_metadata(facts, range(first, first + len(indices)))


MinariStorage.update_from_storage = _copy_with_facts
