"""Builds mipmaps, and notices when the model's texture has been edited under one.

Checking every texture would take longer than drawing: the Control Suite's sky is 11 MB. So lookups
mark the bands of rows that they depend on, and only those are checked, after the frame is drawn.
"""

import numpy as np

from physics_tasks.render.builtin import lanes
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import WIDTH, Ints
from physics_tasks.render.builtin.layout import BAND_ROWS, Frame, Level, Texture
from physics_tasks.render.builtin.sampling import bilinear


@inlined
def _mix(state: Ints) -> Ints:
    """A bijection, so that a change to one word always changes the checksum."""
    state = state * 0x2C1B3C6D
    return state ^ (state >> 15)


@kernel
def _checksum(texture: Texture, band: int) -> Ints:
    base = texture.levels[0]
    row_bytes = base.width * texture.channels
    position = band * BAND_ROWS * row_bytes
    end = min((band + 1) * BAND_ROWS, base.height * texture.faces) * row_bytes
    # Two chains hide the multiply's latency.
    even, odd = lanes.to_ints(lanes.spread(1.0)), lanes.to_ints(lanes.spread(2.0))
    while position + 128 <= end:
        even = _mix(even + lanes.load_ints(texture.source, position))
        odd = _mix(odd + lanes.load_ints(texture.source, position + 64))
        position += 128
    while position < end:
        even = _mix(even + texture.source[position])
        position += 1
    return _mix(even) + odd


@inlined
def _copy_base(frame: Frame, texture: Texture) -> None:
    base = texture.levels[0]
    for index in range(base.width * base.height * texture.faces):
        word = (255 if texture.channels == 3 else np.int64(texture.source[4 * index + 3])) << 24
        for channel in range(3):
            value = texture.source[texture.channels * index + channel]
            linear = frame.srgb_to_linear[value] if texture.is_srgb else value
            word |= np.int64(linear) << 8 * channel
        base.texels[index] = int(word)


@inlined
def _halve(larger: Level, level: Level, faces: int) -> None:
    """Each texel is a bilinear lookup of the level above, at its centre."""
    for row in range(faces * level.height):
        face = lanes.spread(row // level.height)
        v = lanes.spread((row % level.height + 0.5) / level.height)
        for start in range(0, level.width, WIDTH):
            u = (lanes.numbers() + (start + 0.5)) / level.width
            colour, alpha = bilinear(larger, face, u, v, False)
            words = lanes.to_ints(colour.x + 0.5) | (lanes.to_ints(colour.y + 0.5) << 8)
            words |= (lanes.to_ints(colour.z + 0.5) << 16) | (lanes.to_ints(alpha + 0.5) << 24)
            for lane in range(min(WIDTH, level.width - start)):
                level.texels[row * level.width + start + lane] = lanes.int_at(words, lane)


@kernel
def _build(frame: Frame, texture: Texture) -> None:
    for band in range(texture.band_count):
        texture.bands[band].checksum = _checksum(texture, band)
    _copy_base(frame, texture)
    for number in range(1, texture.level_count):
        _halve(texture.levels[number - 1], texture.levels[number], texture.faces)
    texture.built = 1


@inlined
def _was_edited(texture: Texture) -> bool:
    """Whether a band that was sampled, or is within a filter's reach of one, has changed."""
    count = texture.band_count
    reach = min((4 << texture.coarsest) // BAND_ROWS + 2, count)
    for band in range(count):
        # Distances wrap around, as a texture repeats.
        for near in range(band - reach, band + reach + 1):
            if texture.bands[near % count].sampled:
                if lanes.bits(_checksum(texture, band) != texture.bands[band].checksum):
                    return True
                break
    return False


@kernel
def refresh(frame: Frame) -> bool:
    """Builds each mipmap that the frame sampled and is missing or out of date. True if any was."""
    rebuilt = False
    for index in range(frame.texture_count):
        texture = frame.textures[index]
        if texture.coarsest < 0:
            continue
        if not texture.built or _was_edited(texture):
            _build(frame, texture)
            rebuilt = True
        texture.coarsest = -1
        for band in range(texture.band_count):
            texture.bands[band].sampled = 0
    return rebuilt
