"""`Scene`: an arena and the entities attached to it, compiled into one model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import mujoco
import numpy as np

from physics_tasks.compose import arenas, contacts
from physics_tasks.compose.names import SEPARATOR
from physics_tasks.compose.options import Options
from physics_tasks.compose.term import Term
from physics_tasks.errors import unknown
from physics_tasks.models import files
from physics_tasks.physics.physics import Physics
from physics_tasks.randomizers import about_vertical

Source: TypeAlias = mujoco.MjSpec | files.FilePath
Point = Sequence[float]

# The elements that must have names, so that each can be told by its entity's prefix.
_NAMED = {"bodies": "body", "joints": "joint", "geoms": "geom", "actuators": "actuator"}


class Scene:
    """An arena, with entities attached under names.

    Attributes:
        spec: The `MjSpec` of it all, for any other edit before `compile`.
    """

    def __init__(self, arena: Source | None = None, **options: Any) -> None:
        """Starts from a copy of the arena.

        Args:
            arena: One of `arenas`, or any model file or `MjSpec`. By default, a floor. Its
                elements keep their names, and its `<visual>` and `<statistic>` are the scene's.
            **options: Fields of `mjOption`, such as `timestep`, in place of every model's own.
        """
        self.spec = _own_copy(arenas.floor() if arena is None else arena, None)
        # A URDF turns these on, and they would remove the entities' markers and fixed bodies.
        self.spec.compiler.discardvisual = self.spec.compiler.fusestatic = False
        self._options = Options(self.spec, options)
        self._entities: set[str] = set()

    def attach(
        self,
        name: str,
        entity: Source,
        position: Point = (0, 0, 0),
        heading: float = 0,
        *,
        site: str | None = None,
        template_args: Mapping[str, object] | None = None,
    ) -> None:
        """Adds a copy of a model, in which an element "knee" becomes "name/knee".

        Args:
            name: A name that the scene does not have yet.
            entity: A model file, a `.mako` template or an `MjSpec`, such as one of `props`.
            position: Where its origin goes.
            heading: Its turn about the z axis, in radians.
            site: A site of the scene to mount it on. The pose is then in the site's frame.
            template_args: The arguments of a template.

        Raises:
            ValueError: If it and another model set a physics option to different values.
        """
        if not isinstance(name, str) or not name or SEPARATOR in name:
            raise ValueError(f"an entity's name is some text without {SEPARATOR!r}, got {name!r}")
        spec = self.spec
        if name in self._entities or spec.body(name) or spec.site(name) or spec.geom(name):
            raise ValueError(f"the scene has a {name!r} already: choose another name")
        if site is not None and not spec.site(site):
            raise ValueError(unknown("site", site, [each.name for each in spec.sites]))
        pose = {"pos": _point("position", position), "quat": about_vertical(heading)}
        child = _own_copy(entity, template_args)
        _name_everything(child)
        self._options.merge(child, repr(name))
        if site is None:
            spec.attach(child, prefix=name + SEPARATOR, frame=spec.worldbody.add_frame(**pose))
        else:
            frame = spec.attach(child, prefix=name + SEPARATOR, site=site)
            _shift(frame, **pose)
        self._entities.add(name)

    def add_camera(
        self, name: str, position: Point, look_at: Point = (0, 0, 0), fovy: float = 45
    ) -> None:
        """Adds a fixed camera with a level horizon, and a view `fovy` degrees high."""
        back = _point("position", position) - _point("look_at", look_at)
        if not back.any():
            raise ValueError(f"a camera cannot look at its own position, {position!r}")
        right = np.cross((0, 0, 1), back) if back[:2].any() else np.array((1.0, 0, 0))
        axes = [*right, *np.cross(back, right)]
        self.spec.worldbody.add_camera(name=name, pos=position, xyaxes=axes, fovy=fovy)

    def touching(self, part: str, other: str | None = None) -> Term:
        """A term: whether a body, geom or entity touches another, or anything at all."""
        return contacts.any_found(contacts.add_sensors(self.spec, "count", part, other))

    def contact_force(self, part: str, other: str | None = None) -> Term:
        """A term: the force on `part` from `other`, or from anything, along the world's axes."""
        return contacts.net_force(contacts.add_sensors(self.spec, "force", part, other))

    def compile(self) -> Physics:
        """The physics of the scene as it is now."""
        return Physics.from_spec(self.spec)


def _point(name: str, value: Point) -> np.ndarray:
    point = np.array(value, float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise ValueError(f"{name} must be 3 finite numbers, got {value!r}")
    return point


def _own_copy(source: Source, template_args: Mapping[str, object] | None) -> mujoco.MjSpec:
    if not isinstance(source, mujoco.MjSpec):
        spec = files.load_spec(source, template_args)
    elif template_args is None:
        spec = source.copy()
    else:
        raise ValueError("template_args are for a .mako file, and this model is an MjSpec")
    if spec.compiler.settotalmass > 0:
        _fix_masses(spec)
    return spec


def _fix_masses(spec: mujoco.MjSpec) -> None:
    """`settotalmass` would be lost from an entity, and in an arena would scale the entities."""
    model = spec.compile()
    for body in spec.bodies[1:]:
        body.explicitinertial, body.fullinertia = True, [math.nan, 0, 0, 0, 0, 0]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        for field in ("mass", "inertia", "ipos", "iquat"):
            setattr(body, field, getattr(model, f"body_{field}")[body.id])
    spec.compiler.settotalmass = -1
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO


def _name_everything(spec: mujoco.MjSpec) -> None:
    for plural, kind in _NAMED.items():
        elements = getattr(spec, plural)
        taken = {element.name for element in elements}
        for index, element in enumerate(elements):
            if not element.name:
                name = f"{kind}{index}"
                while name in taken:
                    name += "_"
                element.name = name


def _shift(frame: mujoco.MjsFrame, pos: np.ndarray, quat: np.ndarray) -> None:
    """Moves a frame to a pose given along its own axes."""
    offset, turned, own = np.empty(3), np.empty(4), frame.quat / np.linalg.norm(frame.quat)
    mujoco.mju_rotVecQuat(offset, pos, own)
    mujoco.mju_mulQuat(turned, own, quat)
    frame.pos, frame.quat = frame.pos + offset, turned
