"""The sensors for which MuJoCo casts rays: the rangefinder and the touch sensor."""

import numpy as np

from physics_tasks.backends.compiled.collision import mujoco_calls
from physics_tasks.backends.compiled.collision.driver import Collision
from physics_tasks.backends.compiled.readings.reactions import ContactForces
from physics_tasks.backends.compiled.smooth.attachments import GEOM, SITE
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.spatial import Frame
from physics_tasks.jit.control import lanes, loop, when
from physics_tasks.jit.functions import where
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import IntTable, Reals, Vector, VectorTable, vector, zeros
from physics_tasks.jit.values import Int, Mask
from physics_tasks.jit.vectors import choose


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
    if not len(geoms := np.arange(len(model.geom_type))):
        return vector(*[-1] * len(sites))
    obstacles, rays = _Frames(bodies, GEOM, geoms), _Frames(bodies, SITE, sites)
    for index in lanes(healthy):
        lane = mujoco_calls.Lane(job, index)
        for geom in loop(len(geoms)):
            lane.place(geom, obstacles[geom])
        for sensor in loop(len(sites)):
            ray, body = rays[sensor], IntTable(model.site_bodyid[sites])[sensor]
            readings.set_lane(sensor, index, lane.ray(ray.position, ray.rotation[:, 2], body))
    return readings.read(len(sites))


def pressures(
    job: Job, bodies: Kinematics, sites: np.ndarray, collision: Collision, forces: ContactForces
) -> Vector:
    """The sum of the normal forces on each site's body whose lines pass through that site."""
    model, readings, zones = bodies.model, Reals(len(sites)), _Frames(bodies, SITE, sites)
    readings.write(zeros(len(sites)))
    sizes, owners = VectorTable(model.site_size[sites]), IntTable(model.geom_bodyid)
    for index, pair, contact in collision.points:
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
