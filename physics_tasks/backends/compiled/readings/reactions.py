"""What the solution means for contacts and bodies: `mj_contactForce` and `mj_rnePostConstraint`."""

from physics_tasks.backends.compiled.constraints.contacts import contact_frame
from physics_tasks.backends.compiled.constraints.scalars import ScalarConstraint
from physics_tasks.backends.compiled.forward import Forces, Motion
from physics_tasks.backends.compiled.model import apply
from physics_tasks.backends.compiled.smooth import dynamics
from physics_tasks.backends.compiled.spatial import force_at
from physics_tasks.jit.control import loop
from physics_tasks.jit.memory import IntTable, Reals, Vector, VectorTable, zeros
from physics_tasks.jit.values import Int, Real
from physics_tasks.jit.vectors import choose


def scalar_force(forces: Forces, scalar: ScalarConstraint) -> Real:
    return scalar.force(scalar.unbounded(forces.solver.qacc))


class ContactForces:
    """For each of the collision's points, the force and the torque on its second geom."""

    def __init__(self, forces: Forces) -> None:
        assert forces.contacts
        points = forces.contacts.collision.points
        self._values = Reals(6 * points.room)
        for index in loop(points.count):
            (self._values + 6 * index).write(zeros(6))
        for contact, index in forces.contacts.with_points():
            scaled = contact.cone(contact.residual.read(contact.dim)).force
            (self._values + 6 * index).write(scaled * contact.scales.read(contact.dim))

    def __getitem__(self, index: Int) -> Vector:
        """In the contact's frame."""
        return (self._values + 6 * index).read(6)


class BodyForces:
    """Spatial vectors for each body.

    Attributes:
        accelerations: With gravity's, as an accelerometer feels them.
        external: From contacts, equalities, tendons and `xfrc_applied`.
        internal: What each body's parent exerts on it.
    """

    def __init__(self, motion: Motion, forces: Forces, contacts: ContactForces | None) -> None:
        bodies, model, qacc = motion.bodies, motion.bodies.model, forces.solver.qacc
        self._motion, self._forces = motion, forces
        driven = [zeros(6)]
        for body in range(1, model.nbody):
            own = (bodies.axes[dof] * qacc[dof] for dof in model.dofs(body))
            driven.append(sum(own, driven[model.body_parentid[body]]))
        both = zip(driven, bodies.drifts, strict=True)
        self.accelerations = dynamics.with_gravity(bodies, [a + drift for a, drift in both])

        self.external = dynamics.applied_forces(bodies)
        self._add_scalars_and_tendons()
        if contacts:
            self._add_contacts(contacts)
        self.external[0] = zeros(6)
        inertial = dynamics.inertial_forces(bodies, motion.inertias, self.accelerations)
        self.internal = bodies.subtree_sums(
            [f - e for f, e in zip(inertial, self.external, strict=True)]
        )

    def _add_scalars_and_tendons(self) -> None:
        motion, forces = self._motion, self._forces
        along = motion.passive.tendon_forces + forces.actuation.tendon_pulls
        for scalar in forces.scalars:
            force = scalar_force(forces, scalar)
            for body, unit_force in scalar.on_bodies:
                self.external[body] = self.external[body] + unit_force * force
            for index, share in scalar.on_tendons:
                along[index] += share * force
        for tendon, force in zip(motion.tendons, along, strict=True):
            acceleration = apply(tendon.jacobian, forces.solver.qacc) + tendon.drift(motion.bodies)
            for segment in tendon.segments:
                for body, _, pull in segment.pulls(force - tendon.armature * acceleration):
                    self.external[body] = self.external[body] + pull

    def _add_contacts(self, contacts: ContactForces) -> None:
        assert self._forces.contacts
        bodies, collision = self._motion.bodies, self._forces.contacts.collision
        totals, origins = Reals(6 * len(self.external)), VectorTable(bodies.origins)
        totals.write(value for force in self.external for value in force)
        owners = IntTable(bodies.model.geom_bodyid)
        for index, pair, point in collision.points:
            local, axes = contacts[index], contact_frame(point).T
            for geoms, sign in zip(collision.geoms, (-1, 1), strict=True):
                body = owners[geoms[pair]]
                force = force_at(point.position - origins[body], axes @ local[:3], axes @ local[3:])
                total = totals + 6 * body
                total.write(total.read(6) + choose(local[0] > 0, force, zeros(6)) * sign)
        self.external = list(totals.read(6 * len(self.external)).reshape(-1, 6))
