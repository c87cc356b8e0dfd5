"""Normals and texture coordinates at a point `q` of a shape, given in the shape's own frame."""

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import Lanes, Vec, clamp, dot, vec, where
from physics_tasks.render.builtin.layout import Mesh, Shape
from physics_tasks.render.builtin.maths import cross, normalise, turns
from physics_tasks.render.builtin.structs import Float, Pointer


@kernel
def _corners(values: Pointer[Float], part: Lanes) -> tuple[Vec, Vec, Vec]:
    """A triangle's value at its first corner, and the steps to the other two."""
    index = lanes.to_ints(max(part, 0.0)) * 9
    a = lanes.gather_vecs(values, index)
    return a, lanes.gather_vecs(values, index + 3) - a, lanes.gather_vecs(values, index + 6) - a


@kernel
def _interpolate(mesh: Mesh, values: Pointer[Float], q: Vec, part: Lanes) -> tuple[Vec, Vec]:
    """`values` blended by the barycentric weights of q, and the triangle's own normal."""
    a, ab, ac = _corners(mesh.corners, part)
    normal = normalise(cross(ab, ac))
    across_b, across_c = cross(ac, normal), cross(normal, ab)
    u = dot(q - a, across_b) / dot(ab, across_b)
    v = dot(q - a, across_c) / dot(ac, across_c)
    start, step_b, step_c = _corners(values, part)
    return start + step_b * u + step_c * v, normal


@inlined
def _normal_to_world(shape: Shape, normal: Vec) -> Vec:
    """Normals map by the inverse transpose."""
    x, y, z = shape.inverse_x * normal.x, shape.inverse_y * normal.y, shape.inverse_z * normal.z
    return normalise(x + y + z)


@inlined
def normals(shape: Shape, q: Vec, part: Lanes) -> tuple[Vec, Vec]:
    """The world normal that is lit, and the true one. They differ on a smooth mesh."""
    if shape.kind == layout.MESH:
        mesh = shape.mesh
        values = mesh.corners if mesh.is_faceted else mesh.normals
        smooth, flat = _interpolate(mesh, values, q, part)
        smooth = flat if mesh.is_faceted else smooth
        return _normal_to_world(shape, smooth), _normal_to_world(shape, flat)
    if shape.kind == layout.SPHERE:
        normal = q
    elif shape.kind == layout.CAPSULE:
        normal = vec(q.x, q.y, q.z - clamp(q.z, 1.0 - shape.half.z, shape.half.z - 1.0))
    elif shape.kind == layout.CYLINDER:
        normal = where(part == 1.0, vec(0.0, 0.0, q.z), vec(q.x, q.y, 0.0))
    elif shape.kind == layout.BOX:
        side = where(part == 0.0, vec(q.x, 0.0, 0.0), vec(0.0, q.y, 0.0))
        normal = where(part == 2.0, vec(0.0, 0.0, q.z), side)
    else:
        normal = vec(0.0, 0.0, 1.0)
    normal = _normal_to_world(shape, normal)
    return normal, normal


@inlined
def _wrapped(shape: Shape, q: Vec, part: Lanes, centre: Vec) -> Vec:
    """MuJoCo's (u, v) on a primitive: by face on a box, else by longitude and from the top down.

    Seams are placed by `centre`, the pixel's own point, so that its neighbours do not cross one.
    """
    if shape.kind == layout.BOX:
        across, down = where(part == 0.0, q.y, q.x), where(part == 2.0, q.y, q.z)
        return vec(0.5 + 0.5 * across, 0.5 - 0.5 * down, 0.0)
    longitude = turns(centre.y, centre.x)
    step = turns(q.y * centre.x - q.x * centre.y, q.x * centre.x + q.y * centre.y)
    u = longitude - lanes.floor(longitude) + step
    if shape.kind == layout.CYLINDER:
        return where(part == 1.0, vec(q.x, q.y, -1.0) * 0.5 + 0.5, vec(u, 0.5 - 0.5 * q.z, 0.0))
    length = shape.half.z - 1.0
    radius = lanes.sqrt(q.x * q.x + q.y * q.y)
    latitude = turns(q.z - where(centre.z > 0.0, length, -length), radius)
    if shape.kind == layout.SPHERE:
        return vec(u, 0.5 - 2.0 * latitude, 0.0)
    cap = where(centre.z > 0.0, 1.0, 0.0) - 4.0 * latitude
    return vec(u, where(abs(centre.z) > length, cap, 0.5 - 0.5 * q.z / length), 0.0)


@kernel
def texture_coordinates(shape: Shape, q: Vec, part: Lanes, centre: Vec) -> Vec:
    """(u, v, 0), or a direction into a cube texture."""
    if shape.mapping == layout.PROJECTED:
        coordinates = q
    elif shape.mapping == layout.PER_VERTEX:
        coordinates, _ = _interpolate(shape.mesh, shape.mesh.texcoords, q, part)
    elif shape.mapping == layout.CUBE:
        coordinates = q
        if shape.kind == layout.CAPSULE:  # It is textured as if its half-length were its radius.
            length = max(shape.half.z - 1.0, 1e-9)
            on_axis = clamp(q.z, -length, length)
            coordinates = vec(q.x, q.y, q.z - on_axis + on_axis / length)
    else:
        coordinates = _wrapped(shape, q, part, centre)
    return coordinates * shape.texture_scale + shape.texture_offset
