"""What `check_task` reports."""

import dataclasses
import enum
import traceback

from physics_tasks import errors

_LIBRARIES = ("physics_tasks", "numpy", "mujoco", "dm_env", "contextlib", "concurrent", "abc")


class Kind(enum.StrEnum):
    """The kinds of mistake."""

    AXIS = "forgotten axis"
    STATE = "state outside self.episode"
    MODEL = "undeclared model edit"
    IMPOSSIBLE = "impossible model edit"
    SHARED = "state shared between environments"
    RANDOM = "unseeded randomness"
    SPEC = "off its spec"
    CARRY_OVER = "carried between episodes"
    UNUSED = "no effect"
    DIVERGENCE = "divergence"
    BACKEND = "refused by the back end"
    ERROR = "error"


@dataclasses.dataclass(frozen=True)
class Problem:
    """One mistake: what was seen, and how to mend it."""

    kind: Kind
    finding: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.finding}\n  To mend it: {self.remedy}"


class TaskCheckError(ValueError):
    """A task has the mistakes in `problems`."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


_REFUSALS = {
    errors.SharedStateError: Kind.STATE,
    errors.UndeclaredEditError: Kind.MODEL,
    errors.ImpossibleEditError: Kind.IMPOSSIBLE,
}


def of_refusal(error: errors.RefusalError) -> Problem:
    """What the package itself refused to do."""
    kind = next((kind for cls, kind in _REFUSALS.items() if isinstance(error, cls)), Kind.ERROR)
    return Problem(kind, f"{error.finding}.", f"{error.remedy}.")


def is_library(module: str) -> bool:
    """Whether a module is other than the author's own code."""
    return module.partition(".")[0] in _LIBRARIES


def describe_error(error: Exception) -> str:
    """An exception, with the last line of the author's own code that led to it."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not is_library(frame.f_globals.get("__name__", "")):
            place = f"{frame.f_code.co_qualname} ({frame.f_code.co_filename}, line {line}) raised "
    return f"{place}{type(error).__name__}: {error}"
