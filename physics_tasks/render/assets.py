"""Views of the arrays that make up each of a model's assets."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np


class Assets:
    """A model's arrays by name, of which some may be taken from elsewhere.

    Attributes:
        version: A new object after each change to where they are.
        are_steady: Whether their contents are known to stay the same while `version` does.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self.version, self.are_steady = model, object(), False
        self.borrowed: dict[str, np.ndarray] = {}

    def borrow(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Takes these in place of the model's own."""
        self.borrowed.update(arrays)
        self.version = object()

    def __getattr__(self, name: str) -> np.ndarray:
        return self.borrowed[name] if name in self.borrowed else getattr(self._model, name)


def texture_formats(model: mujoco.MjModel) -> tuple[np.ndarray, ...]:
    """The fields that a renderer lays its textures out for."""
    sizes = model.tex_width, model.tex_height, model.tex_nchannel
    return *sizes, model.tex_type, model.tex_colorspace


def check_texture_sizes(model: mujoco.MjModel) -> None:
    """Raises `ValueError` if a texture has been given a size that would be read out of bounds."""
    for index, size in enumerate(np.transpose(texture_formats(model)[:3]).tolist()):
        if min(size) < 1 or model.tex_adr[index] + math.prod(size) > model.ntexdata:
            raise ValueError(
                f"texture {index} has been resized to {' x '.join(map(str, size))}, which does "
                "not fit in tex_data; give it that size in the model's file"
            )


def texture_arrays(model: mujoco.MjModel | Assets, index: int) -> tuple[np.ndarray, ...]:
    """A view of a texture's bytes."""
    size = int(model.tex_height[index]) * int(model.tex_width[index])
    return (model.tex_data[model.tex_adr[index] :][: size * int(model.tex_nchannel[index])],)


def hfield_arrays(model: mujoco.MjModel | Assets, index: int) -> tuple[np.ndarray, ...]:
    """Views of a height field's grid of heights and of its size."""
    rows, columns = model.hfield_nrow[index], model.hfield_ncol[index]
    heights = model.hfield_data[model.hfield_adr[index] :][: rows * columns]
    return heights.reshape(rows, columns), model.hfield_size[index]


def mesh_arrays(model: mujoco.MjModel | Assets, index: int) -> tuple[np.ndarray, ...]:
    """Views of a mesh's vertices, normals and texture coordinates, each before its indices."""
    faces = slice(model.mesh_faceadr[index], model.mesh_faceadr[index] + model.mesh_facenum[index])
    texcoords = model.mesh_texcoordnum[index] if model.mesh_texcoordadr[index] >= 0 else 0
    return (
        model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]],
        model.mesh_face[faces],
        model.mesh_normal[model.mesh_normaladr[index] :][: model.mesh_normalnum[index]],
        model.mesh_facenormal[faces],
        model.mesh_texcoord[model.mesh_texcoordadr[index] :][:texcoords],
        model.mesh_facetexcoord[faces if texcoords else slice(0)],
    )


def hull_faces(model: mujoco.MjModel | Assets, index: int) -> np.ndarray:
    """A view of the faces of a mesh's convex hull, if it has one."""
    faces = model.mesh_graph[:0]
    if model.mesh_graphadr[index] >= 0:
        graph = model.mesh_graph[model.mesh_graphadr[index] :]
        vertex_count, face_count = graph[:2]
        faces = graph[2 + 3 * vertex_count + 3 * face_count :][: 3 * face_count]
    return faces.reshape(-1, 3)


def skin_arrays(model: mujoco.MjModel | Assets, index: int) -> tuple[np.ndarray, ...]:
    """Views of a skin's vertices in the bind pose, their texture coordinates, and its faces."""
    count, textured = model.skin_vertnum[index], model.skin_texcoordadr[index] >= 0
    return (
        model.skin_vert[model.skin_vertadr[index] :][:count],
        model.skin_texcoord[model.skin_texcoordadr[index] :][: count if textured else 0],
        model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]],
    )
