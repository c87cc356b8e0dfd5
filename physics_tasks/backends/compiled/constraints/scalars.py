"""Scalar constraints whose places the model fixes, and two kinds: limits and friction loss."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.constraints.softness import softness
from physics_tasks.backends.compiled.model import BALL, FREE, Jacobian, apply
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.tendons import Tendon
from physics_tasks.jit.functions import clip, maximum, where
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import norm


class ScalarConstraint(NamedTuple):
    """One scalar constraint. Its force is D (aref - J q̈), kept between two bounds.

    Attributes:
        weight: D.
        regulariser: R = 1/D.
        on_bodies: The spatial forces that a unit of its force puts on bodies.
        on_tendons: Likewise along tendons.
    """

    jacobian: Jacobian
    reference: Real
    weight: Real
    regulariser: Real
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
    element: int
    jacobian: Jacobian
    depth: Real
    side: Real


def limits(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[Limit]:
    """MuJoCo has none for a free joint, or for a tendon that no joint can stretch."""
    model = bodies.model
    if model.disabled("CONSTRAINT") or model.disabled("LIMIT"):
        return
    for joint in np.flatnonzero(model.jnt_limited & (model.jnt_type != FREE)).tolist():
        dof, bounds = int(model.jnt_dofadr[joint]), model.jnt_range[joint]
        if model.jnt_type[joint] == BALL:
            twist = spatial.rotation_vector(bodies.ball(joint))
            depth = maximum(*bounds) - norm(twist) - model.jnt_margin[joint]
            yield Limit("jnt", joint, dict(enumerate(spatial.unit(twist), dof)), depth, Real.of(-1))
        else:
            position = bodies.state.qpos[model.jnt_qposadr[joint]]
            for end in _ends(position, bounds, model.jnt_margin[joint]):
                yield Limit("jnt", joint, {dof: Real.of(1)}, *end)
    for index in np.flatnonzero(model.tendon_limited).tolist():
        if not (tendon := tendons[index]).jacobian:
            continue
        for end in _ends(tendon.length, model.tendon_range[index], model.tendon_margin[index]):
            yield Limit("tendon", index, tendon.jacobian, *end)


def _ends(position: Real, bounds: Vector, margin: Real) -> list[tuple[Real, Real]]:
    """Depths and sides. One stands for both ends, where they are too far apart to act at once."""
    lower, upper = position - bounds[0] - margin, bounds[1] - position - margin
    if (bounds[1] - bounds[0] <= 2.1 * margin).never:
        return [(where(lower < upper, lower, upper), where(lower < upper, 1, -1))]
    return [(lower, Real.of(1)), (upper, Real.of(-1))]


def of_limit(bodies: Kinematics, limit: Limit) -> ScalarConstraint:
    model, index = bodies.model, limit.element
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
    return ScalarConstraint(
        limit.jacobian, reference, *soft.weights(inverse_inertia), *bounds, (), (*on_tendons,)
    )


def of_friction(bodies: Kinematics, tendons: list[Tendon]) -> Iterator[ScalarConstraint]:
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
                weights = soft.weights(inverse_inertia)
                on_tendons = () if owner == "dof" else ((index, Real.of(1)),)
                yield ScalarConstraint(jacobian, reference, *weights, -loss, loss, (), on_tendons)
