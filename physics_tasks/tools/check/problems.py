"""What `check_task` reports."""

import dataclasses
import enum
import traceback

_LIBRARIES = ("physics_tasks", "numpy", "mujoco", "dm_env", "contextlib", "concurrent")


class Kind(enum.StrEnum):
    """The kinds of mistake."""

    AXIS = "forgotten axis"
    STATE = "state outside self.episode"
    MODEL = "undeclared model edit"
    RANDOM = "unseeded randomness"
    SPEC = "off its spec"
    CARRY_OVER = "carried between episodes"
    DIVERGENCE = "divergence"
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


def describe_error(error: Exception) -> str:
    """An exception, with the last line of the author's own code that led to it."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES:
            place = f"{frame.f_code.co_qualname} ({frame.f_code.co_filename}, line {line}) raised "
    return f"{place}{type(error).__name__}: {error}"
