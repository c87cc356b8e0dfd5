"""Sets up a frame: the camera, the shapes, the mirror, the lights, and each one's outlines."""

import mujoco

from physics_tasks.jit import lanes
from physics_tasks.jit.control import Variable, loop, section, when
from physics_tasks.jit.functions import either, minimum, where
from physics_tasks.jit.graph import current
from physics_tasks.jit.memory import Vector, vector, zeros
from physics_tasks.jit.values import Int, Mask, Number
from physics_tasks.jit.vectors import choose, cross, dot
from physics_tasks.render.builtin import layout
from physics_tasks.render.builtin.layout import FAR_AWAY, TILE_WIDTH, Frame, Light
from physics_tasks.render.builtin.maths import cosine, normalise
from physics_tasks.render.builtin.shapes import make_shape, sort_geoms
from physics_tasks.render.builtin.views import place, set_outline

_SPOT = int(mujoco.mjtLightType.mjLIGHT_SPOT)
_DIRECTIONAL = int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
_DECOR = int(mujoco.mjtCatBit.mjCAT_DECOR)
_POLYGON_OFFSET = 1.5  # texels
_WIDEST_SHADOW = 80.0  # degrees off a spot's axis
# The standard pattern of 4x multisampling, in pixels from the centre with y up. Then the centre.
_SAMPLES = ((-0.125, -0.375), (0.375, -0.125), (-0.375, 0.125), (0.125, 0.375), (0, 0))


def _aim_camera(frame: Frame) -> None:
    """The scene has a camera for each eye; the picture is taken from between them."""
    order, view = frame.order, frame.views[layout.CAMERA_VIEW]
    a, b = order.scene.camera[0], order.scene.camera[1]
    frame.eye, frame.near, frame.far = (a.pos + b.pos) * 0.5, a.frustum_near, a.frustum_far
    view.origin, view.orthographic = zeros(3), ~a.orthographic.equals(0)
    view.forward = normalise(a.forward + b.forward)
    view.right = normalise(cross(view.forward, a.up + b.up))
    view.up = cross(view.right, view.forward)

    scale = where(view.orthographic, 1, 1 / a.frustum_near)
    height = a.frustum_top - a.frustum_bottom
    columns = order.width.real()
    rows = order.height.real()
    half_width = where(a.frustum_width.equals(0), 0.5 * height * columns / rows, a.frustum_width)
    frame.left = (0.5 * (a.frustum_center + b.frustum_center) - half_width) * scale
    frame.bottom = a.frustum_bottom * scale
    frame.pixel_width = 2 * half_width * scale / columns
    frame.pixel_height = height * scale / rows


def _lay_out_samples(frame: Frame) -> None:
    """The last pattern spreads a tile's pixels out until the outer ones lie on its edges."""
    rows = current().width // TILE_WIDTH
    outwards = (
        lanes.by_lane(lambda lane: lane % TILE_WIDTH / (TILE_WIDTH - 1) - 0.5),
        lanes.by_lane(lambda lane: lane // TILE_WIDTH / (rows - 1) - 0.5),
    )
    patterns: list[tuple[Number, Number]] = [*_SAMPLES, outwards]
    for number, (x, y) in enumerate(patterns):
        frame.offsets[number][0] = x * frame.pixel_width
        frame.offsets[number][1] = y * frame.pixel_height
    frame.multisamples = frame.visual.quality.offsamples > 1


def _reflect(direction: Vector, normal: Vector) -> Vector:
    return direction - normal * (2 * dot(direction, normal))


def _find_mirror(frame: Frame) -> None:
    """Only the first reflective plane or box reflects, and a box only in its top."""
    frame.mirror = -1
    with section() as search:
        search.go_on_if((frame.order.colour > 0) & frame.shows("reflection"))
        for index in loop(frame.opaque_count):
            shape = frame.shapes[index]
            is_flat = shape.kind.equals(layout.PLANE) | shape.kind.equals(layout.BOX)
            with when(is_flat & (shape.geom.reflectance > 0).any()):
                normal = shape.unit_axes[2]
                height = -dot(shape.position + shape.axes[2] * shape.half[2], normal)
                camera, view = frame.views[layout.CAMERA_VIEW], frame.views[layout.MIRROR_VIEW]
                view.origin, view.forward = normal * (-2 * height), _reflect(camera.forward, normal)
                view.right, view.up = _reflect(camera.right, normal), _reflect(camera.up, normal)
                view.orthographic = camera.orthographic
                frame.mirror = either((height >= 0).any(), index, -1)
                search.leave()


def _find_horizon(frame: Frame) -> None:
    frame.horizon = -1
    with section() as search:
        search.go_on_if(frame.has_sky & frame.shows("haze"))
        for index in loop(frame.opaque_count):
            shape = frame.shapes[index]
            x, y, _ = shape.geom.size
            with when(shape.kind.equals(layout.PLANE) & (x.equals(0) & y.equals(0)).any()):
                frame.horizon = index
                search.leave()


def _aim_shadow(frame: Frame, light: Light) -> None:
    """The square frustum that OpenGL's shadow map would cover."""
    light.view = view = frame.views[frame.view_count]
    frame.passes[frame.view_count - layout.FIRST_LIGHT_VIEW] = light
    frame.view_count += 1
    across, other = (cross(light.direction, vector(*axis)) for axis in ((1, 0, 0), (0, 1, 0)))
    view.origin, view.forward = light.position, light.direction
    view.up = normalise(choose(dot(across, across) > 0.01, across, other))
    view.right, view.orthographic = cross(view.forward, view.up), ~light.is_spot
    scales = frame.visual.map
    angle = minimum(light.source.cutoff * scales.shadowscale, _WIDEST_SHADOW)
    tangent = cosine(90 - angle) / cosine(angle)
    light.half_width = where(light.is_spot, tangent, scales.shadowclip * frame.statistic.extent)
    size = frame.visual.quality.shadowsize.real()  # It is drawn within a border, and read whole.
    light.texel, light.drawn_texel = 2 * light.half_width / size, 2 * light.half_width / (size - 2)
    view.slope_offset = _POLYGON_OFFSET * light.texel


def _gather_lights(frame: Frame) -> None:
    """Like MuJoCo's OpenGL renderer, this one has directional and spot lights only."""
    scene, in_colour = frame.order.scene, frame.order.colour > 0
    has_shadows = in_colour & frame.shows("shadow") & (frame.visual.quality.shadowsize > 0)
    frame.light_count, frame.view_count = 0, layout.FIRST_LIGHT_VIEW
    for index in loop(either(scene.nlight < mujoco.mjMAXLIGHT, scene.nlight, mujoco.mjMAXLIGHT)):
        source = scene.lights[index]
        is_known = source.type.equals(_SPOT) | source.type.equals(_DIRECTIONAL)
        with when(is_known & (frame.light_count < layout.MAX_LIGHTS)):
            light = frame.lights[frame.light_count]
            frame.light_count += 1
            light.source, light.is_spot = source, source.type.equals(_SPOT)
            light.position, light.direction = source.pos - frame.eye, normalise(source.dir)
            light.cos_cutoff = cosine(source.cutoff)
            light.is_glossy = dot(source.specular, source.specular) > 0
            light.casts_shadow = has_shadows & source.castshadow
            with when(light.casts_shadow):
                _aim_shadow(frame, light)


def _outline_shapes(frame: Frame, number: Int) -> None:
    view = frame.views[number]
    view.outlines[lanes.group_and_lane(frame.shape_count)[0]].left = FAR_AWAY  # the spare lanes
    for index in loop(frame.shape_count):
        geom, is_line = frame.shapes[index].geom, frame.shapes[index].kind.equals(layout.LINE)
        is_seen = Variable(Int.of(1))
        with when(number.equals(layout.MIRROR_VIEW)):
            is_seen.value = either((frame.mirror < 0) | frame.mirror.equals(index), 0, 1)
        with when(number > layout.MIRROR_VIEW):
            is_seen.value = either(geom.castshadow & ~geom.category.equals(_DECOR) & ~is_line, 1, 0)
        set_outline(view, index, FAR_AWAY)
        with when(is_seen.value > 0):
            pixels = where(is_line, geom.size[0] * frame.visual.global_.linewidth, 0.01)
            place(frame, view, index, pixels * frame.pixel_height)


def stage(frame: Frame) -> Mask:
    """Returns whether the tiles can now be drawn. If not, `frame.status` says why."""
    frame.status = layout.DRAWN
    _aim_camera(frame)
    with section() as staging:
        sort_geoms(frame)
        staging.go_on_if(frame.status.equals(layout.DRAWN))
        for index in loop(frame.shape_count):
            make_shape(frame, index)
        staging.go_on_if(frame.status.equals(layout.DRAWN))
        for number in loop(layout.PATCHES):
            frame.patches[number].key = -1
        _lay_out_samples(frame)
        frame.has_sky = frame.shows("skybox") & (frame.skybox > -1)
        frame.has_fog = frame.shows("fog")
        _find_horizon(frame)
        _find_mirror(frame)
        _gather_lights(frame)
        for number in loop(frame.view_count):
            _outline_shapes(frame, number)
    return frame.status.equals(layout.DRAWN)
