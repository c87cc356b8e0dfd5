"""Where rays o + t·d enter a shape, worked out in the shape's own frame.

Only the outside of a surface is hit, as with OpenGL's back-face culling. A miss gives t = FAR_AWAY.
"""

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import Lanes, Vec, clamp, dot, vec, where
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Mesh, Shape, Triangle
from physics_tasks.render.builtin.maths import cross

_SEAM = 1e-5  # Triangles overlap by this much, so that rounding opens no cracks between them.


@inlined
def to_shape(shape: Shape, vector: Vec) -> Vec:
    return vec(
        dot(vector, shape.inverse_x), dot(vector, shape.inverse_y), dot(vector, shape.inverse_z)
    )


@inlined
def _chord(o: Vec, d: Vec) -> tuple[Lanes, Lanes, Lanes]:
    """|o + t·d| = 1 at t = middle ± half, if `inside` is positive.

    Solved from the point of closest approach, which keeps a small, distant shape accurate.
    """
    inverse = 1.0 / max(dot(d, d), 1e-20)
    middle = -dot(o, d) * inverse
    closest = o + d * middle
    inside = 1.0 - dot(closest, closest)
    return middle, lanes.sqrt(max(inside, 0.0) * inverse), inside


@inlined
def _sphere(o: Vec, d: Vec) -> Lanes:
    middle, half, inside = _chord(o, d)
    return where(inside > 0.0, middle - half, FAR_AWAY)


@inlined
def _capsule(o: Vec, d: Vec, half_length: Lanes) -> Lanes:
    """Enters the unit sphere on the axis that is nearest to where it enters the endless tube."""
    middle, half, _ = _chord(vec(o.x, o.y, 0.0), vec(d.x, d.y, 0.0))
    z = o.z + d.z * (middle - half)
    centre = clamp(z, -half_length, half_length)
    return _sphere(vec(o.x, o.y, o.z - centre), d)


@inlined
def _cylinder(o: Vec, d: Vec) -> tuple[Lanes, Lanes]:
    """The tube x² + y² ≤ 1 cut by the slab |z| ≤ 1. Part 0 is the side and 1 a cap."""
    middle, half, inside = _chord(vec(o.x, o.y, 0.0), vec(d.x, d.y, 0.0))
    inverse = 1.0 / where(d.z == 0.0, 1e-20, d.z)
    cap = -o.z * inverse - abs(inverse)
    enter = max(middle - half, cap)
    leave = min(middle + half, -o.z * inverse + abs(inverse))
    hit = (inside > 0.0) & (enter <= leave)
    return where(hit, enter, FAR_AWAY), where(cap > middle - half, 1.0, 0.0)


@inlined
def _reciprocal(d: Vec) -> Vec:
    safe = vec(
        where(d.x == 0.0, 1e-20, d.x), where(d.y == 0.0, 1e-20, d.y), where(d.z == 0.0, 1e-20, d.z)
    )
    return 1.0 / safe


@inlined
def _slabs(low: Vec, high: Vec, o: Vec, reciprocal: Vec) -> tuple[Vec, Lanes, Lanes]:
    """A ray is in a box from its last entry into an axis's slab to its first exit from one."""
    a, b = (low - o) * reciprocal, (high - o) * reciprocal
    entries, exits = min(a, b), max(a, b)
    enter = max(max(entries.x, entries.y), entries.z)
    return entries, enter, min(min(exits.x, exits.y), exits.z)


@inlined
def _box(o: Vec, d: Vec) -> tuple[Lanes, Lanes]:
    """The cube [−1, 1]³. The part is the axis of the face."""
    entries, enter, leave = _slabs(vec(-1.0, -1.0, -1.0), vec(1.0, 1.0, 1.0), o, _reciprocal(d))
    axis = where(entries.z == enter, 2.0, where(entries.y == enter, 1.0, 0.0))
    return where(enter <= leave, enter, FAR_AWAY), axis


@inlined
def _plane(shape: Shape, o: Vec, d: Vec, facing: float) -> Lanes:
    """The rectangle in z = 0, from the side `facing`, or from both if that is 0."""
    t = -o.z / d.z
    within = (abs(o.x + d.x * t) <= shape.half.x) & (abs(o.y + d.y * t) <= shape.half.y)
    return where(within & (d.z * facing <= 0.0), t, FAR_AWAY)


@inlined
def _line(frame: Frame, shape: Shape, o: Vec, d: Vec) -> Lanes:
    """A segment of the z axis is hit where the ray passes within half its width, in pixels."""
    middle, _, _ = _chord(vec(o.x, o.y, 0.0), vec(d.x, d.y, 0.0))
    offset = vec(o.x, o.y, o.z - clamp(o.z + d.z * middle, 0.0, 2.0 * shape.half.z))
    t = -dot(offset, d) / dot(d, d)
    gap = offset + d * t
    radius = lanes.spread(0.5 * shape.geom.size[0] * frame.settings.line_width * frame.pixel_height)
    if not frame.views[layout.CAMERA_VIEW].orthographic:
        radius = radius * t
    return where(dot(gap, gap) <= radius * radius, t, FAR_AWAY)


@inlined
def _triangle(triangle: Triangle, o: Vec, d: Vec, both_sides: bool) -> Lanes:
    """Solves o + t·d = a + u·(b − a) + v·(c − a) by Cramer's rule (Möller and Trumbore)."""
    ab, ac, offset = triangle.b - triangle.a, triangle.c - triangle.a, o - triangle.a
    p, q = cross(d, ac), cross(offset, ab)
    determinant = dot(ab, p)
    inverse = 1.0 / determinant
    u, v = dot(offset, p) * inverse, dot(d, q) * inverse
    front = (abs(determinant) if both_sides else determinant) > 0.0
    hit = front & (u >= -_SEAM) & (v >= -_SEAM) & (u + v <= 1.0 + _SEAM)
    return where(hit, dot(ac, q) * inverse, FAR_AWAY)


@kernel
def _mesh(
    frame: Frame, mesh: Mesh, o: Vec, d: Vec, near: Lanes, far: Lanes, shadow: bool
) -> tuple[Lanes, Lanes]:
    """Walks the tree with all 16 rays at once, nearer child first. The part is the triangle."""
    reciprocal = _reciprocal(d)
    nearest, part = lanes.spread(FAR_AWAY), lanes.spread(0.0)
    frame.stack[0] = 1
    size = 1
    while size:
        size -= 1
        index = frame.stack[size]
        _, enter, leave = _slabs(mesh.nodes[index].low, mesh.nodes[index].high, o, reciprocal)
        if not lanes.bits(max(enter, near) <= min(leave + abs(leave) * _SEAM, far)):
            continue
        if index < mesh.leaf_count:
            a, b = mesh.nodes[2 * index], mesh.nodes[2 * index + 1]
            swap = lanes.first(dot(b.low + b.high - a.low - a.high, d)) < 0.0
            frame.stack[size] = 2 * index + 1 - swap
            frame.stack[size + 1] = 2 * index + swap
            size += 2
            continue
        start = (index - mesh.leaf_count) * mesh.leaf_size
        for number in range(start, start + mesh.leaf_size):
            t = _triangle(mesh.triangles[number], o, d, shadow)
            hit = (t > near) & (t <= far)
            nearest, part = where(hit, t, nearest), where(hit, number, part)
            # Any hit settles a shadow ray, so it leaves the search.
            far = where(hit, lanes.spread(-FAR_AWAY) if shadow else t, far)
    return nearest, part


@kernel
def intersect(
    frame: Frame, shape: Shape, origin: Vec, direction: Vec, near: Lanes, far: Lanes, shadow: bool
) -> tuple[Lanes, Lanes]:
    """The t in (near, far] at which each ray meets the shape, and the part met (-1 for a miss).

    The back of a plane or a triangle stops a `shadow` ray too.
    """
    o, d = to_shape(shape, origin - shape.position), to_shape(shape, direction)
    part = lanes.spread(0.0)
    if shape.kind == layout.PLANE:
        t = _plane(shape, o, d, 0.0 if shadow else shape.facing)
    elif shape.kind == layout.CAPSULE:
        t = _capsule(o, d, shape.half.z - 1.0)
    elif shape.kind == layout.SPHERE:
        t = _sphere(o, d)
    elif shape.kind == layout.CYLINDER:
        t, part = _cylinder(o, d)
    elif shape.kind == layout.BOX:
        t, part = _box(o, d)
    elif shape.kind == layout.MESH:
        t, part = _mesh(frame, shape.mesh, o, d, near, far, shadow)
    else:
        t = _line(frame, shape, o, d)
    return t, where((t > near) & (t <= far), part, -1.0)
