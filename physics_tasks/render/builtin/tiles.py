"""Draws a frame, a tile at a time. A tile has a pixel in each lane."""

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, section, when
from physics_tasks.jit.functions import either, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Vector, zeros
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Mask, Real, Whole
from physics_tasks.jit.vectors import VectorVariable, choose
from physics_tasks.render.builtin import layout, output
from physics_tasks.render.builtin.intersection import cast
from physics_tasks.render.builtin.layout import MAX_SAMPLES, TILE_WIDTH, Frame, Rays, View
from physics_tasks.render.builtin.mipmaps import check_sampled_images
from physics_tasks.render.builtin.painting import paint
from physics_tasks.render.builtin.sky import fogged, haze, may_be_hazy, sky_colour, sky_depth
from physics_tasks.render.builtin.staging import stage
from physics_tasks.render.builtin.staleness import check_seen_meshes
from physics_tasks.render.builtin.views import cull


def _copy_rectangle(source: Rays, target: Rays) -> None:
    for side in layout.SIDES:
        setattr(target, side, getattr(source, side))


def _launch(frame: Frame, pattern: Whole, count: Whole, depth: Real) -> None:
    """Starts the camera's rays, at `count` of the frame's offsets from number `pattern` on."""
    rays = frame.views[layout.CAMERA_VIEW].rays
    rays.count = count
    for number in range(count) if isinstance(count, int) else loop(count):
        ray, offset = rays.samples[number], frame.offsets[pattern + number]
        ray.x, ray.y = frame.x + offset[0], frame.y + offset[1]
        ray.near, ray.depth, ray.shape, ray.part, ray.colour = frame.near, depth, -1, 0, zeros(3)


def _repeat_rays(source: Rays, target: Rays) -> None:
    """As far as they got, but with nothing met."""
    _copy_rectangle(source, target)
    target.count = source.count
    for number in loop(source.count):
        old, ray = source.samples[number], target.samples[number]
        ray.x, ray.y, ray.near, ray.depth, ray.shape = old.x, old.y, old.near, old.depth, -1


def _meets(rays: Rays, index: Whole) -> Mask:
    met = Variable(Int.of(0))
    for number in loop(rays.count):
        met.value |= rays.samples[number].shape.equals(index).bits()
    return met.value > 0


@subroutine
def _find_nearest(frame: Frame, view: View) -> None:
    """Finds each sample's opaque surface, and drops the opaque candidates that none shows."""
    for place in loop(view.candidate_count):
        with when((index := view.candidates[place]) < frame.opaque_count):
            cast(frame, view, view.rays, index, False)
    kept = Variable(Int.of(0))
    for place in loop(view.candidate_count):
        view.candidates[kept.value] = index = view.candidates[place]
        kept.value += either(_meets(view.rays, index) | ~(index < frame.opaque_count), 1, 0)
    view.candidate_count = kept.value


def _reflect(frame: Frame) -> None:
    """Mirrored rays start on the mirror, where the camera's met its top."""
    camera, mirror = frame.views[layout.CAMERA_VIEW], frame.views[layout.MIRROR_VIEW]
    _repeat_rays(camera.rays, mirror.rays)
    for number in loop(camera.rays.count):
        direct, ray = camera.rays.samples[number], mirror.rays.samples[number]
        on_mirror = direct.shape.equals(frame.mirror) & direct.part.equals(2)
        ray.near, ray.depth, ray.colour = direct.depth, where(on_mirror, frame.far, -1), zeros(3)
    _find_nearest(frame, mirror)
    with when(mirror.candidate_count > 0):
        _paint_opaque(frame, mirror)
        _paint_transparent(frame, mirror)
        for number in loop(camera.rays.count):
            camera.rays.samples[number].colour = mirror.rays.samples[number].colour


def _paint_opaque(frame: Frame, view: View) -> None:
    for place in loop(view.candidate_count):
        with when((index := view.candidates[place]) < frame.opaque_count):
            paint(frame, view, view.rays, index)


def _has_transparent(frame: Frame, view: View) -> Mask:
    last = view.candidates[either(view.candidate_count > 0, view.candidate_count - 1, 0)]
    return (view.candidate_count > 0) & ~(last < frame.opaque_count)


def _paint_transparent(frame: Frame, view: View) -> None:
    """They are blended twice, from near to far and back again, unless blending is additive."""
    with when(_has_transparent(frame, view)):
        count, hits = view.candidate_count, frame.spare_rays
        for step in loop(either(frame.shows("additive"), count, 2 * count)):
            index = view.candidates[either(step < count, step, 2 * count - 1 - step)]
            with when(~(index < frame.opaque_count)):
                _repeat_rays(view.rays, hits)
                cast(frame, view, hits, index, False)
                paint(frame, view, hits, index)


def _paint_sky(frame: Frame, rays: Rays) -> None:
    is_open = Variable(Mask.of(False))
    for number in loop(rays.count):
        is_open.value |= rays.samples[number].shape < 0
    with when(frame.has_sky & is_open.value.any()):
        colour = sky_colour(frame, is_open.value)
        for number in loop(rays.count):
            ray = rays.samples[number]
            ray.colour = choose(ray.shape < 0, fogged(frame, colour, ray.depth), ray.colour)


def _paint_haze(frame: Frame, rays: Rays) -> None:
    for number in loop(rays.count):
        ray = rays.samples[number]
        depth, opacity = haze(frame, ray.x, ray.y)
        veil = fogged(frame, frame.visual.rgba.haze, depth)
        ray.colour += (veil - ray.colour) * where(depth <= ray.depth, opacity, 0)
        ray.depth = minimum(depth, ray.depth)


def _fills_tile(frame: Frame, depth: Real) -> Mask:
    """Whether one flat face does, so that one sample does for four. It leaves that sample cast.

    A face is convex, so it fills the tile if the rays through the tile's corners meet it.
    """
    view, fills = frame.views[layout.CAMERA_VIEW], Variable(Int.of(0))
    with section() as trial:
        trial.go_on_if(view.candidate_count.equals(1))
        kind = frame.shapes[index := view.candidates[0]].kind
        trial.go_on_if(kind.equals(layout.PLANE) | kind.equals(layout.BOX))
        _launch(frame, layout.CORNERS, 1, depth)
        cast(frame, view, view.rays, index, False)
        ray = view.rays.samples[0]
        fills.value = either(((ray.shape > -1) & ray.part.equals(ray.part.first())).all(), 1, 0)
    return fills.value > 0


def _merge_samples(rays: Rays) -> None:
    """If each pixel's samples have met the same face, their mean does for them all."""
    first, *others = samples = [rays.samples[number] for number in range(MAX_SAMPLES)]
    same = Mask.of(True)
    for ray in others:
        same &= ray.shape.equals(first.shape) & ray.part.equals(first.part)
    with when(same.all()):
        first.depth = sum(ray.depth for ray in samples) * (1 / MAX_SAMPLES)
        first.x, first.y = (
            sum(getattr(ray, z) for ray in samples) * (1 / MAX_SAMPLES) for z in "xy"
        )
        rays.count = 1


def _colour(frame: Frame) -> Vector:
    """Paints in OpenGL's order: reflections, opaque shapes, the sky, and transparent shapes."""
    camera, mirror = frame.views[layout.CAMERA_VIEW], frame.views[layout.MIRROR_VIEW]
    rays, depth, is_hazy = camera.rays, sky_depth(frame, frame.x, frame.y), may_be_hazy(frame)
    mirror.candidate_count = 0
    with when((frame.mirror > -1) & (camera.candidate_count > 0)):
        _copy_rectangle(rays, mirror.rays)
        cull(frame, mirror)
    is_plain = ~is_hazy & ~_has_transparent(frame, camera)
    with section() as casting:
        with when(is_plain & mirror.candidate_count.equals(0)):
            with when(camera.candidate_count.equals(0)):
                _launch(frame, layout.CENTRE, 1, depth)
                casting.leave()
            casting.go_on_if(~_fills_tile(frame, depth))
        count = either(frame.multisamples, MAX_SAMPLES, 1)
        _launch(frame, either(frame.multisamples, 0, layout.CENTRE), count, depth)
        _find_nearest(frame, camera)
        with when(mirror.candidate_count > 0), when(_meets(rays, frame.mirror)):
            _reflect(frame)
            casting.go_on_if(mirror.candidate_count.equals(0))
        with when(is_plain & frame.multisamples):
            _merge_samples(rays)
    _paint_opaque(frame, camera)
    _paint_sky(frame, rays)
    with when(is_hazy):
        _paint_haze(frame, rays)
    _paint_transparent(frame, camera)
    total = VectorVariable(rays.samples[0].colour)
    for number in loop(rays.count, 1):
        total.value += rays.samples[number].colour
    return total.value * where(rays.count > 1, 255 / MAX_SAMPLES, 255)


def _find_depth(frame: Frame) -> None:
    """OpenGL reads it from the first sample of the pattern, and it has the sky and the haze."""
    camera, pattern = frame.views[layout.CAMERA_VIEW], either(frame.multisamples, 0, layout.CENTRE)
    offset = frame.offsets[pattern]
    _launch(frame, pattern, 1, sky_depth(frame, frame.x + offset[0], frame.y + offset[1]))
    _find_nearest(frame, camera)
    with when(frame.horizon > -1):
        ray = camera.rays.samples[0]
        ray.depth = minimum(haze(frame, ray.x, ray.y)[0], ray.depth)


def _find_objects(frame: Frame) -> None:
    """OpenGL reads segmentation at the pixel's centre, and takes transparent geoms for solid."""
    camera = frame.views[layout.CAMERA_VIEW]
    _launch(frame, layout.CENTRE, 1, frame.far)
    for place in loop(camera.candidate_count):
        with when(frame.shapes[index := camera.candidates[place]].geom.segid > -1):
            cast(frame, camera, camera.rays, index, False)


def _draw_tile(frame: Frame, column: Int, row: Int) -> None:
    order, camera = frame.order, frame.views[layout.CAMERA_VIEW]
    rays, width, height = camera.rays, frame.pixel_width, frame.pixel_height
    rays.left = left = frame.left + column.real() * width
    rays.bottom = bottom = frame.bottom + row.real() * height
    rays.right = left + TILE_WIDTH * width
    rays.top = bottom + current().width // TILE_WIDTH * height
    frame.x = left + lanes.by_lane(lambda lane: lane % TILE_WIDTH + 0.5) * width
    frame.y = bottom + lanes.by_lane(lambda lane: lane // TILE_WIDTH + 0.5) * height
    cull(frame, camera)
    with when((order.depth > 0) | (order.labels > 0)):
        with when(order.depth_as_opengl):
            _find_depth(frame)
        with when(~order.depth_as_opengl):
            _find_objects(frame)
        output.store_depth(frame, column, row, rays.samples[0].depth)
        output.store_labels(frame, column, row, rays.samples[0].shape)
    with when(order.colour > 0):
        output.store_colour(frame, column, row, _colour(frame))


@subroutine
def _draw_row(frame: Frame, row: Int) -> None:
    for tile in loop(frame.order.width + (TILE_WIDTH - 1) >> TILE_WIDTH.bit_length() - 1):
        _draw_tile(frame, tile * TILE_WIDTH, row)


@subroutine
def draw(frame: Frame) -> None:
    """It sets `frame.status`. Only drawing shows which texels and triangles have to be checked."""
    with when(stage(frame)):
        height, row = current().width // TILE_WIDTH, Variable(frame.order.part)
        with section("repeat") as rows:
            rows.go_on_if(row.value * height < frame.order.height)
            _draw_row(frame, row.value * height)
            row.value += frame.order.parts
        check_sampled_images(frame)
        check_seen_meshes(frame)
