"""Contacts as constraints: their Jacobians, along the chain of joints between their bodies."""

from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.collision.shapes import Point
from physics_tasks.backends.compiled.constraints import surfaces
from physics_tasks.backends.compiled.constraints.cones import Ellipse, Pyramid
from physics_tasks.backends.compiled.constraints.softness import Softness, softness
from physics_tasks.backends.compiled.constraints.systems import Chain, Chains, System
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.spatial import force_at, joined
from physics_tasks.jit.control import Variable, loop, routine, triangle, when
from physics_tasks.jit.functions import sqrt, where
from physics_tasks.jit.memory import (
    Ints,
    IntTable,
    Reals,
    Table,
    Vector,
    VectorTable,
    vector,
    zeros,
)
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, cross, dot

_ELLIPTIC = int(mujoco.mjtCone.mjCONE_ELLIPTIC)
_LEAST_MU = 1e-2  # Below this, a solve loses digits that matter.
_NOTED = 3  # The integers kept for a contact: its place in memory, its chain's and its point's.


def contact_frame(point: Point) -> Vector:
    """The normal and two tangents, as rows. MuJoCo's choice of tangents orients the pyramid."""
    normal = point.normal
    default = choose(abs(normal[1]) < 0.5, vector(0, 1, 0), vector(0, 0, 1))
    hint = choose(dot(point.tangent, point.tangent) < 0.25, default, point.tangent)
    tangent = spatial.unit(hint - normal * dot(normal, hint))
    return np.stack([normal, tangent, cross(normal, tangent)])


class Contact:
    """One constraint of `dim` rows, in memory. A lane that lacks it has the weight 0.

    Attributes:
        constants: D, μ and R = 1/D.
        scales: What each row of J has been multiplied by.
        reference: aref.
        residual: x = J q̈ - aref.
        step: The solver's last change to that.
    """

    def __init__(self, memory: Reals, dim: int, chain: Chain, contacts: "Contacts") -> None:
        self.dim, self.chain, self._longest = dim, chain, contacts.longest[dim]
        self._cone = Ellipse if contacts.elliptic and dim > 1 else Pyramid
        self.constants = memory
        parts = (memory + (3 + dim * part) for part in range(5))
        self.scales, self.reference, self.residual, self.step, self._jacobian = parts

    @staticmethod
    def size(dim: int, length: Int | int) -> Int:
        return Int.of(length) * dim + (3 + 4 * dim)

    @property
    def present(self) -> Mask:
        return self.constants[0] > 0

    @property
    def regulariser(self) -> Real:
        return self.constants[2]

    def column(self, index: Int | int) -> Reals:
        """J's column for one degree of freedom of the chain."""
        return self._jacobian + index * self.dim

    def cone(self, residual: Vector) -> Pyramid | Ellipse:
        return self._cone(residual, self.constants[0], self.constants[1])

    def times(self, rates: Reals) -> Vector:
        """J x."""
        total = VectorVariable(zeros(self.dim))
        for index, dof in self.chain:
            total.value += self.column(index).read(self.dim) * rates[dof]
        return total.value

    def add_transposed(self, total: Reals, force: Vector) -> None:
        """total += Jᵀ f."""
        for index, dof in self.chain:
            total[dof] = sum(self.column(index).read(self.dim) * force, total[dof])

    def add_to(self, system: System, cone: Pyramid | Ellipse, force: Vector) -> None:
        """H += Jᵀ W J, and b += Jᵀ f."""
        system.couple(self.chain)
        links = triangle(self.chain.length, self._longest, lambda index: (index, self.chain[index]))
        for (i, dof), earlier in links:
            column, row = self.column(i).read(self.dim), system.row(self.chain, i)
            system.vector[dof] = sum(column * force, system.vector[dof])
            curved = cone.curve(column)
            for j, other in earlier:
                row[other] = sum(self.column(j).read(self.dim) * curved, row[other])


class Contacts:
    """Those of a group of rows, in a list for each `condim`.

    Attributes:
        chains: For each pair, the degrees of freedom that move one geom against the other.
        longest: The longest of those, for each `condim`.
    """

    def __init__(self, bodies: Kinematics, collision: Collision) -> None:
        model = self._model = bodies.model
        self._bodies, self.collision = bodies, collision
        self._ends = [model.geom_bodyid[list(pair[:2])] for pair in collision.pairs]
        self.chains = [model.between(*ends) for ends in self._ends]
        self._dims = [
            surfaces.dimension(model, pair) if chain else 0  # No force acts without a chain.
            for pair, chain in zip(collision.pairs, self.chains, strict=True)
        ]
        self.longest = {
            dim: max(len(c) for c, own in zip(self.chains, self._dims, strict=True) if own == dim)
            for dim in sorted(set(self._dims) - {0})
        }
        sizes = map(Contact.size, self._dims, map(len, self.chains))
        room = sum(int(s.constant or 0) * n for s, n in zip(sizes, collision.most, strict=True))
        self._memory = Reals(room)
        self._lists = {dim: Ints(1 + _NOTED * collision.points.room) for dim in self.longest}
        self.elliptic = bool(model.field("opt.cone") == _ELLIPTIC)

    def are_stiff(self) -> Mask:
        """Whether one may be far stiffer than its `solimp` says: a pyramid's R goes with μ²."""
        dims = zip(self.collision.pairs, self._dims, strict=True)
        pyramids = (pair for pair, dim in dims if dim > 1 and not self.elliptic)
        friction = surfaces.least_friction(self._model, pyramids)
        return friction * friction < self._model.option("impratio") * _LEAST_MU**2

    def _contact(self, dim: int, place: Int, chain: Int) -> Contact:
        return Contact(self._memory + place, dim, self._chains[chain], self)

    def with_points(self) -> Iterator[tuple[Contact, Int]]:
        """A loop over them, each with the index of its entry among the collision's points."""
        for dim, listed in self._lists.items():
            for index in loop(listed[0]):
                place, chain, point = ((listed + _NOTED * index)[1 + i] for i in range(_NOTED))
                yield self._contact(dim, place, chain), point

    def __iter__(self) -> Iterator[Contact]:
        return (contact for contact, _ in self.with_points())

    def make(self, system: System, guess: Reals) -> None:
        """Makes the constraints, with their residuals at q̈ = `guess`."""
        bodies, model = self._bodies, self._model
        self._chains = Chains(system, self.chains)
        with routine("contacts"):
            shifts = (bodies.origins[body] for body in model.dof_bodyid)
            self._axes = VectorTable(
                joined(axis[:3], spatial.velocity_at(axis, -origin))  # About the world's origin.
                for axis, origin in zip(bodies.axes, shifts, strict=True)
            )
            self._speeds, self._guess = Table(bodies.state.qvel), guess
            self._surfaces = surfaces.Surfaces(model, self.collision.pairs)
            self._inverse_masses = Table(model.body_invweight0[:, 0])
            for listed in self._lists.values():
                listed[0] = 0
            used = Variable(Int.of(0))
            system.forget()
            for index, pair, point in self.collision.points:
                for dim, listed in self._lists.items():
                    with when(IntTable(self._dims)[pair].equals(dim)):
                        noted = used.value, self._chains.places[pair]
                        for column, value in enumerate([*noted, index]):
                            (listed + _NOTED * listed[0])[1 + column] = value
                        listed[0] += 1
                        contact = self._contact(dim, *noted)
                        used.value += Contact.size(dim, contact.chain.length)
                        self._fill(contact, pair, point)
                        system.expect(contact.chain)

    def _fill(self, contact: Contact, pair: Int, point: Point) -> None:
        """aref = -b J q̇, less k r in the normal row, for a depth r."""
        model, dim, surface = self._model, contact.dim, self._surfaces[pair]
        depth = point.distance - self.collision.margin(pair)
        active = depth < 0
        depth = where(active, depth, 0)
        point = Point(depth, *(choose(active, part, zeros(3)) for part in point[1:]))

        soft = softness(model, surface.solref, surface.solimp, depth)
        mu = surface.friction[0] * (1 / sqrt(model.option("impratio")))
        scales, dampings = vector(1, *surface.friction[: dim - 1]), vector(*[soft.damping] * dim)
        if self.elliptic and dim > 1:
            scales[0] = mu
            dampings[1:] = softness(model, surface.solref_friction, surface.solimp, depth).damping
        regulariser = self._regulariser(pair, dim, soft, surface.friction[0], mu)
        contact.constants.write([where(active, 1 / regulariser, 0), mu, regulariser])
        contact.scales.write(scales)

        speeds, accelerations = self._fill_jacobian(contact, point, scales)
        reference = -dampings * speeds
        reference[0] -= soft.stiffness * depth * scales[0]
        contact.reference.write(reference)
        contact.residual.write(accelerations - reference)

    def _regulariser(self, pair: Int, dim: int, soft: Softness, friction: Real, mu: Real) -> Real:
        """R for the scaled rows, from R(A), where A is the sum of the bodies' inverse masses.

        It is R(A) without friction, μ² R(A) for an ellipse, and 2 μ² R(A (1 + friction²)) for each
        edge of a pyramid.
        """
        ends = (IntTable(ends[end] for ends in self._ends)[pair] for end in range(2))
        inverse_mass = sum((self._inverse_masses[body] for body in ends), Real.of(0))
        if dim == 1:
            return soft.weights(inverse_mass)[1]
        if self.elliptic:
            return soft.weights(inverse_mass)[1] * (mu * mu)
        return soft.weights(inverse_mass * (1 + friction * friction))[1] * (2 * mu * mu)

    def _fill_jacobian(
        self, contact: Contact, point: Point, scales: Vector
    ) -> tuple[Vector, Vector]:
        """Jₖᵢ = ±Sᵢ · fₖ, for each row's force or torque fₖ. Returns J q̇, and J q̈ at the guess."""
        axes = contact_frame(point)
        forces = [force_at(point.position, axis * s) for axis, s in zip(axes, scales, strict=False)]
        forces += [joined(axis * s, zeros(3)) for axis, s in zip(axes, scales[3:], strict=False)]
        speeds, rates = (VectorVariable(zeros(len(forces))) for _ in range(2))
        for index, dof in contact.chain:
            sign, axis = self._chains.sign(contact.chain, index), self._axes[dof]
            column = vector(*(dot(axis, force) * sign for force in forces))
            contact.column(index).write(column)
            speeds.value += column * self._speeds[dof]
            rates.value += column * self._guess[dof]
        return speeds.value, rates.value
