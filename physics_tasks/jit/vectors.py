"""Vectors of traced numbers."""

from physics_tasks.jit.control import Variable
from physics_tasks.jit.functions import sqrt, where
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Mask, Real


def choose(condition: Mask, yes: Vector, no: Vector) -> Vector:
    """`where`, for vectors."""
    return vector(*(where(condition, a, b) for a, b in zip(yes, no, strict=True)))


def dot(a: Vector, b: Vector) -> Real:
    return sum(a * b, Real.of(0))


def cross(a: Vector, b: Vector) -> Vector:
    return vector(*(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)))


def norm(a: Vector) -> Real:
    return sqrt(dot(a, a))


class VectorVariable:
    """A `Variable` for each component."""

    def __init__(self, value: Vector) -> None:
        self._parts = [Variable(part) for part in value]

    @property
    def value(self) -> Vector:
        return vector(*(part.value for part in self._parts))

    @value.setter
    def value(self, value: Vector) -> None:
        for part, new in zip(self._parts, value, strict=True):
            part.value = new
