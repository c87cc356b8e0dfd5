"""Actuators: a transmission, an activation, and a force that is affine in both."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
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
    apply,
    combined,
)
from physics_tasks.backends.compiled.smooth.attachments import SITE
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.smooth.passive import Damper
from physics_tasks.backends.compiled.smooth.tendons import Tendon
from physics_tasks.backends.compiled.spatial import TINY, force_at
from physics_tasks.jit.functions import clip, exp, maximum, nearest, where
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Mask, Real
from physics_tasks.jit.vectors import dot, norm

_TRANSMISSION, _DYNAMICS = mujoco.mjtTrn, mujoco.mjtDyn
_TENDON, _SITE = int(_TRANSMISSION.mjTRN_TENDON), int(_TRANSMISSION.mjTRN_SITE)
_IN_PARENT = int(_TRANSMISSION.mjTRN_JOINTINPARENT)
_INTEGRATOR, _EXACT = int(_DYNAMICS.mjDYN_INTEGRATOR), int(_DYNAMICS.mjDYN_FILTEREXACT)


class Transmission(NamedTuple):
    """An actuator's length l, its moment arms ∇l, and its velocity.

    Attributes:
        circle: What a whole turn adds to the length, if it is an angle in space. Otherwise 0.
    """

    length: Real
    moment: Jacobian
    velocity: Real
    circle: Real


def transmissions(bodies: Kinematics, tendons: list[Tendon]) -> list[Transmission]:
    model, found = bodies.model, []
    for actuator, kind in enumerate(model.actuator_trntype):
        (target, reference), gear = model.actuator_trnid[actuator], model.actuator_gear[actuator]
        if kind == _TENDON:
            length, radius = tendons[target].length * gear[0], Real.of(0)
            moment = combined((gear[0], tendons[target].jacobian))
        elif kind == _SITE:
            length, moment, radius = _at_site(bodies, target, reference, gear)
        else:
            length, moment, radius = _at_joint(bodies, target, gear, kind == _IN_PARENT)
        velocity = Real.of(0) if model.disabled("ACTUATION") else apply(moment, bodies.state.qvel)
        found.append(Transmission(length, moment, velocity, 2 * math.pi * radius))
    return found


def _at_joint(
    bodies: Kinematics, joint: int, gear: Vector, in_parent: bool
) -> tuple[Real, Jacobian, Real]:
    model, zero = bodies.model, Real.of(0)
    kind, dof = model.jnt_type[joint], int(model.jnt_dofadr[joint])
    if kind not in (FREE, BALL):
        return bodies.state.qpos[model.jnt_qposadr[joint]] * gear[0], {dof: gear[0]}, zero
    axis = gear[3:] if kind == FREE else gear[:3]
    if in_parent:
        axis = spatial.matrix(bodies.ball(joint)).T @ axis
    if kind == FREE:
        return zero, dict(enumerate([*gear[:3], *axis], dof)), zero
    length = dot(spatial.rotation_vector(bodies.ball(joint)), axis)
    return length, dict(enumerate(axis, dof)), norm(gear[:3])


def _at_site(
    bodies: Kinematics, site: int, reference: int, gear: Vector
) -> tuple[Real, Jacobian, Real]:
    """The gear is a force and a torque, in the axes of the reference site if there is one."""
    body, frame = bodies.local(SITE, site)
    base, axes = bodies.local(SITE, reference) if reference >= 0 else (0, frame)
    force, torque = axes.rotation @ gear[:3], axes.rotation @ gear[3:]
    moment = bodies.jacobian(body, force_at(frame.position, force, torque), base)
    if reference < 0:
        return Real.of(0), moment, Real.of(0)
    moment |= bodies.jacobian(base, -force_at(axes.position, force, torque), body)
    offset = bodies.world(SITE, site).position - bodies.world(SITE, reference).position
    inverse = spatial.conjugate(bodies.quaternion(SITE, reference))
    twist = spatial.rotation_vector(spatial.compose(inverse, bodies.quaternion(SITE, site)))
    length = dot(offset, force) + dot(twist, gear[3:])
    return length, moment, where(norm(gear[:3]) > 0, 0, norm(gear[3:]))


def _limited(x: Real, applies: bool, bounds: Vector) -> tuple[Real, Mask]:
    """x within the bounds, and whether it is at one of them."""
    if not applies:
        return x, Mask.of(False)
    return clip(x, *bounds), (x <= bounds[0]) | (x >= bounds[1])


class Actuation:
    """p = gain × input + bias, where both are affine in the length and the velocity.

    Attributes:
        act_dot: The rate of each activation.
        forces: p, for each actuator.
        tendon_forces: Their sum on each tendon.
        tendon_pulls: That, with each times its gear.
        force: Σ ∇l p, on each degree of freedom.
    """

    def __init__(self, bodies: Kinematics, lines: list[Transmission], compensation: Vector) -> None:
        model = self._model = bodies.model
        self._state, self._lines = bodies.state, lines
        self.act_dot, self.forces = zeros(len(bodies.state.act)), zeros(len(lines))
        self.tendon_forces, self.force = zeros(len(model.tendon_adr)), zeros(model.nv)
        self.tendon_pulls = self.tendon_forces.copy()
        self._slopes = zeros(len(lines))
        self._saturated = [Mask.of(False)] * len(lines)
        if model.disabled("ACTUATION"):
            return
        for actuator in range(len(lines)):
            self._drive(actuator)
        self._limit_tendons()
        for actuator, line in enumerate(lines):
            self.forces[actuator], at_limit = _limited(
                self.forces[actuator],
                model.actuator_forcelimited[actuator] and self._is_on(actuator),
                model.actuator_forcerange[actuator],
            )
            self._saturated[actuator] |= at_limit
            add_transposed(self.force, line.moment, self.forces[actuator])
            if model.actuator_trntype[actuator] == _TENDON:
                tendon, gear = model.actuator_trnid[actuator, 0], model.actuator_gear[actuator, 0]
                self.tendon_forces[tendon] += self.forces[actuator]
                self.tendon_pulls[tendon] += self.forces[actuator] * gear
        self.force += compensation
        self._limit_joints()

    def _is_on(self, actuator: int) -> bool:
        group = int(self._model.actuator_group[actuator])
        return not (0 <= group <= 30 and self._model.field("opt.disableactuator") >> group & 1)

    def _drive(self, actuator: int) -> None:
        model, line = self._model, self._lines[actuator]
        clamped = model.actuator_ctrllimited[actuator] and not model.disabled("CLAMPCTRL")
        signal, _ = _limited(
            self._state.ctrl[actuator], clamped, model.actuator_ctrlrange[actuator]
        )
        if (address := model.actuator_actadr[actuator]) >= 0:
            act = self._state.act[address]
            if model.actuator_dyntype[actuator] != _INTEGRATOR:
                lag = maximum(model.actuator_dynprm[actuator, 0], TINY)
                signal = (self._nearest_turn(actuator, signal, act) - act) / lag
            self.act_dot[address] = signal
            early = model.actuator_actearly[actuator]
            signal = _next_activation(model, actuator, act, signal) if early else act
        if self._is_on(actuator):
            gains, biases = _affine(model, actuator)
            terms = vector(1, line.length, line.velocity)
            nearest_signal = self._nearest_turn(actuator, signal, line.length)
            self.forces[actuator] = dot(biases, terms) + dot(gains, terms) * nearest_signal
            self._slopes[actuator] = -(biases[2] + gains[2] * signal)

    def _turns(self, actuator: int) -> Mask:
        """Whether it is a servo on an angle in space."""
        model, (gains, biases) = self._model, _affine(self._model, actuator)
        is_servo = not model.actuator_gaintype[actuator] and bool(model.actuator_biastype[actuator])
        return (self._lines[actuator].circle > 0) & gains[0].equals(-biases[1]) & is_servo

    def _nearest_turn(self, actuator: int, target: Real, near: Real) -> Real:
        """Such a servo takes its target the short way round."""
        circle = self._lines[actuator].circle
        wrapped = target - circle * nearest((target - near) / circle)
        return where(self._turns(actuator), wrapped, target)

    def _acting_on(self, kinds: tuple[int, ...], target: int) -> list[int]:
        """The actuators on a joint or a tendon."""
        model = self._model
        chosen = np.isin(model.actuator_trntype, kinds) & (model.actuator_trnid[:, 0] == target)
        return np.flatnonzero(chosen).tolist()

    def _limit_tendons(self) -> None:
        """The forces on a tendon shrink together, until their sum is in range."""
        model = self._model
        for tendon in np.flatnonzero(model.tendon_actfrclimited).tolist():
            actuators = self._acting_on(ON_TENDON, tendon)
            total = sum(self.forces[actuators], Real.of(0))
            allowed = clip(total, *model.tendon_actfrcrange[tendon])
            for actuator in actuators:
                self.forces[actuator] *= where(allowed.equals(total), 1, allowed / total)

    def _limit_joints(self) -> None:
        model = self._model
        for joint in np.flatnonzero(model.jnt_actfrclimited).tolist():
            dof = model.jnt_dofadr[joint]
            self.force[dof], at_limit = _limited(
                self.force[dof], True, model.jnt_actfrcrange[joint]
            )
            for actuator in self._acting_on(ON_JOINT, joint):
                self._saturated[actuator] |= at_limit

    def dampers(self) -> Iterator[Damper]:
        """A force that is at its limit, or whose tendon's total is, does not change with speed."""
        model, saturated = self._model, list(self._saturated)
        for tendon in np.flatnonzero(model.tendon_actfrclimited).tolist():
            bounds = model.tendon_actfrcrange[tendon]
            narrowed = bounds + abs(bounds) * vector(1e-5, -1e-5)  # Scaling leaves it only near.
            for actuator in self._acting_on(ON_TENDON, tendon):
                saturated[actuator] |= _limited(self.tendon_forces[tendon], True, narrowed)[1]
        for actuator, line in enumerate(self._lines):
            reach = set(line.moment)
            if model.actuator_trntype[actuator] == _TENDON:
                reach = model.tendon_dofs(model.actuator_trnid[actuator, 0])
            yield Damper(line.moment, where(saturated[actuator], 0, self._slopes[actuator]), reach)

    def next_activations(self, act: Vector, act_dot: Vector, lengths: Vector) -> Vector:
        """The activations one step on from a state in which the actuators have these lengths."""
        model, result = self._model, act.copy()
        for actuator, address in enumerate(model.actuator_actadr):
            if address >= 0 and not model.disabled("ACTUATION"):
                rate = act_dot[address] if self._is_on(actuator) else Real.of(0)
                value = _next_activation(model, actuator, act[address], rate)
                result[address] = self._nearest_turn(actuator, value, lengths[actuator])
        return result

    def has_turning_activation(self) -> Mask:
        """Whether the `lengths` above count."""
        stateful = np.flatnonzero(self._model.actuator_actadr >= 0).tolist()
        return functools.reduce(operator.or_, map(self._turns, stateful), Mask.of(False))


def _affine(model: Model, actuator: int) -> tuple[Vector, Vector]:
    """The gain's and the bias's coefficients of 1, the length and the velocity."""
    gains, biases = model.actuator_gainprm[actuator, :3], model.actuator_biasprm[actuator, :3]
    gains = gains if model.actuator_gaintype[actuator] else vector(gains[0], 0, 0)
    return gains, biases if model.actuator_biastype[actuator] else zeros(3)


def _next_activation(model: Model, actuator: int, act: Real, rate: Real) -> Real:
    """w + h ẇ. An exact filter takes τ (1 - exp(-h/τ)) for h."""
    span = model.timestep
    if model.actuator_dyntype[actuator] == _EXACT:
        lag = maximum(model.actuator_dynprm[actuator, 0], TINY)
        span = lag * (1 - exp(-span / lag))
    bounds = model.actuator_actrange[actuator]
    return _limited(act + rate * span, model.actuator_actlimited[actuator], bounds)[0]
