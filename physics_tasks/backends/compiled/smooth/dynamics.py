"""The rigid bodies' part of M q̈ + c = τ: the inertia matrix M and the bias force c."""

from typing import TypeAlias

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.model import ON_JOINT, Jacobian, Model
from physics_tasks.backends.compiled.smooth.attachments import BODY, as_placed
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.tendons import Tendon
from physics_tasks.backends.compiled.spatial import Inertia, cross_force, joined
from physics_tasks.jit.memory import Vector, zeros
from physics_tasks.jit.values import Real

# A symmetric matrix, by the entries (i, j) with j <= i. Those that it leaves out are zero.
Matrix: TypeAlias = dict[tuple[int, int], Real]


def body_inertias(bodies: Kinematics) -> list[Inertia]:
    """Each body's, about its tree's origin."""
    model, inertias = bodies.model, []
    for body, frame in enumerate(bodies.frames):
        principal = spatial.exact_matrix(as_placed(model, BODY, body).quaternion)
        local = spatial.symmetric((principal * model.body_inertia[body]) @ principal.T)
        central = frame.rotation @ local @ frame.rotation.T
        inertias.append(Inertia.of(model.body_mass[body], bodies.centre(body), central))
    return inertias


def composite_inertias(bodies: Kinematics, inertias: list[Inertia]) -> list[Inertia]:
    """Each subtree's."""
    totals = list(inertias)
    for body in range(len(totals) - 1, 0, -1):
        if parent := bodies.model.body_parentid[body]:
            totals[parent] = totals[parent].plus(totals[body])
    return totals


def armature_matrix(model: Model, tendons: list[Tendon]) -> Matrix:
    """The rotors' part of M. MuJoCo drops what a tendon would add between two branches."""
    armature = model.with_actuators("armature", model.dof_armature, ON_JOINT)
    matrix = {(i, j): Real.of(0) for i in range(model.nv) for j in model.ancestors(i)}
    matrix |= {(i, i): value for i, value in enumerate(armature)}
    for tendon in tendons:
        add_outer(matrix, tendon.jacobian, tendon.armature, fill=False)
    return matrix


def inertia_matrix(bodies: Kinematics, composites: list[Inertia], rotors: Matrix) -> Matrix:
    """The composite rigid body algorithm: Mᵢⱼ = Sⱼ · Iᵢ Sᵢ, for j at or above i in the tree."""
    model, matrix = bodies.model, {}
    for i, axis in enumerate(bodies.axes):
        force = composites[model.dof_bodyid[i]].times(axis)
        for j in (*model.ancestors(i), i):
            matrix[i, j] = sum(bodies.axes[j] * force, rotors[i, j].rounded())
    return matrix


def with_gravity(bodies: Kinematics, accelerations: list[Vector]) -> list[Vector]:
    """Gravity acts as if the world accelerated upwards."""
    upwards = joined(zeros(3), -bodies.model.gravity)
    return [acceleration + upwards for acceleration in accelerations]


def inertial_forces(
    bodies: Kinematics, inertias: list[Inertia], accelerations: list[Vector]
) -> list[Vector]:
    """Newton and Euler: f = I a + v ×* I v, for each body."""
    motions = zip(inertias, bodies.velocities, accelerations, strict=True)
    return [inertia.times(a) + cross_force(v, inertia.times(v)) for inertia, v, a in motions]


def bias_force(bodies: Kinematics, inertias: list[Inertia]) -> Vector:
    """c: the joint forces that q̈ = 0 would take."""
    accelerations = with_gravity(bodies, bodies.drifts)
    return bodies.joint_forces(inertial_forces(bodies, inertias, accelerations))


def applied_forces(bodies: Kinematics) -> list[Vector]:
    """`xfrc_applied`, which acts at each body's centre of mass."""
    centres = map(bodies.centre, range(bodies.model.nbody))
    applied = zip(centres, bodies.state.xfrc_applied.reshape(-1, 6), strict=True)
    return [spatial.force_at(centre, wrench[:3], wrench[3:]) for centre, wrench in applied]


def add_outer(matrix: Matrix, jacobian: Jacobian, weight: Real, *, fill: bool = True) -> None:
    """matrix += Jᵀ w J. Without `fill`, only in the entries that it has."""
    for i, entry in jacobian.items():
        weighted = entry * weight
        for j, other in jacobian.items():
            if j <= i and (fill or (i, j) in matrix):
                matrix[i, j] = matrix.get((i, j), 0) + weighted * other


def multiply(matrix: Matrix, x: Vector) -> Vector:
    product = zeros(len(x))
    for (i, j), entry in sorted(matrix.items()):
        product[i] += entry * x[j]
        if i != j:
            product[j] += entry * x[i]
    return product
