"""Rays from a view, and the culling of the shapes that a tile of them cannot meet."""

from physics_tasks.render.builtin import lanes
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import WIDTH, Lanes, Vec, dot, vec, where
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Shape, View


@inlined
def ray(view: View, x: Lanes, y: Lanes) -> tuple[Vec, Vec]:
    """The origin and direction through a point of the image plane. Its parameter is depth."""
    across = view.right * x + view.up * y
    if view.orthographic:
        return view.origin + across, view.forward
    return view.origin, view.forward + across


@inlined
def to_view(view: View, point: Vec) -> Vec:
    offset = point - view.origin
    return vec(dot(offset, view.right), dot(offset, view.up), dot(offset, view.forward))


@inlined
def to_world(shape: Shape, q: Vec) -> Vec:
    return shape.position + shape.axis_x * q.x + shape.axis_y * q.y + shape.axis_z * q.z


@inlined
def _box_edges() -> tuple[Vec, Vec]:
    """The two ends of the 12 edges of the cube [−1, 1]³, one edge a lane, four of them twice."""
    lane = lanes.numbers()
    a = lanes.to_floats(lanes.to_ints(lane) & 1) * 2.0 - 1.0
    b = lanes.to_floats(lanes.to_ints(lane) & 2) - 1.0
    start = where(lane < 4.0, vec(-1.0, a, b), where(lane < 8.0, vec(a, -1.0, b), vec(a, b, -1.0)))
    end = where(lane < 4.0, vec(1.0, a, b), where(lane < 8.0, vec(a, 1.0, b), vec(a, b, 1.0)))
    return start, end


@kernel
def outline(frame: Frame, view: View, index: int, margin: float) -> None:
    """Bounds a shape on the image plane: its box's edges, cut at the near plane and projected."""
    shape = frame.shapes[index]
    start, end = _box_edges()
    p = to_view(view, to_world(shape, shape.centre + start * shape.half))
    q = to_view(view, to_world(shape, shape.centre + end * shape.half))
    seen = (p.z >= frame.near) | (q.z >= frame.near)
    cut = p + (q - p) * ((frame.near - p.z) / (q.z - p.z))
    cut = vec(cut.x, cut.y, frame.near)
    p, q = where(p.z < frame.near, cut, p), where(q.z < frame.near, cut, q)
    if not view.orthographic:
        p, q = p / p.z, q / q.z
    view.lefts[index] = lanes.lowest(where(seen, where(p.x < q.x, p.x, q.x), FAR_AWAY)) - margin
    view.rights[index] = lanes.highest(where(seen, where(p.x < q.x, q.x, p.x), -FAR_AWAY)) + margin
    view.bottoms[index] = lanes.lowest(where(seen, where(p.y < q.y, p.y, q.y), FAR_AWAY)) - margin
    view.tops[index] = lanes.highest(where(seen, where(p.y < q.y, q.y, p.y), -FAR_AWAY)) + margin


@inlined
def cull(frame: Frame, view: View, left: float, right: float, bottom: float, top: float) -> None:
    """Lists the shapes whose outlines overlap a rectangle, testing 16 at a time."""
    count = 0
    for start in range(0, frame.shape_count, WIDTH):
        overlapping = lanes.bits(
            (lanes.load(view.lefts, start) <= right)
            & (lanes.load(view.rights, start) >= left)
            & (lanes.load(view.bottoms, start) <= top)
            & (lanes.load(view.tops, start) >= bottom)
            & (lanes.numbers() < frame.shape_count - start)
        )
        while overlapping:
            view.candidates[count] = start + lanes.lowest_bit(overlapping)
            count += 1
            overlapping &= overlapping - 1
    view.candidate_count = count
