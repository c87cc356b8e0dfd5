"""Finds the actuators that an action names, tells their kinds, and gives them other gains."""

import fnmatch
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import names
from physics_tasks.errors import unknown
from physics_tasks.physics.axes import element_names
from physics_tasks.physics.controls import ON_JOINT
from physics_tasks.physics.model import Model, per_model

UNLIMITED = np.array([-np.inf, np.inf])

_FIXED, _AFFINE = int(mujoco.mjtGain.mjGAIN_FIXED), int(mujoco.mjtBias.mjBIAS_AFFINE)


class Drives(NamedTuple):
    """Some actuators, with their places in `ctrl` and in the fields of outputs, and their joints.

    Attributes:
        joints: -1 for one that drives no hinge or slide.
        labels: The name of each, and of its joint.
    """

    ids: np.ndarray
    controls: np.ndarray
    outputs: np.ndarray
    joints: np.ndarray
    labels: list[tuple[str, str]]

    def gears(self, model: Model) -> Array:
        """The length of each actuator for a radian or a metre of its joint."""
        return model.actuator_gear[..., self.outputs, 0]


def joints_of(model: mujoco.MjModel) -> np.ndarray:
    """For each actuator, the hinge or slide that it drives, or -1."""
    joints = np.where(np.isin(model.actuator_trntype, ON_JOINT), model.actuator_trnid[:, 0], -1)
    kinds = np.append(model.jnt_type, -1)[joints]  # So that -1 is no joint's type.
    return np.where(np.isin(kinds, (names.HINGE, names.SLIDE)), joints, -1)


def enabled(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the actuators whose group is not switched off."""
    return (model.opt.disableactuator >> model.actuator_group.clip(0, 31)) & 1 == 0


def numbered(model: Model, ids: list[int]) -> Drives:
    """The actuators with these numbers."""
    raw, chosen = model.ptr, np.array(ids, int)
    joints = joints_of(raw)[chosen]
    own, driven = element_names(raw, "nactuator"), [*element_names(raw, "njnt"), ""]
    labels = [(own[i] or str(i), driven[joint]) for i, joint in zip(ids, joints, strict=True)]
    for i, (name, _) in zip(ids, labels, strict=True):
        if raw.actuator_ctrlnum[i] != 1 or raw.actuator_outnum[i] != 1:
            raise ValueError(f"the actuator {name!r} has several inputs, and an action drives one")
        if not enabled(raw)[i]:
            raise ValueError(f"the actuator {name!r} is in a group that is switched off")
    return Drives(chosen, raw.actuator_ctrladr[chosen], raw.actuator_outadr[chosen], joints, labels)


def _fits(label: tuple[str, str], name: str) -> bool:
    """Whether a name is that of an actuator's joint or entity, or a pattern for it or its joint."""
    patterns = (name, f"{name}{names.SEPARATOR}*")
    return name == label[1] or any(fnmatch.fnmatchcase(one, p) for one in label for p in patterns)


@per_model
def find(model: Model, *wanted: str) -> Drives:
    """The actuators that have these names, or else whose joints or entities have."""
    raw = model.ptr
    own, driven = element_names(raw, "nactuator"), [*element_names(raw, "njnt"), ""]
    labels = [(name, driven[joint]) for name, joint in zip(own, joints_of(raw), strict=True)]
    found, usable = list[int](), enabled(raw)
    for name in wanted or ("*",):
        if name and name in own:
            fitting = [own.index(name)]
        else:
            fitting = [i for i, pair in enumerate(labels) if usable[i] and _fits(pair, name)]
        if not fitting:
            known = names.with_entities([label for pair in labels for label in pair])
            advice = ". Scene.add_motors gives joints actuators"
            raise ValueError(unknown("actuator, or actuated joint or entity", name, known) + advice)
        found += fitting
    return numbered(model, list(dict.fromkeys(found)))


class Law(NamedTuple):
    """Of each actuator: force = gain·control - stiffness·length - damping·velocity.

    Attributes:
        holds: Whether that is all there is to its force.
    """

    gain: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray
    holds: np.ndarray

    @property
    def follows_position(self) -> np.ndarray:
        return self.holds & (self.gain > 0) & (self.gain == self.stiffness)

    @property
    def follows_velocity(self) -> np.ndarray:
        return self.holds & (self.gain > 0) & (self.gain == self.damping) & (self.stiffness == 0)

    @property
    def is_motor(self) -> np.ndarray:
        return self.holds & (self.gain != 0) & (self.stiffness == 0) & (self.damping == 0)


def law(model: mujoco.MjModel, ids: np.ndarray) -> Law:
    """The law that each of some actuators follows in the model."""
    kinds = model.actuator_biastype[ids]
    bias = model.actuator_biasprm[ids, :3] * (kinds == _AFFINE)[:, None]
    holds = (model.actuator_gaintype[ids] == _FIXED) & (kinds <= _AFFINE) & (bias[:, 0] == 0)
    holds &= model.actuator_dyntype[ids] != int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
    return Law(model.actuator_gainprm[ids, 0], -bias[:, 1], -bias[:, 2], holds)


def holding(model: mujoco.MjModel, qpos: np.ndarray) -> np.ndarray:
    """The controls that have the joints' position servos hold a pose. All others are 0."""
    joints, controls = joints_of(model), np.zeros(model.nu)
    ids = np.flatnonzero(law(model, np.arange(model.nactuator)).follows_position & (joints >= 0))
    gears = model.actuator_gear[model.actuator_outadr[ids], 0]
    controls[model.actuator_ctrladr[ids]] = gears * qpos[model.jnt_qposadr[joints[ids]]]
    return controls


def require(drives: Drives, good: np.ndarray, trouble: str) -> None:
    """Raises `ValueError` for the first actuator outside a mask, whose name starts `trouble`."""
    if not good.all():
        raise ValueError(f"the actuator {drives.labels[np.argmin(good)][0]!r} {trouble}")


def strength(model: mujoco.MjModel, drives: Drives, gains: np.ndarray | float) -> np.ndarray:
    """The least and the most force of each actuator, by any range that limits it."""
    own = law(model, drives.ids)

    def limits(prefix: str, places: np.ndarray) -> np.ndarray:
        limited = getattr(model, f"{prefix}limited")[places, None]
        return np.where(limited, getattr(model, f"{prefix}range")[places], UNLIMITED)

    by_control = np.sort(
        limits("actuator_ctrl", drives.controls) * np.where(own.is_motor, gains, 1)[:, None]
    )
    by_joint = np.sort(
        limits("jnt_actfrc", drives.joints) / model.actuator_gear[drives.outputs, :1]
    )
    ranges = [np.where(own.is_motor[:, None], by_control, UNLIMITED), by_joint]
    ranges.append(limits("actuator_force", drives.ids))
    return np.stack([np.max(ranges, axis=0)[:, 0], np.min(ranges, axis=0)[:, 1]], axis=1)


def rewrite(model: Model, drives: Drives, new: Law, controls: np.ndarray) -> None:
    """Gives the actuators for which the law `holds` that law and those ranges of control.

    They stay as strong as they were.
    """
    raw, chosen = model.ptr, new.holds
    plain = (raw.actuator_dyntype[drives.ids] == 0) & (raw.actuator_plugin[drives.ids] < 0)
    require(drives, plain | ~chosen, "has dynamics of its own, so it cannot become another kind")
    ids = drives.ids[chosen]
    forces = strength(raw, drives, raw.actuator_gainprm[drives.ids, 0])[chosen]
    raw.actuator_gaintype[ids], raw.actuator_biastype[ids] = _FIXED, _AFFINE
    raw.actuator_gainprm[ids, 0] = new.gain[chosen]
    raw.actuator_biasprm[ids, :3] = -np.stack([0 * new.gain, new.stiffness, new.damping], 1)[chosen]
    for kind, places, ranges in (
        ("force", ids, forces),
        ("ctrl", drives.controls[chosen], controls[chosen]),
    ):
        limited = np.isfinite(ranges).all(axis=1)
        getattr(raw, f"actuator_{kind}limited")[places] = limited
        getattr(raw, f"actuator_{kind}range")[places] = np.where(limited[:, None], ranges, 0)


def gains(model: Model, drives: Drives, what: str, given: names.Patterns) -> np.ndarray:
    """A gain for each actuator's own length, from that for its joint, or NaN."""
    values = names.spread(what, given, drives.labels)
    require(drives, ~(values < 0), f"needs a {what} from 0 up")
    return values / drives.gears(model) ** 2


def make_servos(
    model: Model, drives: Drives, stiffness: names.Patterns, damping: names.Patterns
) -> None:
    """Makes position servos of actuators on joints. One that is that keeps any gain not given."""
    raw, old = model.ptr, law(model.ptr, drives.ids)
    kp, kv = gains(model, drives, "stiffness", stiffness), gains(model, drives, "damping", damping)
    is_servo = old.follows_position
    advice = "is no position servo: give the action a stiffness above 0, and a damping"
    require(drives, (kp > 0) | (is_servo & np.isnan(kp)), advice)
    kp = np.where(np.isnan(kp), old.stiffness, kp)
    kv = np.where(np.isnan(kv), old.damping * is_servo, kv)
    raw.actuator_gainprm[drives.ids[is_servo], 0] = kp[is_servo]
    raw.actuator_biasprm[drives.ids[is_servo], 1:3] = -np.c_[kp, kv][is_servo]
    reach = np.where(raw.jnt_limited[drives.joints, None], raw.jnt_range[drives.joints], UNLIMITED)
    controls = np.sort(reach * drives.gears(model)[:, None])
    rewrite(model, drives, Law(kp, kp, kv, ~is_servo), controls)
