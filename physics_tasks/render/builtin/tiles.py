"""Draws a frame, a tile of 4x4 pixels at a time. Importing this compiles or loads the kernels."""

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import entry_point, inlined, kernel
from physics_tasks.render.builtin.intersection import intersect
from physics_tasks.render.builtin.lanes import Lanes, clamp, vec, where
from physics_tasks.render.builtin.layout import MAX_SAMPLES, TILE, Frame, View
from physics_tasks.render.builtin.mipmaps import refresh
from physics_tasks.render.builtin.painting import paint
from physics_tasks.render.builtin.sky import fogged, haze, sky_colour, sky_depth
from physics_tasks.render.builtin.staging import stage
from physics_tasks.render.builtin.structs import at_address
from physics_tasks.render.builtin.views import cull, ray

# The standard pattern of 4x multisampling, in pixels from the centre with y up.
_SAMPLE_X = (-0.125, 0.375, -0.375, 0.125)
_SAMPLE_Y = (-0.375, -0.125, 0.125, 0.375)
_frame_at = at_address(Frame)


@inlined
def _cull_tile(frame: Frame, view: View, x: Lanes, y: Lanes) -> None:
    left = lanes.first(x) - 0.5 * frame.pixel_width
    bottom = lanes.first(y) - 0.5 * frame.pixel_height
    right, top = left + TILE * frame.pixel_width, bottom + TILE * frame.pixel_height
    cull(frame, view, left, right, bottom, top)


@kernel
def _launch(frame: Frame, view: View, x: Lanes, y: Lanes) -> None:
    """Starts the tile's rays. Mirrored rays start on the mirror, where the camera's met it."""
    offset = frame.sample_spread
    for number in range(frame.sample_count):
        each = view.samples[number]
        each.origin, each.direction = ray(
            view,
            x + offset * _SAMPLE_X[number] * frame.pixel_width,
            y + offset * _SAMPLE_Y[number] * frame.pixel_height,
        )
        each.shape, each.colour = lanes.spread(-1.0), vec(0.0, 0.0, 0.0)
        if view.is_mirror:
            direct = frame.views[layout.CAMERA_VIEW].samples[number]
            top = 0.0 if frame.shapes[frame.mirror].kind == layout.PLANE else 2.0
            on_mirror = (direct.shape == frame.mirror) & (direct.part == top)
            each.near, each.depth = direct.depth, where(on_mirror, frame.far, -1.0)
        else:
            each.near, each.depth = lanes.spread(frame.near), sky_depth(frame, each.direction)


@kernel
def _trace(frame: Frame, view: View, index: int) -> int:
    """Sets the samples' pending hits on one shape. Returns 0 if there are none."""
    hits = 0
    for number in range(frame.sample_count):
        each = view.samples[number]
        each.pending_depth, each.pending_part = intersect(
            frame, frame.shapes[index], each.origin, each.direction, each.near, each.depth, False
        )
        hits |= lanes.bits(each.pending_part >= 0.0)
    return hits


@kernel
def _find_nearest(frame: Frame, view: View) -> None:
    """Finds each sample's opaque surface, and drops the opaque candidates that none met."""
    kept = 0
    for place in range(view.candidate_count):
        index = view.candidates[place]
        if index < frame.opaque_count:
            if not _trace(frame, view, index):
                continue
            for number in range(frame.sample_count):
                each = view.samples[number]
                hit = each.pending_part >= 0.0
                each.depth = where(hit, each.pending_depth, each.depth)
                each.shape = where(hit, index, each.shape)
                each.part = where(hit, each.pending_part, each.part)
        view.candidates[kept] = index
        kept += 1
    view.candidate_count = kept


@inlined
def _paint_sky(frame: Frame, view: View, x: Lanes, y: Lanes) -> None:
    open_sky = view.samples[0].shape < 0.0
    for number in range(1, frame.sample_count):
        open_sky |= view.samples[number].shape < 0.0
    if lanes.bits(open_sky):
        colour = fogged(frame, sky_colour(frame, x, y, open_sky), view.samples[0].depth)
        for number in range(frame.sample_count):
            each = view.samples[number]
            each.colour = where(each.shape < 0.0, colour, each.colour)


@inlined
def _paint_haze(frame: Frame, view: View) -> None:
    for number in range(frame.sample_count):
        each = view.samples[number]
        depth, opacity = haze(frame, each.direction)
        veil = fogged(frame, frame.settings.haze_colour, depth)
        each.colour += (veil - each.colour) * where(depth <= each.depth, opacity, 0.0)
        each.depth = min(depth, each.depth)


@kernel
def _paint_view(frame: Frame, view: View, x: Lanes, y: Lanes) -> None:
    """Paints in OpenGL's order: opaque shapes, the sky, then the transparent shapes.

    Those are blended twice, from near to far and back again, unless blending is additive.
    """
    opaque = 0
    while opaque < view.candidate_count and view.candidates[opaque] < frame.opaque_count:
        index = view.candidates[opaque]
        for number in range(frame.sample_count):
            each = view.samples[number]
            each.pending_part = where(each.shape == index, each.part, -1.0)
            each.pending_depth = each.depth
        paint(frame, view, index, x, y)
        opaque += 1
    if frame.has_sky and not view.is_mirror:
        _paint_sky(frame, view, x, y)
        if frame.horizon >= 0:
            _paint_haze(frame, view)
    count = view.candidate_count - opaque
    for step in range(count if frame.settings.flags[layout.ADDITIVE] else 2 * count):
        index = view.candidates[opaque + min(step, 2 * count - 1 - step)]
        if _trace(frame, view, index):
            paint(frame, view, index, x, y)


@inlined
def _sees_mirror(frame: Frame) -> bool:
    shown = 0
    for number in range(frame.sample_count):
        shown |= lanes.bits(frame.views[layout.CAMERA_VIEW].samples[number].shape == frame.mirror)
    return shown != 0


@inlined
def _has_edges(frame: Frame, x: Lanes, y: Lanes) -> bool:
    """False if the tile is all background or all one plane, where one sample does for four.

    A plane is convex, so it fills the tile if the rays through the tile's corners meet it.
    """
    view = frame.views[layout.CAMERA_VIEW]
    if view.candidate_count > 1:
        return True
    if view.candidate_count == 0 and frame.horizon < 0:
        return False
    x = x + (x - (lanes.first(x) + 1.5 * frame.pixel_width)) * (1.0 / 3.0)
    y = y + (y - (lanes.first(y) + 1.5 * frame.pixel_height)) * (1.0 / 3.0)
    origin, direction = ray(view, x, y)
    depth = sky_depth(frame, direction)
    if view.candidate_count:
        index = view.candidates[0]
        if frame.shapes[index].kind != layout.PLANE:
            return True
        if index == frame.mirror and frame.views[layout.MIRROR_VIEW].candidate_count:
            return True
        depth, part = intersect(
            frame, frame.shapes[index], origin, direction, lanes.spread(frame.near), depth, False
        )
        if lanes.bits(part < 0.0):
            return True
    return frame.horizon >= 0 and lanes.bits(haze(frame, direction)[0] <= depth) != 0


@inlined
def _choose_samples(frame: Frame, x: Lanes, y: Lanes) -> None:
    """OpenGL reads depth from the first sample of the pattern, and segmentation from the centre."""
    settings = frame.settings
    frame.sample_count, frame.sample_spread = 1, 0.0
    if settings.multisample and settings.output == layout.DEPTH:
        frame.sample_spread = 1.0
    elif settings.multisample and settings.output == layout.COLOUR and _has_edges(frame, x, y):
        frame.sample_count, frame.sample_spread = MAX_SAMPLES, 1.0


@inlined
def _store_pixel(frame: Frame, pixel: int, word: int) -> None:
    """`word` is packed RGB, the bits of a depth, or a shape's index."""
    settings = frame.settings
    if settings.output == layout.COLOUR:
        for channel in range(3):
            settings.image_bytes[3 * pixel + channel] = word >> (8 * channel)
    elif settings.output == layout.DEPTH:
        settings.image_words[pixel] = word
    else:
        settings.image_words[2 * pixel] = frame.shapes[word].geom.objid if word >= 0 else -1
        settings.image_words[2 * pixel + 1] = frame.shapes[word].geom.objtype if word >= 0 else -1


@inlined
def _store(frame: Frame, column: int, row: int) -> None:
    """Writes the tile, whose rows count up from the bottom, to the image, whose rows count down."""
    settings, view = frame.settings, frame.views[layout.CAMERA_VIEW]
    if settings.output == layout.COLOUR:
        colour = view.samples[0].colour
        for number in range(1, frame.sample_count):
            colour += view.samples[number].colour
        colour = clamp(colour * (255.0 / frame.sample_count) + 0.5, 0.0, 255.0)
        red, green, blue = lanes.to_ints(colour.x), lanes.to_ints(colour.y), lanes.to_ints(colour.z)
        words = red | (green << 8) | (blue << 16)
        if column + TILE <= settings.width and row + TILE <= settings.height:
            start = (settings.height - 1 - row) * settings.width + column
            lanes.store_rgb(settings.image_bytes, 3 * start, -3 * settings.width, words)
            return
    elif settings.output == layout.DEPTH:
        words = lanes.float_bits(view.samples[0].depth)
    else:
        words = lanes.to_ints(view.samples[0].shape)
    for j in range(min(TILE, settings.height - row)):
        start = (settings.height - 1 - row - j) * settings.width + column
        for i in range(min(TILE, settings.width - column)):
            _store_pixel(frame, start + i, lanes.int_at(words, TILE * j + i))


@inlined
def _draw_tile(frame: Frame, column: int, row: int) -> None:
    j = lanes.floor(lanes.numbers() * (1.0 / TILE))
    x = (lanes.numbers() - j * TILE + (column + 0.5)) * frame.pixel_width + frame.left
    y = (j + (row + 0.5)) * frame.pixel_height + frame.bottom
    camera, mirror = frame.views[layout.CAMERA_VIEW], frame.views[layout.MIRROR_VIEW]
    _cull_tile(frame, camera, x, y)
    if frame.mirror >= 0:
        _cull_tile(frame, mirror, x, y)
    _choose_samples(frame, x, y)
    _launch(frame, camera, x, y)
    _find_nearest(frame, camera)
    if frame.mirror >= 0 and mirror.candidate_count and _sees_mirror(frame):
        _launch(frame, mirror, x, y)
        _find_nearest(frame, mirror)
        _paint_view(frame, mirror, x, y)
        for number in range(frame.sample_count):
            camera.samples[number].colour = mirror.samples[number].colour
    if frame.settings.output == layout.COLOUR:
        _paint_view(frame, camera, x, y)
    elif frame.horizon >= 0:
        _paint_haze(frame, camera)
    _store(frame, column, row)


@entry_point
def draw(address: int) -> int:
    """Draws the `Frame` at `address`. Returns DRAWN, or why it could not."""
    frame = _frame_at(address)
    status = stage(frame)
    if status != layout.DRAWN:
        return status
    # Only drawing shows which texels matter. If any was out of date, the second pass has it right.
    for _ in range(2):
        for row in range(
            TILE * frame.settings.part, frame.settings.height, TILE * frame.settings.parts
        ):
            for column in range(0, frame.settings.width, TILE):
                _draw_tile(frame, column, row)
        if not refresh(frame):
            break
    return layout.DRAWN
