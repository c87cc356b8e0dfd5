"""The sensors that read contacts, and the rangefinder."""

import mujoco
import numpy as np

from physics_tasks.backends.compiled import mujoco_calls, spatial
from physics_tasks.backends.compiled.collision import ABSENT, Collision
from physics_tasks.backends.compiled.contacts import contact_frame
from physics_tasks.backends.compiled.job import Job
from physics_tasks.backends.compiled.kinematics import BODY, GEOM, SITE, XBODY, Kinematics
from physics_tasks.backends.compiled.model import Model
from physics_tasks.backends.compiled.reactions import ContactForces
from physics_tasks.backends.compiled.spatial import TINY, Frame, choose, cross, dot, joined
from physics_tasks.jit.control import lanes, loop, when
from physics_tasks.jit.functions import maximum, where
from physics_tasks.jit.memory import IntTable, Reals, Vector, VectorTable, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real

_LARGEST_FORCE, _NET_FORCE = 2, 3  # Values of `reduce`.
_PARTS = ("FOUND", "FORCE", "TORQUE", "DIST", "POS", "NORMAL", "TANGENT")
_SIZES = (1, 3, 3, 1, 3, 3, 3)


class _Frames:
    """The frames of some geoms or sites, to look up at run time."""

    def __init__(self, bodies: Kinematics, kind: int, indices: np.ndarray) -> None:
        frames = [bodies.world(kind, index) for index in indices]
        self._tables = [VectorTable(column) for column in zip(*frames, strict=True)]

    def __getitem__(self, index: Int) -> Frame:
        return Frame(*(table[index] for table in self._tables))


def ranges(job: Job, bodies: Kinematics, sites: np.ndarray, healthy: Mask) -> Vector:
    """The distance along each site's z axis to the nearest geom of another body, or -1."""
    model, readings = bodies.model, Reals(len(sites))
    geoms = np.arange(len(model.geom_type))
    obstacles, rays = _Frames(bodies, GEOM, geoms), _Frames(bodies, SITE, sites)
    for index in lanes(healthy):
        lane = mujoco_calls.Lane(job, index)
        for geom in loop(len(geoms)):
            lane.place(geom, obstacles[geom])
        for sensor in loop(len(sites)):
            ray, body = rays[sensor], IntTable(model.site_bodyid[sites])[sensor]
            readings.set_lane(sensor, index, lane.ray(ray.position, ray.rotation[:, 2], body))
    return readings.read(len(sites))


def touch(
    job: Job, bodies: Kinematics, sites: np.ndarray, collision: Collision, forces: ContactForces
) -> Vector:
    """The sum of the normal forces on each site's body whose lines pass through that site."""
    model, readings, zones = bodies.model, Reals(len(sites)), _Frames(bodies, SITE, sites)
    readings.write(zeros(len(sites)))
    sizes, owners = VectorTable(model.site_size[sites]), IntTable(model.geom_bodyid)
    for index, pair, contact in collision.touches:
        push, (first, second) = forces[index][0], (owners[g[pair]] for g in collision.geoms)
        for sensor in loop(len(sites)):
            body = IntTable(model.site_bodyid[sites])[sensor]
            with when(body.equals(first) | body.equals(second)):
                zone = zones[sensor], sizes[sensor], IntTable(model.site_type[sites])[sensor]
                outwards = choose(body.equals(second), -contact.normal, contact.normal)
                for lane in lanes(push > 0):
                    hit = mujoco_calls.ray_to_shape(job, lane, *zone, contact.position, outwards)
                    total = readings[sensor] + where(hit >= 0, push, 0)
                    readings.set_lane(sensor, lane, total.at(lane))
    return readings.read(len(sites))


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


def contact(
    model: Model, sensor: int, collision: Collision, forces: ContactForces | None
) -> Vector:
    """One slot of a `<contact>` sensor: the nearest match, the strongest, or their sum."""
    reported, reduction, _ = model.sensor_intprm[sensor]
    own = _matching(model, model.sensor_objtype[sensor], model.sensor_objid[sensor])
    other = _matching(model, model.sensor_reftype[sensor], model.sensor_refid[sensor])
    count, rank, kept = Reals(1), Reals(1), Reals(16)
    count[0], rank[0] = 0, 0 if reduction == _NET_FORCE else ABSENT
    kept.write(zeros(16))
    for index, pair, found in collision.touches:
        first, second = (geoms[pair] for geoms in collision.geoms)
        in_order = (own[first] & other[second]) > 0
        with when(in_order | ((own[second] & other[first]) > 0)):
            present, sign = found.distance < ABSENT, where(in_order, 1, -1)
            count[0] += where(present, 1, 0)
            local, axes = forces[index] if forces else zeros(6), contact_frame(found)
            if reduction == _NET_FORCE:  # Sums of forces, of torques, and of positions by weight.
                size = spatial.norm(local[:3])
                force, torque = (axes.T @ part * sign for part in (local[:3], local[3:]))
                torque = torque + cross(found.position, force)
                terms = joined(force, torque, zeros(1), found.position * size)
                kept.write(kept.read(10) + choose(present, terms, zeros(10)))
                rank[0] += where(present, size, 0)
            else:
                place = (
                    -dot(local[:3], local[:3]) if reduction == _LARGEST_FORCE else found.distance
                )
                wins = present & (place < rank[0])
                turned = local * vector(1, 1, sign, 1, 1, sign)
                values = vector(*turned, found.distance, *found.position, *(axes[:2] * sign).flat)
                kept.write(choose(wins, values, kept.read(16)))
                rank[0] = where(wins, place, rank[0])
    values = kept.read(16)
    if reduction == _NET_FORCE:
        values[7:10] *= 1 / maximum(rank[0], TINY)
        values[3:6] -= cross(values[7:10], values[:3])
        values[10] = values[14] = where(count[0] > 0, 1, 0)
    bits = [int(getattr(mujoco.mjtConDataField, f"mjCONDATA_{part}")) for part in _PARTS]
    return vector(count[0], *values)[np.repeat([reported >> bit & 1 == 1 for bit in bits], _SIZES)]


def count(collision: Collision) -> Real:
    """`ncon`."""
    total = Reals(1)
    total[0] = 0
    for _, _, found in collision.touches:
        total[0] += where(found.distance < ABSENT, 1, 0)
    return total[0]
