"""Edits to the spec of a model that joins a scene."""

import functools
import itertools
import math
import zlib
from collections.abc import Mapping
from pathlib import PureWindowsPath

import mujoco

from physics_tasks.compose import names
from physics_tasks.models import files

# The elements that must have names, so that each can be told by its entity's prefix.
_NAMED = {"bodies": "body", "joints": "joint", "geoms": "geom", "actuators": "actuator"}


def own_copy(source: files.Source, template_args: Mapping[str, object] | None) -> mujoco.MjSpec:
    """A new spec, whose masses and assets stay as they are in any scene."""
    spec = files.load_spec(source, template_args)
    if spec.assets:
        _tag_assets(spec)
    if spec.compiler.settotalmass > 0:
        _fix_masses(spec)
    # A URDF turns these on, and they would remove the entities' markers and fixed bodies.
    spec.compiler.discardvisual = spec.compiler.fusestatic = False
    return spec


def _tag_assets(spec: mujoco.MjSpec) -> None:
    """Starts the name of each file that it holds in memory with a checksum of them all.

    MuJoCo matches such a file by its last name alone, and before it looks on disk. Another model's
    "base.stl" would otherwise become this one's.
    """
    assets = dict(spec.assets)
    checksum = functools.reduce(lambda crc, name: zlib.crc32(assets[name], crc), sorted(assets), 0)
    held = {
        PureWindowsPath(path).name.lower() for path in assets
    }  # It splits at a slash or a backslash.

    def tagged(path: str) -> str:
        name = PureWindowsPath(path).name
        return f"{path.removesuffix(name)}{checksum:08x}-{name}" if name.lower() in held else path

    for element in (*spec.meshes, *spec.hfields, *spec.skins, *spec.textures):
        element.name = element.name or PureWindowsPath(element.file).stem  # As MuJoCo would.
        element.file = tagged(element.file)
    for texture in spec.textures:
        texture.cubefiles = [tagged(path) for path in texture.cubefiles]
    spec.assets.clear()  # Setting them only adds to them.
    spec.assets = {tagged(path): content for path, content in assets.items()}


def _fix_masses(spec: mujoco.MjSpec) -> None:
    """`settotalmass` would be lost from an entity, and in an arena would scale the entities."""
    model = spec.compile()
    for body in spec.bodies[1:]:
        body.explicitinertial, body.fullinertia = True, [math.nan, 0, 0, 0, 0, 0]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        for field in ("mass", "inertia", "ipos", "iquat"):
            setattr(body, field, getattr(model, f"body_{field}")[body.id])
    spec.compiler.settotalmass = -1
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO


def exclude_each_other(spec: mujoco.MjSpec) -> None:
    """Keeps a model's bodies from touching each other."""
    known = {frozenset((one.bodyname1, one.bodyname2)) for one in spec.excludes}
    for first, second in itertools.combinations(_solid(spec.bodies[1:]), 2):
        if frozenset((first, second)) not in known:
            spec.add_exclude(bodyname1=first, bodyname2=second)
    _drop_pairs(spec, spec.bodies[1:])


def exclude_from_descendants(spec: mujoco.MjSpec, body: mujoco.MjsBody) -> None:
    """Keeps a body from touching those that hang from it."""
    descendants = body.find_all("body")
    for first, second in itertools.product(_solid([body]), _solid(descendants)):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    _drop_pairs(spec, [body, *descendants])


def _solid(bodies: list[mujoco.MjsBody]) -> list[str]:
    return [body.name for body in bodies if any(g.contype or g.conaffinity for g in body.geoms)]


def _drop_pairs(spec: mujoco.MjSpec, bodies: list[mujoco.MjsBody]) -> None:
    """A `<pair>` of geoms collides even if its bodies are excluded."""
    geoms = {geom.name for body in bodies for geom in body.geoms}
    for pair in spec.pairs:
        if {pair.geomname1, pair.geomname2} <= geoms:
            spec.delete(pair)


def has_floor(spec: mujoco.MjSpec) -> bool:
    """Whether the world has a plane that things collide with."""
    planes = (geom for geom in spec.worldbody.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE)
    return any(plane.contype or plane.conaffinity for plane in planes)


def name_everything(spec: mujoco.MjSpec) -> None:
    """Gives a name such as "geom3" to each element that needs one."""
    for plural, kind in _NAMED.items():
        elements = getattr(spec, plural)
        taken = {element.name for element in elements}
        for index, element in enumerate(elements):
            if not element.name:
                name = f"{kind}{index}"
                while name in taken:
                    name += "_"
                element.name = name


def add_motors(spec: mujoco.MjSpec, joints: list[str], strength: names.Each) -> None:
    """As `Scene.add_motors`, for those of some joints that have no actuator."""
    driven = {actuator.target for actuator in spec.actuators}
    if not (idle := [joint for joint in joints if joint not in driven]):
        raise ValueError("every hinge and slide of that entity has an actuator already")
    limits = names.spread("strength", names.frozen("strength", strength), [[one] for one in idle])
    if (limits <= 0).any():
        raise ValueError(f"strength must be above 0, got {strength!r}")
    for joint, limit in zip(idle, limits.tolist(), strict=True):
        if limit > 0:
            motor = spec.add_actuator(name=joint, target=joint, ctrlrange=(-limit, limit))
            motor.trntype = mujoco.mjtTrn.mjTRN_JOINT
