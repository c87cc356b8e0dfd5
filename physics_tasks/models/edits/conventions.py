"""The values that MuJoCo's compiler works out from others, and `mj_setConst` does not.

A file may ask for a damping ratio, and the model then holds only the damping that this gave for the
masses of the time. A `Convention` works such a value out again.
"""

import copy
import dataclasses
import functools
import weakref
from collections.abc import Callable, Iterator, Mapping

import mujoco
import numpy as np
from mujoco import MjData, MjModel, MjSpec

from physics_tasks.models import layout

_FREE, _BODY = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtObj.mjOBJ_BODY)
_CONNECT, _WELD = int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)
_ON_JOINT = int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)  # This type, and the one before it.
_AUTOMATIC = mujoco.mjtLimited.mjLIMITED_AUTO
_WELD_IS_COMPUTED = 11  # The entry of `eq_data` that says so.

_POSES = frozenset(["qpos0", "body_pos", "body_quat", "jnt_pos", "jnt_axis"])
_PATHS = frozenset(["site_pos", "site_quat", "geom_pos", "geom_quat", "geom_size", "wrap_prm"])
_INERTIA = _POSES.union(
    ["body_ipos", "body_iquat", "body_mass", "body_inertia", "dof_armature"],
    ["tendon_armature", "actuator_armature", "actuator_gear", "actuator_cranklength"],
)
# Each range, and the spec's list of its elements. Its flag ends in "limited" in place of "range".
LIMITS = {
    **dict.fromkeys(["jnt_range", "jnt_actfrcrange"], "joints"),
    **dict.fromkeys(["tendon_range", "tendon_actfrcrange"], "tendons"),
    **dict.fromkeys([f"actuator_{kind}range" for kind in ("ctrl", "force", "act")], "actuators"),
}
_KEYS = {"key_qpos": "qpos0", "key_mpos": "body_pos", "key_mquat": "body_quat"}
_OFF_IN_SEARCH = sum(
    int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}"))
    for name in ("FRICTIONLOSS", "CONTACT", "SPRING", "DAMPER", "GRAVITY", "ACTUATION")
)


@dataclasses.dataclass(frozen=True)
class Convention:
    """Some entries of a field that follow from other fields, until a program sets them itself.

    Attributes:
        field: The one that follows, and `places` its entries, as flat indices with a row for each
            element.
        inputs: The fields that it follows from.
        compute: Gives the entries from a model and a scratch `MjData`.
        needs_constants: Whether `mj_setConst` must have run first.
        sources: The elements of its inputs that it reads.
        reproducible: Whether working it out again gives the same numbers, which tell that no
            program has set it.
    """

    field: str
    places: np.ndarray
    inputs: frozenset[str]
    compute: Callable[[MjModel, MjData], np.ndarray]
    needs_constants: bool = True
    sources: np.ndarray | slice = dataclasses.field(default_factory=lambda: slice(None))
    reproducible: bool = True


# The conventions that only a model's source shows, for as long as the model lives.
OF_SOURCE: weakref.WeakKeyDictionary[MjModel, list[Convention]] = weakref.WeakKeyDictionary()


def compile_spec(spec: MjSpec) -> MjModel:
    """`spec.compile()`, with the model's conventions put in `OF_SOURCE`."""
    model = spec.compile()
    OF_SOURCE[model] = [
        c for find in (_inertial, _lengths, _ranges, _keyframes) for c in find(spec, model)
    ]
    return model


def of_model(model: MjModel, loaded: Mapping[str, np.ndarray]) -> Iterator[Convention]:
    """The conventions that a compiled model shows. `loaded` has its fields before any edit."""
    if (free := np.flatnonzero(model.jnt_type == _FREE)).size:
        places = model.jnt_qposadr[free, None] + np.arange(7)
        bodies = model.jnt_bodyid[free]
        pose = functools.partial(_body_poses, bodies)
        yield Convention("qpos0", places, frozenset(["body_pos", "body_quat"]), pose, False, bodies)
        rest = functools.partial(_entries, "qpos0", places)
        yield Convention("qpos_spring", places, frozenset(["qpos0"]), rest, False)
    between_bodies, data = model.eq_objtype == _BODY, loaded.get("eq_data", model.eq_data)
    computed_welds = (model.eq_type == _WELD) & (data[:, _WELD_IS_COMPUTED] != 0)
    for chosen, columns in ((model.eq_type == _CONNECT, np.r_[3:6]), (computed_welds, np.r_[3:10])):
        if (rows := np.flatnonzero(chosen & between_bodies)).size:
            places = rows[:, None] * mujoco.mjNEQDATA + columns
            inputs = _POSES.union(["eq_data", "eq_obj1id", "eq_obj2id"])
            yield Convention("eq_data", places, inputs, functools.partial(_equalities, places))


def _inertial(spec: MjSpec, model: MjModel) -> Iterator[Convention]:
    inertia = _INERTIA | _PATHS if model.ntendon else _INERTIA
    if springs := {j.id: j.springdamper for j in spec.joints if (j.springdamper > 0).all()}:
        joints, (time, ratio) = np.array(list(springs)), np.transpose(list(springs.values()))
        stiffness = functools.partial(_by_inertia, joints, 1 / (time * ratio) ** 2)
        yield Convention("jnt_stiffness", joints[:, None], inertia, stiffness)
        dofs = np.flatnonzero(np.isin(model.dof_jntid, joints))
        owners = model.dof_jntid[dofs]
        damping = functools.partial(_by_inertia, owners, 2 / time[joints.searchsorted(owners)])
        yield Convention("dof_damping", dofs[:, None], inertia, damping)

    # The spec holds a ratio as a positive number where the model holds minus the damping.
    asked = {a.id: a.biasprm[2] for a in spec.actuators}
    if ratios := {i: r for i, r in asked.items() if r > 0 >= model.actuator_biasprm[i, 2]}:
        servos = np.array(list(ratios))
        inputs = inertia | _PATHS if (model.actuator_trntype[servos] > _ON_JOINT).any() else inertia
        damping = functools.partial(_servo_damping, servos, np.array(list(ratios.values())))
        places = servos[:, None] * mujoco.mjNBIAS + 2
        yield Convention("actuator_biasprm", places, inputs | {"actuator_biasprm"}, damping)


def _lengths(spec: MjSpec, model: MjModel) -> Iterator[Convention]:
    if tendons := [t.id for t in spec.tendons if (t.springlength == -1).all()]:
        places = 2 * np.array(tendons)[:, None] + np.arange(2)
        lengths = functools.partial(_resting_lengths, tendons)
        yield Convention("tendon_lengthspring", places, _POSES | _PATHS | {"qpos_spring"}, lengths)
    unset = (a.id for a in spec.actuators if not a.lengthrange.any())
    if muscles := [i for i in unset if model.actuator_lengthrange[model.actuator_outadr[i]].any()]:
        places = 2 * model.actuator_outadr[muscles, None] + np.arange(2)
        names = layout.record_type("mjLROpt").names or ()
        options = {name: getattr(spec.compiler.LRopt, name) for name in names}
        inputs = _POSES | _PATHS | {"jnt_range", "tendon_range", "actuator_gear"}
        search = functools.partial(_length_ranges, muscles, options)
        yield Convention("actuator_lengthrange", places, inputs, search, reproducible=False)


def _keyframes(spec: MjSpec, model: MjModel) -> Iterator[Convention]:
    """A keyframe that leaves a pose out has the model's."""
    for field, source in _KEYS.items():
        keys = [k.id for k in spec.keys if not len(getattr(k, field.removeprefix("key_")))]
        width = getattr(model, field).shape[1]
        if keys and width:
            rows = slice(None) if source == "qpos0" else np.flatnonzero(model.body_mocapid >= 0)
            places = width * np.array(keys)[:, None] + np.arange(width)
            poses = getattr(model, source)
            entries = np.arange(poses.size).reshape(poses.shape)[rows].ravel()
            default = functools.partial(_entries, source, np.tile(entries, (len(keys), 1)))
            yield Convention(field, places, frozenset([source]), default, False, rows)


def _ranges(spec: MjSpec, model: MjModel) -> Iterator[Convention]:
    for limits, elements in LIMITS.items():
        flag = limits.replace("range", "limited")
        owners, attribute = getattr(spec, elements), flag.partition("_")[2]
        automatic = np.array([getattr(one, attribute) == _AUTOMATIC for one in owners], bool)
        if flag == "actuator_ctrllimited":
            automatic = automatic.repeat(model.actuator_ctrlnum)
        if (rows := np.flatnonzero(automatic & ~getattr(model, flag))[:, None]).size:
            has_range = functools.partial(_has_range, limits, rows)
            yield Convention(flag, rows, frozenset([limits]), has_range, False)
    for actuator in (a for a in spec.actuators if a.inheritrange > 0):
        integrates = actuator.dyntype == mujoco.mjtDyn.mjDYN_INTEGRATOR
        field = "actuator_actrange" if integrates else "actuator_ctrlrange"
        row = actuator.id if integrates else model.actuator_ctrladr[actuator.id]
        source = "jnt_range" if model.actuator_trntype[actuator.id] <= _ON_JOINT else "tendon_range"
        target = int(model.actuator_trnid[actuator.id, 0])
        inherited = functools.partial(_inherited_range, source, target, actuator.inheritrange)
        yield Convention(field, 2 * row + np.array([[0, 1]]), frozenset([source]), inherited, False)


def _body_poses(bodies: np.ndarray, model: MjModel, _: MjData) -> np.ndarray:
    return np.hstack([model.body_pos[bodies], model.body_quat[bodies]])


def _entries(field: str, places: np.ndarray, model: MjModel, _: MjData) -> np.ndarray:
    return getattr(model, field).take(places)


def _length_ranges(
    muscles: list[int], options: Mapping[str, float], model: MjModel, data: MjData
) -> np.ndarray:
    """As the compiler finds them: by pushing each actuator to both ends, in a bare simulation."""
    search, bare = mujoco.MjLROpt(), copy.copy(model)
    for name, value in {**options, "useexisting": 0}.items():
        setattr(search, name, value)
    bare.opt.disableflags, bare.opt.timestep = _OFF_IN_SEARCH, search.timestep
    for muscle in muscles:
        mujoco.mj_setLengthRange(bare, data, muscle, search)
    return bare.actuator_lengthrange[bare.actuator_outadr[muscles]]


def _has_range(field: str, rows: np.ndarray, model: MjModel, _: MjData) -> np.ndarray:
    return getattr(model, field)[rows].any(axis=-1)


def _inherited_range(
    field: str, target: int, share: float, model: MjModel, _: MjData
) -> np.ndarray:
    low, high = getattr(model, field)[target]
    return (low + high) / 2 + (high - low) / 2 * share * np.array([[-1, 1]])


def _equalities(places: np.ndarray, model: MjModel, data: MjData) -> np.ndarray:
    """What `mj_setConst` would write: the poses at which the constraints hold in `qpos0`."""
    kept = model.eq_data.copy()
    mujoco.mj_setConst(model, data)
    computed = model.eq_data.take(places)
    model.eq_data[:] = kept
    return computed


def joint_inertias(model: MjModel, inverse_weights: np.ndarray) -> np.ndarray:
    """Each joint's inertia in `qpos0`: 1 over the mean `dof_invweight0` of its degrees."""
    return np.bincount(model.dof_jntid) / np.bincount(model.dof_jntid, inverse_weights)


def _by_inertia(joints: np.ndarray, factors: np.ndarray, model: MjModel, _: MjData) -> np.ndarray:
    """For a time constant τ and a ratio ζ, the stiffness is I / (τ ζ)² and the damping 2 I / τ."""
    return (joint_inertias(model, model.dof_invweight0)[joints] * factors)[:, None]


def _pose(model: MjModel, data: MjData, qpos: np.ndarray) -> None:
    mujoco.mj_resetData(model, data)
    data.qpos[:] = qpos
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon):
        stage(model, data)


def _resting_lengths(tendons: list[int], model: MjModel, data: MjData) -> np.ndarray:
    _pose(model, data, model.qpos_spring)
    return data.ten_length[tendons, None].repeat(2, axis=1)


def _servo_damping(
    servos: np.ndarray, ratios: np.ndarray, model: MjModel, data: MjData
) -> np.ndarray:
    """-2 ζ √(kp m), where 1 / m is J M⁻¹ Jᵀ in `qpos0`, averaged over a servo's outputs."""
    _pose(model, data, model.qpos0)
    for stage in (mujoco.mj_transmission, mujoco.mj_makeM, mujoco.mj_factorM):
        stage(model, data)
    moments, solved = np.empty((2, model.nout, model.nv))
    sparsity = (data.moment_rownnz, data.moment_rowadr, data.moment_colind)
    mujoco.mju_sparse2dense(moments, data.actuator_moment, *sparsity)
    mujoco.mj_solveM(model, data, solved, moments)
    totals = np.add.reduceat(np.einsum("ij,ij->i", moments, solved), model.actuator_outadr)
    inverse_masses = np.maximum(totals / model.actuator_outnum, mujoco.mjMINVAL)[servos]
    stiffness = np.maximum(-model.actuator_biasprm[servos, 1], 0)
    return (-2 * ratios * np.sqrt(stiffness / inverse_masses))[:, None]
