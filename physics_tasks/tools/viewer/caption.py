"""The name and the goal of what the viewer shows."""

import re
import textwrap
from typing import NamedTuple

from physics_tasks.adapters.model_task import ModelTask
from physics_tasks.compose.task import ComposedTask
from physics_tasks.environment.base import Core
from physics_tasks.tools.description import task_text

_LONGEST_TITLE, _LONGEST_GOAL = 80, 240  # In characters.


class Caption(NamedTuple):
    """Each is one line. The goal is empty if the task states none."""

    title: str
    goal: str


def caption(core: Core, title: str | None) -> Caption:
    """Without a title, the task is called after its class or, if that is ours, after its model."""
    if title is None:
        is_generic = type(core.defined_by) in (ComposedTask, ModelTask)
        title = core.physics.model.name if is_generic else core.name
    title = _one_line(title)
    if len(title) > _LONGEST_TITLE:  # The end of a path says the most.
        title = "..." + title[3 - _LONGEST_TITLE :]
    return Caption(title, textwrap.shorten(_goal(core), _LONGEST_GOAL, placeholder="..."))


def _goal(core: Core) -> str:
    """The first paragraph of its description, and the values of the settings that this names."""
    if isinstance(task := core.defined_by, ModelTask):
        return "" if task.reward else "This is a model with no task, so the reward is always 0."
    goal = _one_line(task_text(core).partition("\n\n")[0])
    goal = re.sub(r"\[([^]]*)]\([^)]*\)", r"\1", goal)  # A link of Markdown's.
    if len(goal) > _LONGEST_GOAL:  # Gymnasium's tell their history first.
        goal = goal[max(goal.find("The goal"), 0) :]
    named = {name: getattr(task, name, None) for name in re.findall(r"`(\w+)`", goal)}
    settings = [f"{k} = {v}" for k, v in named.items() if isinstance(v, int | float | str)]
    return _one_line(goal.replace("`", "") + (f" Here {', '.join(settings)}." if settings else ""))


def _one_line(text: str) -> str:
    """A file's name may hold bytes that are no characters, on which ImGui's bindings raise."""
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))
