"""Views of the arrays that make up each of a model's assets."""

import mujoco
import numpy as np


def texture_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    size = int(model.tex_height[index]) * int(model.tex_width[index])
    return (model.tex_data[model.tex_adr[index] :][: size * int(model.tex_nchannel[index])],)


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


def hull_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    """Views of the faces of a mesh's convex hull, if it has one, and then of the mesh."""
    faces = model.mesh_graph[:0]
    if model.mesh_graphadr[index] >= 0:
        graph = model.mesh_graph[model.mesh_graphadr[index] :]
        vertex_count, face_count = graph[:2]
        faces = graph[2 + 3 * vertex_count + 3 * face_count :][: 3 * face_count]
    return faces.reshape(-1, 3), *mesh_arrays(model, index)


def skin_arrays(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, ...]:
    """Views of a skin's vertices in the bind pose, their texture coordinates, and its faces."""
    count, textured = model.skin_vertnum[index], model.skin_texcoordadr[index] >= 0
    return (
        model.skin_vert[model.skin_vertadr[index] :][:count],
        model.skin_texcoord[model.skin_texcoordadr[index] :][: count if textured else 0],
        model.skin_face[model.skin_faceadr[index] :][: model.skin_facenum[index]],
    )
