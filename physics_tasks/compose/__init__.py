"""Builds a task from parts: a `Scene` of models, and plain functions of its physics."""

from physics_tasks.compose import arenas, initializers, props, terms
from physics_tasks.compose.goal_task import GoalTask
from physics_tasks.compose.scene import Scene
from physics_tasks.compose.task import ComposedTask
from physics_tasks.compose.term import Term, term

__all__ = [
    "ComposedTask",
    "GoalTask",
    "Scene",
    "Term",
    "arenas",
    "initializers",
    "props",
    "term",
    "terms",
]
