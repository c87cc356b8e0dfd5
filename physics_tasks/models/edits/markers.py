"""Markers: the sites and geoms whose pose nothing else in a model follows from.

A task may move its goal at every step. For a marker that needs no `mj_setConst`: it is enough to
clear the flag by which MuJoCo would take its pose for that of its body.
"""

import mujoco
import numpy as np

from physics_tasks.models import fields

SHORTCUTS = {
    f"{kind}_{pose}": f"{kind}_sameframe" for kind in ("site", "geom") for pose in ("pos", "quat")
}

_WRAP = mujoco.mjtWrap
_AROUND_GEOM = [int(_WRAP.mjWRAP_SPHERE), int(_WRAP.mjWRAP_CYLINDER)]
_NOT_AT_SITE = [
    int(getattr(mujoco.mjtTrn, f"mjTRN_{kind}"))
    for kind in ("JOINT", "JOINTINPARENT", "TENDON", "BODY")
]


def find(model: mujoco.MjModel) -> dict[str, np.ndarray]:
    """For each field in `SHORTCUTS`, a mask of the elements that are markers."""
    wraps = np.isin(model.wrap_type, _AROUND_GEOM)
    in_use = [
        model.wrap_objid[model.wrap_type == int(_WRAP.mjWRAP_SITE)],
        model.wrap_prm[wraps].round(),  # The site that chooses a side to wrap on.
        model.actuator_trnid[~np.isin(model.actuator_trntype, _NOT_AT_SITE)],
    ]
    sites = ~np.isin(np.arange(model.nsite), np.concatenate([ids.ravel() for ids in in_use]))
    geoms = ~bounded_geoms(model) & ~np.isin(np.arange(model.ngeom), model.wrap_objid[wraps])
    return {name: sites if name.startswith("site") else geoms for name in SHORTCUTS}


def bounded_geoms(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the geoms that their body's bounding tree holds."""
    return np.isin(np.arange(model.ngeom), model.bvh_nodeid[: len(fields.read(model, "bvh_aabb"))])
