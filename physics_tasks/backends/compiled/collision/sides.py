"""The geoms that take part in collisions, in tables that a loop over pairs can index."""

from physics_tasks.backends.compiled.collision.pairs import Pair
from physics_tasks.backends.compiled.collision.shapes import Shape
from physics_tasks.backends.compiled.smooth.attachments import GEOM
from physics_tasks.backends.compiled.smooth.kinematics import Kinematics
from physics_tasks.jit.memory import IntTable, Table, Vector, VectorTable, vector
from physics_tasks.jit.values import Int, Mask
from physics_tasks.jit.vectors import dot

SLACK = 1e-5  # Bounds are wider by this, so that no rounding, ours or MuJoCo's, loses a contact.


class Sides:
    """A side is a geom with the margin and the gap that it brings to a pair.

    An explicit pair has two sides of its own, each with half of the pair's.

    Args:
        solid: The geoms whose whole rotation counts, and not just their z axis.

    Attributes:
        geoms: Each side's.
        margins: Within the sum of two, a contact pushes.
        reaches: Within the sum of two, there is a contact.
    """

    def __init__(self, bodies: Kinematics, pairs: list[Pair], solid: set[int]) -> None:
        model = bodies.model
        sides = sorted({(geom, pair.explicit) for pair in pairs for geom in pair[:2]})
        self._places = {side: place for place, side in enumerate(sides)}
        geoms = self.geoms = [geom for geom, _ in sides]
        frames, boxes = [bodies.world(GEOM, geom) for geom in geoms], model.geom_aabb[geoms]
        kept = ([geom in solid, geom in solid, True] for geom in geoms)
        self._positions = VectorTable(frame.position for frame in frames)
        self._rotations = VectorTable(f.rotation * k for f, k in zip(frames, kept, strict=True))
        self._centres = VectorTable(f.point(box[:3]) for f, box in zip(frames, boxes, strict=True))
        self._sizes, self._extents = VectorTable(model.geom_size[geoms]), VectorTable(boxes[:, 3:])

        def share(name: str) -> Vector:
            own, explicit = model.field(f"geom_{name}"), model.field(f"pair_{name}")
            return vector(*(own[g] if pair < 0 else explicit[pair] * 0.5 for g, pair in sides))

        reaches = share("margin") + share("gap")
        self.margins, self.reaches = Table(share("margin")), Table(reaches)
        self._radii = Table(model.geom_rbound[geoms] + abs(reaches) + SLACK)

    def of(self, pairs: list[Pair]) -> list[IntTable]:
        """The first side of each pair, and the second."""
        return [IntTable(self._places[p[end], p.explicit] for p in pairs) for end in range(2)]

    def spheres_overlap(self, first: Int, second: Int) -> Mask:
        """Those that hold two sides' geoms and their reaches."""
        span = self._positions[second] - self._positions[first]
        reach = self._radii[first] + self._radii[second]
        return dot(span, span) <= reach * reach

    def shape(self, side: Int) -> Shape:
        tables = self._positions, self._rotations, self._sizes, self._centres, self._extents
        return Shape(*(table[side] for table in tables))
