"""Simple entities, each one body at its own origin. Each function returns a new `MjSpec`."""

from collections.abc import Sequence

import mujoco

Colour = Sequence[float]


def ball(radius: float, mass: float = 0.1, rgba: Colour = (0.9, 0.5, 0.1, 1)) -> mujoco.MjSpec:
    """A free sphere."""
    return _prop(free=True, size=(radius, 0, 0), mass=mass, rgba=rgba)


def box(
    half_sizes: Sequence[float], mass: float = 0.1, rgba: Colour = (0.9, 0.5, 0.1, 1)
) -> mujoco.MjSpec:
    """A free box."""
    return _prop(free=True, type=mujoco.mjtGeom.mjGEOM_BOX, size=half_sizes, mass=mass, rgba=rgba)


def marker(radius: float, rgba: Colour = (0.1, 0.8, 0.3, 0.5)) -> mujoco.MjSpec:
    """A sphere that touches nothing and stays where it is put: a goal that is part of the state."""
    return _prop(free=False, size=(radius, 0, 0), rgba=rgba, contype=0, conaffinity=0)


def _prop(free: bool, **geom: object) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name="body", mocap=not free)
    body.add_geom(name="geom", **geom)
    if free:
        body.add_freejoint(name="root")
    return spec
