"""Contacts between named parts, through sensors: a batch keeps no list of contacts."""

import itertools
from collections.abc import Iterable

import mujoco

from physics_tasks.arrays import Array
from physics_tasks.compose.names import SEPARATOR, with_entities
from physics_tasks.compose.term import term
from physics_tasks.errors import unknown
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics

_OBJECT = mujoco.mjtObj
_Piece = tuple[mujoco.mjtObj, str]

# A sensor's `intprm`: a mask of what it reports, how it reduces many contacts, and their number.
_NET_FORCE = 3
_REPORTS = {
    "count": [1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1],
    "force": [1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), _NET_FORCE, 1],
}


def _pieces(spec: mujoco.MjSpec, part: str) -> list[_Piece]:
    """A part as things that a sensor can match: a body, a geom, or an entity's trees and geoms."""
    if part and spec.body(part):
        return [(_OBJECT.mjOBJ_BODY, part)]
    if part and spec.geom(part):
        return [(_OBJECT.mjOBJ_GEOM, part)]
    pieces = [
        (kind, element.name)
        for kind, elements in ((_OBJECT.mjOBJ_XBODY, spec.bodies), (_OBJECT.mjOBJ_GEOM, spec.geoms))
        for element in elements
        if element.name.startswith(part + SEPARATOR)
        and not element.parent.name.startswith(part + SEPARATOR)
    ]
    if not pieces:
        names = [element.name for element in (*spec.bodies, *spec.geoms)]
        raise ValueError(unknown("entity, body or geom", part, with_entities(names)))
    return pieces


def add_sensors(spec: mujoco.MjSpec, report: str, part: str, other: str | None) -> tuple[str, ...]:
    """Adds sensors of the "count" or the "force" of two parts' contacts, and returns the names."""
    pairs = itertools.product(_pieces(spec, part), _others(spec, other))
    return _add(spec, f"contact {report} of {part} and {other or 'anything'}", report, pairs)


def add_inner_forces(spec: mujoco.MjSpec, part: str, other: str | None) -> tuple[str, ...]:
    """Adds sensors of the contacts within a tree, which those of "force" count from one side."""
    others = _others(spec, other)
    trees = [
        (kind, name)
        for kind, name in _pieces(spec, part)
        if kind == _OBJECT.mjOBJ_XBODY and spec.body(name).bodies
    ]
    pairs = [(tree, tree) for tree in trees if other is None or tree in others]
    return _add(spec, f"contact force within {part}", "force", pairs)


def _others(spec: mujoco.MjSpec, other: str | None) -> list[_Piece]:
    return [(_OBJECT.mjOBJ_UNKNOWN, "")] if other is None else _pieces(spec, other)


def _add(
    spec: mujoco.MjSpec, title: str, report: str, pairs: Iterable[tuple[_Piece, _Piece]]
) -> tuple[str, ...]:
    names: list[str] = []
    for (kind, name), (other_kind, other_name) in pairs:
        names.append(f"{title} {len(names)}")
        if not spec.sensor(names[-1]):
            spec.add_sensor(  # It reports the force on the second of its two parts.
                name=names[-1],
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=other_kind,
                objname=other_name,
                reftype=kind,
                refname=name,
                intprm=_REPORTS[report],
            )
    return tuple(names)


@per_model
def _places(model: Model, sensors: tuple[str, ...]) -> list[slice]:
    """Where each sensor's reading lies in `sensordata`."""
    ids = [mujoco.mj_name2id(model.ptr, _OBJECT.mjOBJ_SENSOR, name) for name in sensors]
    if min(ids) < 0:
        raise ValueError(
            f"this physics has no sensor {sensors[0]!r}: call the scene's touching() and "
            "contact_force() before its compile()"
        )
    if model.ptr.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_SENSOR):
        raise ValueError(
            f"the sensor {sensors[0]!r} would read 0, since a model of this scene disables all "
            "sensors: remove that <flag>, or overrule it with Scene(arena, disableflags=...)"
        )
    starts, sizes = model.ptr.sensor_adr[ids].tolist(), model.ptr.sensor_dim[ids].tolist()
    return [slice(start, start + size) for start, size in zip(starts, sizes, strict=True)]


def _summed(physics: Physics, sensors: tuple[str, ...]) -> Array:
    first, *rest = (
        physics.data.sensordata[..., place] for place in _places(physics.model, sensors)
    )
    return sum(rest, first)


@term
def any_found(physics: Physics, sensors: tuple[str, ...]) -> Array:
    """Whether any of these "count" sensors finds a contact."""
    return _summed(physics, sensors)[..., 0] > 0


@term
def net_force(physics: Physics, sensors: tuple[str, ...]) -> Array:
    """The sum of these "force" sensors."""
    return _summed(physics, sensors)
