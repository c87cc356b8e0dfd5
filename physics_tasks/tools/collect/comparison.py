"""Finds the first difference between a stored episode and the same episode played again."""

from collections.abc import Iterator

import numpy as np

from physics_tasks.errors import needs_extra
from physics_tasks.tree import leaves

with needs_extra("minari"):
    from minari.dataset.minari_storage import MinariStorage

ROUNDING = 1e-12  # Another processor may round a reward or an observation differently.

# In the order in which they come about within a step.
_FIELDS = ("observations", "infos", "actions", "rewards", "terminations", "truncations")


def first_difference(stored: MinariStorage, played: MinariStorage, index: int) -> str | None:
    """In words, the earliest value in which the two differ in this episode, if there is one."""
    (old_seed, old), (new_seed, new) = _read(stored, index), _read(played, index)
    if old_seed != new_seed:
        return f"its episode {index} has the seed {old_seed}, not {new_seed}"
    if old.keys() != new.keys():
        return f"only one job's episode {index} has {', '.join(sorted(old.keys() ^ new.keys()))}"
    found = [(place, name) for name in old for place in _first_unequal(old[name], new[name])]
    if not found:  # The lengths are equal too, since only a last step ends an episode.
        return None
    place, name = min(found, key=lambda difference: difference[0][0])
    return (
        f"its episode {index} has {name}{list(place)} = {old[name][place]}, not {new[name][place]}"
    )


def _read(storage: MinariStorage, index: int) -> tuple[int, dict[str, np.ndarray]]:
    (episode,), (facts,) = storage.get_episodes([index]), storage.get_episode_metadata([index])
    return facts["seed"], dict(leaves({field: episode[field] for field in _FIELDS}))


def _first_unequal(old: np.ndarray, new: np.ndarray) -> Iterator[tuple[int, ...]]:
    """Gives the first index at which they differ, if any, over the steps that both have."""
    steps = min(len(old), len(new))
    same = np.isclose(old[:steps], new[:steps], ROUNDING, ROUNDING, equal_nan=True)
    if not same.all():
        yield tuple(map(int, np.unravel_index(np.argmin(same), same.shape)))
