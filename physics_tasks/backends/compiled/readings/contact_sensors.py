"""The `<contact>` sensor."""

from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.backends.compiled import spatial
from physics_tasks.backends.compiled.collision import pairs
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.collision.points import ABSENT
from physics_tasks.backends.compiled.collision.shapes import Point
from physics_tasks.backends.compiled.constraints.contacts import contact_frame
from physics_tasks.backends.compiled.model import Model
from physics_tasks.backends.compiled.readings.reactions import ContactForces
from physics_tasks.backends.compiled.smooth.attachments import BODY, GEOM, XBODY
from physics_tasks.backends.compiled.spatial import TINY
from physics_tasks.jit.control import Variable, when
from physics_tasks.jit.functions import maximum, where
from physics_tasks.jit.memory import IntTable, Reals, Table, Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import choose, cross, dot, norm

_LARGEST_FORCE, _NET_FORCE = 2, 3  # Values of `reduce`.
_PARTS = ("FOUND", "FORCE", "TORQUE", "DIST", "POS", "NORMAL", "TANGENT")
_SIZES = (1, 3, 3, 1, 3, 3, 3)


def _matching(model: Model, kind: int, index: int) -> IntTable:
    """For each geom, whether it belongs to a sensor's geom, body or subtree, or it names none."""
    bodies = model.geom_bodyid
    if kind == XBODY:
        below = np.arange(model.nbody) == index
        for body in range(index + 1, model.nbody):
            below[body] = below[model.body_parentid[body]]
        return IntTable(below[bodies])
    owners = {GEOM: np.arange(len(bodies)), BODY: bodies}.get(kind, np.full_like(bodies, index))
    return IntTable(owners == index)


def _matches(
    model: Model, sensor: int, collision: Collision
) -> Iterator[tuple[Int, Int, Point, Real]]:
    """A loop over a sensor's points, each with -1 if it names their geoms the other way round."""
    own = _matching(model, model.sensor_objtype[sensor], model.sensor_objid[sensor])
    other = _matching(model, model.sensor_reftype[sensor], model.sensor_refid[sensor])
    for index, pair, point in collision.points:
        first, second = (geoms[pair] for geoms in collision.geoms)
        in_order = (own[first] & other[second]) > 0
        with when(in_order | ((own[second] & other[first]) > 0)):
            yield index, pair, point, where(in_order, 1, -1)


def contact(
    model: Model, sensor: int, collision: Collision, forces: ContactForces | None
) -> Vector:
    """The one slot of a `<contact>` sensor."""
    reported, reduction, _ = model.sensor_intprm[sensor]
    count = Variable(Real.of(0))
    for _, _, point, _ in _matches(model, sensor, collision):
        count.value += where(point.distance < ABSENT, 1, 0)
    if forces and reduction == _NET_FORCE:
        values = _net(_matches(model, sensor, collision), forces, count.value > 0)
    else:
        values = _chosen(model, sensor, collision, forces)
    bits = [int(getattr(mujoco.mjtConDataField, f"mjCONDATA_{part}")) for part in _PARTS]
    wanted = np.repeat([reported >> bit & 1 == 1 for bit in bits], _SIZES)
    return vector(count.value, *values)[wanted]


def _net(
    matches: Iterator[tuple[Int, Int, Point, Real]], forces: ContactForces, found: Mask
) -> Vector:
    """One contact with the effect of all, in the world's axes, at their mean position by force."""
    (sums := Reals(10)).write(zeros(10))
    for index, _, point, sign in matches:
        local, axes = forces[index], contact_frame(point).T
        size, force, torque = norm(local[:3]), axes @ local[:3], axes @ local[3:]
        wrench = spatial.force_at(point.position, force, torque) * sign
        terms = vector(*wrench, *point.position * size, size)
        sums.write(sums.read(10) + choose(point.distance < ABSENT, terms, zeros(10)))
    torque, force, moment, (size,) = np.split(sums.read(10), [3, 6, 9])
    centre, unit = moment * (1 / maximum(size, TINY)), where(found, 1, 0)
    return vector(*force, *torque - cross(centre, force), 0, *centre, unit, 0, 0, 0, unit, 0)


def _chosen(
    model: Model, sensor: int, collision: Collision, forces: ContactForces | None
) -> Vector:
    """The nearest contact, or the strongest. Of several that tie, MuJoCo takes its first."""
    order = pairs.places_in_contacts(model.mj_model, np.array(collision.pairs))
    (kept := Reals(16)).write(zeros(16))
    best, first = Variable(Real.of(ABSENT)), Variable(Real.of(0))
    for index, pair, point, sign in _matches(model, sensor, collision):
        local, rank = forces[index] if forces else zeros(6), point.distance
        if model.sensor_intprm[sensor, 1] == _LARGEST_FORCE:
            rank = -dot(local[:3], local[:3])
        place = Table(vector(*order))[pair]
        ahead = (rank < best.value) | (rank.equals(best.value) & (place < first.value))
        wins = (point.distance < ABSENT) & ahead
        turned, axes = local * vector(1, 1, sign, 1, 1, sign), contact_frame(point)[:2] * sign
        values = vector(*turned, point.distance, *point.position, *axes.ravel())
        kept.write(choose(wins, values, kept.read(16)))
        best.value, first.value = where(wins, rank, best.value), where(wins, place, first.value)
    return kept.read(16)
