"""Vectors, rotations and Featherstone's spatial algebra.

A motion is (ω, v) and a force is (torque, f), in the world's axes, about a point that stands still.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.jit.functions import atan2, maximum, sincos, where
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Number, Real
from physics_tasks.jit.vectors import choose, cross, dot, norm

TINY: float = mujoco.mjMINVAL
IDENTITY = vector(1, 0, 0, 0, 1, 0, 0, 0, 1).reshape(3, 3)


def joined(*parts: Vector) -> Vector:
    return np.concatenate(parts)


def skew(a: Vector) -> Vector:
    """The matrix of x ↦ a × x."""
    return vector(0, -a[2], a[1], a[2], 0, -a[0], -a[1], a[0], 0).reshape(3, 3)


def unit(a: Vector) -> Vector:
    """a / |a|. As in MuJoCo, the first axis stands in for the direction of nothing."""
    length = norm(a)
    return choose(length < TINY, vector(1, *[0] * (len(a) - 1)), a * (1 / length))


def turn(axis: Vector, angle: Real) -> Vector:
    """Rodrigues' matrix, a aᵀ + cos θ (1 - a aᵀ) + sin θ [a]×. Written so, a plane stays one."""
    (sine, cosine), along = sincos(angle), np.outer(axis, axis)
    return along + (IDENTITY - along) * cosine + skew(axis) * sine


def matrix(quaternion: Vector) -> Vector:
    """A unit quaternion's rotation, 1 + 2 w [v]× + 2 [v]×²."""
    w, twice, v = quaternion[0], skew(quaternion[1:] * 2), skew(quaternion[1:])
    return IDENTITY + twice @ v + twice * w


def exact_matrix(quaternion: Vector) -> Vector:
    """As `matrix`, with what rounding has kept from 0 or ±1 set to that, so that it folds away."""

    def snapped(x: Real) -> Real:
        whole = where(x > 0.5, 1, where(x < -0.5, -1, 0))
        return where(abs(x - whole) < 5e-16, whole, x)

    return vector(*map(snapped, matrix(quaternion).ravel().tolist())).reshape(3, 3)


def compose(p: Vector, q: Vector) -> Vector:
    """The product of two quaternions."""
    imaginary = cross(p[1:], q[1:]) + q[1:] * p[0] + p[1:] * q[0]
    return vector(p[0] * q[0] - dot(p[1:], q[1:]), *imaginary)


def conjugate(q: Vector) -> Vector:
    return vector(q[0], *-q[1:])


def quaternion_of(axis: Vector, angle: Real) -> Vector:
    sine, cosine = sincos(angle * 0.5)
    return vector(cosine, *axis * sine)


def rotation_vector(q: Vector) -> Vector:
    """A unit quaternion's axis times its angle, which is at most π."""
    sine = norm(q[1:])
    angle = 2 * atan2(sine, q[0])
    return q[1:] * (where(angle > math.pi, angle - 2 * math.pi, angle) / maximum(sine, 1e-300))


class Frame(NamedTuple):
    """A position and a rotation matrix."""

    position: Vector
    rotation: Vector

    def point(self, local: Vector) -> Vector:
        """Where a point of this frame is."""
        return self.position + self.rotation @ local

    def child(self, position: Vector, quaternion: Vector) -> "Frame":
        """A frame that the model fixes in this one."""
        return Frame(self.point(position), self.rotation @ exact_matrix(quaternion))


def velocity_at(motion: Vector, point: Vector) -> Vector:
    """v + ω × p."""
    return motion[3:] + cross(motion[:3], point)


def force_at(point: Vector, force: Vector, torque: Vector | Number = 0) -> Vector:
    """The spatial force of a force at a point, and a torque."""
    return joined(cross(point, force) + torque, force)


def cross_motion(v: Vector, m: Vector) -> Vector:
    """v × m: how fast a motion changes that is fixed in a body that moves at v."""
    return joined(cross(v[:3], m[:3]), cross(v[:3], m[3:]) + cross(v[3:], m[:3]))


def cross_force(v: Vector, f: Vector) -> Vector:
    """v ×* f: the same for a force."""
    return joined(cross(v[:3], f[:3]) + cross(v[3:], f[3:]), cross(v[:3], f[3:]))


def symmetric(square: Vector) -> Vector:
    """The lower triangle, mirrored, so that the upper one is never computed."""
    return np.where(np.tri(len(square), dtype=bool), square, square.T)


class Inertia(NamedTuple):
    """A spatial inertia: the mass m, the moment h = m c, and the rotational inertia I."""

    mass: Real
    moment: Vector
    rotational: Vector

    @staticmethod
    def of(mass: Real, centre: Vector, central: Vector) -> "Inertia":
        """By the parallel axis theorem, I = I_c - m [c]×²."""
        moment = centre * mass
        return Inertia(mass, moment, symmetric(central - skew(moment) @ skew(centre)))

    def plus(self, other: "Inertia") -> "Inertia":
        rotational = symmetric(self.rotational + other.rotational)
        return Inertia(self.mass + other.mass, self.moment + other.moment, rotational)

    def times(self, motion: Vector) -> Vector:
        """(I ω + h × v, m v - h × ω)."""
        omega, v = motion[:3], motion[3:]
        torque = self.rotational @ omega + cross(self.moment, v)
        return joined(torque, cross(omega, self.moment) + v * self.mass)
