"""Calls MuJoCo's own functions from a kernel, for one lane at a time."""

from collections.abc import Iterator

import mujoco

from physics_tasks.backends.compiled.collision.shapes import POINT_SIZE, Point
from physics_tasks.backends.compiled.spatial import Frame
from physics_tasks.jit.control import loop, when
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Doubles, Ints, Vector, call
from physics_tasks.jit.values import Int, Real


def _in_memory(values: Vector, lane: Int) -> Doubles:
    array = Doubles(values.size)
    array.write(value.at(lane) for value in values.ravel().tolist())
    return array


class Lane:
    """One lane, as MuJoCo sees it: its row's model, and this thread's scratch `MjData`."""

    def __init__(self, job: Job, lane: Int) -> None:
        self._job, self._lane = job, lane
        # Unless rows have whole models, the thread's copy of the struct points at a row's fields.
        row, struct, own = job.lane_rows[lane], job["model"], Ints(job["redirections"])
        for index in loop(job["redirection count"]):
            entry = own + 3 * index
            Ints(struct + entry[0])[0] = entry[1] + row * entry[2]
        chosen = Ints(1)
        chosen[0] = struct
        with when(job["models"] > 0):
            chosen[0] = Ints(job["models"])[row]
        self._model = chosen[0]

    def place(self, geom: Int, frame: Frame) -> None:
        """Sets a geom's pose."""
        for name, values in zip(("geom_xpos", "geom_xmat"), frame, strict=True):
            field = Doubles(self._job[name + " of data"]) + geom * values.size
            field.write(value.at(self._lane) for value in values.ravel().tolist())

    def collide(
        self, kinds: tuple[Int, Int], geoms: tuple[Int, Int], margin: Real
    ) -> Iterator[tuple[Int, Point]]:
        """A loop over the contacts of two geoms that have been placed."""
        job, found = self._job, Doubles(POINT_SIZE * mujoco.mjMAXCONPAIR)
        function = Ints(job["mjCOLLISIONFUNC"])[kinds[0] * mujoco.mjtGeom.mjNGEOMTYPES + kinds[1]]
        count = call(function, Int, self._model, job["data"], found, *geoms, margin.at(self._lane))
        for index in loop(count):
            yield index, Point.read(found + index * POINT_SIZE)

    def ray(self, start: Vector, direction: Vector, ignored_body: Int) -> Real:
        """The distance to the nearest geom, or -1. They must all have been placed."""
        job, points = self._job, [_in_memory(part, self._lane) for part in (start, direction)]
        options = 0, 1, ignored_body, Doubles(1), 0  # All groups, static geoms too, no normal.
        return call(job["mj_ray"], Real, self._model, job["data"], *points, *options)


def ray_to_shape(
    job: Job, lane: Int, frame: Frame, size: Vector, kind: Int, start: Vector, direction: Vector
) -> Real:
    """The distance along a ray to a primitive shape, or -1."""
    arrays = (_in_memory(part, lane) for part in (*frame, size, start, direction))
    return call(job["mju_rayGeom"], Real, *arrays, kind, 0)
