"""Contacts as constraints: their Jacobians, along the chain of joints between their bodies."""

from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial, surfaces
from physics_tasks.backends.compiled.collision import Collision
from physics_tasks.backends.compiled.cones import Ellipse, Pyramid
from physics_tasks.backends.compiled.kinematics import Kinematics
from physics_tasks.backends.compiled.shapes import Touch
from physics_tasks.backends.compiled.softness import softness
from physics_tasks.backends.compiled.spatial import choose, cross, dot, force_at, joined
from physics_tasks.backends.compiled.systems import Chain, System
from physics_tasks.jit.control import Variable, loop, routine, unrolled, when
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

_ELLIPTIC = int(mujoco.mjtCone.mjCONE_ELLIPTIC)
_NOTED = 4  # The integers kept for a contact: its place, its chain's start and length, its touch.


def contact_frame(touch: Touch) -> Vector:
    """The normal and two tangents, as rows. MuJoCo's choice of tangents orients the pyramid."""
    normal = touch.normal
    default = choose(abs(normal[1]) < 0.5, vector(0, 1, 0), vector(0, 0, 1))
    hint = choose(dot(touch.tangent, touch.tangent) < 0.25, default, touch.tangent)
    tangent = spatial.unit(hint - normal * dot(normal, hint))
    return np.stack([normal, tangent, cross(normal, tangent)])


class Contact:
    """One constraint of `dim` rows, in memory. A lane that lacks it has the weight 0.

    Attributes:
        weight: D, then μ.
        scales: What each row of J has been multiplied by.
        residual: x = J q̈ - aref.
        step: J p, for the solver's direction p.
    """

    def __init__(
        self, memory: Reals, dim: int, chain: Chain, cone: type[Pyramid | Ellipse]
    ) -> None:
        self.dim, self.chain, self._cone = dim, chain, cone
        self.weight, self.scales, self.residual = memory, memory + 2, memory + (2 + dim)
        self.step, self._jacobian = memory + (2 + 2 * dim), memory + (2 + 3 * dim)

    @staticmethod
    def size(dim: int, length: Int | int) -> Int:
        return Int.of(length) * dim + (2 + 3 * dim)

    def column(self, index: Int | int) -> Reals:
        """J's column for one degree of freedom of the chain."""
        return self._jacobian + index * self.dim

    def cone(self, residual: Vector) -> Pyramid | Ellipse:
        return self._cone(residual, self.weight[0], self.weight[1])

    def times(self, rates: Reals) -> Vector:
        """J x."""
        totals = [Variable(Real.of(0)) for _ in range(self.dim)]
        for index, dof in self.chain:
            rate = rates[dof]
            for total, entry in zip(totals, self.column(index).read(self.dim), strict=True):
                total.value += entry * rate
        return vector(*(total.value for total in totals))

    def add_transposed(self, total: Reals, force: Vector) -> None:
        """total += Jᵀ f."""
        for index, dof in self.chain:
            total[dof] = sum(self.column(index).read(self.dim) * force, total[dof])

    def add_curvature(self, system: System, cone: Pyramid | Ellipse, longest: int) -> None:
        """H += Jᵀ ∇²s J."""
        dofs = []
        for i in unrolled(self.chain.length, longest):
            dofs.append(self.chain[i])
            row, curved = system.row(self.chain, i), cone.curve(self.column(i).read(self.dim))
            for j, dof in enumerate(dofs):
                row[dof] = sum(self.column(j).read(self.dim) * curved, row[dof])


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
        starts: dict[tuple[tuple[int, int], ...], int] = {}
        links: list[tuple[int, int]] = []
        for chain in self.chains:
            if (key := tuple(chain.items())) not in starts:
                starts[key] = len(links)
                links += key
        self._starts = IntTable(starts[tuple(chain.items())] for chain in self.chains)
        self._links = Chain.table([dof for dof, _ in links])
        self._signs = Table(Real.of(sign) for _, sign in links)
        sizes = map(Contact.size, self._dims, map(len, self.chains))
        room = sum(int(s.constant or 0) * n for s, n in zip(sizes, collision.most, strict=True))
        self._memory = Reals(room)
        self._lists = {dim: Ints(1 + _NOTED * collision.touches.room) for dim in self.longest}
        self._elliptic = model.field("opt.cone") == _ELLIPTIC

    def _contact(self, dim: int, place: Int, start: Int, length: Int) -> Contact:
        cone = Ellipse if self._elliptic and dim > 1 else Pyramid
        return Contact(self._memory + place, dim, Chain(self._links + 2 * start, length), cone)

    def with_touches(self) -> Iterator[tuple[Contact, Int]]:
        """A loop over them, each with the index of its entry among the collision's touches."""
        for dim, listed in self._lists.items():
            for index in loop(listed[0]):
                place, start, length, touch = (
                    (listed + _NOTED * index)[1 + i] for i in range(_NOTED)
                )
                yield self._contact(dim, place, start, length), touch

    def __iter__(self) -> Iterator[Contact]:
        return (contact for contact, _ in self.with_touches())

    def make(self, system: System, guess: Vector) -> Mask:
        """Makes the constraints, with their residuals at q̈ = `guess`. Returns the lanes with any."""
        bodies, model = self._bodies, self._model
        with routine("contacts"):
            shifts = (bodies.origins[body] for body in model.dof_bodyid)
            self._axes = VectorTable(
                joined(axis[:3], spatial.velocity_at(axis, -origin))  # About the world's origin.
                for axis, origin in zip(bodies.axes, shifts, strict=True)
            )
            self._rates = VectorTable(np.column_stack([bodies.state.qvel, guess]))
            self._surfaces = surfaces.Surfaces(model, self.collision.pairs)
            self._inverse_masses = Table(model.body_invweight0[:, 0])
            for listed in self._lists.values():
                listed[0] = 0
            used, touched = Variable(Int.of(0)), Variable(Mask.of(False))
            crossing = IntTable(map(system.is_outside_pattern, self.chains))
            for index, pair, touch in self.collision.touches:
                for dim, listed in self._lists.items():
                    with when(IntTable(self._dims)[pair].equals(dim)):
                        length = IntTable(map(len, self.chains))[pair]
                        noted = used.value, self._starts[pair], length
                        for column, value in enumerate([*noted, index]):
                            (listed + _NOTED * listed[0])[1 + column] = value
                        listed[0] += 1
                        used.value += Contact.size(dim, length)
                        contact = self._contact(dim, *noted)
                        touched.value |= self._fill(contact, pair, touch)
                        system.couple(contact.chain, crossing[pair] > 0)
            return touched.value

    def _fill(self, contact: Contact, pair: Int, touch: Touch) -> Mask:
        model, dim, surface = self._model, contact.dim, self._surfaces[pair]
        depth = touch.distance - self.collision.margin(pair)
        active = depth < 0
        depth = where(active, depth, 0)
        touch = Touch(depth, *(choose(active, part, zeros(3)) for part in touch[1:]))
        ends = (IntTable(ends[end] for ends in self._ends)[pair] for end in range(2))
        inverse_mass = sum((self._inverse_masses[body] for body in ends), Real.of(0))

        soft = softness(model, surface.solref, surface.solimp, depth)
        grip = surface.friction[0]
        mu = grip * (1 / sqrt(model.option("impratio")))
        scales, dampings = vector(1, *surface.friction[: dim - 1]), vector(*[soft.damping] * dim)
        if dim == 1:
            weight = soft.weight(inverse_mass)
        elif self._elliptic:
            weight, scales[0] = soft.weight(inverse_mass) * (1 / (mu * mu)), mu
            dampings[1:] = softness(model, surface.solref_friction, surface.solimp, depth).damping
        else:  # Each edge has R = 2 μ² R₀, where R₀ is for A (1 + friction²).
            weight = soft.weight(inverse_mass * (1 + grip * grip)) * (0.5 / (mu * mu))
        contact.weight.write([where(active, weight, 0), mu])
        contact.scales.write(scales)

        axes = contact_frame(touch)
        forces = [force_at(touch.position, axis * s) for axis, s in zip(axes, scales, strict=False)]
        forces += [joined(axis * s, zeros(3)) for axis, s in zip(axes, scales[3:], strict=False)]
        residuals = [
            Variable(value) for value in (soft.stiffness * depth * scales[0], *zeros(dim - 1))
        ]
        for index, dof in contact.chain:
            sign, axis = self._signs[self._starts[pair] + index], self._axes[dof]
            column = vector(*(dot(axis, force) * sign for force in forces))
            contact.column(index).write(column)
            speed, guess = self._rates[dof]
            for residual, entry, damping in zip(residuals, column, dampings, strict=True):
                residual.value += entry * (guess + damping * speed)
        contact.residual.write(residual.value for residual in residuals)
        return active
