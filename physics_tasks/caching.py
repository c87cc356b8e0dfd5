"""`cached_property` as from Python 3.12 on.

That of 3.11 holds a lock for the whole class while it computes. A process that is forked just then
from another thread would wait for that lock for ever.
"""

import contextlib
import functools
from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    def cached_property(method: object) -> functools.cached_property:
        made = functools.cached_property(method)
        made.lock = contextlib.nullcontext()
        return made
