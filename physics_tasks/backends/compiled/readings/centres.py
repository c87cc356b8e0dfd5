"""Centres of mass, momenta and energies: what MuJoCo reports about subtrees and the whole."""

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.forward import Motion
from physics_tasks.backends.compiled.smooth import dynamics, passive
from physics_tasks.backends.compiled.smooth.attachments import BODY
from physics_tasks.backends.compiled.spatial import TINY, force_at, joined
from physics_tasks.caching import cached_property
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Real
from physics_tasks.jit.vectors import choose, cross, dot


class Centres:
    """Each is traced when it is first asked for, so use one of these in one block only."""

    def __init__(self, motion: Motion) -> None:
        self._motion, self._bodies, self._model = motion, motion.bodies, motion.bodies.model
        self._roots = [b for b in range(1, self._model.nbody) if not self._model.body_parentid[b]]

    @cached_property
    def inertias(self) -> list[spatial.Inertia]:
        return dynamics.body_inertias(self._bodies)

    def _per_mass(self, body: int, total: Vector, massless: Vector) -> Vector:
        mass = self._model.body_subtreemass[body]
        return choose(mass < TINY, massless, total * (1 / mass))

    @cached_property
    def positions(self) -> list[Vector]:
        """Each subtree's centre of mass, about its tree's origin."""
        bodies, masses = self._bodies, self._model.body_subtreemass
        moments = bodies.subtree_sums([inertia.moment for inertia in self.inertias])
        for root in self._roots:
            moments[0] = moments[0] + moments[root] + bodies.origins[root] * masses[root]
        own = (bodies.local(BODY, body)[1].position for body in range(len(moments)))
        return [*map(self._per_mass, range(len(moments)), moments, own)]

    def of_tree(self, body: int) -> Vector:
        """The point about which MuJoCo takes a body's spatial vectors."""
        return self.positions[self._model.body_rootid[body]]

    def motion(self, body: int, motion: Vector) -> Vector:
        """A body's spatial motion, about that point."""
        return joined(motion[:3], spatial.velocity_at(motion, self.of_tree(body)))

    def force(self, body: int, force: Vector) -> Vector:
        """Likewise a spatial force."""
        return force_at(-self.of_tree(body), force[3:], force[:3])

    def inertia(self, body: int) -> Vector:
        """`cinert`. Moving to a point p adds [h]× [p]× + [p]× [h - m p]× to I."""
        (mass, moment, rotational), point = self.inertias[body], self.of_tree(body)
        moved, shift = moment - point * mass, spatial.skew(point)
        rotational = rotational + spatial.skew(moment) @ shift + shift @ spatial.skew(moved)
        entries = rotational[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        return vector(*entries, *moved, mass) if body else zeros(10)

    @cached_property
    def _momenta(self) -> list[Vector]:
        bodies = self._bodies
        own = [i.times(v) for i, v in zip(self.inertias, bodies.velocities, strict=True)]
        totals = bodies.subtree_sums(own)
        for root in self._roots:
            totals[0] = totals[0] + force_at(
                bodies.origins[root], totals[root][3:], totals[root][:3]
            )
        return totals

    def velocity(self, body: int) -> Vector:
        """That of a subtree's centre of mass."""
        return self._per_mass(body, self._momenta[body][3:], zeros(3))

    def angular_momentum(self, body: int) -> Vector:
        """A subtree's, about its centre of mass."""
        return self._momenta[body][:3] - cross(self.positions[body], self._momenta[body][3:])

    def potential_energy(self) -> Real:
        bodies, total = self._bodies, passive.spring_energy(self._bodies, self._motion.tendons)
        for (mass, moment, _), origin in zip(self.inertias[1:], bodies.origins[1:], strict=True):
            total -= dot(self._model.gravity, moment + origin * mass)
        return total

    def kinetic_energy(self) -> Real:
        """½ q̇ᵀ M q̇."""
        bodies, model = self._bodies, self._model
        rotors = dynamics.armature_matrix(model, self._motion.tendons)
        total = dot(bodies.state.qvel, dynamics.multiply(rotors, bodies.state.qvel))
        for inertia, velocity in zip(self.inertias, bodies.velocities, strict=True):
            total += dot(velocity, inertia.times(velocity))
        return total * 0.5
