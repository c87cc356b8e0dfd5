"""Allocates the buffers that the kernels reach through pointers, and keeps them alive."""

import mujoco
import numpy as np
from numpy.typing import DTypeLike

from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.lanes import WIDTH
from physics_tasks.render.builtin.structs import Struct

_CACHE_LINE = 64
_VIEWS = layout.FIRST_LIGHT_VIEW + layout.MAX_LIGHTS
_STACK_DEPTH = 64  # A walk holds one node for each level of a tree, and one more.


def _srgb_to_linear() -> np.ndarray:
    x = np.arange(256) / 255
    linear = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    return np.round(255 * linear).astype(np.uint8)


def _aligned_zeros(count: int, dtype: DTypeLike) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % _CACHE_LINE :][:size].view(dtype)


class Records:
    """An `array` of structs at an `address`, which keeps alive whatever their fields point to."""

    def __init__(self, struct: type[Struct], count: int = 1) -> None:
        self.array = _aligned_zeros(count, struct.dtype)
        self.address = self.array.ctypes.data
        self._targets: dict[tuple[int, str], object] = {}

    def set(self, index: int = 0, **fields: "int | np.ndarray | Records") -> None:
        """Sets fields of one struct. A pointer is given as the array or records to point to."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray | Records):
                self._targets[index, name] = value
                value = value.address if isinstance(value, Records) else value.ctypes.data
            self.array[name][index] = value


def texture_formats(model: mujoco.MjModel) -> tuple[np.ndarray, ...]:
    """The fields that a `Textures` is laid out for."""
    return (
        model.tex_width,
        model.tex_height,
        model.tex_nchannel,
        model.tex_type,
        model.tex_colorspace,
    )


def _check_fits(model: mujoco.MjModel, index: int) -> None:
    width, height, channels = (int(field[index]) for field in texture_formats(model)[:3])
    if min(width, height) < 1 or model.tex_adr[index] + width * height * channels > model.ntexdata:
        raise ValueError(
            f"texture {index} has been resized to {width} x {height} x {channels}, which does not "
            "fit in tex_data; give it that size in the model's file"
        )


class Textures(Records):
    """The model's textures as `layout.Texture`s. A mipmap is built when it is first sampled.

    It takes over each mipmap of `earlier` that has the same number and format. The kernels notice
    if its texels differ, as they notice an edit.
    """

    def __init__(self, model: mujoco.MjModel, earlier: "Textures | None") -> None:
        super().__init__(layout.Texture, model.ntex)
        self._starts = model.tex_adr.astype(np.uintp)
        self._source: np.ndarray | None = None
        self._formats = list(zip(*(f.tolist() for f in texture_formats(model)), strict=True))
        self.array["coarsest"] = -1
        # Like OpenGL, skip a texture that holds no colour, such as a roughness map.
        usable = np.isin(model.tex_nchannel, (3, 4))
        for index in np.flatnonzero(usable).tolist():
            _check_fits(model, index)
            if earlier is not None and earlier._formats[index : index + 1] == [
                self._formats[index]
            ]:
                self.array[index] = earlier.array[index]
                for name in ("levels", "bands"):
                    self._targets[index, name] = earlier._targets[index, name]
            else:
                self._describe(model, index)
        skyboxes = np.flatnonzero(usable & (model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX))
        self.skybox = int(skyboxes[0]) if skyboxes.size else -1

    def read_from(self, tex_data: np.ndarray) -> None:
        if tex_data is not self._source:
            self._source = tex_data
            self.array["source"] = self._starts + np.uintp(tex_data.ctypes.data)

    def forget_source(self) -> None:
        """Lets the model go."""
        self._source = None

    def _describe(self, model: mujoco.MjModel, index: int) -> None:
        width, rows = int(model.tex_width[index]), int(model.tex_height[index])
        is_cube = model.tex_type[index] != mujoco.mjtTexture.mjTEXTURE_2D
        is_srgb = model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB
        faces = 6 if is_cube and rows != width else 1  # A square cube texture is on every face.
        height = rows // faces
        level_count, band_count = max(width, height).bit_length(), -(-rows // layout.BAND_ROWS)
        levels = Records(layout.Level, level_count)
        for level in range(level_count):
            across, down = max(width >> level, 1), max(height >> level, 1)
            texels = np.zeros((faces, down, across), np.uint32)
            levels.set(level, texels=texels, width=across, height=down)
        self.set(index, levels=levels, level_count=level_count, channels=model.tex_nchannel[index])
        self.set(index, bands=Records(layout.Band, band_count), band_count=band_count)
        self.set(index, faces=faces, is_cube=is_cube, is_srgb=is_srgb and not is_cube)


class FrameMemory(Records):
    """A `layout.Frame` with room for `capacity` shapes."""

    def __init__(self, capacity: int, textures: Textures) -> None:
        super().__init__(layout.Frame)
        self.capacity = capacity
        self.settings = np.zeros(1, layout.Settings.dtype)
        views = Records(layout.View, _VIEWS)
        for number in range(_VIEWS):
            names = ("lefts", "rights", "bottoms", "tops", "candidates")  # Read 16 at a time.
            views.set(number, **{name: _aligned_zeros(capacity + WIDTH, "f4") for name in names})
        for number in (layout.CAMERA_VIEW, layout.MIRROR_VIEW):
            views.set(number, samples=Records(layout.Sample, layout.MAX_SAMPLES))
        self.set(
            settings=self.settings,
            shapes=Records(layout.Shape, capacity),
            order=_aligned_zeros(capacity, np.int32),
            distances=_aligned_zeros(capacity, np.float32),
            views=views,
            lights=Records(layout.Light, layout.MAX_LIGHTS),
            textures=textures,
            stack=_aligned_zeros(_STACK_DEPTH, np.int32),
            srgb_to_linear=_srgb_to_linear(),
            texture_count=len(textures.array),
            skybox=textures.skybox,
        )
