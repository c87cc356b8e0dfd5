"""Allocates the buffers that the kernels reach through pointers, and keeps them alive."""

import mujoco
import numpy as np
from numpy.typing import DTypeLike

from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.lanes import WIDTH

_CACHE_LINE = 64
_VIEWS = layout.FIRST_LIGHT_VIEW + layout.MAX_LIGHTS
_STACK_DEPTH = 64  # A walk holds one node for each level of a tree, and one more.


def _srgb_to_linear() -> np.ndarray:
    x = np.arange(256) / 255
    linear = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    return np.round(255 * linear).astype(np.uint8)


_SRGB_TO_LINEAR = _srgb_to_linear()


def _aligned_zeros(count: int, dtype: DTypeLike) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % _CACHE_LINE :][:size].view(dtype)


class Textures:
    """The model's textures as `layout.Texture`s. A mipmap is built when it is first sampled."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.records = np.zeros(model.ntex, layout.Texture.dtype)
        self._starts = model.tex_adr.astype(np.uintp)
        self._source: np.ndarray | None = None
        self._buffers: list[np.ndarray] = []
        self.records["coarsest"] = -1
        # Like OpenGL, skip a texture that holds no colour, such as a roughness map.
        usable = np.isin(model.tex_nchannel, (3, 4))
        for index in np.flatnonzero(usable).tolist():
            self._describe(model, index)
        skyboxes = np.flatnonzero(usable & (model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX))
        self.skybox = int(skyboxes[0]) if skyboxes.size else -1

    def read_from(self, tex_data: np.ndarray) -> None:
        if tex_data is not self._source:
            self._source = tex_data
            self.records["source"] = self._starts + np.uintp(tex_data.ctypes.data)

    def _describe(self, model: mujoco.MjModel, index: int) -> None:
        width, rows = int(model.tex_width[index]), int(model.tex_height[index])
        is_cube = model.tex_type[index] != mujoco.mjtTexture.mjTEXTURE_2D
        faces = 6 if is_cube and rows != width else 1  # A square cube texture is on every face.
        height = rows // faces
        halvings = np.arange(max(width, height).bit_length())
        levels = np.zeros(len(halvings), layout.Level.dtype)
        levels["width"] = np.maximum(width >> halvings, 1)
        levels["height"] = np.maximum(height >> halvings, 1)
        sizes = faces * levels["width"].astype(np.int64) * levels["height"]
        texels = np.zeros(sizes.sum(), np.uint32)
        levels["texels"] = texels.ctypes.data + texels.itemsize * (np.cumsum(sizes) - sizes)
        bands = np.zeros(-(-rows // layout.BAND_ROWS), layout.Band.dtype)
        self._buffers += [levels, texels, bands]

        texture = self.records[index]
        texture["levels"], texture["level_count"] = levels.ctypes.data, len(levels)
        texture["bands"], texture["band_count"] = bands.ctypes.data, len(bands)
        texture["channels"], texture["faces"] = model.tex_nchannel[index], faces
        is_srgb = model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
        texture["is_cube"], texture["is_srgb"] = is_cube, is_srgb and not is_cube


class FrameMemory:
    """A `layout.Frame` with room for `capacity` shapes."""

    def __init__(self, capacity: int, textures: Textures) -> None:
        self.capacity = capacity
        self.settings = np.zeros(1, layout.Settings.dtype)
        self._buffers: list[np.ndarray] = []
        padded = capacity + WIDTH  # Outlines are read 16 at a time.

        views = self._new(_VIEWS, layout.View.dtype)
        for number in range(_VIEWS):
            for name in ("lefts", "rights", "bottoms", "tops", "candidates"):
                views[name][number] = self._new(padded, np.float32).ctypes.data
        for number in (layout.CAMERA_VIEW, layout.MIRROR_VIEW):
            samples = self._new(layout.MAX_SAMPLES, layout.Sample.dtype)
            views["samples"][number] = samples.ctypes.data

        frame = self._new(1, layout.Frame.dtype)
        arrays = {
            "settings": self.settings,
            "shapes": self._new(capacity, layout.Shape.dtype),
            "order": self._new(capacity, np.int32),
            "distances": self._new(capacity, np.float32),
            "views": views,
            "lights": self._new(layout.MAX_LIGHTS, layout.Light.dtype),
            "textures": textures.records,
            "stack": self._new(_STACK_DEPTH, np.int32),
            "srgb_to_linear": _SRGB_TO_LINEAR,
        }
        for name, array in arrays.items():
            frame[name] = array.ctypes.data
        frame["texture_count"], frame["skybox"] = len(textures.records), textures.skybox
        self.address = frame.ctypes.data

    def _new(self, count: int, dtype: DTypeLike) -> np.ndarray:
        self._buffers.append(_aligned_zeros(count, dtype))
        return self._buffers[-1]
