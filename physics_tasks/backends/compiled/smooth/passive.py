"""Forces that depend on positions and velocities alone: springs, dampers, buoyancy and drag."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.model import (
    BALL,
    FREE,
    ON_JOINT,
    ON_TENDON,
    Jacobian,
    Model,
    add_transposed,
)
from physics_tasks.backends.compiled.smooth.attachments import BODY
from physics_tasks.backends.compiled.smooth.dynamics import Matrix
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.tendons import Tendon
from physics_tasks.backends.compiled.spatial import TINY, force_at, joined
from physics_tasks.jit.functions import clip, maximum, polynomial, sqrt, where
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import dot, norm


class Damper(NamedTuple):
    """A force along J that falls by `slope` for each unit of J q̇. Integrators need to know it.

    Attributes:
        reach: The degrees of freedom that MuJoCo lists for J, of which some may have a zero.
    """

    jacobian: Jacobian
    slope: Real
    reach: set[int]


def _resistance(coefficients: Vector, speed: Real) -> tuple[Real, Real]:
    """f = (a + b |v| + c v²) v, and df/dv."""
    slopes = coefficients * np.arange(1, len(coefficients) + 1)
    return polynomial(list(coefficients), abs(speed)) * speed, polynomial(list(slopes), abs(speed))


def _coefficients(model: Model, owner: str, name: str) -> Vector:
    """For each element, the linear coefficient of a spring or a damper and the higher ones."""
    parts = [model.field(f"{owner}_{part}") for part in (name, f"{name}poly")]
    if name == "damping":
        kinds = ON_TENDON if owner == "tendon" else ON_JOINT
        parts[0] = model.with_actuators("damping", parts[0], kinds)
        parts[1] = model.with_actuators("dampingpoly", parts[1], kinds)
    is_on = not model.disabled("DAMPER" if name == "damping" else "SPRING")
    return np.column_stack(parts) * is_on


def _joint_stretches(bodies: Kinematics) -> Iterator[tuple[int, Vector, Real, Vector]]:
    """For each spring: its first dof, its displacement, the size of that, and its coefficients."""
    model, qpos = bodies.model, bodies.state.qpos
    for joint, stiffness in enumerate(_coefficients(model, "jnt", "stiffness")):
        kind, dof, start = model.jnt_type[joint], model.jnt_dofadr[joint], model.jnt_qposadr[joint]
        if kind not in (FREE, BALL):
            stretch = qpos[start] - model.qpos_spring[start]
            yield dof, vector(stretch), stretch, stiffness
            continue
        if kind == FREE:
            shift = qpos[start : start + 3] - model.qpos_spring[start : start + 3]
            yield dof, shift, norm(shift), stiffness
            dof, start = dof + 3, start + 3
        rest = spatial.conjugate(model.qpos_spring[start : start + 4])
        twist = spatial.rotation_vector(spatial.compose(rest, bodies.ball(joint)))
        yield dof, twist, norm(twist), stiffness


def _tendon_stretch(model: Model, index: int, tendon: Tendon) -> Real:
    """How far it is outside the range in which its spring is slack."""
    return tendon.length - clip(tendon.length, *model.tendon_lengthspring[index])


def spring_energy(bodies: Kinematics, tendons: list[Tendon]) -> Real:
    """Σ a x²/2 + b x³/3 + c x⁴/4."""
    model, total = bodies.model, Real.of(0)
    springs = [(size, stiffness) for _, _, size, stiffness in _joint_stretches(bodies)]
    for index, stiffness in enumerate(_coefficients(model, "tendon", "stiffness")):
        springs.append((_tendon_stretch(model, index, tendons[index]), stiffness))
    for size, stiffness in springs:
        total += polynomial([k / (n + 2) for n, k in enumerate(stiffness)], size) * (size * size)
    return total


class Passive:
    """All of them.

    Attributes:
        force: On each degree of freedom.
        compensation: The part of gravity compensation that counts as the actuators' force.
        joint_slopes: df/dv of each degree of freedom's own damper.
        tendon_forces: Along each tendon.
    """

    def __init__(self, bodies: Kinematics, tendons: list[Tendon]) -> None:
        self._bodies, model = bodies, bodies.model
        self.force, self.joint_slopes = zeros(model.nv), zeros(model.nv)
        self.compensation = zeros(model.nv)
        self.tendon_forces = zeros(len(tendons))
        self.tendon_dampers: list[Damper] = []
        self._drag_slopes: dict[int, Vector] = {}
        if not (model.disabled("SPRING") and model.disabled("DAMPER")):
            self._joints()
            self._tendons(tendons)
            self._fluid()
            self._compensate_gravity()

    def _joints(self) -> None:
        bodies = self._bodies
        for dof, stretch, size, stiffness in _joint_stretches(bodies):
            self.force[dof : dof + len(stretch)] -= stretch * polynomial(list(stiffness), size)
        for dof, damping in enumerate(_coefficients(bodies.model, "dof", "damping")):
            resistance, self.joint_slopes[dof] = _resistance(damping, bodies.state.qvel[dof])
            self.force[dof] -= resistance

    def _tendons(self, tendons: list[Tendon]) -> None:
        model = self._bodies.model
        stiffness, damping = (_coefficients(model, "tendon", n) for n in ("stiffness", "damping"))
        for index, tendon in enumerate(tendons):
            stretch = _tendon_stretch(model, index, tendon)
            spring = polynomial(list(stiffness[index]), stretch) * stretch
            damper, slope = _resistance(damping[index], tendon.velocity)
            slack, taut = model.tendon_lengthspring[index]
            is_cable = slack.equals(0) & (taut > 0) & bool(tendon.segments)
            tension, gain = _cable(spring, damper, stretch > 0)
            self.tendon_forces[index] = -where(is_cable, tension, spring + damper)
            slope = where(is_cable, gain * slope, slope)
            self.tendon_dampers.append(Damper(tendon.jacobian, slope, model.tendon_dofs(index)))
            add_transposed(self.force, tendon.jacobian, self.tendon_forces[index])

    def _fluid(self) -> None:
        """Each body is the box that has its inertia. See "Inertia model" in MuJoCo's manual.

        Its half-sides are rᵢ = √(3 (Iⱼ + Iₖ - Iᵢ) / 2m), and r is their mean. In its own axes:

        torqueᵢ = -(8π β r³ + ρ rᵢ (rⱼ⁴ + rₖ⁴) |ωᵢ| / 2) ωᵢ
        forceᵢ = -(6π β r + 2 ρ rⱼ rₖ |vᵢ|) vᵢ
        """
        bodies, model = self._bodies, self._bodies.model
        density, viscosity = model.option("density"), model.option("viscosity")
        if density.is_zero and viscosity.is_zero:
            return
        forces = [zeros(6)] * model.nbody
        for body in range(1, model.nbody):
            mass, moments = model.body_mass[body], model.body_inertia[body]
            spread = [maximum(moments[i - 1] + moments[i - 2] - moments[i], TINY) for i in range(3)]
            r = [where(mass < TINY, 0, sqrt(1.5 * excess / mass)) for excess in spread]
            mean, fourth = (r[0] + r[1] + r[2]) / 3, [(x * x) * (x * x) for x in r]
            viscous = [8 * math.pi * mean * mean * mean] * 3 + [6 * math.pi * mean] * 3
            quadratic = [0.5 * r[i] * (fourth[i - 1] + fourth[i - 2]) for i in range(3)]
            quadratic += [2 * r[i - 1] * r[i - 2] for i in range(3)]

            centre, axes = bodies.local(BODY, body)[1]
            velocity = bodies.velocities[body]
            airspeed = spatial.velocity_at(velocity, centre) - model.field("opt.wind")
            speeds = joined(axes.T @ velocity[:3], axes.T @ airspeed)
            laws = np.column_stack([vector(*viscous) * viscosity, vector(*quadratic) * density])
            drag, slopes = np.array([*map(_resistance, laws, speeds)]).T
            forces[body] = -force_at(centre, axes @ drag[3:], axes @ drag[:3])
            self._drag_slopes[body] = slopes
        self.force += bodies.joint_forces(forces)

    def drag_matrix(self) -> Matrix:
        """-∂τ/∂v of the fluid. Each body has a 6 × 6 matrix, and they add up as inertias do."""
        if not self._drag_slopes:
            return {}
        bodies, model = self._bodies, self._bodies.model
        own = [zeros(6, 6)] * model.nbody
        for body, slopes in self._drag_slopes.items():
            centre, axes = bodies.local(BODY, body)[1]
            turns = [joined(axis, zeros(3)) for axis in axes.T]
            forces = np.stack([*turns, *(force_at(centre, axis) for axis in axes.T)])
            own[body] = spatial.symmetric((forces.T * slopes) @ forces)
        totals = bodies.subtree_sums(own)
        matrix: Matrix = {}
        for i, axis in enumerate(bodies.axes):
            force = totals[model.dof_bodyid[i]] @ axis
            matrix |= {(i, j): dot(bodies.axes[j], force) for j in (*model.ancestors(i), i)}
        return matrix

    def _compensate_gravity(self) -> None:
        bodies, model = self._bodies, self._bodies.model
        lifts = [
            force_at(bodies.centre(body), model.gravity * -mass)
            for body, mass in enumerate(model.body_mass * model.body_gravcomp)
        ]
        for dof, lift in enumerate(bodies.joint_forces(lifts)):
            actuated = model.jnt_actgravcomp[model.dof_jntid[dof]]
            (self.compensation if actuated else self.force)[dof] += lift


def _cable(spring: Real, damper: Real, stretched: Mask) -> tuple[Real, Real]:
    """A tension that never pushes, T = S (1 + D / √(S² + (D/n)²)), and dT/dD.

    n is 2 while the cable lengthens and 1 otherwise.
    """
    softened = where(damper > 0, damper * 0.5, damper)
    share = spring / sqrt(spring * spring + softened * softened)
    pulls = stretched & (spring > 0)
    return where(pulls, spring + share * damper, 0), where(pulls, share * share * share, 0)
