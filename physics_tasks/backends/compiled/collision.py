"""Finds the contacts of a group of rows.

They form one list. An entry is one contact of one pair of geoms, in whichever lanes have it. So
all lanes agree on what an entry's bodies are, and each has its own contacts in an order that the
others cannot change.
"""

import itertools
from collections.abc import Iterator

import mujoco

from physics_tasks.backends.compiled import shapes
from physics_tasks.backends.compiled.job import Job
from physics_tasks.backends.compiled.kinematics import GEOM, Kinematics
from physics_tasks.backends.compiled.mujoco_calls import Lane
from physics_tasks.backends.compiled.outlines import Outlines
from physics_tasks.backends.compiled.pairs import Pair
from physics_tasks.backends.compiled.shapes import COLLIDERS, PLANE, SPHERE, Shape, Touch
from physics_tasks.backends.compiled.spatial import Frame, dot
from physics_tasks.jit.control import Variable, lanes, loop, routine, when
from physics_tasks.jit.functions import either, where
from physics_tasks.jit.memory import Ints, IntTable, Reals, Table, Vector, VectorTable, vector
from physics_tasks.jit.values import Int, Mask, Real

ABSENT = 1e30  # An entry's distance in the lanes that lack it.
_SIZE = 10
_SLACK = 1e-9  # Bounds are widened by this, so that rounding rules no contact out.


class Touches:
    """The list, with room for every contact that all the pairs can have at once."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._count, self._pairs, self._values = Ints(1), Ints(room), Reals(room * _SIZE)
        self._count[0] = 0

    def __iter__(self) -> Iterator[tuple[Int, Int, Touch]]:
        """A loop over each entry's index, its pair's, and its values, which may be NaN if absent."""
        for index in loop(self._count[0]):
            values = (self._values + index * _SIZE).read(_SIZE)
            yield index, self._pairs[index], Touch(values[0], values[1:4], values[4:7], values[7:])

    @property
    def count(self) -> Int:
        return self._count[0]

    def append(self, pair: Int, touch: Touch, present: Mask) -> None:
        with when(present):
            values = [where(present, touch.distance, ABSENT), *itertools.chain(*touch[1:])]
            (self._values + self._add(pair) * _SIZE).write(values)

    def put(self, index: Int, lane: Int, pair: Int, touch: Touch) -> None:
        """Sets one lane of an entry, which is either in the list or the next to join it."""
        entry = self._values + index * _SIZE
        with when(index.equals(self.count)):
            self._add(pair)
            entry[0] = ABSENT
        for column, value in enumerate([touch.distance, *itertools.chain(*touch[1:])]):
            entry.set_lane(column, lane, value)

    def _add(self, pair: Int) -> Int:
        index = self.count
        self._pairs[index], self._count[0] = pair, index + 1
        return index


class Collision:
    """Tests every pair that can touch, in a loop for each kind of pair.

    A side is a geom with the margin and the gap that it brings to a pair. An explicit pair has two
    sides of its own, each with half of the pair's.

    Attributes:
        pairs: In the order that `touches` refers to.
        geoms: Each pair's first geom, and its second.
    """

    def __init__(self, job: Job, bodies: Kinematics, pairs: list[Pair], healthy: Mask) -> None:
        self._job, self._healthy = job, healthy
        model = self._model = bodies.model
        self.pairs = sorted(pairs, key=self._kind)
        self.geoms = [IntTable(pair[end] for pair in self.pairs) for end in range(2)]
        sides = sorted({(pair[end], pair.explicit) for pair in pairs for end in range(2)})
        places = {side: index for index, side in enumerate(sides)}
        self._sides = [[places[p[end], p.explicit] for p in self.pairs] for end in range(2)]
        self._side_tables = [IntTable(column) for column in self._sides]
        self.most = [self._most(pair) for pair in self.pairs]

        with routine("geoms"):
            self.touches = Touches(sum(self.most))
            self._tabulate(bodies, sides)
        start = 0
        for kind, group in itertools.groupby(self.pairs, self._kind):
            chosen = range(start, start := start + len(list(group)))
            with routine("collide"):
                self._collide(kind, chosen)

    def _kind(self, pair: Pair) -> tuple[int, int]:
        """Its geoms' types if there is a collider here. If not: whether it has a plane, and -1."""
        first, second = self._model.geom_type[list(pair[:2])].tolist()
        return (
            (first, second)
            if (first, second) in COLLIDERS
            else (min(first, SPHERE * bool(first)), -1)
        )

    def _most(self, pair: Pair) -> int:
        """The entries that it can take. Lanes that MuJoCo collides come after the others."""
        compiled = self._model.compiled
        most = max(mujoco.mj_maxContact(compiled, *pair[:2], margin) for margin in (0, 1))
        return 2 * most if self._kind(pair) in COLLIDERS else most

    def _tabulate(self, bodies: Kinematics, sides: list[tuple[int, int]]) -> None:
        model, geoms = self._model, [geom for geom, _ in sides]
        general = {g for pair in self.pairs if self._kind(pair) not in COLLIDERS for g in pair[:2]}
        frames = [bodies.world(GEOM, geom) for geom in geoms]
        # Of a plane, a sphere or a capsule only the z axis counts.
        needed = [[1, 1, 1] if geom in general else [0, 0, 1] for geom in geoms]
        self._positions = VectorTable(frame.position for frame in frames)
        self._rotations = VectorTable(f.rotation * n for f, n in zip(frames, needed, strict=True))
        self._sizes = VectorTable(model.geom_size[geoms])
        boxes = model.geom_aabb[geoms]
        self._centres = VectorTable(f.point(box[:3]) for f, box in zip(frames, boxes, strict=True))
        self._extents = VectorTable(boxes[:, 3:])
        self._outlines = Outlines(model, geoms) if general else None
        margins, gaps = (
            vector(*(geom[g] if pair < 0 else explicit[pair] * 0.5 for g, pair in sides))
            for geom, explicit in (
                (model.geom_margin, model.pair_margin),
                (model.geom_gap, model.pair_gap),
            )
        )
        self._margins, self._reaches = Table(margins), Table(margins + gaps)
        self._radii = Table(model.geom_rbound[geoms] + abs(margins + gaps) + _SLACK)

    def likeness(self) -> Real:
        """A number that is near for lanes whose contacts are on the same bodies."""
        bodies = self._model.geom_bodyid[[pair.second for pair in self.pairs]]
        total = Variable(Real.of(0))
        weights = Table(vector(*(4.0 ** (b % 20 - 20) for b in bodies)))
        for _, pair, touch in self.touches:
            total.value += where(touch.distance < ABSENT, weights[pair], 0)
        return total.value

    def margin(self, pair: Int) -> Real:
        """The distance within which a contact of that pair pushes."""
        return self._margins[self._side_tables[0][pair]] + self._margins[self._side_tables[1][pair]]

    def _shape(self, side: Int) -> Shape:
        tables = self._positions, self._rotations, self._sizes, self._centres, self._extents
        return Shape(*(table[side] for table in tables))

    def _collide(self, kind: tuple[int, int], chosen: range) -> None:
        tables = [IntTable(column[chosen.start : chosen.stop]) for column in self._sides]
        indices = loop(len(chosen)) if kind[0] == PLANE else self._within_reach(tables, len(chosen))
        for index in indices:
            pair, sides = index + chosen.start, [table[index] for table in tables]
            first, second = map(self._shape, sides)
            reach = self._reaches[sides[0]] + self._reaches[sides[1]]
            if kind in COLLIDERS:
                touches, left = COLLIDERS[kind](first, second)
                for touch in touches:
                    self.touches.append(pair, touch, (touch.distance <= reach) & ~left)
                if not left.never:
                    self._ask_mujoco(pair, (first, second), reach, left & self._healthy)
                continue
            assert self._outlines
            wide, on_plane = abs(reach) + _SLACK, kind[0] == PLANE
            near = (shapes.box_near_plane if on_plane else shapes.boxes_near)(first, second, wide)
            with when(near := near & self._healthy):
                if on_plane:
                    near &= self._outlines.near_plane(first, sides[1], second, wide)
                else:
                    near = self._outlines.near(sides, (first, second), wide, near)
                self._ask_mujoco(pair, (first, second), reach, near)

    def _within_reach(self, tables: list[IntTable], count: int) -> Iterator[Int]:
        """A loop over the pairs whose bounding spheres overlap. They are listed without a branch."""
        listed, length = Ints(count + 1), Variable(Int.of(0))
        for index in loop(count):
            first, second = (table[index] for table in tables)
            span: Vector = self._positions[second] - self._positions[first]
            reach = self._radii[first] + self._radii[second]
            listed[length.value] = index
            length.value += either((dot(span, span) <= reach * reach).any(), 1, 0)
        for place in loop(length.value):
            yield listed[place]

    def _ask_mujoco(self, pair: Int, both: tuple[Shape, Shape], reach: Real, which: Mask) -> None:
        with when(which):
            start, geoms = self.touches.count, (self.geoms[0][pair], self.geoms[1][pair])
            types = IntTable(self._model.geom_type)
            for index in lanes(which):
                lane = Lane(self._job, index)
                for geom, shape in zip(geoms, both, strict=True):
                    lane.place(geom, Frame(shape.position, shape.rotation))
                for number, touch in lane.collide((types[geoms[0]], types[geoms[1]]), geoms, reach):
                    self.touches.put(start + number, index, pair, touch)
