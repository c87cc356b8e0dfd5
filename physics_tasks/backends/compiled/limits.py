"""How large a model may be. The time that compiling takes grows with each of these counts."""

from collections.abc import Callable

import mujoco
import numpy as np

from physics_tasks.backends.compiled.collision import pairs

_SITE, _TENDON = int(mujoco.mjtObj.mjOBJ_SITE), int(mujoco.mjtTrn.mjTRN_TENDON)
_EQUATIONS = {int(mujoco.mjtEq.mjEQ_CONNECT): 3, int(mujoco.mjtEq.mjEQ_WELD): 6}


def _depths(model: mujoco.MjModel) -> np.ndarray:
    """For each body, the number of degrees of freedom that move it."""
    depths = model.body_dofnum.astype(int)
    for body in range(1, model.nbody):
        depths[body] += depths[model.body_parentid[body]]
    return depths


def _moving(model: mujoco.MjModel) -> int:
    return int(np.count_nonzero(_depths(model)[np.r_[model.geom_bodyid, model.site_bodyid]]))


def _couplings(model: mujoco.MjModel) -> int:
    """Σ n², over all that acts along n degrees of freedom at once."""
    of_bodies, of_tendons = _depths(model), model.ten_J_rownnz
    of_sites, widths = of_bodies[model.site_bodyid], list(of_tendons)
    for kind, targets in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        if kind == _TENDON:
            widths.append(of_tendons[targets[0]])
        elif kind == int(mujoco.mjtTrn.mjTRN_SITE):
            widths.append(of_sites[targets[targets >= 0]].sum())
    for index, kind in enumerate(model.eq_type.tolist()):
        ends = np.array([model.eq_obj1id[index], model.eq_obj2id[index]])
        if kind in _EQUATIONS:
            depths = of_sites if model.eq_objtype[index] == _SITE else of_bodies
            widths += [depths[ends].sum()] * _EQUATIONS[kind]
        elif kind == int(mujoco.mjtEq.mjEQ_TENDON):
            widths.append(of_tendons[ends[ends >= 0]].sum())
    return sum(min(int(width), model.nv) ** 2 for width in widths)


# The most of each that compiles in well under a minute.
LIMITS: dict[str, tuple[int, Callable[[mujoco.MjModel], int]]] = {
    "degrees of freedom": (128, lambda model: model.nv),
    "entries in the inertia matrix": (2500, lambda model: model.nM),
    "entries in the tendons' Jacobian": (1000, lambda model: model.nJten),
    "bodies": (256, lambda model: model.nbody),
    "geoms and sites": (2000, lambda model: model.ngeom + model.nsite),
    "geoms and sites that move": (500, _moving),
    "actuators": (256, lambda model: model.nactuator),
    "equalities": (32, lambda model: model.neq),
    "couplings by tendons, actuators and equalities": (60_000, _couplings),
    "sensors": (512, lambda model: model.nsensor),
    "pairs of geoms that can touch": (20_000, lambda model: len(pairs.candidates(model))),
}
