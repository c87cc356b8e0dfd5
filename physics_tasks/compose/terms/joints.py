"""Terms of joints and of their actuators."""

import numpy as np

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.stateful import Random, Stateful, Variables
from physics_tasks.compose.term import term
from physics_tasks.errors import require_positive
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics


@term
def joint_positions(physics: Physics, *joints: str, around: str | None = None) -> Array:
    """The `qpos` of joints or entities, by default all. A free joint counts only if named.

    With `around`, they are relative to the keyframe of that name, such as "home".
    """
    model = physics.model
    positions = physics.data.qpos.take(names.addresses(model, *joints)[0], axis=-1)
    if around is None:
        return positions
    return positions - names.pose(model, around, names.simple_joints(model, *joints))


@term
def joint_velocities(physics: Physics, *joints: str) -> Array:
    """The `qvel` of joints or entities, by default all. A free joint counts only if named."""
    return physics.data.qvel.take(names.addresses(physics.model, *joints)[1], axis=-1)


@term
def torques(physics: Physics, *joints: str) -> Array:
    """The torque or force with which the actuators drive each of these joints."""
    return physics.data.qfrc_actuator.take(names.addresses(physics.model, *joints)[1], axis=-1)


@term
def limit_nearness(physics: Physics, *joints: str, zone: float = 0.05) -> Array:
    """For each joint, 0 in the middle of its range, rising to 1 over the last `zone` of it.

    It goes on rising beyond a limit, and is 0 for a joint that has none.
    """
    if not 0 < zone <= 0.5:
        raise ValueError(f"zone is a share of a joint's range, above 0 and up to 0.5, got {zone!r}")
    model, chosen = physics.model, names.simple_joints(physics.model, *joints)
    positions = physics.data.qpos.take(names.addresses(model, *joints)[0], axis=-1)
    low, high = (model.jnt_range[..., chosen, end] for end in (0, 1))
    limited = model.jnt_limited[..., chosen]
    room = np.minimum(positions - low, high - positions) / np.where(limited, high - low, 1)
    return np.maximum(1 - room / zone, 0) * limited


class Encoders(Stateful):
    """See `encoders`. Its variable `bias` has a number for each of its `joints`."""

    reads_poses = False

    def __init__(self, joints: tuple[str, ...], around: str | None, bias: float) -> None:
        self.joints, self.bias = joints, require_positive("bias", bias, or_zero=True)
        self.positions = joint_positions(*joints, around=around)

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        count = len(names.simple_joints(physics.model, *self.joints))
        state.bias = random.uniform(-self.bias, self.bias, count)

    def value(self, physics: Physics, state: Variables) -> Array:
        return self.positions(physics) + state.bias


def encoders(*joints: str, bias: float, around: str | None = None) -> Encoders:
    """`joint_positions`, each off by up to `bias` either way, drawn anew for each episode.

    Give it to `actions.joint_targets` too, and the servos go by the same wrong readings.
    """
    return Encoders(joints, around, bias)


@term
def controls(physics: Physics, entity: str | None = None) -> Array:
    """The latest controls of an entity, by default of all."""
    return physics.data.ctrl.take(names.controls(physics.model, entity), axis=-1)


@per_model
def _control_limits(model: Model, entity: str | None) -> tuple[np.ndarray, ...]:
    raw, chosen = model.ptr, names.controls(model, entity)
    limits = np.where(raw.actuator_ctrllimited[:, None], raw.actuator_ctrlrange, (-np.inf, np.inf))
    return chosen, *limits[chosen].T


@term
def effort(physics: Physics, entity: str | None = None) -> Array:
    """The sum of the squares of an entity's controls, or of all, each clamped as MuJoCo does."""
    chosen, low, high = _control_limits(physics.model, entity)
    applied = np.minimum(np.maximum(physics.data.ctrl.take(chosen, axis=-1), low), high)
    return arrays.dot(applied, applied)
