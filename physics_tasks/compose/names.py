"""What a name stands for in a compiled scene. Each answer is worked out once a model."""

import fnmatch
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.errors import unknown
from physics_tasks.physics.axes import element_names
from physics_tasks.physics.model import HOME, Model, per_model

Each: TypeAlias = float | Mapping[str, float]  # For all elements, or by patterns of their names.
Patterns: TypeAlias = tuple[tuple[str, float], ...]  # The same, in a form that cannot change.

SEPARATOR = "/"  # Between an entity's name and that of each of its elements.
FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("FREE", "BALL", "SLIDE", "HINGE")
)

_FRAMES = (("xbody", "nbody", ""), ("site", "nsite", "site_"), ("geom", "ngeom", "geom_"))
WIDTHS = {FREE: (7, 6), BALL: (4, 3), SLIDE: (1, 1), HINGE: (1, 1)}  # In qpos and in qvel.


class Frame(NamedTuple):
    """A body, site or geom, the data fields that hold its pose, its body and that one's root."""

    kind: str
    id: int
    position: str
    orientation: str
    body: int
    root: int


def _under(names: list[str], entity: str) -> list[int]:
    return [i for i, name in enumerate(names) if name.startswith(entity + SEPARATOR)]


def _fitting(names: list[str], pattern: str) -> list[int]:
    return [i for i, name in enumerate(names) if name and fnmatch.fnmatchcase(name, pattern)]


def with_entities(names: list[str]) -> list[str]:
    """The names of some elements, after those of their entities."""
    return [*(name.rpartition(SEPARATOR)[0] for name in names), *names]


@per_model
def frame(model: Model, name: str) -> Frame:
    """The body, site or geom of this name, in that order, or else an entity's first one."""
    tables = [(kind, element_names(model.ptr, size), field) for kind, size, field in _FRAMES]
    found = [(kind, names.index(name), field) for kind, names, field in tables if name in names]
    found += [(kind, i, field) for kind, names, field in tables for i in _under(names, name)]
    if not (name and found):
        known = with_entities([name for _, names, _ in tables for name in names])
        raise ValueError(unknown("entity, body, site or geom", name, known))
    kind, index, field = found[0]
    body = int(getattr(model.ptr, f"{field}bodyid")[index]) if field else index
    return Frame(
        kind, index, f"{field}xpos", f"{field}xmat", body, int(model.ptr.body_rootid[body])
    )


@per_model
def joints(model: Model, *wanted: str) -> list[int]:
    """The joints named, and all but the free ones of each entity or pattern, or of the model."""
    names, kinds = element_names(model.ptr, "njnt"), model.ptr.jnt_type
    if not wanted:
        return np.flatnonzero(kinds != FREE).tolist()
    found = []
    for name in wanted:
        own = [i for i in _under(names, name) if kinds[i] != FREE]
        if name and name in names:
            own = [names.index(name)]
        own = own or [i for i in _fitting(names, name) if kinds[i] != FREE]
        if not own:
            jointed = [other for other, kind in zip(names, kinds, strict=True) if kind != FREE]
            known = [*with_entities(jointed), *names]
            raise ValueError(unknown("joint or jointed entity", name, known))
        found += own
    return found


@per_model
def addresses(model: Model, *wanted: str) -> tuple[np.ndarray, np.ndarray]:
    """Where those joints lie in `qpos` and in `qvel`."""
    raw, positions, velocities = model.ptr, list[int](), list[int]()
    for joint in joints(model, *wanted):
        nq, nv = WIDTHS[raw.jnt_type[joint]]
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


def entity_of(name: str) -> str:
    """The start of an element's name, with the separator. It is empty for one of the arena."""
    return name[: name.find(SEPARATOR) + 1]


def matches(name: str, pattern: str) -> bool:
    """Whether a name, with its entity's or without, fits a pattern that may hold * and ?."""
    own = name.removeprefix(entity_of(name))
    return any(one == pattern or fnmatch.fnmatchcase(one, pattern) for one in (name, own))


def frozen(what: str, given: Each | None) -> Patterns:
    """A setting for each element, which `what` is the name of. None sets it for none."""
    pairs = given.items() if isinstance(given, Mapping) else [] if given is None else [("*", given)]
    if not all(isinstance(value, numbers.Real) and math.isfinite(value) for _, value in pairs):
        raise ValueError(f"{what} takes a number, or a mapping of names to numbers, got {given!r}")
    return tuple((pattern, float(value)) for pattern, value in pairs)


def spread(what: str, given: Patterns, labels: Sequence[Sequence[str]]) -> np.ndarray:
    """A number for each element, by the names that it goes by, or NaN. Later patterns win."""
    values = np.full(len(labels), np.nan)
    for pattern, value in given:
        found = [any(matches(name, pattern) for name in names) for names in labels]
        if not any(found):
            known = [name for names in labels for name in names]
            raise ValueError(f"in {what}, {unknown('name', pattern, known)}")
        values[found] = value
    return values


@per_model
def simple_joints(model: Model, *wanted: str) -> np.ndarray:
    """As `joints`, for what takes only hinges and slides."""
    chosen = np.array(joints(model, *wanted), int)
    for joint in chosen[np.isin(model.ptr.jnt_type[chosen], (FREE, BALL))]:
        name = model.id2name(joint, "joint")
        raise ValueError(f"{name!r} is a free or ball joint: name only hinges and slides here")
    return chosen


@per_model
def root(model: Model, part: str) -> tuple[slice, slice]:
    """Where the free joint that carries a part lies in `qpos` and in `qvel`."""
    raw = model.ptr
    joint = raw.body_jntadr[frame(model, part).root]
    if joint < 0 or raw.jnt_type[joint] != FREE:
        raise ValueError(f"{part!r} has no free joint: attach its model with free=True")
    position, velocity = int(raw.jnt_qposadr[joint]), int(raw.jnt_dofadr[joint])
    return slice(position, position + 7), slice(velocity, velocity + 6)


@per_model
def keyframe(model: Model, name: str, entity: str = "") -> int:
    """A keyframe's number. That of an entity, as from `entity_of`, may go by its own name."""
    keys = element_names(model.ptr, "nkey")
    for candidate in (entity + name, name):
        if name and candidate in keys:
            return keys.index(candidate)
    raise ValueError(unknown("keyframe", name, keys))


@per_model
def _pose_keys(model: Model, around: str | None, chosen: tuple[int, ...]) -> np.ndarray:
    """The keyframe that has each joint's position, or -1 for `qpos0`."""
    known = element_names(model.ptr, "nkey")
    entities = [entity_of(model.id2name(joint, "joint")) for joint in chosen]
    if around is None:
        return np.array([known.index(e + HOME) if e + HOME in known else -1 for e in entities], int)
    return np.array([keyframe(model, around, entity) for entity in entities], int)


def pose(model: Model, around: str | None, chosen: np.ndarray) -> Array:
    """The positions of hinges and slides in a keyframe.

    None stands for each entity's own "home", and for `qpos0` in one that has none.
    """
    keys, places = _pose_keys(model, around, tuple(chosen.tolist())), model.jnt_qposadr[chosen]
    if (no_key := keys < 0).all():
        return model.qpos0[..., places]
    keyed = model.key_qpos[..., keys, places]
    return np.where(no_key, model.qpos0[..., places], keyed) if no_key.any() else keyed
