"""The names of keys: those that the viewer takes, and those left for a task."""

import string
from collections.abc import Mapping

from physics_tasks.errors import unknown

# For each key, the values that named actions take while it is down.
KeyActions = Mapping[str, Mapping[str, float]]

# Keys that arrive within one frame act in this order: select, then change, then step.
HINTS = (
    (("n", "p"), "next, previous seed"),
    (("r",), "restart the episode"),
    (("y", "u"), "next, previous agent"),
    (("g", "b"), "next, previous type"),
    (("j", "k"), "previous, next index"),
    (("a", "z"), "down, up (Shift: 5x)"),
    (("m",), "policy or by hand"),
    (("space", "."), "pause, single step"),
    (("-", "="), "slower, faster"),
    (("[", "]"), "previous, next camera"),
    (("h",), "hide the panels"),
    (("esc",), "close"),
)
OWN = tuple(key for group, _ in HINTS for key in group)
FREE = tuple(
    key
    for key in ("left", "right", "up", "down", *string.ascii_lowercase, *string.digits)
    if key not in OWN
)


def check_free(key: str) -> None:
    """Raises `ValueError` unless a task may use the key."""
    if key in OWN:
        raise ValueError(f"the viewer uses the key {key!r} itself. Choose from: {', '.join(FREE)}")
    if key not in FREE:
        raise ValueError(unknown("key", key, FREE))
