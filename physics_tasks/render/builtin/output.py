"""Writes a tile, whose rows count up from the bottom, to an image, whose rows count down."""

from collections.abc import Iterator

from physics_tasks.jit import lanes
from physics_tasks.jit.control import branches, loop, when
from physics_tasks.jit.functions import clip
from physics_tasks.jit.graph import current
from physics_tasks.jit.lanes import Bits
from physics_tasks.jit.memory import Vector
from physics_tasks.jit.records import Byte, Integer
from physics_tasks.jit.values import Int, Real
from physics_tasks.render.builtin.layout import TILE_WIDTH, Frame


def _pixels(frame: Frame, column: Int, row: Int, words: Bits) -> Iterator[tuple[Int, Int]]:
    """A loop over the tile's pixels that the image has: the number and the word of each."""
    order = frame.order
    for lane in loop(current().width):
        i, j = column + (lane & TILE_WIDTH - 1), row + (lane >> TILE_WIDTH.bit_length() - 1)
        with when((i < order.width) & (j < order.height)):
            yield (order.height - 1 - j) * order.width + i, words.at(lane)


def store_colour(frame: Frame, column: Int, row: Int, colour: Vector) -> None:
    """Its channels are from 0 to 255."""
    order, rows = frame.order, current().width // TILE_WIDTH
    red, green, blue = (Bits.truncated(clip(channel + 0.5, 0, 255)) for channel in colour)
    words = red | green << 8 | blue << 16
    for is_cut in branches((column + TILE_WIDTH > order.width) | (row + rows > order.height)):
        if is_cut:
            for pixel, word in _pixels(frame, column, row, words):
                for channel in range(3):
                    Byte().at(order.colour)[3 * pixel + channel] = word >> 8 * channel
            continue
        for j in range(rows):
            start = order.colour + 3 * ((order.height - (1 + j) - row) * order.width + column)
            pixels = range(TILE_WIDTH * j, TILE_WIDTH * (j + 1))
            lanes.store_bytes(start, words, (4 * lane + i for lane in pixels for i in range(3)))


def store_depth(frame: Frame, column: Int, row: Int, depth: Real) -> None:
    with when(frame.order.depth > 0):
        for pixel, word in _pixels(frame, column, row, Bits.within(depth)):
            Integer().at(frame.order.depth)[pixel] = word


def store_labels(frame: Frame, column: Int, row: Int, shapes: Bits) -> None:
    """Each shape's object id and type, or (-1, -1)."""
    with when(frame.order.labels > 0):
        for pixel, index in _pixels(frame, column, row, shapes):
            labels = Integer().at(frame.order.labels + 8 * pixel)
            labels[0] = labels[1] = -1
            with when(index > -1):
                geom = frame.shapes[index].geom
                labels[0], labels[1] = geom.objid, geom.objtype
