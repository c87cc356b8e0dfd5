"""Turns the scene's geoms into the shapes that rays are cast at."""

import mujoco

from physics_tasks.jit.control import Section, Variable, cases, loop, section, when
from physics_tasks.jit.functions import either, maximum, where
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, choose, dot, norm
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.fitting import fit
from physics_tasks.render.builtin.layout import FAR_AWAY, Frame, GeomType, Shape
from physics_tasks.render.builtin.maths import each, normalise
from physics_tasks.render.builtin.scene_layout import SceneGeom
from physics_tasks.render.builtin.staleness import require

_PLANE, _NONE = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_NONE)
_SKIN = int(mujoco.mjtGeom.mjGEOM_SKIN)
_PLANE_GRID = mujoco.mjMAXPLANEGRID
_OPAQUE = 0.995
_UNDERSIDE_ALPHA = 0.3  # of a plane seen from below
_ONES = vector(1, 1, 1)


def _type_of(frame: Frame, geom: SceneGeom) -> GeomType:
    last = layout.GEOM_TYPES - 1
    return frame.types[either(geom.type.is_above(last), last, geom.type)]


def _asset_number(kind: GeomType, geom: SceneGeom) -> Int:
    return kind.by_data * geom.dataid + kind.by_object * geom.objid


def _column(geom: SceneGeom, axis: int) -> Vector:
    return vector(geom.mat[axis], geom.mat[axis + 3], geom.mat[axis + 6])


def _is_underside(frame: Frame, geom: SceneGeom) -> Mask:
    return geom.type.equals(_PLANE) & (dot(frame.eye - geom.pos, _column(geom, 2)) < 0).any()


def _distance(frame: Frame, geom: SceneGeom) -> Real:
    """What transparent geoms are sorted by: from the camera to the bounding sphere."""
    x, y, z = geom.size
    radius = where(geom.modelrbound > 0, geom.modelrbound, maximum(maximum(x, y), z))
    distance = maximum(norm(geom.pos - frame.eye) - radius, -0.5 * FAR_AWAY)
    return where(geom.type.equals(_PLANE), 1e10, distance)


def _check(frame: Frame, number: Int, sorting: Section) -> None:
    """Leaves the sorting if Python has to step in."""
    order, geom = frame.order, frame.order.geoms[number]
    kind = _type_of(frame, geom)
    asset = _asset_number(kind, geom)
    lacks_asset = kind.kind.equals(layout.MESH) & ~kind.asset_count.is_above(asset)
    faults = {
        layout.HAS_LABELS: (geom.label > 0) & (order.colour > 0),
        layout.HAS_COMPOUNDS: kind.is_compound & ~order.is_rewritten,
        layout.HAS_UNKNOWN_GEOM: kind.kind.equals(layout.UNKNOWN) & ~geom.type.equals(_NONE),
        layout.LACKS_ASSET: lacks_asset,
    }
    for status, fault in faults.items():
        with when(fault):
            frame.status, frame.culprit = status, number
            sorting.leave()


def sort_geoms(frame: Frame) -> None:
    """Orders the geoms to be drawn, by insertion."""
    frame.shape_count = frame.opaque_count = 0
    with section() as sorting:
        for number in loop(frame.order.geom_count):
            _check(frame, number, sorting)
            geom = frame.order.geoms[number]
            with when(_type_of(frame, geom).kind > layout.HIDDEN):
                is_clear = (geom.rgba[3] < _OPAQUE).any() | _is_underside(frame, geom)
                distance = where(is_clear, _distance(frame, geom), -FAR_AWAY)
                place = Variable(frame.shape_count)
                with section("repeat") as shifting:
                    shifting.go_on_if((before := place.value - 1) > -1)
                    shifting.go_on_if(frame.distances[before] > distance)
                    frame.distances[before + 1] = frame.distances[before]
                    frame.geom_numbers[before + 1] = frame.geom_numbers[before]
                    place.value = before
                frame.distances[place.value], frame.geom_numbers[place.value] = distance, number
                frame.shape_count += 1
                frame.opaque_count += either(is_clear, 0, 1)


def _plane_grid(frame: Frame, geom: SceneGeom, axis: int) -> Vector:
    """Along one axis of a plane: its half-size, one of OpenGL's grid lines, and their spacing."""
    half, repeat = geom.size[axis], geom.texrepeat[axis]
    # An "infinite" plane reaches a little past the sky.
    slack = where((geom.matid > -1) & (repeat > 0), 2 / repeat, 2.1 * frame.far / (_PLANE_GRID - 2))
    reach = 1.05 * frame.far + slack
    endless = vector(reach, 0, 2 * reach / _PLANE_GRID)
    added = vector(half, -half, 2 * half / frame.visual.quality.numquads.real())
    # An even number of whole cells is centred on the plane, so a line runs through its middle.
    modelled = vector(half, 0, 2 * maximum(geom.size[2], half / (_PLANE_GRID - 2)))
    return choose(half > 0, choose(geom.dataid < 0, added, modelled), endless)


def _measure(frame: Frame, shape: Shape, kind: GeomType) -> Vector:
    """Sets its bounding box and its grid. Returns its scale along each axis."""
    geom, scale = shape.geom, VectorVariable(shape.geom.size)
    shape.centre, shape.half = zeros(3), _ONES
    for case in cases(
        shape.kind, layout.CAPSULE, layout.BOX, layout.PLANE, layout.LINE, layout.MESH
    ):
        x, y, z = geom.size
        if case == layout.CAPSULE:
            scale.value = vector(x, y, radius := 0.5 * (x + y))
            shape.half = 1, 1, 1 + z / radius
        elif case == layout.BOX:
            cells = frame.visual.quality.numquads.real()
            shape.grid_start, shape.grid_step = -_ONES, _ONES * (2 / cells)
            shape.grid_density = _ONES * (cells / 2)
        elif case == layout.PLANE:
            half, start, step = zip(
                *(_plane_grid(frame, geom, axis) for axis in (0, 1)), strict=True
            )
            shape.half, shape.grid_start, shape.grid_step = (*half, 0), start, step
            scale.value, shape.grid_density = _ONES, 1 / vector(*step)
        elif case == layout.LINE:
            shape.centre = shape.half = 0, 0, 0.5 * z
            scale.value = _ONES
        else:
            scale.value = choose(kind.is_unit, geom.size, _ONES)
    return each(maximum, abs(scale.value), _ONES * 1e-7)


def _projection(geom: SceneGeom, axis: int) -> tuple[Real, Real]:
    """The scale and offset from x or y to u or v, for a texture projected along z."""
    size = geom.size[axis]
    scale = 0.5 * geom.texrepeat[axis] / where((size > 0) & geom.texuniform.equals(0), size, 1)
    # A finite side of a plane starts the texture at its edge.
    is_finite = (geom.size[0] > 0) & (geom.size[1] > 0)
    offset = where(size > 0, scale * size, 0) + where(is_finite, 0, 0.5)
    return scale, where(geom.type.equals(_PLANE), offset, 0.5)


def _map_texture(frame: Frame, shape: Shape) -> None:
    geom, is_mesh = shape.geom, shape.kind.equals(layout.MESH)
    shape.mapping, shape.texture_offset = layout.UNTEXTURED, zeros(3)
    with section() as mapping:
        mapping.go_on_if((geom.matid > -1) & frame.texture_count.is_above(geom.texid))
        shape.texture = texture = frame.textures[geom.texid]
        size = choose(geom.texuniform.equals(0), _ONES, geom.size)
        repeat = vector(geom.texrepeat[0], geom.texrepeat[1], 0)
        with when(is_mesh & ~geom.texcoord.equals(0)), when(shape.asset.texcoords.size > 0):
            shape.mapping = either(texture.is_cube, layout.UNTEXTURED, layout.PER_VERTEX)
            shape.texture_scale = repeat
            mapping.leave()
        with when(texture.is_cube):
            shape.mapping, shape.texture_scale = layout.CUBE, size
            mapping.leave()
        with when(is_mesh | shape.kind.equals(layout.PLANE)):
            (scale_u, offset_u), (scale_v, offset_v) = _projection(geom, 0), _projection(geom, 1)
            shape.mapping, shape.texture_scale = layout.PROJECTED, (scale_u, -scale_v, 0)
            shape.texture_offset = offset_u, offset_v, 0
            mapping.leave()
        shape.mapping, shape.texture_scale = layout.WRAPPED, repeat * size
        with when(shape.kind.equals(layout.BOX)):  # Each face is projected.
            shape.texture_offset = half = repeat * size * 0.5
            shape.texture_scale = half[0], -half[1], 0


def _attach_asset(frame: Frame, shape: Shape, kind: GeomType) -> None:
    scene, geom = frame.order.scene, shape.geom
    shape.asset = asset = kind.assets[_asset_number(kind, geom)]
    require(frame, asset)
    with when(asset.is_built):
        shape.tree = tree = asset.tree
        with when(geom.type.equals(_SKIN)):
            start = 12 * scene.skinvertadr[geom.objid]
            asset.normals.source = len(layout.SOURCES)
            asset.normals.start = scene.skinnormal + start
            tree.vertices = scene.skinvert + start
            fit(tree)
        shape.centre, shape.half = (tree.high + tree.low) * 0.5, (tree.high - tree.low) * 0.5
        shape.has_creases = kind.has_creases & asset.texcoords.size.equals(0)


def make_shape(frame: Frame, index: Int) -> None:
    """It sets `frame.status` if a tree is missing."""
    shape, geom = frame.shapes[index], frame.order.geoms[frame.geom_numbers[index]]
    kind = _type_of(frame, geom)
    shape.geom, shape.kind = geom, kind.kind
    is_underside = _is_underside(frame, geom)
    shape.facing, shape.colour = where(is_underside, -1, 1), (geom.rgba[i] for i in range(3))
    shape.alpha = geom.rgba[3] * where(is_underside, _UNDERSIDE_ALPHA, 1)
    shape.position = choose(kind.is_global, zeros(3), geom.pos) - frame.eye
    for axis, scale in enumerate(_measure(frame, shape, kind)):
        world_axis = vector(*(float(axis == other) for other in range(3)))
        column = choose(kind.is_global, world_axis, _column(geom, axis))
        shape.unit_axes[axis], shape.axes[axis] = normalise(column), column * scale
        shape.inverse[axis] = column * (1 / (dot(column, column) * scale))
    with when(shape.kind.equals(layout.MESH)):
        _attach_asset(frame, shape, kind)
    _map_texture(frame, shape)
