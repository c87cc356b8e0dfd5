"""Lays out the model's textures for the kernel, which builds a mipmap when it first samples it."""

from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.jit.records import Records
from physics_tasks.render.assets import check_texture_sizes, texture_formats
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.program import Program


def to_linear() -> np.ndarray:
    """For each byte, its linear value: if it is linear already, and if it is sRGB."""
    x = np.arange(256) / 255
    linear = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    return np.round(255 * np.stack([x, linear]))


class _Format(NamedTuple):
    width: int
    rows: int
    channels: int
    type: int
    colour_space: int

    @property
    def is_cube(self) -> bool:
        return self.type != mujoco.mjtTexture.mjTEXTURE_2D


def _images(program: Program, form: _Format) -> Records:
    faces = 6 if form.is_cube and form.rows != form.width else 1  # A square is on every face.
    width, height = form.width, max(form.rows // faces, 1)
    is_srgb = form.colour_space == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB and not form.is_cube
    levels = max(width, height).bit_length()
    size = sum((max(width >> n, 1) + 2) * (max(height >> n, 1) + 2) for n in range(levels))
    images = program.new(layout.Image, min(faces, form.rows))
    for face in range(len(images.array)):
        bands = program.new(layout.Band, -(-height // layout.BAND_ROWS))
        images.set(face, texels=np.empty(size + program.width, np.uint32), bands=bands)
        images.set(face, width=width, height=height, channels=form.channels, level_count=levels)
        images.set(face, repeats=not form.is_cube, is_srgb=is_srgb)
    return images


class Textures:
    """It takes over each mipmap of `earlier` that has the same number and format.

    The kernel notices if its texels differ, as it notices an edit.

    Attributes:
        records: A `layout.Texture` for each.
        skybox: The number of the first skybox, or -1.
    """

    def __init__(self, program: Program, model: mujoco.MjModel, earlier: "Textures | None") -> None:
        check_texture_sizes(model)
        spare = earlier._images if earlier else {}
        self._images: dict[tuple[int, _Format], Records] = {}
        self.records = program.new(layout.Texture, model.ntex)
        for index, row in enumerate(
            zip(*(f.tolist() for f in texture_formats(model)), strict=True)
        ):
            form, start = _Format(*row), int(model.tex_adr[index])
            images = self._images[index, form] = spare.get((index, form)) or _images(program, form)
            faces = np.arange(len(images.array))
            face_size = images.array["height"][0] * (form.width * form.channels)
            images.array["start"] = start + faces * int(face_size)
            places = images.address + np.resize(faces, 6) * images.array.itemsize
            self.records.array[index] = places, form.is_cube
        (skyboxes,) = np.nonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
        self.skybox = int(skyboxes[0]) if len(skyboxes) else -1
