"""Vectors and quaternions on trailing axes. A row of a batch is rounded as it is alone."""

import numpy as np

from physics_tasks.arrays import Array, components, vector

_TINY = 1e-30  # It keeps a rotation of zero from dividing by zero.


def cross(a: Array, b: Array) -> Array:
    """a × b, in a fraction of the time of `np.cross`."""
    (ax, ay, az), (bx, by, bz) = components(a), components(b)
    return vector(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def to_world(local: Array, xmat: Array) -> Array:
    """A vector along the axes of a MuJoCo orientation, `(..., 9)`, along those of the world."""
    (x, y, z), m = components(local), components(xmat)
    return vector(*(m[i] * x + m[i + 1] * y + m[i + 2] * z for i in (0, 3, 6)))


def to_local(world: Array, xmat: Array) -> Array:
    """The reverse of `to_world`."""
    (x, y, z), m = components(world), components(xmat)
    return vector(*(m[i] * x + m[i + 3] * y + m[i + 6] * z for i in (0, 1, 2)))


def product(a: Array, b: Array) -> Array:
    """The rotation b, and then a."""
    (aw, ax, ay, az), (bw, bx, by, bz) = components(a), components(b)
    return vector(
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def matrix(quaternion: Array) -> Array:
    """A unit quaternion as a MuJoCo orientation, `(..., 9)`."""
    w, x, y, z = components(quaternion)
    return vector(
        *(w * w + x * x - y * y - z * z, 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), w * w - x * x + y * y - z * z, 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z),
    )


def inverse(quaternion: Array) -> Array:
    """That of a unit quaternion."""
    return quaternion * (1.0, -1.0, -1.0, -1.0)


def from_vector(rotation: Array) -> Array:
    """The quaternion of an axis times an angle."""
    x, y, z = components(rotation)
    angle = np.sqrt(x * x + y * y + z * z + _TINY)
    scale = np.sin(angle / 2) / angle
    return vector(np.cos(angle / 2), scale * x, scale * y, scale * z)


def to_vector(quaternion: Array) -> Array:
    """The reverse of `from_vector`, with an angle of up to π."""
    w, x, y, z = components(quaternion)
    sine = np.sqrt(x * x + y * y + z * z + _TINY)
    scale = np.copysign(2 * np.arctan2(sine, abs(w)) / sine, w)
    return vector(scale * x, scale * y, scale * z)
