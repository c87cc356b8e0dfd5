"""Ends a trace that cannot go on."""

import contextvars
from typing import NoReturn


class Untraceable(BaseException):
    """The code did what a trace cannot record. No `except Exception` in that code may catch it."""


# Every reason so far, since even a bare `except` must not let a trace pass for sound.
raised: contextvars.ContextVar[list[Untraceable]] = contextvars.ContextVar("raised")


def stop(reason: str) -> NoReturn:
    """Raises `Untraceable`. The reason goes on from "the line ..."."""
    raised.get([]).append(error := Untraceable(reason))
    raise error
