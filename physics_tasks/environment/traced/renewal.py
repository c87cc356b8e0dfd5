"""Keeps what a trace has made for as long as nothing that it read has changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

from physics_tasks.environment.traced.hooks import NotTracedError
from physics_tasks.objects import Handle
from physics_tasks.tracing.guard import Guard

Owner = TypeVar("Owner")
Made = TypeVar("Made")

# A trace pays for itself in about this many uses. After a few that did not, the next one waits.
_USES, _FREE_TRIES, _MOST_DOUBLINGS = 1000, 8, 7


class Renewed(Handle, Generic[Owner, Made]):
    """A copy or a pickle of it starts empty.

    Args:
        make: Traces, and tells the guard all that it read, even if it raises `NotTracedError`.

    Attributes:
        reason: Why `current` last gave None.
    """

    def __init__(self, make: Callable[[Owner, Guard], Made]) -> None:
        self._make, self.reason = make, ""
        self._made: Made | None = None
        self._holds: Callable[[], bool] | None = None  # The guard of the latest trace.
        self._uses, self._wasted = _USES, 0

    def __reduce__(self) -> tuple[object, ...]:
        return Renewed, (self._make,)

    def current(self, owner: Owner) -> Made | None:
        """What is right for the hooks as they are now, or None if they have to run in Python."""
        self._uses += 1
        if self._holds is None or not self._holds():
            self._renew(owner)
        return self._made

    def _renew(self, owner: Owner) -> None:
        if self._holds is not None:
            self._wasted = self._wasted + 1 if self._uses < _USES else 0
            self._made, self._holds, self._uses = None, None, 0
            self.reason = "what they read changes too often"
        excess = min(self._wasted - _FREE_TRIES, _MOST_DOUBLINGS)
        if excess >= 0 and self._uses < _USES << excess:
            return
        guard = Guard()
        try:
            self._made, self.reason = self._make(owner, guard), ""
        except NotTracedError as error:
            self.reason = str(error)
        self._holds, self._uses = guard.compile(), 0
