"""Equality constraints: r(q) = 0, for two joints, two tendons or two bodies."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.constraints.scalars import ScalarConstraint
from physics_tasks.backends.compiled.constraints.softness import softness
from physics_tasks.backends.compiled.model import Jacobian, apply, combined
from physics_tasks.backends.compiled.smooth.attachments import SITE, XBODY
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.tendons import Tendon
from physics_tasks.backends.compiled.spatial import IDENTITY, compose, force_at, joined
from physics_tasks.jit.functions import polynomial, where
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Real
from physics_tasks.jit.vectors import norm

_EQUALITY = mujoco.mjtEq
_WELD, _JOINTS, _TENDONS = (
    int(kind) for kind in (_EQUALITY.mjEQ_WELD, _EQUALITY.mjEQ_JOINT, _EQUALITY.mjEQ_TENDON)
)


class _Residual(NamedTuple):
    """One component r of an equality. `drift` is J̇ q̇, where MuJoCo takes it into account."""

    value: Real
    jacobian: Jacobian
    inverse_inertia: Real
    drift: Real
    on_bodies: tuple[tuple[int, Vector], ...] = ()
    on_tendons: tuple[tuple[int, Real], ...] = ()


def constraints(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[ScalarConstraint]:
    model = bodies.model
    if model.disabled("CONSTRAINT") or model.disabled("EQUALITY"):
        return
    for index, kind in enumerate(model.eq_type):
        if kind in (_JOINTS, _TENDONS):
            residuals = [_coupling(bodies, tendons, index)]
        else:
            residuals = list(_attachment(bodies, index))
        if not any(residual.jacobian for residual in residuals):
            continue  # Nothing can move, and MuJoCo reports no force.
        size = norm(vector(*(residual.value for residual in residuals)))
        soft = softness(model, model.eq_solref[index], model.eq_solimp[index], size)
        reach = where(bodies.state.eq_active[index].equals(0), 0, math.inf)
        for value, jacobian, inverse_inertia, drift, on_bodies, on_tendons in residuals:
            reference = soft.reference(value, apply(jacobian, bodies.state.qvel)) - drift
            weights = soft.weights(inverse_inertia)
            yield ScalarConstraint(
                jacobian, reference, *weights, -reach, reach, on_bodies, on_tendons
            )


def _coupling(bodies: Kinematics, tendons: list[Tendon], index: int) -> _Residual:
    """r = y - p(x), for a quartic p and two joints or tendons, measured from their references."""
    model, zero = bodies.model, Real.of(0)
    of_tendons = model.eq_type[index] == _TENDONS

    def coordinate(which: int) -> tuple[Real, Jacobian, Real]:
        if which < 0:
            return zero, {}, zero
        if of_tendons:
            stretch = tendons[which].length - model.tendon_length0[which]
            return stretch, tendons[which].jacobian, model.tendon_invweight0[which]
        address, dof = model.jnt_qposadr[which], int(model.jnt_dofadr[which])
        shift = bodies.state.qpos[address] - model.qpos0[address]
        return shift, {dof: Real.of(1)}, model.dof_invweight0[dof]

    ids, quartic = (model.eq_obj1id[index], model.eq_obj2id[index]), model.eq_data[index, :5]
    (y, of_y, first), (x, of_x, second) = map(coordinate, ids)
    shares = Real.of(1), -polynomial(list(quartic[1:] * np.arange(1, 5)), x)
    pulled = [(i, share) for i, share in zip(ids, shares, strict=True) if of_tendons and i >= 0]
    jacobian = combined((shares[0], of_y), (shares[1], of_x))
    return _Residual(
        y - polynomial(list(quartic), x), jacobian, first + second, zero, (), (*pulled,)
    )


def _attachment(bodies: Kinematics, index: int) -> Iterator[_Residual]:
    """r = p₁ - p₂ for a point of each body. A weld adds the imaginary part of q₂* q₁, scaled."""
    model, data = bodies.model, bodies.model.eq_data[index]
    kind, welded = SITE if model.eq_objtype[index] == SITE else XBODY, model.eq_type[index] == _WELD
    ids = model.eq_obj1id[index], model.eq_obj2id[index]
    (first, one), (second, other) = (bodies.local(kind, which) for which in ids)
    anchors = (data[3:6], data[:3]) if welded else (data[:3], data[3:6])
    p1, p2 = (
        frame.position if kind == SITE else frame.point(anchor)
        for frame, anchor in zip((one, other), anchors, strict=True)
    )
    inverse_inertia = model.body_invweight0[first] + model.body_invweight0[second]

    def residual(value: Real, push: Vector, pull: Vector, part: int, drift: Real) -> _Residual:
        jacobian = combined((1, bodies.jacobian(first, push)), (1, bodies.jacobian(second, pull)))
        on_bodies = (first, push), (second, pull)
        return _Residual(value, jacobian, inverse_inertia[part], drift, on_bodies)

    gap = p1 - p2 + (bodies.origins[first] - bodies.origins[second])
    drift = bodies.point_acceleration(first, bodies.drifts[first], p1)
    drift = drift - bodies.point_acceleration(second, bodies.drifts[second], p2)
    for i, axis in enumerate(IDENTITY):
        yield residual(gap[i], force_at(p1, axis), -force_at(p2, axis), 0, drift[i])
    if not welded:
        return

    q1, q2 = (bodies.quaternion(kind, which) for which in ids)
    q1, scale = q1 if kind == SITE else compose(q1, data[6:10]), data[10]

    def between(quaternion: Vector) -> Vector:
        return compose(compose(spatial.conjugate(q2), quaternion), q1)[1:] * scale

    # With q̇ = ω q / 2 and Δ = ω₁ - ω₂, ṙ = between(Δ) / 2,
    # and r̈ = between(Δ̇ + (Δ ω₁ - ω₂ Δ) / 2) / 2.
    w1, w2 = (vector(0, *bodies.velocities[body][:3]) for body in (first, second))
    change = vector(0, *(bodies.drifts[first] - bodies.drifts[second])[:3])
    drift = between(change + (compose(w1 - w2, w1) - compose(w2, w1 - w2)) * 0.5) * 0.5
    torques = np.column_stack([between(vector(0, *axis)) * 0.5 for axis in IDENTITY])
    for i, twist in enumerate(between(vector(1, 0, 0, 0))):
        torque = joined(torques[i], zeros(3))
        yield residual(twist, torque, -torque, 1, drift[i])
