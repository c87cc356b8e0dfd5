"""Actions with one number for each actuator."""

from collections.abc import Iterable, Sequence

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.compose.actions import drives
from physics_tasks.compose.actions.base import Action
from physics_tasks.compose.actions.drives import UNLIMITED, Drives, Law
from physics_tasks.compose.names import Each
from physics_tasks.compose.stateful import Variables, run_of
from physics_tasks.compose.terms.joints import Encoders
from physics_tasks.errors import Range, require_positive
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics


class _OnActuators(Action):
    def __init__(self, wanted: tuple[str, ...], delay: Range, scale: Each | None = None) -> None:
        super().__init__(delay)
        if not all(isinstance(name, str) for name in wanted):
            raise TypeError(f"an action takes names, each as an argument, got {wanted!r}")
        self.wanted, self.scale = wanted, names.frozen("scale", scale)

    def find(self, model: Model) -> Drives:
        return drives.find(model, *self.wanted)

    def names(self, model: Model) -> Sequence[str]:
        return [name for name, _ in self.find(model).labels]

    def actuators(self, model: Model) -> Iterable[int]:
        return self.find(model).ids.tolist()

    def on_joints(self, model: Model) -> Drives:
        found = self.find(model)
        advice = "drives no hinge or slide: name the others, as by a pattern, and see gripper()"
        drives.require(found, found.joints >= 0, advice)
        return found


@per_model
def _each(model: Model, wanted: tuple[str, ...], what: str, given: names.Patterns) -> np.ndarray:
    return names.spread(what, given, drives.find(model, *wanted).labels)


def _scales(action: _OnActuators, model: Model) -> np.ndarray:
    return _each(model, action.wanted, "scale", action.scale)


def _require_scales(action: _OnActuators, model: Model) -> None:
    drives.require(action.find(model), _scales(action, model) > 0, "needs a scale above 0")


@per_model
def _encoder_places(model: Model, wanted: tuple[str, ...], encoded: tuple[str, ...]) -> list[int]:
    found, known = drives.find(model, *wanted), names.simple_joints(model, *encoded).tolist()
    drives.require(found, np.isin(found.joints, known), "drives a joint that has no encoder")
    return [*map(known.index, found.joints.tolist())]


class _JointTargets(_OnActuators):
    around: str | None
    stiffness: names.Patterns
    damping: names.Patterns
    encoders: Encoders | None

    def adapt_model(self, physics: Physics) -> None:
        model, found = physics.model, self.on_joints(physics.model)
        _require_scales(self, model)
        names.pose(model, self.around, found.joints)
        drives.make_servos(model, found, self.stiffness, self.damping)

    def bounds(self, model: Model) -> np.ndarray:
        if self.limit is not None:
            return super().bounds(model)
        raw, found = model.ptr, self.find(model)
        reach = np.sort(raw.actuator_ctrlrange[found.controls] / found.gears(model)[:, None])
        rest = names.pose(model, self.around, found.joints)
        ends = (reach - rest[:, None]) / _scales(self, model)[:, None]
        limited = raw.actuator_ctrllimited[found.controls, None]
        return np.where(limited, ends, (-mujoco.mjMAXVAL, mujoco.mjMAXVAL))

    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        model, found = physics.model, self.find(physics.model)
        targets = names.pose(model, self.around, found.joints) + _scales(self, model) * action
        if self.encoders is not None:
            bias = run_of(physics, self).task.state_of(self.encoders).bias
            targets -= bias.take(_encoder_places(model, self.wanted, self.encoders.joints), axis=-1)
        physics.data.ctrl[..., found.controls] = found.gears(model) * targets


def joint_targets(
    *joints: str,
    around: str | None = None,
    scale: Each = 1.0,
    limit: float | None = None,
    stiffness: Each | None = None,
    damping: Each | None = None,
    delay: Range = 0,
    encoders: Encoders | None = None,
) -> Action:
    """Has position servos hold each joint at `around + scale * action`.

    Args:
        joints: See `actions`.
        around: The name of a keyframe. By default each entity's "home" or, if it has none, its
            model's pose.
        scale: The radians or metres of an action of 1.
        limit: Clips each number to this, either way. By default the spec's bounds are those of
            the servos' controls or, for one that the action has made, of its joint.
        stiffness: In N·m/rad or N/m. By default the model's, which must then have position servos.
        damping: That of the servos, which adds to the joints' own. By default the model's.
        delay: See `actions`.
        encoders: From `terms.encoders`. The servos then aim to make its readings the targets.
    """
    if not isinstance(encoders, Encoders | None):
        raise TypeError(f"encoders must come from terms.encoders, got {encoders!r}")
    action = _JointTargets(joints, delay, scale)
    action.around, action.encoders = around, encoders
    action.limit = None if limit is None else require_positive("limit", limit)
    action.stiffness = names.frozen("stiffness", stiffness)
    action.damping = names.frozen("damping", damping)
    return action


class _Torques(_OnActuators):
    def adapt_model(self, physics: Physics) -> None:
        model, found = physics.model, self.on_joints(physics.model)
        raw, scales = model.ptr, _scales(self, model)
        drives.require(found, ~(scales <= 0), "needs a scale above 0")
        ones = np.ones(len(found.ids))
        is_motor = (old := drives.law(raw, found.ids)).is_motor & (old.gain == 1)
        drives.rewrite(
            model, found, Law(ones, 0 * ones, 0 * ones, ~is_motor), np.outer(ones, UNLIMITED)
        )
        advice = "has no limit to its force: give torques a scale for it"
        drives.require(found, np.isfinite(_full_controls(model, self.wanted, self.scale)), advice)

    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        full = _full_controls(physics.model, self.wanted, self.scale)
        physics.data.ctrl[..., self.find(physics.model).controls] = full * action


@per_model
def _full_controls(model: Model, wanted: tuple[str, ...], scale: names.Patterns) -> np.ndarray:
    """The controls of an action of 1. Each gain was 1, and one that varies varies the torque."""
    raw, found = model.ptr, drives.find(model, *wanted)
    gears = raw.actuator_gear[found.outputs, 0]
    most = abs(drives.strength(raw, found, gains=1)).max(axis=1) * np.sign(gears)
    scales = _each(model, wanted, "scale", scale)
    return np.where(np.isnan(scales), most, scales / gears)


def torques(*joints: str, scale: Each | None = None, delay: Range = 0) -> Action:
    """Drives each joint with a torque or a force of `scale` times an action within ±1.

    Args:
        joints: See `actions`.
        scale: In N·m or N. By default, the most that the actuator can give.
        delay: See `actions`.
    """
    return _Torques(joints, delay, scale)


class _Velocities(_OnActuators):
    gain: names.Patterns

    def adapt_model(self, physics: Physics) -> None:
        model, found = physics.model, self.on_joints(physics.model)
        _require_scales(self, model)
        gains = drives.gains(model, found, "gain", self.gain)
        is_servo = drives.law(model.ptr, found.ids).follows_velocity & np.isnan(gains)
        advice = "is no velocity servo: give velocities a gain above 0"
        drives.require(found, is_servo | (gains > 0), advice)
        unlimited = np.tile(UNLIMITED, (len(gains), 1))
        drives.rewrite(model, found, Law(gains, 0 * gains, gains, ~is_servo), unlimited)

    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        model, found = physics.model, self.find(physics.model)
        physics.data.ctrl[..., found.controls] = found.gears(model) * _scales(self, model) * action


def velocities(
    *joints: str, scale: Each = 1.0, gain: Each | None = None, delay: Range = 0
) -> Action:
    """Has velocity servos turn each joint at `scale` rad/s or m/s times an action within ±1.

    Args:
        joints: See `actions`.
        scale: The speed of an action of 1.
        gain: The torque for each rad/s of error. By default the model's, which must then have
            velocity servos.
        delay: See `actions`.
    """
    action = _Velocities(joints, delay, scale)
    action.gain = names.frozen("gain", gain)
    return action


class _Gripper(_OnActuators):
    reverse: bool

    def names(self, model: Model) -> Sequence[str]:
        return [names.entity_of(super().names(model)[0]) + "gripper"]

    def full_names(self, model: Model) -> Sequence[str]:
        return super().names(model)[:1]

    def adapt_model(self, physics: Physics) -> None:
        found = self.find(physics.model)
        limited = physics.model.actuator_ctrllimited[found.controls]
        drives.require(found, limited, "has no ctrlrange, whose ends would be shut and open")

    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        controls = self.find(physics.model).controls
        low, high = (physics.model.actuator_ctrlrange[..., controls, end] for end in (0, 1))
        reach = (low - high if self.reverse else high - low) / 2
        physics.data.ctrl[..., controls] = (low + high) / 2 + reach * action


def gripper(actuator: str, *others: str, reverse: bool = False, delay: Range = 0) -> Action:
    """One number for one or more actuators, called "gripper": -1 shuts them, and 1 opens them.

    Those are the lower and the upper end of their `ctrlrange` or, with `reverse`, the other way.
    """
    action = _Gripper((actuator, *others), delay)
    action.reverse = reverse
    return action
