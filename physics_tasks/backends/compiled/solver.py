"""Newton's method on MuJoCo's primal cost, ½ q̈ᵀ M q̈ - q̈ᵀ τ + s(J q̈ - aref).

Its gradient is g = M q̈ - τ - Jᵀ f, and its Hessian H = M + Jᵀ ∇²s J. A group of rows goes on until
all have converged. A lane that is done takes steps of exactly zero.
"""

from physics_tasks.backends.compiled import dynamics
from physics_tasks.backends.compiled.constraints import Row
from physics_tasks.backends.compiled.contacts import Contacts
from physics_tasks.backends.compiled.dynamics import Matrix
from physics_tasks.backends.compiled.model import Model, add_transposed, apply
from physics_tasks.backends.compiled.spatial import choose, dot
from physics_tasks.backends.compiled.systems import System
from physics_tasks.jit.control import Variable, routine, section
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import Reals, Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real

_PRECISION = 1e-10  # Of the velocity after a step.
_MOST_ITERATIONS = 200
_MOST_TRIALS = 50
_FIRST_SLACK = 0.3  # A line search ends once the slope is down to this share. It shrinks by turns.


class Solver:
    """Finds the acceleration.

    Attributes:
        qacc: It.
        constraint_force: Jᵀ f there.
    """

    def __init__(
        self,
        model: Model,
        inertia: Matrix,
        force: Vector,
        rows: list[Row],
        contacts: Contacts | None,
    ) -> None:
        self._model, self._inertia, self._force = model, inertia, force
        self._rows, self._contacts = rows, contacts
        always = [list(entry) for entry in inertia] + [list(row.jacobian) for row in rows]
        self.system = System(model.nv, always, [*map(list, contacts.chains)] if contacts else [])
        self.qacc, self.constraint_force = zeros(model.nv), zeros(model.nv)

    def solve(self, warmstart: Vector, healthy: Mask) -> None:
        nv, constrained = self._model.nv, Mask.of(False)
        if not (self._rows or self._contacts):
            with routine("accelerate"):
                self.qacc = self.system.solve_tree(self._inertia, self._force)
            return
        guess = choose(dot(warmstart, warmstart) < 1e20, warmstart, zeros(nv))
        if self._contacts:
            self.system.forget()
            constrained = self._contacts.make(self.system, guess)
            self.system.widen()
        self._qacc, self._excess, self._pushes = Reals(nv), Reals(nv), Reals(nv)
        with routine("start"):
            for row in self._rows:
                constrained |= row.active
            guess = choose(constrained, guess, zeros(nv))  # Then one step gives M⁻¹ τ exactly.
            self._qacc.write(guess)
            self._excess.write(dynamics.multiply(self._inertia, guess) - self._force)
            diagonal = (self._inertia[dof, dof] for dof in range(nv))
            self._to_speed = vector(*(self._model.timestep / entry for entry in diagonal))
        with routine("newton"):
            self._iterate(constrained, healthy)
            self.qacc, self.constraint_force = self._qacc.read(nv), self._pushes.read(nv)

    def _iterate(self, constrained: Mask, healthy: Mask) -> None:
        going, slack = Variable(healthy), Variable(Real.of(_FIRST_SLACK))
        count = Variable(Int.of(0))
        with section("repeat") as iteration:
            gradient, unbounded = self._gradient()
            error = gradient * self._to_speed
            going.value &= (dot(error, error) > _PRECISION**2) | ~constrained
            iteration.go_on_if(going.value & (count.value < _MOST_ITERATIONS))
            direction = choose(
                going.value, self._newton_step(gradient, unbounded), zeros(len(error))
            )
            length = self._line_search(direction, gradient, unbounded, slack.value)
            moved = dot(direction, direction) * (self._model.timestep * self._model.timestep)
            going.value &= constrained & (moved > _PRECISION**2) & (length > 0)
            count.value += 1
            slack.value *= 0.7

    def _gradient(self) -> tuple[Vector, list[Real]]:
        """g, and each row's force before its bounds."""
        nv = self._model.nv
        qacc, pushes = self._qacc.read(nv), zeros(nv)
        unbounded = [row.unbounded(qacc) for row in self._rows]
        for row, force in zip(self._rows, unbounded, strict=True):
            add_transposed(pushes, row.jacobian, row.force(force))
        self._pushes.write(pushes)
        if self._contacts:
            for contact in self._contacts:
                cone = contact.cone(contact.residual.read(contact.dim))
                contact.add_transposed(self._pushes, cone.force)
            pushes = self._pushes.read(nv)
        return self._excess.read(nv) - vector(*(push.rounded() for push in pushes)), unbounded

    def _newton_step(self, gradient: Vector, unbounded: list[Real]) -> Vector:
        """-H⁻¹ g."""
        with routine("hessian"):
            hessian = {entry: value.rounded() for entry, value in self._inertia.items()}
            for row, force in zip(self._rows, unbounded, strict=True):
                dynamics.add_outer(hessian, row.jacobian, row.curvature(force))
            if not self._contacts:
                return self.system.solve_tree(hessian, -gradient)
            self.system.set(hessian, -gradient)
            for contact in self._contacts:
                cone = contact.cone(contact.residual.read(contact.dim))
                contact.add_curvature(self.system, cone, self._contacts.longest[contact.dim])
        return self.system.solve().read(len(gradient))

    def _line_search(
        self, direction: Vector, gradient: Vector, unbounded: list[Real], slack: Real
    ) -> Real:
        """Moves to where the cost's slope φ'(α) along a direction p is about zero. Returns α.

        φ' rises with α. Newton's method from α = 1 finds its zero, with bisection as a safeguard.
        """
        nv, contacts = self._model.nv, self._contacts or ()
        with routine("line search"):
            (stored := Reals(nv)).write(direction)
            for contact in contacts:
                contact.step.write(contact.times(stored))
            momentum = dynamics.multiply(self._inertia, direction)
            linear, quadratic = dot(self._excess.read(nv), direction), dot(momentum, direction)
            steps = [apply(row.jacobian, direction) for row in self._rows]
            tolerance = -dot(gradient, direction) * slack

            alpha, low, high = (Variable(Real.of(start)) for start in (1, 0, 1e30))
            searching, trials = Variable(tolerance > 0), Variable(Int.of(0))
            with section("repeat") as search:
                at = alpha.value
                slope, curvature = Variable(linear + quadratic * at), Variable(quadratic)
                for row, start, step in zip(self._rows, unbounded, steps, strict=True):
                    force = start - (row.weight * step) * at
                    slope.value -= row.force(force) * step
                    curvature.value += row.curvature(force) * (step * step)
                for contact in contacts:
                    change = contact.step.read(contact.dim)
                    cone = contact.cone(contact.residual.read(contact.dim) + change * at)
                    slope.value -= dot(cone.force, change)
                    curvature.value += dot(cone.curve(change), change)
                searching.value &= abs(slope.value) > tolerance
                search.go_on_if(searching.value & (trials.value < _MOST_TRIALS))
                low.value = where(slope.value < 0, at, low.value)
                high.value = where(slope.value < 0, high.value, at)
                newton = at - slope.value / curvature.value
                inside = (newton > low.value) & (newton < high.value)
                better = where(inside, newton, (low.value + high.value) * 0.5)
                alpha.value = where(searching.value, better, at)
                trials.value += 1

            length = where(tolerance > 0, alpha.value, 0)
            self._qacc.write(self._qacc.read(nv) + direction * length)
            self._excess.write(self._excess.read(nv) + momentum * length)
            for contact in contacts:
                moved = contact.residual.read(contact.dim) + contact.step.read(contact.dim) * length
                contact.residual.write(moved)
        return length
