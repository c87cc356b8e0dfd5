"""The names of keys: those that the viewer takes, and those left for a task."""

import string
from collections.abc import Collection, Mapping

from physics_tasks.errors import unknown

# For each key, the values that named actions take while it is down.
KeyActions = Mapping[str, Mapping[str, float]]

# Keys that arrive within one frame act in this order: select, then change, then step.
OWN = (*"npryugbjkazm", "space", *".-=[]h", "esc")
ARROWS = ("left", "right", "up", "down")
FREE = tuple(key for key in (*ARROWS, *string.ascii_lowercase, *string.digits) if key not in OWN)

_LABELS = {".": "Period", "-": "Minus", "=": "Equals"}


def label(*keys: str) -> str:
    """What the panels call a key, or several that go together."""
    return " / ".join(_LABELS.get(key, key.capitalize()) for key in keys)


def check_free(key: str) -> None:
    """Raises `ValueError` unless a task may use the key."""
    if key in OWN:
        raise ValueError(f"the viewer uses the key {key!r} itself. Choose from: {', '.join(FREE)}")
    if key not in FREE:
        raise ValueError(unknown("key", key, FREE))


def avoiding(taken: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """For each wanted key, itself or, if that is taken, a spare one while any are left."""
    spare = (key for key in sorted(FREE, key=str.isalpha) if key not in (*taken, *wanted))
    chosen = {key: next(spare, None) if key in taken else key for key in wanted}
    return {key: used for key, used in chosen.items() if used}
