"""Forward dynamics: the stages of `mj_forward` in order, each traced as a routine."""

from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.constraints import equalities, scalars
from physics_tasks.backends.compiled.constraints.contacts import Contacts
from physics_tasks.backends.compiled.constraints.solver import Solver
from physics_tasks.backends.compiled.model import Model, State, add_transposed
from physics_tasks.backends.compiled.smooth import actuation, dynamics, tendons
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.passive import Passive
from physics_tasks.jit.control import routine, when
from physics_tasks.jit.memory import Reals
from physics_tasks.jit.values import Mask


class Motion:
    """What follows from positions and velocities.

    Args:
        needs_forces: Whether `inertias`, `bias` and `passive` will be read.
    """

    def __init__(self, model: Model, state: State, needs_forces: Mask) -> None:
        with routine("kinematics"):
            self.bodies = bodies = Kinematics(model, state)
            self.tendons = tendons.tendons(bodies)
            self.transmissions = actuation.transmissions(bodies, self.tendons)
        with when(needs_forces), routine("bias"):
            self.inertias = dynamics.body_inertias(bodies)
            self.bias = dynamics.bias_force(bodies, self.inertias)
            for tendon in self.tendons:
                add_transposed(self.bias, tendon.jacobian, tendon.armature * tendon.drift(bodies))
            self.passive = Passive(bodies, self.tendons)


class Forces:
    """What follows from the controls and the applied forces too.

    Args:
        pushed: Whether `xfrc_applied` has any force.

    Attributes:
        smooth: τ - c: every force but those of the constraints.
        scalars: The constraints that are not contacts. The last are the `limits`.
    """

    def __init__(
        self, motion: Motion, collision: Collision | None, pushed: Mask, healthy: Mask
    ) -> None:
        bodies, model, state = motion.bodies, motion.bodies.model, motion.bodies.state
        with routine("inertia"):
            self.composites = dynamics.composite_inertias(bodies, motion.inertias)
            rotors = dynamics.armature_matrix(model, motion.tendons)
            self.inertia = dynamics.inertia_matrix(bodies, self.composites, rotors)

        with routine("forces"):
            (applied := Reals(model.nv)).write(state.qfrc_applied)
            with when(pushed), routine("applied"):
                pushes = bodies.joint_forces(dynamics.applied_forces(bodies))
                applied.write(state.qfrc_applied + pushes)
            passive = motion.passive
            self.actuation = actuation.Actuation(bodies, motion.transmissions, passive.compensation)
            self.smooth = (
                applied.read(model.nv) + passive.force - motion.bias + self.actuation.force
            )

            ends = scalars.limits(bodies, motion.tendons)
            self.limits = [scalars.of_limit(bodies, limit) for limit in ends]
            self.scalars = [
                *equalities.constraints(bodies, motion.tendons),
                *scalars.of_friction(bodies, motion.tendons),
                *self.limits,
            ]

        self.contacts = Contacts(bodies, collision) if collision else None
        self.solver = Solver(self.inertia, self.smooth, self.scalars, self.contacts)
        self.solver.solve(state.warmstart, healthy)
