"""What a name stands for in a compiled scene. Each answer is worked out once a model."""

from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.physics.axes import element_names
from physics_tasks.physics.model import Model, per_model

SEPARATOR = "/"  # Between an entity's name and that of each of its elements.
FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("FREE", "BALL", "SLIDE", "HINGE")
)

_FRAMES = (("xbody", "nbody", ""), ("site", "nsite", "site_"), ("geom", "ngeom", "geom_"))
_WIDTHS = {FREE: (7, 6), BALL: (4, 3), SLIDE: (1, 1), HINGE: (1, 1)}  # In qpos and in qvel.


class Frame(NamedTuple):
    """A body, site or geom, and the data fields that hold its pose."""

    kind: str
    id: int
    position: str
    orientation: str


def _under(names: list[str], entity: str) -> list[int]:
    return [i for i, name in enumerate(names) if name.startswith(entity + SEPARATOR)]


def with_entities(names: list[str]) -> list[str]:
    """The names of some elements, after those of their entities."""
    return [*(name.rpartition(SEPARATOR)[0] for name in names), *names]


@per_model
def frame(model: Model, name: str) -> Frame:
    """The body, site or geom of this name, in that order, or else an entity's first one."""
    tables = [(kind, element_names(model.ptr, size), field) for kind, size, field in _FRAMES]
    matches = [(kind, names.index(name), field) for kind, names, field in tables if name in names]
    matches += [(kind, i, field) for kind, names, field in tables for i in _under(names, name)]
    if not (name and matches):
        known = with_entities([name for _, names, _ in tables for name in names])
        raise ValueError(unknown("entity, body, site or geom", name, known))
    kind, index, field = matches[0]
    return Frame(kind, index, f"{field}xpos", f"{field}xmat")


@per_model
def joints(model: Model, *wanted: str) -> list[int]:
    """The joints named, and all but the free ones of each entity named, or of the whole model."""
    names, kinds = element_names(model.ptr, "njnt"), model.ptr.jnt_type
    if not wanted:
        return np.flatnonzero(kinds != FREE).tolist()
    found = []
    for name in wanted:
        matches = [i for i in _under(names, name) if kinds[i] != FREE]
        if name and name in names:
            matches = [names.index(name)]
        if not matches:
            jointed = [other for other, kind in zip(names, kinds, strict=True) if kind != FREE]
            known = [*with_entities(jointed), *names]
            raise ValueError(unknown("joint or jointed entity", name, known))
        found += matches
    return found


@per_model
def addresses(model: Model, *wanted: str) -> tuple[np.ndarray, np.ndarray]:
    """Where those joints lie in `qpos` and in `qvel`."""
    raw, positions, velocities = model.ptr, list[int](), list[int]()
    for joint in joints(model, *wanted):
        nq, nv = _WIDTHS[raw.jnt_type[joint]]
        positions += range(raw.jnt_qposadr[joint], raw.jnt_qposadr[joint] + nq)
        velocities += range(raw.jnt_dofadr[joint], raw.jnt_dofadr[joint] + nv)
    return np.array(positions, int), np.array(velocities, int)


@per_model
def controls(model: Model, entity: str | None) -> np.ndarray:
    """Where an entity's controls lie in `ctrl`. None stands for all of them."""
    raw, names = model.ptr, element_names(model.ptr, "nactuator")
    if entity is None:
        return np.arange(raw.nu)
    if not (actuators := _under(names, entity)):
        known = [name.rpartition(SEPARATOR)[0] for name in names]
        raise ValueError(unknown("actuated entity", entity, known))
    return np.concatenate(
        [raw.actuator_ctrladr[i] + np.arange(raw.actuator_ctrlnum[i]) for i in actuators]
    )


@per_model
def geoms(model: Model, part: str) -> np.ndarray:
    """A mask of the geoms that make up a body, a geom or an entity."""
    raw = model.ptr
    bodies, names = element_names(raw, "nbody"), element_names(raw, "ngeom")
    if part and part in bodies:
        return raw.geom_bodyid == bodies.index(part)
    chosen = [names.index(part)] if part and part in names else _under(names, part)
    if not chosen:
        raise ValueError(unknown("entity, body or geom", part, with_entities(bodies + names)))
    return np.isin(np.arange(raw.ngeom), chosen)
