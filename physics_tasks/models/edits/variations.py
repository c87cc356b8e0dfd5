"""The ways in which a model can vary, each relative to its original values."""

import fnmatch
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from mujoco import MjModel

from physics_tasks.errors import unknown

Originals = Mapping[str, np.ndarray]
# Writes the chosen elements, given a row of draws for each element of their type.
Write = Callable[[MjModel, Originals, np.ndarray, np.ndarray], None]

_NO_COLOUR = (0.5, 0.5, 0.5, 1)  # A geom with any other shows it in place of its material's.
_GEOM, _GAIN = mujoco.mjtGeom, mujoco.mjtGain
_UNSIZED = [_GEOM.mjGEOM_PLANE, _GEOM.mjGEOM_HFIELD, _GEOM.mjGEOM_MESH, _GEOM.mjGEOM_SDF]
_COUNTS = {"joint": "njnt", "camera": "ncam"}  # The others are named as "nbody" is.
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


def _scaled(element: str, *edits: str, positive: bool = False) -> Kind:
    def write(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
        for name in edits:
            owners = joints(model, name) if element == "joint" else slice(None)
            picked = np.append(chosen, False)[owners] if element == "joint" else chosen
            getattr(model, name)[picked] = (originals[name].T * draws[owners, 0]).T[picked]

    return Kind(element, edits, write, positive=positive)


def joints(model: MjModel, field: str) -> np.ndarray:
    """The joint of each degree of freedom or actuator. One that drives no joint has -1."""
    if field.startswith("dof_"):
        return model.dof_jntid
    on_joint = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    return np.where(on_joint, model.actuator_trnid[:, 0], -1)


def _shifted(element: str, field: str) -> Kind:
    def write(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
        getattr(model, field)[chosen] = (originals[field] + draws)[chosen]

    return Kind(element, (field,), write, width=3)


def _friction(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
    model.geom_friction[chosen] = (originals["geom_friction"] * draws)[chosen]
    if model.npair:  # An explicit pair ignores its geoms' friction, so it follows one of them.
        leader = np.where(chosen[model.pair_geom1], model.pair_geom1, model.pair_geom2)
        pairs = chosen[leader]
        model.pair_friction[pairs] = (originals["pair_friction"] * draws[leader])[pairs]


def _gain(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
    """The bias goes with the gain, so that a servo gets stiffer and keeps its set point."""
    muscle = (model.actuator_gaintype == _GAIN.mjGAIN_MUSCLE)[:, None]
    column = np.arange(mujoco.mjNGAIN)
    factors = np.where(np.where(muscle, (column == 2) | (column == 3), column < 3), draws, 1)
    for name in ("actuator_gainprm", "actuator_biasprm"):
        getattr(model, name)[chosen] = (originals[name] * factors)[chosen]


def _gravity(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
    model.opt.gravity[:] = originals["opt.gravity"] * draws[0]


def _colour(model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray) -> None:
    shown = originals["geom_rgba"].copy()
    by_material = (model.geom_matid >= 0) & (shown == _NO_COLOUR).all(axis=1)
    shown[by_material] = originals["mat_rgba"][model.geom_matid[by_material]]
    shown[:, :3] = np.clip(shown[:, :3] + draws, 0, 1)
    model.geom_rgba[chosen] = shown[chosen]


def _camera_angle(
    model: MjModel, originals: Originals, chosen: np.ndarray, draws: np.ndarray
) -> None:
    for camera in np.flatnonzero(chosen):
        model.cam_quat[camera] = originals["cam_quat"][camera]
        mujoco.mju_quatIntegrate(model.cam_quat[camera], np.radians(draws[camera]), 1)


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
}


def element_ranges(model: MjModel, name: str, request: object) -> np.ndarray:
    """The (low, high) of each element, with NaN for those that stay as they are.

    Args:
        model: Whose elements they are.
        name: One of `KINDS`.
        request: A number, a range, or a mapping from names (with * and ?) to either.
    """
    if name not in KINDS:
        raise TypeError(unknown("quantity to randomize", name, KINDS))
    kind = KINDS[name]
    if not kind.element:
        return np.array([_range(name, request)])
    count = getattr(model, _COUNTS.get(kind.element, f"n{kind.element}"))
    able, ranges = np.broadcast_to(kind.able(model), count), np.full((count, 2), np.nan)
    names = [getattr(model, kind.element)(i).name for i in range(count)]
    for pattern, bounds in patterns(request):
        found = np.array([n == pattern or fnmatch.fnmatchcase(n, pattern) for n in names], bool)
        if not found.any() and pattern != "*":
            raise ValueError(unknown(kind.element, pattern, names))
        if not (found & able).any():
            raise ValueError(f"no {kind.element} that matches {pattern!r} has a {name} to vary")
        ranges[found & able] = _range(name, bounds)
    return ranges


def patterns(request: object) -> Iterable[tuple[str, object]]:
    """Each pattern of names in a request, with its range. A lone range is for every name."""
    return request.items() if isinstance(request, Mapping) else [("*", request)]


def _range(name: str, given: object) -> tuple[float, float]:
    pair = (given, given) if isinstance(given, numbers.Real) else given
    if not (
        isinstance(pair, tuple | list | np.ndarray)
        and len(pair) == 2
        and all(isinstance(x, numbers.Real) and math.isfinite(x) for x in pair)
        and pair[0] <= pair[1]
    ):
        raise ValueError(f"{name} takes a number or a range (low, high), got {given!r}")
    kind = KINDS[name]
    if not kind.width and (pair[0] < 0 or (kind.positive and pair[0] == 0)):
        raise ValueError(f"{name} takes factors above 0, such as (0.8, 1.2), got {given!r}")
    return pair[0], pair[1]
