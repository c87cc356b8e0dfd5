"""Sets up a frame: the camera, the shapes, the mirror, the lights, and each one's outlines."""

import math

import mujoco

from physics_tasks.render.builtin import lanes, layout
from physics_tasks.render.builtin.compilation import inlined, kernel
from physics_tasks.render.builtin.lanes import Vec, dot, vec
from physics_tasks.render.builtin.layout import FAR_AWAY, MAX_LIGHTS, Frame, Light
from physics_tasks.render.builtin.maths import cross, normalise
from physics_tasks.render.builtin.shapes import make_shape, sort_geoms
from physics_tasks.render.builtin.views import outline

_SPOT = int(mujoco.mjtLightType.mjLIGHT_SPOT)
_DIRECTIONAL = int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
_DECOR = int(mujoco.mjtCatBit.mjCAT_DECOR)
_WIDEST_SHADOW = 80.0  # degrees off a spot's axis


@inlined
def _aim_camera(frame: Frame) -> None:
    """The scene has a camera for each eye; the picture is taken from between them."""
    settings, view = frame.settings, frame.views[layout.CAMERA_VIEW]
    a, b = settings.cameras[0], settings.cameras[1]
    frame.eye, frame.near, frame.far = (a.pos + b.pos) * 0.5, a.frustum_near, a.frustum_far
    view.origin, view.orthographic = vec(0.0, 0.0, 0.0), a.orthographic
    view.forward = normalise(a.forward + b.forward)
    view.right = normalise(cross(view.forward, a.up + b.up))
    view.up = cross(view.right, view.forward)

    scale = 1.0 if a.orthographic else 1.0 / a.frustum_near
    height = a.frustum_top - a.frustum_bottom
    half_width = a.frustum_width or 0.5 * height * settings.width / settings.height
    frame.left = (0.5 * (a.frustum_center + b.frustum_center) - half_width) * scale
    frame.bottom = a.frustum_bottom * scale
    frame.pixel_width = 2.0 * half_width * scale / settings.width
    frame.pixel_height = height * scale / settings.height


@inlined
def _reflect(vector: Vec, normal: Vec) -> Vec:
    return vector - normal * (2.0 * dot(vector, normal))


@inlined
def _find_mirror(frame: Frame) -> int:
    """Only the first reflective plane or box reflects, and a box only in its top."""
    for index in range(frame.opaque_count):
        shape = frame.shapes[index]
        is_flat = shape.kind == layout.PLANE or shape.kind == layout.BOX
        if is_flat and shape.geom.reflectance > 0.0:
            normal = normalise(shape.axis_z)
            height = -dot(shape.position + shape.axis_z * shape.half.z, normal)
            camera, view = frame.views[layout.CAMERA_VIEW], frame.views[layout.MIRROR_VIEW]
            view.origin, view.forward = normal * (-2.0 * height), _reflect(camera.forward, normal)
            view.right, view.up = _reflect(camera.right, normal), _reflect(camera.up, normal)
            view.orthographic, view.is_mirror = camera.orthographic, 1
            return index if lanes.first(height) >= 0.0 else -1
    return -1


@inlined
def _find_horizon(frame: Frame) -> int:
    for index in range(frame.opaque_count):
        shape = frame.shapes[index]
        if shape.kind == layout.PLANE and shape.geom.size[0] == 0.0 and shape.geom.size[1] == 0.0:
            return index
    return -1


@inlined
def _aim_shadow(frame: Frame, light: Light) -> None:
    """The square frustum that OpenGL's shadow map would cover."""
    view, settings = light.frustum, frame.settings
    across = cross(light.direction, vec(1.0, 0.0, 0.0))
    if lanes.first(dot(across, across)) <= 0.01:
        across = cross(light.direction, vec(0.0, 1.0, 0.0))
    view.origin, view.forward, view.up = light.position, light.direction, normalise(across)
    view.right, view.orthographic = cross(view.forward, view.up), not light.is_spot
    angle = min(light.source.cutoff * settings.shadow_scale, _WIDEST_SHADOW)
    view.half_width = math.tan(math.radians(angle)) if light.is_spot else settings.shadow_clip


@inlined
def _gather_lights(frame: Frame) -> None:
    """Like MuJoCo's OpenGL renderer, this one has directional and spot lights only."""
    settings = frame.settings
    count, has_shadows = 0, settings.flags[layout.SHADOW] != 0 and settings.shadow_size > 0
    for index in range(settings.light_count):
        source = settings.scene_lights[index]
        if count == MAX_LIGHTS or not (source.type == _SPOT or source.type == _DIRECTIONAL):
            continue
        light = frame.lights[count]
        light.source, light.frustum = source, frame.views[layout.FIRST_LIGHT_VIEW + count]
        light.position, light.direction = source.pos - frame.eye, normalise(source.dir)
        light.is_spot = source.type == _SPOT
        light.cos_cutoff = math.cos(math.radians(source.cutoff))
        light.casts_shadow = has_shadows and source.castshadow != 0
        _aim_shadow(frame, light)
        count += 1
    frame.light_count = count


@inlined
def _outline_everywhere(frame: Frame, index: int) -> None:
    geom, is_line = frame.shapes[index].geom, frame.shapes[index].kind == layout.LINE
    width = geom.size[0] * frame.settings.line_width if is_line else 0.01
    casts_shadow = geom.castshadow != 0 and geom.category != _DECOR and not is_line
    for number in range(layout.FIRST_LIGHT_VIEW + frame.light_count):
        if number == layout.CAMERA_VIEW:
            seen = True
        elif number == layout.MIRROR_VIEW:
            seen = frame.mirror >= 0 and index != frame.mirror
        else:
            seen = casts_shadow and frame.lights[number - layout.FIRST_LIGHT_VIEW].casts_shadow != 0
        frame.views[number].lefts[index] = FAR_AWAY
        if seen:
            outline(frame, frame.views[number], index, width * frame.pixel_height)


@kernel
def stage(frame: Frame) -> int:
    """Returns DRAWN if the tiles can now be drawn, else why not."""
    settings = frame.settings
    _aim_camera(frame)
    status = sort_geoms(frame)
    if status != layout.DRAWN:
        return status
    for index in range(frame.shape_count):
        make_shape(frame, index)

    in_colour = settings.output == layout.COLOUR
    shows_sky = settings.output != layout.SEGMENTATION and settings.flags[layout.SKYBOX] > 0
    frame.has_sky = shows_sky and frame.skybox >= 0
    frame.horizon = _find_horizon(frame) if frame.has_sky and settings.flags[layout.HAZE] else -1
    frame.mirror = _find_mirror(frame) if in_colour and settings.flags[layout.REFLECTION] else -1
    _gather_lights(frame)
    for index in range(frame.shape_count):
        _outline_everywhere(frame, index)
    return layout.DRAWN
