"""Which values a compiled model cannot take. See "mjModel changes" in MuJoCo's manual.

The functions take a field's old and new values. Those of real numbers may have a batch axis.
"""

import re
from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.errors import ImpossibleEditError
from physics_tasks.models import layout
from physics_tasks.models.edits import markers, simple_bodies
from physics_tasks.models.edits.conventions import LIMITS

RECOMPILE = "change it in the model's file or spec, and compile that"
CONSTANTS = frozenset(mujoco.MjModel._setconst_outputs) - set(mujoco.MjModel._setconst_inputs)

# The whole numbers that are no size, address or part of the model's structure.
_FREE_INTEGERS = re.compile(
    r".*(limited|_group|_matid|_texid|_castshadow|_contype|_conaffinity|_condim|_priority)"
    r"|(cam|light)_(?!bodyid).*|tex_(data|height|width|type|colorspace)|mat_texuniform"
    r"|(geom|site)_type|geom_dataid|sensor_(obj|ref)id|eq_(active0|obj[12]id)|pair_dim"
    r"|jnt_actgravcomp|tree_sleep_policy"
    r"|actuator_(gaintype|biastype|actearly)|flex_(flatskin|selfcollide)|mesh_face.*|skin_face"
)
_UNIT_LENGTH = re.compile(r"(body|geom|site|cam)_i?quat|jnt_axis|light_dir")
_NO_EFFECT = re.compile(r"mesh_(scale|pos|quat)|oct_.*|mesh_polynormal")
_REFERRED = {"matid": "nmat", "texid": "ntex", "targetbodyid": "nbody"}
_COUNTS = {"BODY": "nbody", "XBODY": "nbody", "GEOM": "ngeom", "SITE": "nsite", "CAMERA": "ncam"}
_FRAME_COUNTS = {int(getattr(mujoco.mjtObj, f"mjOBJ_{kind}")): n for kind, n in _COUNTS.items()}
_SPHERE, _BOX = int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_BOX)
_PLANE, _MESH = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_MESH)
_JOINT_EQUALITY, _TENDON_EQUALITY = int(mujoco.mjtEq.mjEQ_JOINT), int(mujoco.mjtEq.mjEQ_TENDON)
_SCALAR_JOINTS = [int(mujoco.mjtJoint.mjJNT_SLIDE), int(mujoco.mjtJoint.mjJNT_HINGE)]
_RANGEFINDER, _CAMERA = int(mujoco.mjtSensor.mjSENS_RANGEFINDER), int(mujoco.mjtObj.mjOBJ_CAMERA)
# The other kinds of gain and bias have controls or activations of their own.
_PLAIN_FORCES = {
    f"actuator_{part.lower()}type": [int(getattr(kinds, f"mj{part}_{name}")) for name in names]
    for part, kinds, names in (
        ("GAIN", mujoco.mjtGain, ("FIXED", "AFFINE", "MUSCLE", "USER")),
        ("BIAS", mujoco.mjtBias, ("NONE", "AFFINE", "MUSCLE", "USER")),
    )
}
_COUPLES = "would couple the joints of a simple body"
_ROUNDING = 1e-12
# dm_control's own terrain overshoots its range by up to a fifth, and noise on a thin rod's moments
# of inertia breaks their inequality. MuJoCo runs both, so only a gross value is refused.
_LEEWAY = 0.25
_NONE = np.array(False)

Fault = tuple[np.ndarray, str, str]  # A mask of elements, what is wrong with them, and the way out.


def check(model: mujoco.MjModel, name: str, old: np.ndarray, new: np.ndarray) -> None:
    """Raises `ImpossibleEditError` unless the edit can work."""
    for wrong, finding, remedy in _faults(model, name, old, new):
        if np.count_nonzero(wrong):
            where = element(model, name, int(np.argmax(wrong)))
            raise ImpossibleEditError(f"{where} {finding}", remedy)


def stands_as_written(model: mujoco.MjModel, name: str, old: np.ndarray, new: np.ndarray) -> bool:
    """Whether an edit of real numbers is neither refused nor normalised, in any row."""
    if new.dtype.kind != "f" or name in CONSTANTS or _off_unit_length(name, new).any():
        return False
    return not any(wrong.any() for wrong, *_ in _faults(model, name, old, new))


def normalise(name: str, values: np.ndarray) -> None:
    """Gives quaternions and directions a length of 1, as the compiler does."""
    if np.count_nonzero(off := _off_unit_length(name, values)):
        values[off] /= np.linalg.norm(values[off], axis=-1, keepdims=True)


def _off_unit_length(name: str, values: np.ndarray) -> np.ndarray:
    if not _UNIT_LENGTH.fullmatch(name):
        return _NONE
    return abs(np.einsum("...i,...i->...", values, values) - 1) > _ROUNDING


def element(model: mujoco.MjModel, name: str, index: int) -> str:
    """Names one row of a field, as in "body_mass of 'torso'"."""
    count = str(layout.array_extents("mjModel")[name][0])
    starts = getattr(model, f"name_{count[1:]}adr", None)
    label = "" if starts is None else model.names[starts[index] :].partition(b"\0")[0].decode()
    return f"{name} of {label!r}" if label else f"{name}[{index}]"


def _faults(model: mujoco.MjModel, name: str, old: np.ndarray, new: np.ndarray) -> Iterator[Fault]:
    has_columns = len(layout.array_extents("mjModel")[name]) > 1

    def where(condition: np.ndarray | np.bool_ | bool) -> np.ndarray:
        if not np.count_nonzero(condition):
            return _NONE
        written = (old != new) & condition
        return written.any(axis=-1) if has_columns else written

    if name in CONSTANTS:
        return
    if new.dtype.kind == "f":
        yield where(np.isnan(new)), "is NaN", "write a number"
    elif not _FREE_INTEGERS.fullmatch(name):
        yield where(True), "is part of the model's structure", RECOMPILE
    if _NO_EFFECT.fullmatch(name):
        yield where(True), "was used up by the compiler", RECOMPILE
    if _UNIT_LENGTH.fullmatch(name):
        yield where(~new.any(axis=-1, keepdims=True)), "is all zeros", "give it a length of 1"
    if name in ("body_mass", "body_inertia", "geom_size", "site_size", "dof_armature"):
        yield where((new < 0) | np.isinf(new)), "is negative or infinite", "write a size or weight"
    if count := _REFERRED.get(name.partition("_")[2]):
        most = getattr(model, count) - 1
        yield where((new < -1) | (new > most)), "refers to nothing", f"write -1 to {most}"
    if name.endswith(("_condim", "pair_dim")):
        yield where(~np.isin(new, (1, 3, 4, 6))), "is no contact dimension", "write 1, 3, 4 or 6"

    match name:
        case "body_mass" if not new[..., 1:].all():
            has_children = np.isin(np.arange(model.nbody), model.body_parentid)
            needs_mass = (model.body_dofnum > 0) & ~has_children
            yield where((new == 0) & needs_mass), "is 0, and the body moves", "give it some mass"
        case "body_inertia":
            excess = 2 * new > new.sum(axis=-1, keepdims=True) * (1 + _LEEWAY / 2)
            remedy = "no moment may exceed the sum of the other two"
            yield where(excess.any(axis=-1, keepdims=True)), "belongs to no rigid body", remedy
        case "geom_size":
            sized = _is_primitive(model.geom_type) | (model.geom_type == _PLANE)
            remedy = f"write hfield_size for a height field. For a mesh, {RECOMPILE}"
            yield where(~sized[:, None]), "follows from the geom's asset", remedy
        case "geom_type" | "site_type":
            primitives = _is_primitive(old) & _is_primitive(new)
            yield where(~primitives), "can change only between primitives", RECOMPILE
        case "geom_dataid":
            seen = (model.geom_type == _MESH) & ((model.geom_contype | model.geom_conaffinity) == 0)
            wrong = ~seen | (new < 0) | (new >= model.nmesh)
            finding = "can only give another mesh to a geom that never collides"
            yield where(wrong), finding, RECOMPILE
        case "sensor_objid" | "sensor_refid":
            counts = _frame_counts(model, getattr(model, name.replace("id", "type")))
            finding = "can only be another body, geom, site or camera"
            yield where((new < 0) | (new >= counts)), finding, RECOMPILE
            scans = _scans(model)
            if name == "sensor_objid" and scans.any():
                pixels = model.cam_resolution.prod(axis=1)
                resized = pixels.take(old, mode="clip") != pixels.take(new, mode="clip")
                yield where(scans & resized), "would change the number of its rays", RECOMPILE
        case "cam_resolution":
            scanned = np.isin(np.arange(model.ncam), model.sensor_objid[_scans(model)])
            yield where(scanned[:, None]), "sets the number of a rangefinder's rays", RECOMPILE
        case "eq_obj1id" | "eq_obj2id":
            wrong = ~_can_join(model, new, is_second=name == "eq_obj2id")
            yield where(wrong), "is nothing that it can join", "write the id of another of its kind"
        case _ if name in _PLAIN_FORCES:
            plain = np.isin(old, _PLAIN_FORCES[name]) & np.isin(new, _PLAIN_FORCES[name])
            yield where(~plain), "would need other controls or activations", RECOMPILE
        case "jnt_pos":
            fixed = simple_bodies.fixed_pivots(model)[:, None]
            yield where(fixed & (new != 0)), _COUPLES, simple_bodies.REMEDY
        case "jnt_axis":
            oblique = simple_bodies.oblique_slides(model, new)[..., None]
            yield where(oblique), _COUPLES, simple_bodies.REMEDY
        case "tendon_armature":
            coupling = simple_bodies.coupling_tendons(model)
            yield where(coupling & (new != 0)), _COUPLES, simple_bodies.REMEDY
        case "actuator_armature":
            coupling = simple_bodies.coupling_actuators(model)
            yield where(coupling & (new != 0)), _COUPLES, simple_bodies.REMEDY
        case "jnt_springyield" | "tendon_springyield":
            elastic = getattr(model, name.replace("springyield", "plasticadr")) < 0
            yield where(elastic & (new != 0)), "needs a plastic state, and has none", RECOMPILE
        case _ if name in LIMITS:
            yield where(new[..., :1] > new[..., 1:]), "runs backwards", "put the lower end first"
        case "geom_contype" | "geom_conaffinity":
            remedy = "let it collide in the file, and switch that off after loading"
            yield where(new != 0) & ~_can_collide(model), "was compiled not to collide", remedy
        case "hfield_data":
            remedy = "scale the heights to that, and give the greatest in hfield_size"
            yield where((new < -_LEEWAY) | (new > 1 + _LEEWAY)), "lies outside 0 to 1", remedy
        case "actuator_delay" | "sensor_delay":
            held = getattr(model, name.replace("delay", "history"))[:, 0] * model.opt.timestep
            too_long = new > held * (1 + _ROUNDING)
            yield where(too_long), "is longer than its buffer", "raise nsample in the file"
        case "mesh_vert" | "mesh_face" | "mesh_normal":
            meshes = getattr(model, f"{name}adr").searchsorted(range(len(new)), "right") - 1
            collides = _collides(model)[meshes]
            yield where(True) & collides, "belongs to a mesh that collides", RECOMPILE


def _is_primitive(types: np.ndarray) -> np.ndarray:
    return (types >= _SPHERE) & (types <= _BOX)


def _scans(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the sensors that cast a ray through each pixel of a camera."""
    return (model.sensor_type == _RANGEFINDER) & (model.sensor_objtype == _CAMERA)


def _can_join(model: mujoco.MjModel, ids: np.ndarray, is_second: bool) -> np.ndarray:
    """A mask of the equalities that can take these ids. One of a flex is laid out for its own."""
    on_joints, on_tendons = model.eq_type == _JOINT_EQUALITY, model.eq_type == _TENDON_EQUALITY
    counts = np.where(on_tendons, model.ntendon, _frame_counts(model, model.eq_objtype))
    is_scalar = np.isin(ids, np.flatnonzero(np.isin(model.jnt_type, _SCALAR_JOINTS)))
    exists = np.where(on_joints, is_scalar, (ids >= 0) & (ids < counts))
    return exists | ((ids == -1) & (on_joints | on_tendons) & is_second)


def _frame_counts(model: mujoco.MjModel, kinds: np.ndarray) -> np.ndarray:
    """For each `mjtObj`, how many the model has if they are frames, or else 0."""
    counts = {kind: getattr(model, size) for kind, size in _FRAME_COUNTS.items()}
    return np.array([counts.get(kind, 0) for kind in kinds.tolist()])


def _can_collide(model: mujoco.MjModel) -> np.ndarray:
    """The geoms that their body's bounding tree holds, if it has one. A mesh needs its hull too."""
    in_tree = markers.bounded_geoms(model)
    no_hull = np.isin(model.geom_dataid, np.flatnonzero(model.mesh_graphadr < 0))
    has_tree = model.body_bvhadr[model.geom_bodyid] >= 0
    return (in_tree | ~has_tree) & ~(no_hull & (model.geom_type == _MESH))


def _collides(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the meshes."""
    geoms = (model.geom_contype | model.geom_conaffinity) != 0
    geoms[model.pair_geom1] = geoms[model.pair_geom2] = True
    return np.isin(np.arange(model.nmesh), model.geom_dataid[geoms & (model.geom_type >= _MESH)])
