"""Random initial states, for `initialize_episode`. They draw in dm_control's order."""

import itertools
import math
from collections.abc import Callable

import mujoco
import numpy as np

from physics_tasks.arrays import unit, vector
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import GLOBAL_STREAM

MOST_TRIES = 10_000

_LONG_RUN = 8
_FREE, _BALL, _HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{k}")) for k in ("FREE", "BALL", "HINGE")
)


def about_vertical(angle: float) -> np.ndarray:
    """The quaternion of a turn by `angle` radians about the z axis."""
    return vector(np.cos(angle / 2), 0.0, 0.0, np.sin(angle / 2))


def random_limited_quaternion(random: np.random.RandomState, limit: float) -> np.ndarray:
    """A rotation by up to `limit` radians about a uniformly random axis."""
    axis, quaternion = unit(random.randn(3)), np.empty(4)
    mujoco.mju_axisAngle2Quat(quaternion, axis, random.rand() * limit)
    return quaternion


def randomize_limited_and_rotational_joints(
    physics: Physics, random: np.random.RandomState | None = None
) -> None:
    """Draws each limited joint within its range, and each unlimited rotation from all angles.

    Unlimited slides and the positions of free joints stay as they are.
    """
    if random is None:
        random = GLOBAL_STREAM
    model, qpos = physics.model, physics.data.qpos
    columns = (model.jnt_type, model.jnt_limited, model.jnt_qposadr, model.jnt_range)
    joints = zip(*(column.tolist() for column in columns), strict=True)
    # A long run of one-number joints takes a single call, which draws the same numbers sooner.
    for has_quaternion, run in itertools.groupby(joints, lambda joint: joint[0] in (_FREE, _BALL)):
        if not has_quaternion:
            drawn = [
                (address, *(bounds if limited else (-math.pi, math.pi)))
                for kind, limited, address, bounds in run
                if limited or kind == _HINGE
            ]
            if len(drawn) < _LONG_RUN:
                for address, low, high in drawn:
                    qpos[address] = random.uniform(low, high)
            else:
                addresses, lows, highs = zip(*drawn, strict=True)
                qpos[list(addresses)] = random.uniform(lows, highs)
            continue
        for kind, limited, address, bounds in run:
            if kind == _FREE:  # Not uniform over rotations, but published results rest on it.
                qpos[address + 3 : address + 7] = unit(random.rand(4))
            elif limited:
                qpos[address : address + 4] = random_limited_quaternion(random, bounds[1])
            else:
                qpos[address : address + 4] = unit(random.randn(4))


def retry_until_free(physics: Physics, place: Callable[[], object]) -> None:
    """Calls `place` until it leaves nothing in contact, then `physics.after_reset`.

    Raises:
        RuntimeError: After `MOST_TRIES` calls.
    """
    for _ in range(MOST_TRIES):
        place()
        if not physics.count_contacts():
            physics.after_reset()
            return
    touching = physics.data.contact.geom[0]
    names = " and ".join(repr(physics.model.id2name(g, "geom") or int(g)) for g in touching)
    raise RuntimeError(f"no pose was free of contacts in {MOST_TRIES} tries; the last had {names}")


def randomize_joints_until_free(physics: Physics, random: np.random.RandomState) -> None:
    """Repeats `randomize_limited_and_rotational_joints` until nothing is in contact."""
    retry_until_free(physics, lambda: randomize_limited_and_rotational_joints(physics, random))
