"""The edits that would couple the degrees of freedom of a simple body.

The compiler gives such a body no entries off the diagonal of the inertia matrix. `mj_setConst`
raises if its centre of mass moves, but after these edits it drops the coupling without a word.
Each function gives a mask of the elements of a field.
"""

import mujoco
import numpy as np

REMEDY = 'give that body simple="false" in the file'

_BALL, _SLIDE, _HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("BALL", "SLIDE", "HINGE")
)
_ON_TENDON = int(mujoco.mjtTrn.mjTRN_TENDON)
_ROUNDING = 1e-12


def _is_apart(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the degrees of freedom that share a simple body with others."""
    return (model.dof_simplenum > 0) & (model.body_dofnum[model.dof_bodyid] > 1)


def fixed_pivots(model: mujoco.MjModel) -> np.ndarray:
    """The joints that must turn about their body's centre of mass."""
    turns = (model.jnt_type == _BALL) | (model.jnt_type == _HINGE)
    return turns & _is_apart(model)[model.jnt_dofadr]


def oblique_slides(model: mujoco.MjModel, axes: np.ndarray) -> np.ndarray:
    """The slides that these axes leave at no right angle to another of their body."""
    slides = np.flatnonzero((model.jnt_type == _SLIDE) & _is_apart(model)[model.jnt_dofadr])
    oblique = np.zeros(axes.shape[:-1], bool)
    for gap in (1, 2):  # A simple body has three at most.
        a, b = slides[:-gap], slides[gap:]
        products = np.einsum("...i,...i->...", axes[..., a, :], axes[..., b, :])
        is_off = (model.jnt_bodyid[a] == model.jnt_bodyid[b]) & (abs(products) > _ROUNDING)
        oblique[..., a] |= is_off
        oblique[..., b] |= is_off
    return oblique


def coupling_tendons(model: mujoco.MjModel) -> np.ndarray:
    """The tendons whose armature would join two degrees of freedom of one body."""
    is_apart, coupling = _is_apart(model), np.zeros(model.ntendon, bool)
    for tendon in range(model.ntendon) if is_apart.any() else ():
        dofs = model.ten_J_colind[model.ten_J_rowadr[tendon] :][: model.ten_J_rownnz[tendon]]
        coupling[tendon] = (np.bincount(model.dof_bodyid[dofs[is_apart[dofs]]]) > 1).any()
    return coupling


def coupling_actuators(model: mujoco.MjModel) -> np.ndarray:
    """The actuators on those tendons."""
    tendons = np.flatnonzero(coupling_tendons(model))
    return (model.actuator_trntype == _ON_TENDON) & np.isin(model.actuator_trnid[:, 0], tendons)
