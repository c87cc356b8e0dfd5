"""Delays observations."""

from collections.abc import Mapping

from physics_tasks.environment.adapted import EnvLike
from physics_tasks.errors import require_count
from physics_tasks.wrappers.history import History


class Wrapper(History, key="observation_delay", only_observes=True):
    """Gives each array as it was `steps` control steps ago. Rewards are not delayed.

    One number applies to every array, and a mapping gives one for each key that it names. Until an
    episode is that old, it repeats its first observation.
    """

    _shown = 0  # The oldest.

    def __init__(self, env: EnvLike, steps: int | Mapping[str, int] = 1) -> None:
        super().__init__(env, steps=dict(steps) if isinstance(steps, Mapping) else steps)
        if isinstance(steps, Mapping):
            self._remember({key: 1 + require_count("steps", n, 0) for key, n in steps.items()})
        else:
            self._remember(1 + require_count("steps", steps, 0))
