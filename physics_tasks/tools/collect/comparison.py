"""Finds the first difference between a stored episode and the same episode played again."""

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
    found = []
    for name in old:
        steps = min(len(old[name]), len(new[name]))
        same = np.isclose(old[name][:steps], new[name][:steps], ROUNDING, ROUNDING, equal_nan=True)
        if not same.all():
            found.append((tuple(map(int, np.unravel_index(same.argmin(), same.shape))), name))
    if not found:  # The lengths are equal too, since only a last step ends an episode.
        return None
    place, name = min(found, key=lambda difference: difference[0][0])
    values = f"{old[name][place]}, not {new[name][place]}"
    return f"its episode {index} has {name}{list(place)} = {values}"


def _read(storage: MinariStorage, index: int) -> tuple[int, dict[str, np.ndarray]]:
    (episode,), (facts,) = storage.get_episodes([index]), storage.get_episode_metadata([index])
    return facts["seed"], dict(leaves({field: episode[field] for field in _FIELDS}))
