"""Notices edits made in place to a model's arrays."""

import mujoco
import numpy as np


class Watch:
    """Keeps a copy of some contiguous arrays, and compares it at the speed of `memcmp`."""

    def __init__(self, *arrays: np.ndarray) -> None:
        views = [array.reshape(-1).view(np.uint8).data for array in arrays if array.size]
        self._pairs = [(bytearray(view), view) for view in views]

    def changed(self) -> bool:
        """Whether any array has changed since the last call, or since construction."""
        changed = False
        for copy, view in self._pairs:
            if copy != view:
                copy[:] = view
                changed = True
        return changed


def texture_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    size = (
        int(model.tex_height[index]) * int(model.tex_width[index]) * int(model.tex_nchannel[index])
    )
    return (model.tex_data[model.tex_adr[index] :][:size],)


def hfield_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    """Views of a height field's grid of heights and of its size."""
    rows, columns = model.hfield_nrow[index], model.hfield_ncol[index]
    heights = model.hfield_data[model.hfield_adr[index] :][: rows * columns]
    return heights.reshape(rows, columns), model.hfield_size[index]


def mesh_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    """Views of a mesh's vertices, normals and texture coordinates, then each one's indices."""
    faces = slice(model.mesh_faceadr[index], model.mesh_faceadr[index] + model.mesh_facenum[index])
    texcoords = model.mesh_texcoordnum[index] if model.mesh_texcoordadr[index] >= 0 else 0
    return (
        model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]],
        model.mesh_normal[model.mesh_normaladr[index] :][: model.mesh_normalnum[index]],
        model.mesh_texcoord[model.mesh_texcoordadr[index] :][:texcoords],
        model.mesh_face[faces],
        model.mesh_facenormal[faces],
        model.mesh_facetexcoord[faces],
    )


def skin_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    """Views of a skin's vertices in the bind pose, their texture coordinates, and its faces."""
    count, textured = model.skin_vertnum[index], model.skin_texcoordadr[index] >= 0
    return (
        model.skin_vert[model.skin_vertadr[index] :][:count],
        model.skin_texcoord[model.skin_texcoordadr[index] :][: count if textured else 0],
        model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]],
    )
