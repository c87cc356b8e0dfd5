"""Builds and reads mipmaps, and notices when the model's texture has been edited under one.

Checking every texture would take longer than drawing: the Control Suite's sky is 11 MB. So lookups
note the rows that they depend on, and only those are checked, after the frame is drawn.
"""

import numpy as np

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, section, when
from physics_tasks.jit.functions import clip, either, floor, maximum, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import zeros
from physics_tasks.jit.records import Byte, Integer, LaneBits
from physics_tasks.jit.subroutines import subroutine
from physics_tasks.jit.values import Int, Number, Real
from physics_tasks.jit.vectors import VectorVariable
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.checksums import checksum
from physics_tasks.render.builtin.layout import BAND_ROWS, FAR_AWAY, Frame, Image, Mipmap

# `bilinear` leaves each colour where it lies in its word. These bring all to 0 to 255.
CHANNEL_UNITS = np.array([1, 2.0**-8, 2.0**-16, 2.0**-16])


def bilinear(
    image: Image, level: Mipmap, u: Real, v: Real, weight: Number, total: VectorVariable
) -> None:
    """Adds the colour and alpha at (u, v) in [0, 1]², times `weight`, to `total`."""
    x, y = u * level.width + 0.5, v * level.height + 0.5
    s, t = x - floor(x), y - floor(y)
    place = Bits.truncated(y) * level.stride + Bits.truncated(x)
    rows = (lanes.runs(level.texels + 4 * row, place, 2) for row in (Int.of(0), level.stride))
    lower = t * weight
    shares = [part for row in (weight - lower, lower) for part in (row - row * s, row * s)]
    texels = list(zip((Bits.within(word) for row in rows for word in row), shares, strict=True))
    *colour, alpha = total.value
    for word, share in texels:
        colour = [c + (word & 255 << 8 * i).real() * share for i, c in enumerate(colour)]
    total.value = np.array([*colour, alpha])
    with when(image.channels > 3):
        alpha += sum((word >> 8 & 255 << 16).real() * share for word, share in texels)
        total.value = np.array([*colour, alpha])


def _source_row(frame: Frame, image: Image, row: Int) -> Int:
    start = frame.sources[layout.SOURCES.index("tex_data")] + image.start
    return start + row * image.width * image.channels


def _band_checksum(frame: Frame, image: Image, band: Int) -> Bits:
    first, last = band * BAND_ROWS, (band + 1) * BAND_ROWS
    start = _source_row(frame, image, first)
    end = _source_row(frame, image, either(last < image.height, last, image.height))
    return checksum(start, end - start, Bits.of(0))


def _inner_row(level: Mipmap, row: Int) -> Int:
    return level.texels + 4 * ((row + 1) * level.stride + 1)


def _copy_base(frame: Frame, image: Image) -> None:
    """A texture of one or two channels is grey."""
    to_linear, channels = frame.to_linear[either(image.is_srgb, 1, 0)], image.channels
    places = [either(channels > 2, channel, 0) for channel in range(3)]
    last = either(channels > 3, 3, 0)
    for row in loop(image.height):
        start = _source_row(frame, image, row)
        words = Integer().at(_inner_row(image.levels[0], row))
        for column in loop(image.width):
            source = Byte().at(start + column * channels)
            red, green, blue = (to_linear[source[place]] for place in places)
            words[column] = red | green << 8 | blue << 16 | source[last] << 24


def _halve(image: Image, larger: Mipmap, level: Mipmap, width: Int, height: Int) -> None:
    """Each texel is a bilinear lookup of the level above, at its centre.

    The last vector of a row spills into the next, which is written later.
    """
    count = current().width
    for row in loop(height):
        for part in loop(lanes.groups_for(width)):
            u = ((lanes.lane_numbers() + part * count).real() + 0.5) / level.width
            total = VectorVariable(zeros(4))
            bilinear(image, larger, clip(u, 0, 1), (row.real() + 0.5) / level.height, 1, total)
            red, green, blue, alpha = (Bits.truncated(x + 0.5) for x in total.value * CHANNEL_UNITS)
            LaneBits().at(_inner_row(level, row))[part] = (
                red | green << 8 | blue << 16 | alpha << 24
            )


def _add_border(image: Image, level: Mipmap, width: Int, height: Int) -> None:
    """It repeats the far edge, or on a cube the near one."""
    words, stride = Integer().at(level.texels), level.stride
    for row in loop(height + 1, 1):
        words[row * stride] = words[row * stride + either(image.repeats, width, 1)]
        words[row * stride + width + 1] = words[row * stride + either(image.repeats, 1, width)]
    for column in loop(stride):
        words[column] = words[column + stride * either(image.repeats, height, 1)]
        words[column + stride * (height + 1)] = words[
            column + stride * either(image.repeats, 1, height)
        ]


def _build(frame: Frame, image: Image) -> None:
    for band in loop(image.height + (BAND_ROWS - 1) >> BAND_ROWS.bit_length() - 1):
        image.bands[band].checksum = _band_checksum(frame, image, band)
        image.bands[band].checked = frame.order.epoch
    free = Variable(image.texels)
    for number in loop(image.level_count):
        level = image.levels[number]
        width, height = (
            either(n >> number > 0, n >> number, 1) for n in (image.width, image.height)
        )
        level.texels, level.stride = free.value, width + 2
        level.width, level.height = width.real(), height.real()
        free.value += 4 * (width + 2) * (height + 2)
        with when(number.equals(0)):
            _copy_base(frame, image)
        with when(number > 0):
            _halve(image, image.levels[number - 1], level, width, height)
        _add_border(image, level, width, height)
    image.is_built = True


@subroutine
def take_into_use(frame: Frame, image: Image) -> None:
    """For the first lookup in a frame."""
    image.is_sampled, image.lowest_v, image.highest_v = True, FAR_AWAY, -FAR_AWAY
    image.coarsest = 0
    image.next_sampled, frame.first_sampled = frame.first_sampled, image.place.address
    with when(~image.is_built):
        _build(frame, image)


def _check_rows(frame: Frame, image: Image, low: Real, high: Real) -> None:
    """Those from v = low to v = high, as far as the image has them."""
    height = image.levels[0].height
    first, last = (
        Bits.truncated(clip(v * height, 0, height - 1) / BAND_ROWS).first() for v in (low, high)
    )
    for number in loop(either((high >= 0).any(), last + 1, 0), first):
        band = image.bands[number]
        with when(~band.checked.equals(frame.order.epoch)):
            band.checked = frame.order.epoch
            with when(~_band_checksum(frame, image, number).equals(band.checksum)):
                image.is_built, frame.status = False, layout.AGAIN


def _support(image: Image, low: Real, high: Real) -> tuple[Real, Real]:
    """The v of the outermost texels that lookups between those depend on, in the first level."""
    bottom, top = Variable(low), Variable(high)
    for step in loop(image.coarsest + 1):
        height = image.levels[image.coarsest - step].height
        bottom.value = (floor(minimum(bottom.value, low) * height - 0.5) + 0.5) / height
        top.value = (floor(maximum(top.value, high) * height - 0.5) + 1.5) / height
    return bottom.value, top.value


def check_sampled_images(frame: Frame) -> None:
    """If one is out of date, the frame has to be drawn again."""
    with section("repeat") as images:
        images.go_on_if(frame.first_sampled > 0)
        image = Image.at(frame.first_sampled)
        frame.first_sampled, image.is_sampled = image.next_sampled, False
        low, high = lanes.lowest(image.lowest_v), lanes.highest(image.highest_v)
        low, high = _support(image, *(v - where(image.repeats, floor(low), 0) for v in (low, high)))
        start = where(image.repeats, floor(low), 0)
        for turn in loop(either(image.repeats, 2, 1)):  # The rows may wrap around.
            _check_rows(frame, image, low - start - turn.real(), high - start - turn.real())
