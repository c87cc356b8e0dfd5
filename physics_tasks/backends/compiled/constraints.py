"""Equalities, friction loss and limits: the constraints whose places the model fixes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.kinematics import SITE, XBODY, Kinematics
from physics_tasks.backends.compiled.model import BALL, Jacobian, apply, combined
from physics_tasks.backends.compiled.softness import softness
from physics_tasks.backends.compiled.spatial import IDENTITY, compose, force_at, joined
from physics_tasks.backends.compiled.tendons import Tendon
from physics_tasks.jit.functions import clip, maximum, polynomial, where
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Mask, Real

_EQUALITY = mujoco.mjtEq
_WELD, _JOINTS, _TENDONS = (
    int(kind) for kind in (_EQUALITY.mjEQ_WELD, _EQUALITY.mjEQ_JOINT, _EQUALITY.mjEQ_TENDON)
)


class Row(NamedTuple):
    """One scalar constraint. Its force is D (aref - J q̈), kept between two bounds.

    Attributes:
        weight: D.
        softness: R = 1/D.
        on_bodies: The spatial forces that a unit of its force puts on bodies.
        on_tendons: Likewise along tendons.
    """

    jacobian: Jacobian
    reference: Real
    weight: Real
    softness: Real
    lowest: Real
    highest: Real
    on_bodies: tuple[tuple[int, Vector], ...] = ()
    on_tendons: tuple[tuple[int, Real], ...] = ()

    @property
    def saturates(self) -> Mask:
        """Whether its force has a finite bound other than 0."""
        return (self.highest > 0) & (self.highest < math.inf)

    def unbounded(self, qacc: Vector) -> Real:
        return (self.weight * (self.reference - apply(self.jacobian, qacc))).rounded()

    def force(self, unbounded: Real) -> Real:
        return clip(unbounded, self.lowest, self.highest)

    def yields(self, unbounded: Real) -> Mask:
        """Whether the force is off its bounds."""
        return (self.lowest < unbounded) & (unbounded < self.highest)

    def curvature(self, unbounded: Real) -> Real:
        """How fast the force falls as J q̈ grows."""
        return where(self.yields(unbounded), self.weight, 0)


class Limit(NamedTuple):
    """One end of a joint's or a tendon's range, or whichever end is nearer.

    Attributes:
        owner: "jnt" or "tendon".
        depth: The distance to that end, less the margin. The limit acts while it is negative.
        side: 1 at the lower end and -1 at the upper.
    """

    owner: str
    index: int
    jacobian: Jacobian
    depth: Real
    side: Real


def limits(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[Limit]:
    model = bodies.model
    if model.disabled("CONSTRAINT") or model.disabled("LIMIT"):
        return
    for joint in np.flatnonzero(model.jnt_limited).tolist():
        dof, bounds = int(model.jnt_dofadr[joint]), model.jnt_range[joint]
        if model.jnt_type[joint] == BALL:
            twist = spatial.rotation_vector(bodies.ball(joint))
            depth = maximum(*bounds) - spatial.norm(twist) - model.jnt_margin[joint]
            yield Limit("jnt", joint, dict(enumerate(spatial.unit(twist), dof)), depth, Real.of(-1))
        else:
            position = bodies.state.qpos[model.jnt_qposadr[joint]]
            for end in _ends(position, bounds, model.jnt_margin[joint]):
                yield Limit("jnt", joint, {dof: Real.of(1)}, *end)
    for index in np.flatnonzero(model.tendon_limited).tolist():
        tendon = tendons[index]
        for end in _ends(tendon.length, model.tendon_range[index], model.tendon_margin[index]):
            yield Limit("tendon", index, tendon.jacobian, *end)


def _ends(position: Real, bounds: Vector, margin: Real) -> list[tuple[Real, Real]]:
    """Depths and sides. One stands for both ends, where they are too far apart to act at once."""
    lower, upper = position - bounds[0] - margin, bounds[1] - position - margin
    if (bounds[1] - bounds[0] <= 2.1 * margin).never:
        return [(where(lower < upper, lower, upper), where(lower < upper, 1, -1))]
    return [(lower, Real.of(1)), (upper, Real.of(-1))]


def limit_row(bodies: Kinematics, limit: Limit) -> Row:
    model, index = bodies.model, limit.index
    if limit.owner == "jnt":
        solref, solimp = model.jnt_solref[index], model.jnt_solimp[index]
        inverse_inertia, on_tendons = model.dof_invweight0[model.jnt_dofadr[index]], []
    else:
        solref, solimp = model.tendon_solref_lim[index], model.tendon_solimp_lim[index]
        inverse_inertia, on_tendons = model.tendon_invweight0[index], [(index, Real.of(1))]
    soft = softness(model, solref, solimp, limit.depth)
    reference = soft.reference(limit.side * limit.depth, apply(limit.jacobian, bodies.state.qvel))
    reach = where(limit.depth < 0, limit.side * math.inf, 0)
    bounds = where(limit.side < 0, reach, 0), where(limit.side < 0, 0, reach)
    return Row(
        limit.jacobian, reference, *soft.weights(inverse_inertia), *bounds, (), (*on_tendons,)
    )


def friction_rows(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[Row]:
    """Each resists motion with a force of at most its `frictionloss`."""
    model = bodies.model
    if model.disabled("CONSTRAINT") or model.disabled("FRICTIONLOSS"):
        return
    for owner, suffix in (("dof", ""), ("tendon", "_fri")):
        names = (f"solref{suffix}", f"solimp{suffix}", "invweight0", "frictionloss")
        columns = [model.field(f"{owner}_{name}") for name in names]
        for index, (solref, solimp, inverse_inertia, loss) in enumerate(zip(*columns, strict=True)):
            if not loss.is_zero:
                jacobian = {index: Real.of(1)} if owner == "dof" else tendons[index].jacobian
                soft = softness(model, solref, solimp, Real.of(0))
                reference = soft.reference(0, apply(jacobian, bodies.state.qvel))
                row = Row(jacobian, reference, *soft.weights(inverse_inertia), -loss, loss)
                yield row if owner == "dof" else row._replace(on_tendons=((index, Real.of(1)),))


class _Residual(NamedTuple):
    """One component r of an equality. `drift` is J̇ q̇, where MuJoCo takes it into account."""

    value: Real
    jacobian: Jacobian
    inverse_inertia: Real
    drift: Real
    on_bodies: tuple[tuple[int, Vector], ...] = ()
    on_tendons: tuple[tuple[int, Real], ...] = ()


def equality_rows(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[Row]:
    model = bodies.model
    if model.disabled("CONSTRAINT") or model.disabled("EQUALITY"):
        return
    for index, kind in enumerate(model.eq_type):
        if kind in (_JOINTS, _TENDONS):
            residuals = [_coupling(bodies, tendons, index)]
        else:
            residuals = list(_attachment(bodies, index))
        size = spatial.norm(vector(*(residual.value for residual in residuals)))
        soft = softness(model, model.eq_solref[index], model.eq_solimp[index], size)
        reach = where(bodies.state.eq_active[index].equals(0), 0, math.inf)
        for value, jacobian, inverse_inertia, drift, *effects in residuals:
            reference = soft.reference(value, apply(jacobian, bodies.state.qvel)) - drift
            yield Row(jacobian, reference, *soft.weights(inverse_inertia), -reach, reach, *effects)


def _coupling(bodies: Kinematics, tendons: list[Tendon], index: int) -> _Residual:
    """r = y - p(x), for two joints or tendons, each measured from its reference, and a quartic p."""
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

    # With q̇ = ω q / 2 and Δ = ω₁ - ω₂: ṙ = between(Δ) / 2, and r̈ = between(Δ̇ + (Δ ω₁ - ω₂ Δ)/2) / 2.
    w1, w2 = (vector(0, *bodies.velocities[body][:3]) for body in (first, second))
    change = vector(0, *(bodies.drifts[first] - bodies.drifts[second])[:3])
    drift = between(change + (compose(w1 - w2, w1) - compose(w2, w1 - w2)) * 0.5) * 0.5
    torques = np.column_stack([between(vector(0, *axis)) * 0.5 for axis in IDENTITY])
    for i, twist in enumerate(between(vector(1, 0, 0, 0))):
        torque = joined(torques[i], zeros(3))
        yield residual(twist, torque, -torque, 1, drift[i])
