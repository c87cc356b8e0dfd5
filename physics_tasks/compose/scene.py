"""`Scene`: an arena and the entities attached to it, compiled into one model."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import mujoco
import numpy as np

from physics_tasks.compose import arenas, contacts, entities, keyframes, mounts, names, rotations
from physics_tasks.compose.actions import drives
from physics_tasks.compose.feet import Feet
from physics_tasks.compose.names import SEPARATOR
from physics_tasks.compose.options import Options
from physics_tasks.compose.term import Term
from physics_tasks.errors import unknown
from physics_tasks.log import logger
from physics_tasks.models import files
from physics_tasks.physics.physics import Physics
from physics_tasks.randomizers import about_vertical

Source: TypeAlias = files.Source
Point = Sequence[float]


class Scene:
    """An arena, with entities attached under names.

    Attributes:
        spec: The `MjSpec` of it all, for any other edit before `compile`.
    """

    def __init__(self, arena: Source | None = None, **options: object) -> None:
        """Starts from a copy of the arena.

        Args:
            arena: One of `arenas`, or any model that `attach` takes. By default, a floor. Its
                elements keep their names, and its `<visual>` and `<statistic>` are the scene's.
            **options: Fields of `mjOption`, such as `timestep`, in place of every model's own.
        """
        self.spec = entities.own_copy(arenas.floor() if arena is None else arena, None)
        self._options = Options(self.spec, options)
        self._entities: dict[str, mounts.Pose] = {}  # Where each was attached.

    def attach(
        self,
        name: str,
        entity: Source,
        position: Point = (0, 0, 0),
        heading: float = 0,
        *,
        site: str | None = None,
        free: bool = False,
        self_collisions: bool = True,
        template_args: Mapping[str, object] | None = None,
    ) -> None:
        """Adds a copy of a model, in which an element "knee" becomes "name/knee".

        Args:
            name: A name that the scene does not have yet.
            entity: A model file, a `.mako` template, an `MjSpec`, such as one of `props` or
                `robots`, or a model or an entity of dm_control's PyMJCF.
            position: Where its origin goes. Its keyframes go with it.
            heading: Its turn about the z axis, in radians.
            site: A site of the scene to mount it on. The pose is then in the site's frame.
            free: Whether to put all of it in one body with a free joint, both called "name/".
                dm_control's walkers and props have no free joint of their own.
            self_collisions: Whether its bodies may touch each other. Steps are quicker if not.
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
        if free and site is not None:
            raise ValueError("an entity is either free or mounted on a site: give one of the two")
        pose = _point("position", position), about_vertical(heading)
        child = entities.own_copy(entity, template_args)
        entities.name_everything(child)
        keyframes.complete(child)
        self._options.merge(child, repr(name))
        if entities.has_floor(child) and entities.has_floor(spec):
            logger.warning(
                "%r brings a floor, and the scene has one: contacts will be shared between the "
                "two. Attach a file without it, or make this one the arena, as in Scene(file).",
                name,
            )
        prefix, origin = name + SEPARATOR, pose
        if site is not None and child.keys:
            origin = mounts.seen_from_world(self.compile(), site, pose)
        if not free:
            keyframes.move(child, *origin)
        if not self_collisions:
            entities.exclude_each_other(child)
        if site is not None:
            spec.attach(child, prefix=prefix, frame=mounts.frame_at(spec.site(site), pose))
        elif free:
            body = spec.worldbody.add_body(name=prefix, pos=pose[0], quat=pose[1])
            body.add_freejoint(name=prefix)
            spec.attach(child, prefix=prefix, frame=body.add_frame())
            if not self_collisions:
                entities.exclude_from_descendants(spec, body)
        else:
            frame = spec.worldbody.add_frame(pos=pose[0], quat=pose[1])
            spec.attach(child, prefix=prefix, frame=frame)
        self._entities[name] = origin

    def add_motors(self, entity: str, strength: names.Each) -> None:
        """Gives a motor to each hinge and slide of an entity that has no actuator, as in a URDF.

        Args:
            entity: Its name. Each motor gets that of its joint.
            strength: The most torque or force, for all or by patterns such as "*_knee". A joint
                that no pattern fits gets no motor.
        """
        entities.add_motors(self.spec, self._joints(entity), strength)

    def add_keyframe(
        self, name: str, joints: Mapping[str, float], position: Point | None = None
    ) -> None:
        """Adds a pose of an entity, under a name such as "robot/home".

        Args:
            name: That of the entity, a slash, and one of the keyframe's own.
            joints: The positions of hinges and slides, by patterns such as "*_knee". The others
                have those of the model. Position servos get the controls that hold the pose.
            position: Where its free body is, from the point at which it was attached.
        """
        entity = names.entity_of(name).removesuffix(SEPARATOR)
        own = self._joints(entity)
        if self.spec.key(name):
            raise ValueError(f"the scene has a keyframe {name!r} already: choose another name")
        given = names.spread("joints", names.frozen("joints", joints), [[joint] for joint in own])
        physics = self.compile()
        model, qpos = physics.model, physics.model.qpos0.copy()
        places = [model.joint(joint).qposadr[0] for joint in own]
        qpos[places] = np.where(np.isnan(given), qpos[places], given)
        if position is not None:
            origin, heading = self._entities[entity]
            offset = rotations.to_world(_point("position", position), rotations.matrix(heading))
            qpos[names.root(model, entity)[0]][:3] = origin + offset
        self.spec.add_key(name=name, qpos=qpos, ctrl=drives.holding(model.ptr, qpos))

    def _joints(self, entity: str) -> list[str]:
        """The names of its hinges and slides."""
        if entity not in self._entities:
            raise ValueError(unknown("entity", entity, self._entities))
        own = (joint for joint in self.spec.joints if joint.name.startswith(entity + SEPARATOR))
        return [joint.name for joint in own if int(joint.type) in (names.HINGE, names.SLIDE)]

    def add_camera(
        self,
        name: str,
        position: Point,
        look_at: Point = (0, 0, 0),
        fovy: float = 45,
        *,
        on: str | None = None,
        follow: str | None = None,
        up: Point = (0, 0, 1),
    ) -> None:
        """Adds a camera. It stays where it is, unless it rides on a body or follows one.

        Args:
            name: What `render` and `terms.image` call it.
            position: Where it is.
            look_at: A point in the middle of its view.
            fovy: The height of that view, in degrees.
            on: A body or an entity that it moves and turns with. All else is in that one's frame.
            follow: One that it moves with, without turning. The points are then offsets from it.
            up: The direction that is up in its pictures.
        """
        if on is not None and follow is not None:
            raise ValueError("a camera takes `on` or `follow`, and not both")
        back = _point("position", position) - _point("look_at", look_at)
        if not back.any():
            raise ValueError(f"a camera cannot look at its own position, {position!r}")
        sides = (np.cross(_point("up", up), back), (1.0, 0, 0), (0, -1.0, 0))
        right = next(side for side in sides if np.cross(side, back).any())
        vectors = np.array([position, right, np.cross(back, right)], float)
        body = self._body(on or follow) if on or follow else self.spec.worldbody
        if follow is not None:  # MuJoCo keeps the pose that it has in the model's own pose.
            vectors = vectors @ self.compile().named.data.xmat[body.name].reshape(3, 3)
        camera = body.add_camera(name=name, pos=vectors[0], xyaxes=vectors[1:].ravel(), fovy=fovy)
        if follow is not None:
            camera.mode = mujoco.mjtCamLight.mjCAMLIGHT_TRACK

    def _body(self, name: str | None) -> mujoco.MjsBody:
        """The body of this name, or else an entity's first."""
        bodies = self.spec.bodies
        found = [body for body in bodies if body.name == name]
        found += [body for body in bodies if body.name.startswith(f"{name}{SEPARATOR}")]
        if not found:
            known = names.with_entities([body.name for body in bodies])
            raise ValueError(unknown("entity or body", name, known))
        return found[0]

    def touching(self, part: str, other: str | None = None) -> Term:
        """A term: whether a body, geom or entity touches another, or anything at all."""
        return contacts.any_found(contacts.add_sensors(self.spec, "count", part, other))

    def contact_force(self, part: str, other: str | None = None) -> Term:
        """A term: the force on `part` from `other`, or from anything, along the world's axes."""
        force = contacts.net_force(contacts.add_sensors(self.spec, "force", part, other))
        inner = contacts.add_inner_forces(self.spec, part, other)
        return force - contacts.net_force(inner) if inner else force

    def feet(self, *parts: str, ground: str | None = None) -> Feet:
        """The terms of a gait, for bodies, geoms or sites that walk on `ground`, or on anything."""
        return Feet(self, parts, ground)

    def compile(self) -> Physics:
        """The physics of the scene as it is now."""
        return Physics.from_spec(self.spec)


def _point(name: str, value: Point) -> np.ndarray:
    point = np.array(value, float)
    if point.shape != (3,) or not np.isfinite(point).all():
        raise ValueError(f"{name} must be 3 finite numbers, got {value!r}")
    return point
