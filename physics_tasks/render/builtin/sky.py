"""The skybox, the haze on the horizon, and fog.

As in MuJoCo's OpenGL renderer, the sky is a closed cylinder around the camera. It has a depth, and
hides what lies beyond it.
"""

from physics_tasks.jit.control import Variable, when
from physics_tasks.jit.functions import clip, maximum, minimum, sqrt, where
from physics_tasks.jit.memory import Vector, vector
from physics_tasks.jit.values import Int, Mask, Real
from physics_tasks.jit.vectors import VectorVariable, dot
from physics_tasks.render.builtin.layout import CAMERA_VIEW, FAR_AWAY, Frame
from physics_tasks.render.builtin.sampling import sample_cube, steps_in_tile
from physics_tasks.render.builtin.views import ray

_SKY_RADIUS = 0.7  # of the distance to the far plane


def _camera_ray(frame: Frame, x: Real, y: Real) -> tuple[Vector, Vector]:
    camera = frame.views[CAMERA_VIEW]
    return ray(camera, camera.orthographic, x, y)


def sky_depth(frame: Frame, x: Real, y: Real) -> Real:
    """The depth of the background: radius / max(|d_xy|, |d_z|), or the far plane with no sky."""
    _, d = _camera_ray(frame, x, y)
    depth = _SKY_RADIUS * frame.far / sqrt(maximum(dot(d[:2], d[:2]), d[2] * d[2]))
    return where(frame.has_sky, depth, frame.far)


def fogged(frame: Frame, colour: Vector, depth: Real) -> Vector:
    """Fades linearly to the fog's colour between its start and its end."""
    result = VectorVariable(colour)
    with when(frame.has_fog):
        scales, fog = frame.visual.map, frame.visual.rgba.fog
        clear = (scales.fogend - depth / frame.statistic.extent) / (scales.fogend - scales.fogstart)
        result.value = fog + (colour - fog) * clip(clear, 0, 1)
    return result.value


def sky_colour(frame: Frame, active: Mask) -> Vector:
    """At the centres of the tile's pixels, before any fog. The cube's y axis is the world's z."""
    origin, d = _camera_ray(frame, frame.x, frame.y)
    x, y, z = d + origin * (1 / (_SKY_RADIUS * frame.far))
    here = vector(x, z, -y)
    return sample_cube(frame, frame.textures[frame.skybox], here, *steps_in_tile(here), active)[:3]


def haze(frame: Frame, x: Real, y: Real) -> tuple[Real, Real]:
    """The depth and opacity of the haze; FAR_AWAY and 0 where a ray misses it.

    It is a cone from the floor (h = 0, radius (1 − r)·R) to the sky at eye level (h = 1, radius R).
    It is clear at both ends, and opaque at h = r/(1 + r).
    """
    (_, d), floor = _camera_ray(frame, x, y), frame.shapes[frame.horizon]
    r, radius, rise = frame.visual.map.haze, _SKY_RADIUS * frame.far, dot(d, floor.unit_axes[2])
    slope = rise / -dot(floor.position, floor.unit_axes[2])  # of h, along the ray
    depth = radius / (sqrt(maximum(dot(d, d) - rise * rise, 0)) - radius * r * slope)
    h, peak = 1 + depth * slope, r / (1 + r)
    hit = (slope < 0) & (h > 0)
    return where(hit, depth, FAR_AWAY), where(hit, minimum(h / peak, (1 - h) / (1 - peak)), 0)


def may_be_hazy(frame: Frame) -> Mask:
    """False if every ray of the tile passes above the haze, or meets the floor before it."""
    near_haze = Variable(Int.of(0))
    with when(frame.horizon > -1):
        (_, d), floor = _camera_ray(frame, frame.x, frame.y), frame.shapes[frame.horizon]
        foot = _SKY_RADIUS * frame.far * (1 - frame.visual.map.haze)
        dip, rise = -dot(floor.position, floor.unit_axes[2]) / foot, dot(d, floor.unit_axes[2])
        margin = 0.4 * (frame.pixel_width + frame.pixel_height)
        below = minimum(rise + margin * (1 + dip), 0)
        near_haze.value = ((rise < margin) & (below * below <= dip * dip * dot(d, d))).bits()
    return near_haze.value > 0
