"""Which geoms can touch. See "Selection" under "Collision detection" in MuJoCo's manual."""

from typing import NamedTuple

import mujoco
import numpy as np

_DISABLE = mujoco.mjtDisableBit
_OFF = int(_DISABLE.mjDSBL_CONTACT) | int(_DISABLE.mjDSBL_CONSTRAINT)
_GROUND = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD)


class Pair(NamedTuple):
    """Two geoms, in the order in which MuJoCo takes them, and the `<pair>` they are or -1."""

    first: int
    second: int
    explicit: int


def candidates(model: mujoco.MjModel) -> np.ndarray:
    """Every `Pair`, as the rows of an array."""
    if model.opt.disableflags & _OFF:
        return np.empty((0, 3), int)
    explicit = np.column_stack([model.pair_geom1, model.pair_geom2, np.arange(model.npair)])
    first, second = _compatible(model)
    bodies = model.geom_bodyid[first], model.geom_bodyid[second]
    keep = ~np.isin((bodies[0] << 16) + bodies[1], model.exclude_signature)
    listed = np.sort(explicit[:, :2], axis=1) @ [model.ngeom, 1]
    keep &= ~np.isin(first * model.ngeom + second, listed)
    one, other = (model.body_weldid[body] for body in bodies)
    keep &= one != other
    if not model.opt.disableflags & int(_DISABLE.mjDSBL_FILTERPARENT):
        parents = model.body_weldid[model.body_parentid]
        keep &= (one == 0) | (other == 0) | ((parents[one] != other) & (parents[other] != one))

    pairs = np.concatenate([explicit, np.column_stack([first, second, 0 * first - 1])[keep]])
    swap = model.geom_type[pairs[:, 0]] > model.geom_type[pairs[:, 1]]
    pairs[swap, :2] = pairs[swap, 1::-1]
    return pairs[~np.isin(model.geom_type[pairs[:, 1]], _GROUND)]


def places_in_contacts(model: mujoco.MjModel, pairs: np.ndarray) -> np.ndarray:
    """Their order in `data.contact`: by bodies, then any `<pair>` first, then by geoms."""
    geoms, explicit = pairs[:, :2], pairs[:, 2]
    if model.opt.disableflags & int(_DISABLE.mjDSBL_MIDPHASE):
        geoms = np.sort(geoms, axis=1)
    bodies = np.sort(model.geom_bodyid[geoms], axis=1)
    keys = [*bodies.T, np.where(explicit < 0, model.npair, explicit), *geoms.T]
    return np.lexsort(keys[::-1]).argsort()


def _compatible(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """The pairs i < j whose `contype` and `conaffinity` match, and of which one can move."""
    kind, affinity = model.geom_contype, model.geom_conaffinity
    geoms = np.flatnonzero(kind | affinity)
    moves = model.body_dofnum[model.body_weldid[model.geom_bodyid]] > 0
    one, other = (grid.ravel() for grid in np.meshgrid(geoms[moves[geoms]], geoms, indexing="ij"))
    keep = (kind[one] & affinity[other] | kind[other] & affinity[one]) != 0
    keep &= ~moves[other] | (one < other)
    return np.minimum(one, other)[keep], np.maximum(one, other)[keep]
