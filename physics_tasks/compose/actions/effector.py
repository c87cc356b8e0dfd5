"""The action that moves a site, such as a hand's, through space."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import mujoco
import numpy as np
import numpy.typing as npt

from physics_tasks import arrays
from physics_tasks.arrays import Array
from physics_tasks.compose import names, rotations
from physics_tasks.compose.actions import drives
from physics_tasks.compose.actions.base import Action
from physics_tasks.compose.actions.drives import Drives
from physics_tasks.compose.rotations import from_vector, inverse, product, to_vector
from physics_tasks.compose.stateful import Random, Variables
from physics_tasks.errors import Range, require_positive
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics

_AXES = ("x", "y", "z", "roll", "pitch", "yaw")
_LEAD = 2  # In steps: how far the aim may run ahead of a site that is held back.
_DAMPING = 0.05  # Metres for each radian. It keeps the joints slow where the arm is straight.
_HOMING = 0.1  # The share of the way home that a step takes, by motions that leave the site still.


def _position(physics: Physics, site: int) -> Array:
    return physics.data.site_xpos[..., site, :]


def _orientation(physics: Physics, site: int) -> Array:
    model = physics.model
    body = physics.data.xquat[..., model.site_bodyid[site], :]
    return product(body, model.site_quat[..., site, :])


class _SiteServos(NamedTuple):
    """The model's own servos on the site, whose controls hold the aim in the frames of others."""

    site: int
    drives: Drives
    references: list[int]  # Of the three that move it, and of any three that turn it.

    def aim(self, physics: Physics, state: Variables) -> tuple[Array, Array]:
        data, origin = physics.data, self.references[0]
        controls = data.ctrl.take(self.drives.controls, axis=-1)
        offset = rotations.to_world(controls[..., :3], data.site_xmat[..., origin, :])
        if len(self.references) == 1:
            return _position(physics, origin) + offset, None
        turned = product(_orientation(physics, self.references[1]), from_vector(controls[..., 3:]))
        return _position(physics, origin) + offset, turned

    def head_for(self, physics: Physics, state: Variables, point: Array, turned: Array) -> None:
        data, origin, controls = physics.data, self.references[0], self.drives.controls
        offset = point - _position(physics, origin)
        data.ctrl[..., controls[:3]] = rotations.to_local(offset, data.site_xmat[..., origin, :])
        if len(self.references) > 1:
            level = _orientation(physics, self.references[1])
            data.ctrl[..., controls[3:]] = to_vector(product(inverse(level), turned))


class _JointServos(NamedTuple):
    """Position servos on the joints that lead to the site. The aim is among the variables."""

    site: int
    drives: Drives

    def aim(self, physics: Physics, state: Variables) -> tuple[Array, Array]:
        return state.point, state.orientation

    def head_for(self, physics: Physics, state: Variables, point: Array, turned: Array) -> None:
        """Δq = z + Jᵀ (J Jᵀ + λ²)⁻¹ (e - J z), for the site's error e and a step z towards home."""
        model, data, joints = physics.model, physics.data, self.drives.joints
        state.point, state.orientation = point, turned
        here, axes = _position(physics, self.site), data.xaxis[..., joints, :]
        turn = to_vector(product(turned, inverse(_orientation(physics, self.site))))
        swept = rotations.cross(axes, here[..., None, :] - data.xanchor[..., joints, :])
        is_hinge = (model.ptr.jnt_type[joints] == names.HINGE)[:, None]
        columns = arrays.join(np.where(is_hinge, swept, axes), is_hinge * axes)  # Those of J.
        positions = data.qpos[..., model.jnt_qposadr[joints]]
        homing = _HOMING * (names.pose(model, None, joints) - positions)
        error = arrays.join(point - here, turn) - (columns * homing[..., None]).sum(axis=-2)
        square = (columns[..., None] * columns[..., None, :]).sum(axis=-3)
        solved = _solve(square + _DAMPING**2 * np.eye(6), error)
        targets = positions + homing + (columns * solved[..., None, :]).sum(axis=-1)
        data.ctrl[..., self.drives.controls] = self.drives.gears(model) * targets


def _solve(matrix: Array, vector: Array) -> Array:
    """Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix."""
    table = np.concatenate([matrix, vector[..., None]], axis=-1)
    for i, is_own in enumerate(np.eye(vector.shape[-1], dtype=bool)):
        row = table[..., i, None, :] / table[..., i, None, i, None]
        table = np.where(is_own[:, None], row, table - table[..., i, None] * row)
    return table[..., -1]


@per_model
def _servos(model: Model, name: str, turns: bool) -> _SiteServos | _JointServos:
    raw, site = model.ptr, model.name2id(name, "site")
    usable = drives.law(raw, np.arange(raw.nactuator)).follows_position & drives.enabled(raw)
    on_site = usable & (raw.actuator_trntype == int(mujoco.mjtTrn.mjTRN_SITE))
    on_site &= (raw.actuator_trnid[:, 0] == site) & (raw.actuator_trnid[:, 1] >= 0)
    gears = raw.actuator_gear[raw.actuator_outadr]
    along = [np.flatnonzero(on_site & (gears == axis).all(axis=1)) for axis in np.eye(6)]
    if all(map(len, along := along[: 6 if turns else 3])):
        ids = [int(found[0]) for found in along]
        references = raw.actuator_trnid[ids, 1].reshape(-1, 3)
        if (references == references[:, :1]).all():
            return _SiteServos(site, drives.numbered(model, ids), references[:, 0].tolist())

    bodies = [raw.site_bodyid[site]]
    while bodies[-1]:
        bodies.append(raw.body_parentid[bodies[-1]])
    leading = np.isin(drives.joints_of(raw), np.flatnonzero(np.isin(raw.jnt_bodyid, bodies)))
    if not (leading := leading & drives.enabled(raw)).any():
        raise ValueError(f"no actuator drives a joint that moves the site {name!r}")
    return _JointServos(site, drives.numbered(model, np.flatnonzero(leading).tolist()))


class _EndEffector(Action):
    reads_poses = True
    stiffness: names.Patterns
    damping: names.Patterns

    def __init__(
        self, site: str, stride: float, turn: float, workspace: np.ndarray | None, delay: Range
    ) -> None:
        super().__init__(delay)
        self.site, self.stride, self.turn, self.workspace = site, stride, turn, workspace

    def _servos(self, model: Model) -> _SiteServos | _JointServos:
        return _servos(model, self.site, self.turn > 0)

    def names(self, model: Model) -> Sequence[str]:
        return [names.entity_of(self.site) + axis for axis in _AXES[: 6 if self.turn else 3]]

    def full_names(self, model: Model) -> Sequence[str]:
        return [self.site + names.SEPARATOR + axis for axis in _AXES[: 6 if self.turn else 3]]

    def actuators(self, model: Model) -> Iterable[int]:
        return self._servos(model).drives.ids.tolist()

    def adapt_model(self, physics: Physics) -> None:
        servos = self._servos(physics.model)
        if isinstance(servos, _JointServos):
            drives.make_servos(physics.model, servos.drives, self.stiffness, self.damping)
        elif self.stiffness or self.damping:
            raise ValueError(
                f"the model has servos on the site {self.site!r} itself, and stiffness and damping "
                "are for those on joints: set their gains in the model"
            )

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        super().reset(physics, state, random)
        servos = self._servos(physics.model)
        pose = _position(physics, servos.site), _orientation(physics, servos.site)
        servos.head_for(physics, state, *pose)

    def apply(self, action: Array, physics: Physics, state: Variables) -> None:
        servos, leash = self._servos(physics.model), _LEAD * self.stride
        (point, turned), here = servos.aim(physics, state), _position(physics, servos.site)
        point = arrays.clip(point + self.stride * action[..., :3], here - leash, here + leash)
        if self.workspace is not None:
            point = arrays.clip(point, *self.workspace)
        if self.turn:
            now, leash = _orientation(physics, servos.site), _LEAD * self.turn
            turned = product(from_vector(self.turn * action[..., 3:]), turned)
            lead = arrays.clip(to_vector(product(turned, inverse(now))), -leash, leash)
            turned = product(from_vector(lead), now)
        servos.head_for(physics, state, point, turned)


def end_effector(
    site: str,
    stride: float = 0.02,
    turn: float = 0,
    *,
    workspace: npt.ArrayLike | None = None,
    stiffness: names.Each | None = None,
    damping: names.Each | None = None,
    delay: Range = 0,
) -> Action:
    """Moves a site along the world's x, y and z, and can turn it about them. Each is within ±1.

    The action moves an aim, which stays within two steps of the site. If the model has position
    servos on the site itself, along each axis of a `refsite`, they follow that. Otherwise the
    position servos of the joints that lead to the site do, by damped inverse kinematics.

    Args:
        site: Its name.
        stride: The metres of an action of 1.
        turn: The radians of an action of 1. With 0 there are only three numbers, and the site
            keeps the orientation that it starts with.
        workspace: The lowest and the highest corner of a box that the aim stays in.
        stiffness: That of the joints' servos, as for `joint_targets`.
        damping: Likewise.
        delay: See `actions`.
    """
    box = None if workspace is None else np.array(workspace, float)
    if box is not None and (box.shape != (2, 3) or not (box[0] <= box[1]).all()):
        raise ValueError(f"workspace must be two corners, the lowest first, got {workspace!r}")
    stride, turn = require_positive("stride", stride), require_positive("turn", turn, or_zero=True)
    action = _EndEffector(site, stride, turn, box, delay)
    action.stiffness = names.frozen("stiffness", stiffness)
    action.damping = names.frozen("damping", damping)
    return action
