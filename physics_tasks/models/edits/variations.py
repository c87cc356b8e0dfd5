"""The ways in which a model can vary, each relative to its original values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from mujoco import MjModel

from physics_tasks.arrays import Array

Originals = Mapping[str, np.ndarray]
# Given the model, its fields to write to, their originals, a mask of elements, and a row of draws
# for each element. Fields and draws may have an axis of a batch's rows in front.
Write = Callable[[MjModel, Originals, Originals, np.ndarray, np.ndarray], None]

_NO_COLOUR = (0.5, 0.5, 0.5, 1)  # A geom with any other shows it in place of its material's.
_GEOM, _GAIN = mujoco.mjtGeom, mujoco.mjtGain
_UNSIZED = [_GEOM.mjGEOM_PLANE, _GEOM.mjGEOM_HFIELD, _GEOM.mjGEOM_MESH, _GEOM.mjGEOM_SDF]
_DAMPINGS = ("dof_damping", "dof_dampingpoly", "actuator_damping", "actuator_dampingpoly")


@dataclass(frozen=True)
class Kind:
    """One quantity that can vary.

    Attributes:
        element: The type of element that has it.
        edits: The fields that it writes, and `reads` any others that it starts from.
        width: 0 for a factor. Otherwise the number of offsets that each element draws.
        able: A mask of the elements that can vary in this way.
        positive: Whether a factor of 0 would break the model.
    """

    element: str
    edits: tuple[str, ...]
    write: Write
    width: int = 0
    reads: tuple[str, ...] = ()
    able: Callable[[MjModel], np.ndarray | bool] = lambda model: True
    positive: bool = False


def _put(
    fields: Originals, name: str, draws: np.ndarray, chosen: np.ndarray, new: np.ndarray
) -> None:
    place: Array = (*[slice(None)] * (draws.ndim - 2), chosen)
    fields[name][place] = new[place]


def _scaled(element: str, *edits: str, positive: bool = False) -> Kind:
    def write(
        model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
    ) -> None:
        for name in edits:
            owners = joints(model, name) if element == "joint" else slice(None)
            picked = np.append(chosen, False)[owners] if element == "joint" else chosen
            factors = (
                draws[..., owners, :] if old[name].ndim == draws.ndim else draws[..., owners, 0]
            )
            _put(fields, name, draws, picked, old[name] * factors)

    return Kind(element, edits, write, positive=positive)


def joints(model: MjModel, field: str) -> np.ndarray:
    """The joint of each degree of freedom or actuator. One that drives no joint has -1."""
    if field.startswith("dof_"):
        return model.dof_jntid
    on_joint = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    return np.where(on_joint, model.actuator_trnid[:, 0], -1)


def _shifted(element: str, field: str) -> Kind:
    def write(
        model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
    ) -> None:
        _put(fields, field, draws, chosen, old[field] + draws)

    return Kind(element, (field,), write, width=3)


def _added_mass(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    _put(fields, "body_mass", draws, chosen, old["body_mass"] + draws[..., 0])


def _friction(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    _put(fields, "geom_friction", draws, chosen, old["geom_friction"] * draws)
    if model.npair:  # An explicit pair ignores its geoms' friction, so it follows one of them.
        leader = np.where(chosen[model.pair_geom1], model.pair_geom1, model.pair_geom2)
        new = old["pair_friction"] * draws[..., leader, :]
        _put(fields, "pair_friction", draws, chosen[leader], new)


def _gain(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    """The bias goes with the gain, so that a servo gets stiffer and keeps its set point."""
    muscle = (model.actuator_gaintype == _GAIN.mjGAIN_MUSCLE)[:, None]
    column = np.arange(mujoco.mjNGAIN)
    factors = np.where(np.where(muscle, (column == 2) | (column == 3), column < 3), draws, 1)
    for name in ("actuator_gainprm", "actuator_biasprm"):
        _put(fields, name, draws, chosen, old[name] * factors)


def _gravity(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    fields["opt.gravity"][...] = old["opt.gravity"] * draws[..., 0, :]


def _colour(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    shown = old["geom_rgba"].copy()
    by_material = (model.geom_matid >= 0) & (shown == _NO_COLOUR).all(axis=-1)
    if model.nmat:
        shown[by_material] = old["mat_rgba"][..., model.geom_matid, :][by_material]
    shown[..., :3] = np.clip(shown[..., :3] + draws, 0, 1)
    _put(fields, "geom_rgba", draws, chosen, shown)


def _camera_angle(
    model: MjModel, fields: Originals, old: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    turned = old["cam_quat"].copy()
    for camera in zip(*np.broadcast_to(chosen, draws.shape[:-1]).nonzero(), strict=True):
        mujoco.mju_quatIntegrate(turned[camera], np.radians(draws[camera]), 1)
    _put(fields, "cam_quat", draws, chosen, turned)


def _has_size(model: MjModel) -> np.ndarray:
    return ~np.isin(model.geom_type, [*map(int, _UNSIZED)])


def _has_gain(model: MjModel) -> np.ndarray:
    other = np.isin(model.actuator_gaintype, [int(_GAIN.mjGAIN_DCMOTOR), int(_GAIN.mjGAIN_USER)])
    return ~other & (model.actuator_plugin < 0)


def _has_fovy(model: MjModel) -> np.ndarray:
    return ~model.cam_sensorsize.any(axis=1)


# A kind's place in this table seeds its draws: add new ones at the end.
KINDS = {
    "mass": _scaled("body", "body_mass", "body_inertia", positive=True),
    "friction": Kind("geom", ("geom_friction", "pair_friction"), _friction),
    "damping": replace(_scaled("joint", *_DAMPINGS), reads=("dof_invweight0",)),
    "armature": _scaled("joint", "dof_armature", "actuator_armature"),
    "gain": Kind("actuator", ("actuator_gainprm", "actuator_biasprm"), _gain, able=_has_gain),
    "size": replace(_scaled("geom", "geom_size", positive=True), able=_has_size),
    "gravity": Kind("", ("opt.gravity",), _gravity),
    "colour": Kind("geom", ("geom_rgba",), _colour, width=3, reads=("mat_rgba",)),
    "light": _scaled("light", "light_ambient", "light_diffuse", "light_specular"),
    "light_position": _shifted("light", "light_pos"),
    "camera_position": _shifted("camera", "cam_pos"),
    "camera_angle": Kind("camera", ("cam_quat",), _camera_angle, width=3),
    "camera_fovy": replace(_scaled("camera", "cam_fovy", positive=True), able=_has_fovy),
    "centre_of_mass": _shifted("body", "body_ipos"),
    "added_mass": Kind(
        "body", ("body_mass",), _added_mass, width=1, able=lambda m: m.body_weldid > 0
    ),
    "friction_loss": _scaled("joint", "dof_frictionloss"),
}
