"""Builds a task from parts: a `Scene` of models, and terms, which are functions of its physics."""

from physics_tasks.compose import (
    actions,
    arenas,
    commands,
    curricula,
    events,
    initializers,
    props,
    terms,
    terrains,
)
from physics_tasks.compose.feet import Feet
from physics_tasks.compose.goal_task import GoalTask
from physics_tasks.compose.scene import Scene
from physics_tasks.compose.stateful import Stateful
from physics_tasks.compose.task import ComposedTask
from physics_tasks.compose.term import Term, term

__all__ = [
    "ComposedTask",
    "Feet",
    "GoalTask",
    "Scene",
    "Stateful",
    "Term",
    "actions",
    "arenas",
    "commands",
    "curricula",
    "events",
    "initializers",
    "props",
    "term",
    "terms",
    "terrains",
]
