"""Turns the scene's geoms into the shapes that rays are cast at."""

import math

import mujoco

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import Vec, dot, vec
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, Mesh, SceneGeom, Shape
from physics_tasks.render.builtin.structs import Float, Pointer

_GEOM = mujoco.mjtGeom
_PLANE, _SPHERE = int(_GEOM.mjGEOM_PLANE), int(_GEOM.mjGEOM_SPHERE)
_CAPSULE = int(_GEOM.mjGEOM_CAPSULE)
_ELLIPSOID, _CYLINDER = int(_GEOM.mjGEOM_ELLIPSOID), int(_GEOM.mjGEOM_CYLINDER)
_BOX, _LINE, _NONE = int(_GEOM.mjGEOM_BOX), int(_GEOM.mjGEOM_LINE), int(_GEOM.mjGEOM_NONE)
_PLANE_GRID = mujoco.mjMAXPLANEGRID
_OPAQUE = 0.995
_UNDERSIDE_ALPHA = 0.3  # of a plane seen from below


@inlined
def _kind(geom: SceneGeom) -> int:
    if geom.type == _PLANE:
        return layout.PLANE
    if geom.type == _SPHERE or geom.type == _ELLIPSOID:
        return layout.SPHERE
    if geom.type == _CAPSULE:
        return layout.CAPSULE
    if geom.type == _CYLINDER:
        return layout.CYLINDER
    if geom.type == _BOX:
        return layout.BOX
    return layout.LINE if geom.type == _LINE else layout.MESH


@inlined
def _column(geom: SceneGeom, axis: int) -> Vec:
    return vec(geom.mat[axis], geom.mat[axis + 3], geom.mat[axis + 6])


@inlined
def _is_underside(frame: Frame, geom: SceneGeom) -> bool:
    return geom.type == _PLANE and lanes.first(dot(frame.eye - geom.pos, _column(geom, 2))) < 0.0


@inlined
def _distance(frame: Frame, geom: SceneGeom) -> float:
    """What transparent geoms are sorted by: from the camera to the bounding sphere."""
    if geom.type == _PLANE:
        return 1e10
    radius = geom.modelrbound
    if radius <= 0.0:
        radius = max(geom.size[0], geom.size[1], geom.size[2])
    return math.sqrt(lanes.first(dot(geom.pos - frame.eye, geom.pos - frame.eye))) - radius


@kernel
def sort_geoms(frame: Frame) -> int:
    """Orders the geoms to be drawn. Returns DRAWN, or why Python has to step in first."""
    settings = frame.settings
    count = opaque = 0
    for index in range(settings.geom_count):
        geom = settings.geoms[index]
        if geom.label[0] and settings.output == layout.COLOUR:
            return layout.HAS_LABELS
        if geom.type == _NONE or (settings.output == layout.SEGMENTATION and geom.segid < 0):
            continue
        if _kind(geom) == layout.MESH:
            if not settings.tessellated:
                return layout.NEEDS_TESSELLATION
            if not settings.meshes[index].exists:
                return layout.HAS_UNKNOWN_GEOM
            if not settings.meshes[index].mesh.leaf_count:
                continue
        distance = -FAR_AWAY
        if settings.output != layout.SEGMENTATION and (
            geom.rgba[3] < _OPAQUE or _is_underside(frame, geom)
        ):
            distance = max(-0.5 * FAR_AWAY, _distance(frame, geom))
        else:
            opaque += 1
        frame.distances[count] = distance
        distance, place = frame.distances[count], count  # rounded as its neighbours are
        while place and frame.distances[place - 1] > distance:
            frame.distances[place] = frame.distances[place - 1]
            frame.order[place] = frame.order[place - 1]
            place -= 1
        frame.distances[place], frame.order[place] = distance, index
        count += 1
    frame.shape_count, frame.opaque_count = count, opaque
    return layout.DRAWN


@inlined
def _look_up_corners(mesh: Mesh, corners: Pointer[Float], values: Pointer[Float]) -> None:
    numbers = mesh.vertex_numbers
    for corner in range(3 * mesh.leaf_count * mesh.leaf_size):
        vertex = numbers[corner]
        for axis in range(3):
            corners[3 * corner + axis] = values[3 * vertex + axis]


@kernel
def _fit_boxes(mesh: Mesh) -> None:
    for index in range(2 * mesh.leaf_count - 1, 0, -1):
        if index < mesh.leaf_count:
            a, b = mesh.nodes[2 * index], mesh.nodes[2 * index + 1]
            low, high = min(a.low, b.low), max(a.high, b.high)
        else:
            low = vec(FAR_AWAY, FAR_AWAY, FAR_AWAY)
            high = -low
            start = (index - mesh.leaf_count) * mesh.leaf_size
            for number in range(start, start + mesh.leaf_size):
                each = mesh.triangles[number]
                low = min(min(each.a, each.b), min(each.c, low))
                high = max(max(each.a, each.b), max(each.c, high))
        mesh.nodes[index].low, mesh.nodes[index].high = low, high


@inlined
def _refit(mesh: Mesh) -> None:
    if mesh.is_indexed:
        _look_up_corners(mesh, mesh.corners, mesh.vertices)
        if not mesh.is_faceted:
            _look_up_corners(mesh, mesh.normals, mesh.vertex_normals)
    _fit_boxes(mesh)
    mesh.stale = 0


@kernel
def _plane_grid(frame: Frame, geom: SceneGeom, axis: int) -> tuple[float, float, float]:
    """Along one axis of a plane: its half-size, one of OpenGL's grid lines, and their spacing."""
    half = geom.size[axis]
    if half <= 0.0:  # An "infinite" plane reaches a little past the sky.
        slack = 2.1 * frame.far / (_PLANE_GRID - 2)
        if geom.matid >= 0 and geom.texrepeat[axis] > 0.0:
            slack = 2.0 / geom.texrepeat[axis]
        half = 1.05 * frame.far + slack
        return half, 0.0, 2.0 * half / _PLANE_GRID
    if geom.dataid < 0:
        return half, -half, 2.0 * half / frame.settings.box_divisions
    # An even number of whole cells is centred on the plane, so a line runs through its middle.
    return half, 0.0, 2.0 * max(geom.size[2], half / (_PLANE_GRID - 2))


@inlined
def _place(frame: Frame, shape: Shape) -> None:
    geom = shape.geom
    scale = vec(geom.size[0], geom.size[1], geom.size[2])
    shape.centre, shape.half = vec(0.0, 0.0, 0.0), vec(1.0, 1.0, 1.0)
    shape.grid_start = -shape.half
    shape.grid_step = shape.half * (2.0 / frame.settings.box_divisions)
    if shape.kind == layout.CAPSULE:
        scale = vec(scale.x, scale.y, 0.5 * (scale.x + scale.y))
        shape.half = vec(1.0, 1.0, 1.0 + geom.size[2] / scale.z)
    elif shape.kind == layout.PLANE:
        half_x, start_x, step_x = _plane_grid(frame, geom, 0)
        half_y, start_y, step_y = _plane_grid(frame, geom, 1)
        scale, shape.half = shape.half, vec(half_x, half_y, 0.0)
        shape.grid_start, shape.grid_step = vec(start_x, start_y, 0.0), vec(step_x, step_y, 0.0)
    elif shape.kind == layout.LINE:
        scale, shape.half = shape.half, vec(0.0, 0.0, 0.5 * geom.size[2])
        shape.centre = shape.half
    elif shape.kind == layout.MESH:
        if shape.mesh.stale:
            _refit(shape.mesh)
        root = shape.mesh.nodes[1]
        scale = scale if shape.mesh.is_unit else shape.half
        shape.centre, shape.half = (root.high + root.low) * 0.5, (root.high - root.low) * 0.5
    scale = max(abs(scale), vec(1e-7, 1e-7, 1e-7))
    x, y, z = _column(geom, 0) * scale.x, _column(geom, 1) * scale.y, _column(geom, 2) * scale.z
    shape.position = geom.pos - frame.eye
    shape.axis_x, shape.axis_y, shape.axis_z = x, y, z
    shape.inverse_x, shape.inverse_y, shape.inverse_z = x / dot(x, x), y / dot(y, y), z / dot(z, z)


@kernel
def _projection(geom: SceneGeom, axis: int) -> tuple[float, float]:
    """The scale and offset from x or y to u or v, for a texture projected along z."""
    size, repeat = geom.size[axis], geom.texrepeat[axis]
    scale = 0.5 * repeat / (size if size > 0.0 and not geom.texuniform else 1.0)
    if geom.type != _PLANE:
        return scale, 0.5
    # A finite side starts the texture at its edge.
    offset = scale * size if size > 0.0 else 0.0
    return scale, offset + (0.0 if geom.size[0] > 0.0 and geom.size[1] > 0.0 else 0.5)


@inlined
def _map_texture(frame: Frame, shape: Shape) -> None:
    geom = shape.geom
    shape.mapping = layout.UNTEXTURED
    if geom.matid < 0 or not 0 <= geom.texid < frame.texture_count:
        return
    shape.texture = frame.textures[geom.texid]
    if not shape.texture.level_count:
        return
    size = vec(geom.size[0], geom.size[1], geom.size[2]) if geom.texuniform else vec(1.0, 1.0, 1.0)
    shape.texture_offset = vec(0.0, 0.0, 0.0)
    if shape.kind == layout.MESH and geom.texcoord and shape.mesh.has_texcoords:
        shape.mapping = layout.UNTEXTURED if shape.texture.is_cube else layout.PER_VERTEX
        shape.texture_scale = vec(geom.texrepeat[0], geom.texrepeat[1], 0.0)
    elif shape.texture.is_cube:
        shape.mapping, shape.texture_scale = layout.CUBE, size
    elif shape.kind == layout.PLANE or shape.kind == layout.MESH:
        scale_u, offset_u = _projection(geom, 0)
        scale_v, offset_v = _projection(geom, 1)
        shape.mapping, shape.texture_scale = layout.PROJECTED, vec(scale_u, -scale_v, 0.0)
        shape.texture_offset = vec(offset_u, offset_v, 0.0)
    else:
        shape.mapping = layout.WRAPPED
        shape.texture_scale = vec(geom.texrepeat[0], geom.texrepeat[1], 0.0) * size


@kernel
def make_shape(frame: Frame, index: int) -> None:
    shape, geom = frame.shapes[index], frame.settings.geoms[frame.order[index]]
    shape.geom, shape.kind = geom, _kind(geom)
    if shape.kind == layout.MESH:
        shape.mesh = frame.settings.meshes[frame.order[index]].mesh
    shape.facing = -1.0 if _is_underside(frame, geom) else 1.0
    shape.colour = vec(geom.rgba[0], geom.rgba[1], geom.rgba[2])
    shape.alpha = geom.rgba[3] * (_UNDERSIDE_ALPHA if shape.facing < 0.0 else 1.0)
    _place(frame, shape)
    _map_texture(frame, shape)
