"""Newton's method on MuJoCo's primal cost, ½ q̈ᵀ M q̈ - q̈ᵀ τ + s(J q̈ - aref).

The constraints' force is f = -∇s, and W = ∇²s is how fast that falls. An iteration takes f to be
linear, and solves M q̈⁺ = τ + Jᵀ (f - W J (q̈⁺ - q̈)). If the true force at q̈⁺ is the one that this
predicts, q̈⁺ is the answer. A group goes on until that holds in all lanes, and leaves alone those
in which it does.

Very stiff contacts make that solve lose digits. A lane that may have one takes a further iteration,
which solves for the small change q̈⁺ - q̈ instead.
"""

from collections.abc import Iterator
from typing import NamedTuple

from physics_tasks.backends.compiled.constraints.contacts import Contact, Contacts
from physics_tasks.backends.compiled.constraints.scalars import ScalarConstraint
from physics_tasks.backends.compiled.constraints.systems import System
from physics_tasks.backends.compiled.model import add_transposed, apply
from physics_tasks.backends.compiled.smooth import dynamics
from physics_tasks.backends.compiled.smooth.dynamics import Matrix
from physics_tasks.backends.compiled.spatial import TINY
from physics_tasks.jit.control import Variable, routine, section, when
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import Reals, Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, dot

_PRECISION = 1e-10  # Of the forces, relative to their size.
_MOST_ITERATIONS = 200
_MOST_TRIALS = 50
_FULL_STEPS = 8  # Where no force saturates, these do best. Later ones could cycle.
_FIRST_SLACK = 0.3  # A line search ends once the slope is down to this share. It shrinks by turns.


class _Step(NamedTuple):
    """Sums over the constraints, for a step y = J (q̈⁺ - q̈).

    f is the true force at its end, and e is f less the force that was predicted there.

    Attributes:
        error: Σ R e².
        size: Σ R f², without the rigid constraints, whose forces could be 1e15.
        end_slope: -Σ e y: the cost's slope at the end of the step.
        predicted: Σ (f - e) y.
        curvature: Σ y W y, at the start.
    """

    error: Real
    size: Real
    end_slope: Real
    predicted: Real
    curvature: Real

    @staticmethod
    def of(before: Vector, after: Vector, y: Vector, fall: Vector, regulariser: Real) -> "_Step":
        """For one constraint: its forces at both ends, y, W y and R."""
        predicted = before - fall
        miss = after - predicted
        size = dot(after, after) * where(regulariser > TINY, regulariser, 0)
        error = dot(miss, miss) * regulariser
        return _Step(error, size, -dot(miss, y), dot(predicted, y), dot(fall, y))


class Solver:
    """Finds the acceleration, `qacc`, in the lanes that have `converged`."""

    def __init__(
        self,
        inertia: Matrix,
        force: Vector,
        scalars: list[ScalarConstraint],
        contacts: Contacts | None,
    ) -> None:
        self._inertia, self._force = inertia, force
        self._scalars, self._contacts = scalars, contacts
        always = [list(entry) for entry in inertia] + [list(scalar.jacobian) for scalar in scalars]
        self.system = System(len(force), always, [*map(list, contacts.chains)] if contacts else [])
        self.qacc, self.converged = zeros(len(force)), Mask.of(True)

    def solve(self, warmstart: Vector, healthy: Mask) -> None:
        if not (self._scalars or self._contacts):
            with routine("accelerate"):
                self.qacc = self.system.solve_tree(self._inertia, self._force)
            return
        with routine("newton"):
            guess = choose(dot(warmstart, warmstart) < 1e20, warmstart, zeros(len(warmstart)))
            (qacc := Reals(len(guess))).write(guess)
            saturates = stiff = Mask.of(False)
            if self._contacts:
                self._contacts.make(self.system, qacc)
                saturates, stiff = Mask.of(self._contacts.elliptic), self._contacts.are_stiff()
            for scalar in self._scalars:
                saturates |= scalar.saturates

            going, count = Variable(healthy), Variable(Int.of(0))
            settled = Variable(Mask.of(False))
            slack = Variable(Real.of(_FIRST_SLACK))
            with section("repeat") as iteration:
                start = qacc.read(len(guess))
                lanes, refining = going.value, stiff & settled.value
                end = self._predict(start, lanes, refining)
                with routine("compare"):
                    target = choose(lanes, end.read(len(guess)), start)
                    step = self._compare(start, target, end, lanes)
                    qacc.write(target)
                inexact = step.error > step.size * _PRECISION**2
                going.value &= inexact | (stiff & ~refining)
                settled.value |= ~inexact
                iteration.go_on_if(going.value & (count.value < _MOST_ITERATIONS))
                may_overshoot = going.value & (saturates | (count.value > _FULL_STEPS))
                share = slack.value
                with when(may_overshoot & (step.end_slope > 0)), routine("line search"):
                    self._back_up(qacc, start, target, step, may_overshoot, share)
                count.value += 1
                slack.value *= 0.9
            self.qacc, self.converged = qacc.read(len(guess)), ~going.value

    def _contacts_in(self, lanes: Mask) -> Iterator[Contact]:
        for contact in self._contacts or ():
            with when(lanes & contact.present):
                yield contact

    def _predict(self, qacc: Vector, going: Mask, refining: Mask) -> Reals:
        """q̈⁺, from (M + Jᵀ W J) (q̈⁺ - x) = τ - M x + Jᵀ (f + W J (q̈ - x)).

        x is q̈ in the lanes that are `refining`, and 0 in the others.
        """
        with routine("hessian"):
            hessian = {entry: value.rounded() for entry, value in self._inertia.items()}
            origin = choose(refining, qacc, zeros(len(qacc)))
            total = self._force - dynamics.multiply(self._inertia, origin)
            for scalar in self._scalars:
                free = scalar.unbounded(qacc)
                dynamics.add_outer(hessian, scalar.jacobian, scalar.curvature(free))
                linear = scalar.yields(free) & ~refining
                at_rest = where(linear, scalar.weight * scalar.reference, scalar.force(free))
                add_transposed(total, scalar.jacobian, at_rest)
            if not self._contacts:
                (solution := Reals(len(total))).write(self.system.solve_tree(hessian, total))
                return solution
            self.system.set(hessian, total)
            for contact in self._contacts:
                cone = contact.cone(residual := contact.residual.read(contact.dim))
                with when(going & cone.pushes):
                    reached = residual + contact.reference.read(contact.dim)
                    force = choose(refining, cone.force, cone.force + cone.curve(reached))
                    contact.add_to(self.system, cone, force)
        solution = self.system.solve()
        if not refining.never:
            solution.write(solution.read(len(origin)) + origin)
        return solution

    def _compare(self, start: Vector, target: Vector, stored: Reals, going: Mask) -> _Step:
        """Moves the contacts' residuals from `start` to `target`, which `stored` holds too."""
        total = VectorVariable(zeros(len(_Step._fields)))
        for scalar in self._scalars:
            first, last = scalar.unbounded(start), scalar.unbounded(target)
            y = vector(apply(scalar.jacobian, target - start))
            forces = vector(scalar.force(first)), vector(scalar.force(last))
            total.value += _Step.of(*forces, y, y * scalar.curvature(first), scalar.regulariser)
        for contact in self._contacts_in(going):
            before, reference = (x.read(contact.dim) for x in (contact.residual, contact.reference))
            after = choose(going, contact.times(stored) - reference, before)
            contact.residual.write(after)
            contact.step.write(y := after - before)
            cone, ending = contact.cone(before), contact.cone(after)
            total.value += _Step.of(cone.force, ending.force, y, cone.curve(y), contact.regulariser)
        return _Step(*total.value)

    def _back_up(
        self, qacc: Reals, start: Vector, target: Vector, step: _Step, lanes: Mask, slack: Real
    ) -> None:
        """Goes back by a share β of a step that has overshot, to where the cost is about flat.

        The cost's slope along the step p is (f - e) y - β p M p - f(β) y, and it falls as β grows.
        Newton's method finds its zero, with bisection as a safeguard.
        """
        direction = target - start
        kinetic = dot(dynamics.multiply(self._inertia, direction), direction)
        first_slope = kinetic + step.curvature
        tolerance = first_slope * slack
        lanes &= step.end_slope > tolerance
        searching, trials = Variable(lanes), Variable(Int.of(0))
        low, high = Variable(Real.of(0)), Variable(Real.of(1))
        share = Variable(where(lanes, step.end_slope / (step.end_slope + first_slope), 0))
        scalars = [
            (scalar, scalar.unbounded(target), apply(scalar.jacobian, direction))
            for scalar in self._scalars
        ]
        with section("repeat") as search:
            search.go_on_if(searching.value & (trials.value < _MOST_TRIALS))
            back = share.value
            slope, curvature = Variable(step.predicted - kinetic * back), Variable(kinetic)
            for scalar, free, y in scalars:
                force = free + (scalar.weight * y) * back
                slope.value -= scalar.force(force) * y
                curvature.value += scalar.curvature(force) * (y * y)
            for contact in self._contacts_in(searching.value):
                change = contact.step.read(contact.dim)
                cone = contact.cone(contact.residual.read(contact.dim) - change * back)
                slope.value -= dot(cone.force, change)
                curvature.value += dot(cone.curve(change), change)
            searching.value &= abs(slope.value) > tolerance
            low.value = where(slope.value > 0, back, low.value)
            high.value = where(slope.value > 0, high.value, back)
            newton = back + slope.value / curvature.value
            inside = (newton > low.value) & (newton < high.value)
            better = where(inside, newton, (low.value + high.value) * 0.5)
            share.value = where(searching.value, better, back)
            trials.value += 1

        qacc.write(choose(lanes, target - direction * share.value, target))
        for contact in self._contacts_in(lanes):
            residual, change = (part.read(contact.dim) for part in (contact.residual, contact.step))
            contact.residual.write(choose(lanes, residual - change * share.value, residual))

    def constraint_force(self) -> Vector:
        """Jᵀ f."""
        total = zeros(len(self.qacc))
        for scalar in self._scalars:
            add_transposed(total, scalar.jacobian, scalar.force(scalar.unbounded(self.qacc)))
        (stored := Reals(len(total))).write(total)
        for contact in self._contacts or ():
            contact.add_transposed(stored, contact.cone(contact.residual.read(contact.dim)).force)
        return stored.read(len(total))
