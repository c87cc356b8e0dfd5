"""What the compiled back end can run, as lists. Whatever they leave out is refused."""

import ctypes
import functools

import mujoco
import numpy as np

from physics_tasks.backends import library
from physics_tasks.backends.compiled.limits import LIMITS
from physics_tasks.errors import RefusalError
from physics_tasks.models import fields


def _named(groups: dict[str, str]) -> frozenset[str]:
    return frozenset(prefix + name for prefix, names in groups.items() for name in names.split())


# The fields that the equations read.
READ = _named(
    {
        "opt.": "timestep impratio gravity wind magnetic density viscosity integrator cone fricmix "
        "disableflags enableflags disableactuator",
        "qpos": "0 _spring",
        "body_": "parentid rootid weldid mocapid jntnum jntadr dofnum dofadr pos quat ipos iquat "
        "mass subtreemass inertia invweight0 gravcomp",
        "jnt_": "type qposadr dofadr bodyid limited actfrclimited actgravcomp solref solimp pos "
        "axis stiffness stiffnesspoly range actfrcrange margin",
        "dof_": "bodyid jntid simplenum solref solimp frictionloss armature damping dampingpoly "
        "invweight0",
        "geom_": "type contype conaffinity condim bodyid priority solref solimp size aabb rbound "
        "pos quat friction margin gap dataid",
        "site_": "type bodyid size pos quat",
        "pair_": "dim geom1 geom2 solref solreffriction solimp margin gap friction",
        "exclude_": "signature",
        "eq_": "type obj1id obj2id objtype solref solimp data",
        "tendon_": "adr num limited actfrclimited solref_lim solimp_lim solref_fri solimp_fri "
        "range actfrcrange margin stiffness stiffnesspoly damping dampingpoly armature "
        "frictionloss lengthspring length0 invweight0",
        "ten_J_": "rownnz rowadr colind",
        "wrap_": "type objid prm",
        "actuator_": "trntype dyntype gaintype biastype actadr trnid dynprm gainprm biasprm "
        "actlimited actrange actearly damping dampingpoly armature group forcelimited forcerange "
        "ctrllimited ctrlrange gear",
        "sensor_": "type datatype needstage objtype objid reftype refid intprm dim adr cutoff",
    }
)
# Those that change no step, that only restate the above, or that only MuJoCo's own functions read.
_HARMLESS = _named(
    {
        "opt.": "tolerance ls_tolerance noslip_tolerance sleep_tolerance jacobian solver "
        "iterations ls_iterations sdf_initpoints sdf_iterations o_margin o_solref o_solimp "
        "o_friction",
        "body_": "treeid geomnum geomadr simple sameframe margin user contype conaffinity bvhadr "
        "bvhnum",
        "jnt_": "actuatorid group user",
        "dof_": "parentid treeid Madr M0 length",
        "geom_": "matid group sameframe castshadow user rgba",
        "site_": "dataid matid group sameframe user rgba",
        "pair_": "signature",
        "eq_": "active0",
        "tendon_": "type tensionref matid actuatorid group treenum treeid width user rgba",
        "actuator_": "ctrladr ctrlspec outadr user acc0 length0 lengthrange cranklength",
        "sensor_": "noise user",
        "": "mapM2M mapM2D mapD2M names names_map paths",
    }
)
_HARMLESS_GROUPS = (
    *("vis.", "stat.", "cam_", "light_", "mat_", "tex_", "skin_", "mesh_", "hfield_", "bvh_"),
    *("oct_", "tree_", "key_", "numeric_", "text_", "tuple_", "name_", "B_", "M_", "D_"),
)
_FOR_MUJOCO = frozenset(["opt.ccd_tolerance", "opt.ccd_iterations"])

_GEOMS = "PLANE HFIELD SPHERE CAPSULE ELLIPSOID CYLINDER BOX MESH"
_CHOICES = {
    "opt.integrator": ("the {} integrator", mujoco.mjtIntegrator, "EULER RK4 IMPLICITFAST"),
    "opt.cone": ("the {} cone", mujoco.mjtCone, "PYRAMIDAL ELLIPTIC"),
    "opt.fricmix": ("fricmix {}", mujoco.mjtFricMix, "MAX GEOMETRIC MIN"),
    "jnt_type": ("a {} joint", mujoco.mjtJoint, "FREE BALL SLIDE HINGE"),
    "geom_type": ("a geom of type {}", mujoco.mjtGeom, _GEOMS),
    "eq_type": ("a {} equality", mujoco.mjtEq, "CONNECT WELD JOINT TENDON"),
    "wrap_type": ("a tendon that wraps around a {}", mujoco.mjtWrap, "JOINT PULLEY SITE"),
    "actuator_trntype": ("a {} transmission", mujoco.mjtTrn, "JOINT JOINTINPARENT TENDON SITE"),
    "actuator_dyntype": ("{} dynamics", mujoco.mjtDyn, "NONE INTEGRATOR FILTER FILTEREXACT"),
    "actuator_gaintype": ("a {} gain", mujoco.mjtGain, "FIXED AFFINE"),
    "actuator_biastype": ("a {} bias", mujoco.mjtBias, "NONE AFFINE"),
    "sensor_type": (
        "a {} sensor",
        mujoco.mjtSensor,
        "TOUCH ACCELEROMETER VELOCIMETER GYRO FORCE TORQUE MAGNETOMETER RANGEFINDER JOINTPOS "
        "JOINTVEL TENDONPOS TENDONVEL ACTUATORPOS ACTUATORVEL ACTUATORFRC JOINTACTFRC TENDONACTFRC "
        "BALLQUAT BALLANGVEL JOINTLIMITPOS JOINTLIMITVEL JOINTLIMITFRC TENDONLIMITPOS "
        "TENDONLIMITVEL TENDONLIMITFRC FRAMEPOS FRAMEQUAT FRAMEXAXIS FRAMEYAXIS FRAMEZAXIS "
        "FRAMELINVEL FRAMEANGVEL FRAMELINACC FRAMEANGACC SUBTREECOM SUBTREELINVEL SUBTREEANGMOM "
        "CONTACT E_POTENTIAL E_KINETIC CLOCK",
    ),
    "sensor_objtype": (
        "a sensor on a {}",
        mujoco.mjtObj,
        "UNKNOWN BODY XBODY JOINT GEOM SITE TENDON ACTUATOR",
    ),
    "sensor_reftype": ("a sensor seen from a {}", mujoco.mjtObj, "UNKNOWN BODY XBODY GEOM SITE"),
}
_FLAGS = {
    "opt.enableflags": ("the flag {}", mujoco.mjtEnableBit, "ENERGY INVDISCRETE"),
    "opt.disableflags": (
        "the flag {} disabled",
        mujoco.mjtDisableBit,
        "CONSTRAINT EQUALITY FRICTIONLOSS LIMIT CONTACT SPRING DAMPER GRAVITY CLAMPCTRL WARMSTART "
        "FILTERPARENT ACTUATION REFSAFE SENSOR MIDPHASE EULERDAMP AUTORESET NATIVECCD ISLAND "
        "MULTICCD",
    ),
}
# What to call a feature, by a part of the name of a field that betrays it.
_FEATURES = {
    "flex": "a flex",
    "efm": "a flex",
    "plastic": "springyield",
    "fluid": "the ellipsoid fluid model",
    "cap": "capstan friction",
    "history": "a delay or a history",
    "plugin": "a plugin",
}
_CALLBACKS = ("passive", "control", "contactfilter")
# What a kernel takes for granted when it calls MuJoCo by address: arguments and members, in order.
_DECLARED = {
    "mj_ray": "m d pnt vec geomgroup flg_static bodyexclude geomid normal",
    "mju_rayGeom": "pos mat size pnt vec geomtype normal",
    "mj_getState": "m d state sig",
    "mj_setState": "m d state sig",
    "mjPreContact": "dist pos normal tangent",
}

# Any other field must have the value that it has in this model, which uses no special feature.
_PLAIN = """
<mujoco>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1"/><site name="post"/>
    <body><joint name="hinge"/><geom name="ball" size="1"/><site name="tip" pos="1 0 0"/></body>
  </worldbody>
  <contact><pair geom1="floor" geom2="ball"/></contact>
  <equality><joint joint1="hinge"/></equality>
  <tendon><spatial><site site="post"/><site site="tip"/></spatial></tendon>
  <actuator><motor joint="hinge"/><general joint="hinge" dyntype="filter"/></actuator>
  <sensor><jointpos joint="hinge"/></sensor>
</mujoco>"""


class UnsupportedError(RefusalError):
    """The compiled back end cannot run a model."""


def refuse(finding: str) -> UnsupportedError:
    return UnsupportedError(f"the compiled back end {finding}", 'use backend="mujoco"')


def is_input(name: str, dtype: np.dtype) -> bool:
    """Whether one kernel can take each row's own values of a field."""
    return name in READ and dtype.kind == "f"


def is_harmless(name: str) -> bool:
    """Whether a kernel is the same whatever a field's values are."""
    return name in _HARMLESS or name.startswith(_HARMLESS_GROUPS)


def check(model: mujoco.MjModel, whose: str = "a model") -> None:
    """Raises `UnsupportedError`, with the feature's name, unless a kernel can be built."""
    check_callbacks()
    _check_size(model)
    if feature := _unlisted_choice(model) or _unlisted_sensor(model) or _unlisted_field(model):
        raise refuse(f"cannot run {whose} with {feature}")


def check_declarations() -> None:
    """Refuses a later MuJoCo in which a call from a kernel could crash."""
    from mujoco.introspect import functions, structs  # Slow to import, and only a compile needs it.

    for name, expected in _DECLARED.items():
        function = functions.FUNCTIONS.get(name)
        parts = function.parameters if function else structs.STRUCTS[name].fields
        if [part.name for part in parts] != expected.split():
            raise refuse(f"does not know {name} as MuJoCo {mujoco.mj_versionString()} declares it")


def check_callbacks() -> None:
    if any(pointers := _callbacks()):
        name = next(name for name, pointer in zip(_CALLBACKS, pointers, strict=True) if pointer)
        raise refuse(f"cannot call the {name} callback, which is set")


@functools.cache
def _callbacks() -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p.from_address(library.address(f"mjcb_{name}")) for name in _CALLBACKS]


def _check_size(model: mujoco.MjModel) -> None:
    for what, (limit, measure) in LIMITS.items():
        if (count := measure(model)) > limit:
            raise refuse(f"takes at most {limit:,} {what}, and this model has {count:,}")
    if not model.nv:
        raise refuse("needs a model with a joint")


def _distinct(model: mujoco.MjModel, name: str) -> set[int]:
    return set(fields.read(model, name).ravel().tolist())


def _unlisted_choice(model: mujoco.MjModel) -> str | None:
    for name, (words, enum, listed) in (_CHOICES | _FLAGS).items():
        values = sorted(_distinct(model, name))
        if name in _FLAGS:
            values = [1 << bit for bit in range(31) if values[0] >> bit & 1]
        for value in values:
            if (choice := enum(value).name.partition("_")[2]) not in listed.split():
                return words.format(
                    "body (adhesion)" if choice == "BODY" else choice.lower() or value
                )
    return None


def _unlisted_sensor(model: mujoco.MjModel) -> str | None:
    kind, objects = mujoco.mjtSensor, mujoco.mjtObj
    for sensor, (reported, reduction, slots) in enumerate(model.sensor_intprm.tolist()):
        own = int(model.sensor_type[sensor])
        if own == int(kind.mjSENS_RANGEFINDER) and reported != 1:
            return "a rangefinder that reports more than the distance"
        if own == int(kind.mjSENS_CONTACT):
            if model.sensor_objtype[sensor] == int(objects.mjOBJ_SITE):
                return "a contact sensor on a site"
            if slots != 1 or reported >> int(mujoco.mjtConDataField.mjCONDATA_LINVEL):
                return "a contact sensor that reports several contacts, or velocities"
            if reduction > 3 or (reduction == 0 and reported != 1):
                return 'a contact sensor that reports more than "found" with reduce="none"'
        if own == int(kind.mjSENS_TOUCH) and model.site_dataid[model.sensor_objid[sensor]] >= 0:
            return "a touch sensor whose site is a mesh"
    return None


def _unlisted_field(model: mujoco.MjModel) -> str | None:
    for name, plain in _plain_values().items():
        if not _distinct(model, name) <= plain:
            feature = next((words for key, words in _FEATURES.items() if key in name), None)
            return f"{feature} ({name})" if feature else f"{name} set"
    return None


@functools.cache
def _plain_values() -> dict[str, set[int]]:
    plain = mujoco.MjModel.from_xml_string(_PLAIN)
    others = (name for name in fields.small() - READ - _FOR_MUJOCO if not is_harmless(name))
    return {name: _distinct(plain, name) for name in sorted(others)}
