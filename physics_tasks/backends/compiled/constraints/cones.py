"""The force of a contact, for each shape of friction cone.

x = J q̈ - aref is in the contact's frame, normal first, with each row of J scaled by its friction
coefficient. A cone gives the force, which is -∇s for its cost s(x), and the product with ∇²s.
"""

from physics_tasks.jit.functions import maximum, sqrt, where
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Real
from physics_tasks.jit.vectors import dot


class Pyramid:
    """s = Σ D/2 min(0, e)², over the edges e = x₀ ± xₖ, or x₀ alone without friction."""

    def __init__(self, x: Vector, weight: Real, mu: Real) -> None:
        edges = [x[0] + sign * slip for slip in x[1:] for sign in (1, -1)] or [x[0]]
        pushes = [maximum(-weight * edge, 0) for edge in edges]
        self.force = self._gather(pushes, -1)
        stiffness = [where(edge < 0, weight, 0) for edge in edges]
        self._first_row = self._gather(stiffness, -1)
        self._diagonal = self._gather(stiffness, 1)
        self.pushes = self._first_row[0] > 0

    @staticmethod
    def _gather(by_edge: list[Real], sign: int) -> Vector:
        pairs = zip(by_edge[::2], by_edge[1::2], strict=False)
        return vector(sum(by_edge, Real.of(0)), *(plus + sign * minus for plus, minus in pairs))

    def curve(self, y: Vector) -> Vector:
        slips = self._diagonal[1:] * y[1:] + self._first_row[1:] * y[0]
        return vector(dot(self._first_row, y), *slips)


class Ellipse:
    """With N = x₀ and T = |x₁...|, and the normal row scaled by μ = friction / √impratio:

    s = 0                            where N ≥ μ T: the contact opens;
    s = D/2 (N² + T²)                where μ N + T ≤ 0: it sticks;
    s = D/2 (N - μ T)² / (1 + μ²)    between them: it slides.
    """

    def __init__(self, x: Vector, weight: Real, mu: Real) -> None:
        tangential = sqrt(dot(x[1:], x[1:]))
        inverse = 1 / maximum(tangential, 1e-100)
        self._along, depth = x[1:] * inverse, x[0] - mu * tangential
        sticks = x[0] * mu + tangential <= 0
        sliding = where(depth < 0, weight / (1 + mu * mu), 0)
        self._normal = where(sticks, weight, sliding)
        self.pushes = self._normal > 0
        self._mixed = where(sticks, 0, -sliding * mu)
        self._across = where(sticks, weight, self._mixed * depth * inverse)
        self._extra = where(sticks, 0, -self._mixed * mu - self._across)
        self.force = vector(-self._normal * where(sticks, x[0], depth), *x[1:] * -self._across)

    def curve(self, y: Vector) -> Vector:
        along = dot(self._along, y[1:])
        slips = y[1:] * self._across + self._along * (self._mixed * y[0] + self._extra * along)
        return vector(self._normal * y[0] + self._mixed * along, *slips)
