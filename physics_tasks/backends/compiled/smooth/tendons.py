"""Tendons: sums of joint positions, and strings from site to site."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import mujoco

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.model import ON_TENDON, Jacobian, apply, combined
from physics_tasks.backends.compiled.smooth.attachments import SITE
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.spatial import TINY, force_at, velocity_at
from physics_tasks.jit.functions import where
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.values import Real
from physics_tasks.jit.vectors import dot, norm

_JOINT, _PULLEY = int(mujoco.mjtWrap.mjWRAP_JOINT), int(mujoco.mjtWrap.mjWRAP_PULLEY)


class Segment(NamedTuple):
    """A straight piece of string, which counts `share` times. Each end is a body and a point."""

    ends: tuple[tuple[int, Vector], tuple[int, Vector]]
    direction: Vector
    length: Real
    share: Real

    def pulls(self, force: Real | float) -> Iterator[tuple[int, int, Vector]]:
        """For a force that lengthens the tendon: each body, the other, and its spatial force."""
        (first, start), (second, end) = self.ends
        along = self.direction * (self.share * force)
        if first != second:
            yield second, first, force_at(end, along)
            yield first, second, force_at(start, -along)


class Tendon(NamedTuple):
    """Its length l, the Jacobian J of that, its velocity J q̇, and its segments if it has any."""

    length: Real
    jacobian: Jacobian
    velocity: Real
    segments: list[Segment]
    armature: Real

    def drift(self, bodies: Kinematics) -> Real:
        """J̇ q̇. For a segment along u, that is u · p̈ + (|ṗ|² - (u · ṗ)²) / |p|, at q̈ = 0."""
        total = Real.of(0)
        for ends, direction, length, share in self.segments:
            speeds = [velocity_at(bodies.velocities[body], point) for body, point in ends]
            first, second = (bodies.point_acceleration(b, bodies.drifts[b], p) for b, p in ends)
            speed = speeds[1] - speeds[0]
            along = dot(direction, speed)
            swing = where(length < TINY, 0, (dot(speed, speed) - along * along) / length)
            total += share * (dot(direction, second - first) + swing)
        return total


def tendons(bodies: Kinematics) -> list[Tendon]:
    model, found = bodies.model, []
    armature = model.with_actuators("armature", model.tendon_armature, ON_TENDON)
    for tendon, (first, count) in enumerate(zip(model.tendon_adr, model.tendon_num, strict=True)):
        path = range(first, first + count)
        if model.wrap_type[first] == _JOINT:
            joints, segments = model.wrap_objid[path], []
            length = dot(model.wrap_prm[path], bodies.state.qpos[model.jnt_qposadr[joints]])
            jacobian = dict(
                zip(model.jnt_dofadr[joints].tolist(), model.wrap_prm[path], strict=True)
            )
        else:
            segments = list(_segments(bodies, path))
            length = sum((segment.share * segment.length for segment in segments), Real.of(0))
            pulls = (pull for segment in segments for pull in segment.pulls(1))
            jacobian = combined(*((1, bodies.jacobian(b, f, other)) for b, other, f in pulls))
        velocity = apply(jacobian, bodies.state.qvel)
        found.append(Tendon(length, jacobian, velocity, segments, armature[tendon]))
    return found


def _segments(bodies: Kinematics, path: range) -> Iterator[Segment]:
    """A pulley starts a new branch, and divides its length."""
    model, share = bodies.model, Real.of(1)
    for wraps in itertools.pairwise(path):
        if model.wrap_type[wraps[0]] == _PULLEY:
            share = 1 / model.wrap_prm[wraps[0]]
        elif model.wrap_type[wraps[1]] != _PULLEY:
            (first, start), (second, end) = (bodies.local(SITE, model.wrap_objid[w]) for w in wraps)
            span = end.position - start.position + (bodies.origins[second] - bodies.origins[first])
            ends = (first, start.position), (second, end.position)
            yield Segment(ends, spatial.unit(span), norm(span), share)
