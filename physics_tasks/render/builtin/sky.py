"""The skybox, the haze on the horizon, and fog.

As in MuJoCo's OpenGL renderer, the sky is a closed cylinder around the camera. It has a depth, and
hides what lies beyond it.
"""

from physics_tasks.render.builtin import lanes
from physics_tasks.render.builtin.compilation import inlined
from physics_tasks.render.builtin.lanes import Lanes, Mask, Vec, clamp, dot, vec, where
from physics_tasks.render.builtin.layout import CAMERA_VIEW, FAR_AWAY, FOG, Frame
from physics_tasks.render.builtin.sampling import sample
from physics_tasks.render.builtin.views import ray

_SKY_RADIUS = 0.7  # of the distance to the far plane


@inlined
def sky_depth(frame: Frame, d: Vec) -> Lanes:
    """The depth of the background: radius / max(|d_xy|, |d_z|), or the far plane with no sky."""
    if not frame.has_sky:
        return lanes.spread(frame.far)
    return (_SKY_RADIUS * frame.far) / lanes.sqrt(max(d.x * d.x + d.y * d.y, d.z * d.z))


@inlined
def _cube_direction(frame: Frame, x: Lanes, y: Lanes) -> Vec:
    """The cube's y axis is the world's z."""
    origin, d = ray(frame.views[CAMERA_VIEW], x, y)
    d = d + origin * (1.0 / (_SKY_RADIUS * frame.far))
    return vec(d.x, d.z, -d.y)


@inlined
def fogged(frame: Frame, colour: Vec, depth: Lanes) -> Vec:
    """Fades linearly to the fog's colour between its start and its end."""
    settings = frame.settings
    if not settings.flags[FOG]:
        return colour
    clear = clamp((settings.fog_end - depth) / (settings.fog_end - settings.fog_start), 0.0, 1.0)
    return settings.fog_colour + (colour - settings.fog_colour) * clear


@inlined
def sky_colour(frame: Frame, x: Lanes, y: Lanes, active: Mask) -> Vec:
    here = _cube_direction(frame, x, y)
    beside = _cube_direction(frame, x + frame.pixel_width, y)
    above = _cube_direction(frame, x, y + frame.pixel_height)
    colour, _ = sample(frame.textures[frame.skybox], here, beside, above, active)
    return colour


@inlined
def haze(frame: Frame, d: Vec) -> tuple[Lanes, Lanes]:
    """The depth and opacity of the haze; FAR_AWAY and 0 where a ray misses it.

    It is a cone from the floor (h = 0, radius (1 − r)·R) to the sky at eye level (h = 1, radius R).
    It is clear at both ends, and opaque at h = r/(1 + r).
    """
    floor = frame.shapes[frame.horizon]
    r, radius = frame.settings.haze, _SKY_RADIUS * frame.far
    rise = dot(d, floor.axis_z)
    slope = rise / -dot(floor.position, floor.axis_z)  # of h, along the ray
    depth = radius / (lanes.sqrt(max(dot(d, d) - rise * rise, 0.0)) - radius * r * slope)
    h, peak = 1.0 + depth * slope, r / (1.0 + r)
    hit = (slope < 0.0) & (h > 0.0)
    opacity = min(h / peak, (1.0 - h) / (1.0 - peak))
    return where(hit, depth, FAR_AWAY), where(hit, opacity, 0.0)
