"""The usual initialisers. Each call here returns a function of `(physics, random)`.

An initialiser gets one environment, freshly reset, and that environment's `RandomState`.
"""

import functools
import math
from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from physics_tasks import randomizers
from physics_tasks.compose import keyframes, names, rotations
from physics_tasks.errors import require_positive
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics

__all__ = ["collision_free", "keyframe", "place", "random_joints", "random_velocities"]

Random = np.random.RandomState
Initializer = Callable[[Physics, Random], object]

_RESTING = 1e-6  # An overlap, in metres, that is only the rounding of a touch.


def keyframe(name: str, noise: float = 0, shift: float = 0, turn: float = 0) -> Initializer:
    """Gives an entity the state that it has in one of its keyframes, such as "robot/home".

    Args:
        name: A keyframe of the arena sets the whole scene.
        noise: Each hinge and slide is then moved by up to this either way, within its limits.
        shift: Each free body is moved by up to so many metres either way along x and y.
        turn: It is turned about the z axis, by up to so many radians either way.
    """
    for setting, value in {"noise": noise, "shift": shift, "turn": turn}.items():
        require_positive(setting, value, or_zero=True)
    return functools.partial(_keyframe, name, noise, shift, turn)


def _keyframe(
    name: str, noise: float, shift: float, turn: float, physics: Physics, random: Random
) -> None:
    model, qpos, share = physics.model, physics.data.qpos, keyframes.share(physics.model, name)
    keyframes.enter(physics, share)
    if noise:
        places, (low, high) = model.jnt_qposadr[share.joints], model.jnt_range[share.joints].T
        moved = qpos[places] + random.uniform(-noise, noise, len(places))
        qpos[places] = np.where(model.jnt_limited[share.joints], moved.clip(low, high), moved)
    if (shift or turn) and not share.free:
        raise ValueError(f"the model of the keyframe {name!r} has no free joint to shift or turn")
    for start in share.free if shift or turn else ():
        qpos[start : start + 2] += random.uniform(-shift, shift, 2)
        heading = randomizers.about_vertical(random.uniform(-turn, turn))
        qpos[start + 3 : start + 7] = rotations.product(heading, qpos[start + 3 : start + 7])


def place(
    part: str, low: Sequence[float], high: Sequence[float] | None = None, turn: float = 0
) -> Initializer:
    """Puts a free or mocap body, or an entity of one, at `low` or anywhere in a box up to `high`.

    It is also turned about the z axis, by up to `turn` radians either way.
    """
    corners = [np.array(corner, float) for corner in (low, low if high is None else high)]
    if any(corner.shape != (3,) for corner in corners) or not (corners[0] <= corners[1]).all():
        raise ValueError(f"low and high must be 3 numbers each, low first, got {low} and {high}")
    return functools.partial(_place, part, corners[0], corners[1] - corners[0], turn)


def _place(
    part: str, low: np.ndarray, span: np.ndarray, turn: float, physics: Physics, random: Random
) -> None:
    position, quaternion = _pose(physics, part)
    position[:] = low + span * random.rand(3)
    if turn:
        heading = randomizers.about_vertical(random.uniform(-turn, turn))
        mujoco.mju_mulQuat(quaternion, heading, quaternion.copy())


def _pose(physics: Physics, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Writable views of a body's position and orientation."""
    model, data, frame = physics.model, physics.data, names.frame(physics.model, part)
    if frame.kind == "xbody":
        joint, mocap = model.body_jntadr[frame.id], model.body_mocapid[frame.id]
        if mocap >= 0:
            return data.mocap_pos[mocap], data.mocap_quat[mocap]
        if joint >= 0 and model.jnt_type[joint] == names.FREE:
            start = model.jnt_qposadr[joint]
            return data.qpos[start : start + 3], data.qpos[start + 3 : start + 7]
    raise ValueError(
        f"{part!r} cannot be placed, as it is not a body with a free joint or a mocap body: add "
        "one to its model, or give it a fixed position in Scene.attach"
    )


def random_joints(*joints: str, spread: float | None = None) -> Initializer:
    """Draws the positions of joints or entities, by default all, within their limits.

    With `spread`, each stays within that many radians or metres of the model's pose. A joint
    whose limits exclude that pose goes by the keyframe "home", or else by its nearest limit.
    Without `spread`, an unlimited rotation takes any angle, and an unlimited slide stays put.
    """
    if spread is not None and not 0 <= spread < math.inf:
        raise ValueError(f"spread must be 0 or more, or None, got {spread!r}")
    return functools.partial(_random_joints, joints, spread)


@per_model
def _by_kind(model: Model, *joints: str) -> tuple[np.ndarray, np.ndarray]:
    """The hinges and slides among some joints, and the ball joints."""
    chosen = np.array(names.joints(model, *joints), int)
    kinds = model.jnt_type[chosen]
    if (kinds == names.FREE).any():
        raise ValueError(f"one of {joints} is a free joint: move its body with place()")
    return chosen[kinds != names.BALL], chosen[kinds == names.BALL]


def _random_joints(
    joints: tuple[str, ...], spread: float | None, physics: Physics, random: Random
) -> None:
    model, qpos = physics.model, physics.data.qpos
    simple, balls = _by_kind(model, *joints)
    places, limited = model.jnt_qposadr[simple], model.jnt_limited[simple, None]
    reach = math.pi * (model.jnt_type[simple, None] == names.HINGE) if spread is None else spread
    rest, limits = model.qpos0[places, None], model.jnt_range[simple]
    outside = limited & ((rest < limits[:, :1]) | (rest > limits[:, 1:]))
    legal = names.pose(model, None, simple)[:, None].clip(limits[:, :1], limits[:, 1:])
    ends = np.where(outside, legal, rest) + np.multiply(reach, (-1, 1))
    bounded = limits if spread is None else ends.clip(limits[:, :1], limits[:, 1:])
    low, high = np.where(limited, bounded, ends).T
    qpos[places] = low + (high - low) * random.rand(len(places))
    for ball in balls:
        limit = model.jnt_range[ball, 1] if model.jnt_limited[ball] else math.pi
        angle, start = limit if spread is None else min(limit, spread), model.jnt_qposadr[ball]
        qpos[start : start + 4] = randomizers.random_limited_quaternion(random, angle)


def random_velocities(*joints: str, deviation: float) -> Initializer:
    """Draws normal velocities for joints or entities, by default all but the free joints."""
    return functools.partial(_random_velocities, joints, deviation)


def _random_velocities(
    joints: tuple[str, ...], deviation: float, physics: Physics, random: Random
) -> None:
    places = names.addresses(physics.model, *joints)[1]
    physics.data.qvel[places] = deviation * random.randn(len(places))


def collision_free(*initializers: Initializer, part: str | None = None) -> Initializer:
    """Repeats initialisers until nothing overlaps, or nothing overlaps one entity, body or geom.

    Things may rest on each other. After `randomizers.MOST_TRIES` tries it raises `RuntimeError`.
    """
    return functools.partial(_collision_free, initializers, part)


def _collision_free(
    initializers: Sequence[Initializer], part: str | None, physics: Physics, random: Random
) -> None:
    start = physics.backend.read_state()
    for _ in range(randomizers.MOST_TRIES):
        for initializer in initializers:
            initializer(physics, random)
        overlaps = _overlaps(physics, part)
        if not len(overlaps):
            return
        physics.backend.write_state(start)
    pair = " and ".join(repr(physics.model.id2name(g, "geom") or int(g)) for g in overlaps[0])
    raise RuntimeError(
        f"no placement was free of collisions in {randomizers.MOST_TRIES} tries; in the last, "
        f"{pair} overlapped. Widen the ranges, or name the one `part` that must be free"
    )


def _overlaps(physics: Physics, part: str | None) -> np.ndarray:
    """The pairs of geoms that overlap. A flex's side of a pair is -1."""
    physics.count_contacts()
    contacts = physics.data.contact
    pairs = contacts.geom[contacts.dist < -_RESTING]
    if part is None:
        return pairs
    return pairs[(names.geoms(physics.model, part)[pairs] & (pairs >= 0)).any(axis=1)]
