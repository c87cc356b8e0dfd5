"""Tests every pair of geoms that can touch, in a loop for each kind of pair."""

import itertools
from collections.abc import Iterator

import mujoco

from physics_tasks.backends.compiled.collision import shapes
from physics_tasks.backends.compiled.collision.mujoco_calls import Lane
from physics_tasks.backends.compiled.collision.outlines import Outlines
from physics_tasks.backends.compiled.collision.pairs import Pair
from physics_tasks.backends.compiled.collision.points import ABSENT, Points
from physics_tasks.backends.compiled.collision.shapes import COLLIDERS, PLANE, Shape
from physics_tasks.backends.compiled.collision.sides import SLACK, Sides
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.backends.compiled.spatial import Frame
from physics_tasks.jit.control import Variable, lanes, loop, routine, when
from physics_tasks.jit.functions import either, where
from physics_tasks.jit.job import Job
from physics_tasks.jit.memory import Ints, IntTable, Reals, Table, vector
from physics_tasks.jit.values import Int, Mask, Real

_BOX = int(mujoco.mjtGeom.mjGEOM_BOX)
_OTHER = -1  # In place of a geom's type, in a kind of pair that is left to MuJoCo.


class Collision:
    """Finds the contact `points`.

    Attributes:
        pairs: In the order that those refer to.
        geoms: Each pair's first geom, and its second.
        most: The entries that each pair can take.
        crowded: The lanes in which a geom has all the contacts that it may have with a height
            field. `mj_collision` then keeps other ones than the function that is called here.
    """

    def __init__(self, job: Job, bodies: Kinematics, pairs: list[Pair], healthy: Mask) -> None:
        self._job, self._model, self._healthy = job, bodies.model, healthy
        self.pairs = sorted(pairs, key=self._kind)
        self.geoms = [IntTable(pair[end] for pair in self.pairs) for end in range(2)]
        self.most = [*map(self._most, self.pairs)]
        solid = {geom for pair in pairs if self._kind(pair) not in COLLIDERS for geom in pair[:2]}
        with routine("geoms"):
            self.points, self._sides = Points(sum(self.most)), Sides(bodies, pairs, solid)
            self._outlines = Outlines(self._model, self._sides.geoms, solid)
        self._crowded = Reals(1) if max(self.most) >= mujoco.mjMAXCONPAIR else None
        if self._crowded:
            self._crowded[0] = 0
        start = 0
        for kind, group in itertools.groupby(self.pairs, self._kind):
            with routine("collide"):
                self._collide(kind, alike := list(group), start)
            start += len(alike)
        self.crowded = self._crowded[0] > 0 if self._crowded else Mask.of(False)

    def _kind(self, pair: Pair) -> tuple[int, int]:
        first, second = self._model.geom_type[list(pair[:2])].tolist()
        if (first, second) in COLLIDERS:
            return first, second
        return PLANE if first == PLANE else _OTHER, _OTHER

    def _most(self, pair: Pair) -> int:
        """The lanes that are left to MuJoCo take entries after the others'."""
        mj_model = self._model.mj_model
        most = max(mujoco.mj_maxContact(mj_model, *pair[:2], margin) for margin in (0, 1))
        return 2 * most if self._kind(pair) in COLLIDERS else most

    def _collide(self, kind: tuple[int, int], pairs: list[Pair], start: int) -> None:
        sides, ends, on_plane = self._sides, self._sides.of(pairs), kind[0] == PLANE
        are_boxes = IntTable(all(self._model.geom_type[list(pair[:2])] == _BOX) for pair in pairs)
        for index in loop(len(pairs)) if on_plane else self._within_reach(ends, len(pairs)):
            pair, (i, j) = index + start, (end[index] for end in ends)
            first, second = sides.shape(i), sides.shape(j)
            reach = sides.reaches[i] + sides.reaches[j]
            if kind in COLLIDERS:
                points, left = COLLIDERS[kind](first, second)
                for point in points:
                    self.points.append(pair, point, (point.distance <= reach) & ~left)
                self._ask_mujoco(pair, (first, second), reach, left & self._healthy)
                continue
            margin = abs(reach) + SLACK
            if on_plane:
                near = shapes.box_near_plane(first, second, margin)
            else:
                near = sides.spheres_overlap(i, j) & shapes.boxes_near(first, second, margin)
            with when(near := near & self._healthy):
                if on_plane:
                    near &= self._outlines.near_plane(first, j, second, margin)
                else:
                    # Within a margin, MuJoCo understates the distance between two boxes.
                    loose = (are_boxes[index] > 0) & (reach > 0)
                    near &= self._outlines.near((i, j), (first, second), margin, near) | loose
                self._ask_mujoco(pair, (first, second), reach, near)

    def _within_reach(self, ends: list[IntTable], count: int) -> Iterator[Int]:
        """A loop over the pairs whose bounding spheres overlap. Listing them takes no branch."""
        sides, listed, length = self._sides, Ints(count + 1), Variable(Int.of(0))
        for index in loop(count):
            listed[length.value] = index
            length.value += either(sides.spheres_overlap(*(end[index] for end in ends)).any(), 1, 0)
        for place in loop(length.value):
            yield listed[place]

    def _ask_mujoco(self, pair: Int, both: tuple[Shape, Shape], reach: Real, which: Mask) -> None:
        if which.never:
            return
        with when(which):
            start, geoms = self.points.count, (self.geoms[0][pair], self.geoms[1][pair])
            types = IntTable(self._model.geom_type)
            for index in lanes(which):
                lane = Lane(self._job, index)
                for geom, shape in zip(geoms, both, strict=True):
                    lane.place(geom, Frame(shape.position, shape.rotation))
                for number, point in lane.collide((types[geoms[0]], types[geoms[1]]), geoms, reach):
                    self.points.put(start + number, index, pair, point)
                    if self._crowded:
                        with when(number.equals(mujoco.mjMAXCONPAIR - 1)):
                            self._crowded.set_lane(0, index, Real.of(1))

    def margin(self, pair: Int) -> Real:
        """The distance within which a contact of that pair pushes."""
        first, second = self._sides.of(self.pairs)
        return self._sides.margins[first[pair]] + self._sides.margins[second[pair]]

    def _sum(self, weights: list[float]) -> Real:
        """Over each lane's contacts, of a number for each pair."""
        total, table = Variable(Real.of(0)), Table(vector(*weights))
        for _, pair, point in self.points:
            total.value += where(point.distance < ABSENT, table[pair], 0)
        return total.value

    def count(self) -> Real:
        """`ncon`."""
        return self._sum([1] * len(self.pairs))

    def likeness(self) -> Real:
        """A fraction to sort rows by, since rows with like contacts waste fewer of a group's lanes.

        Its digits in base 4 count the contacts on each body. They wrap, and leave room to carry.
        """
        bodies = self._model.geom_bodyid[[pair.second for pair in self.pairs]]
        return self._sum((4.0 ** (bodies % 20 - 23)).tolist())
