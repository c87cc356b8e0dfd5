"""Ant: a torso on four legs of two joints each."""

import dataclasses

import numpy as np

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.arrays import Array, dot
from physics_tasks.compose import arenas, initializers, terms
from physics_tasks.compose.term import Reader
from physics_tasks.errors import require_positive
from physics_tasks.models import files
from physics_tasks.suite.base import Built
from physics_tasks.suite.registry import define

_LEGS = ("front_left", "back_left", "back_right", "front_right")
_AROUND = [(x, y) for x in (-0.5, 0, 0.5, 1, 1.5) for y in (-0.5, 0, 0.5)]
_LOWEST, _HIGHEST = 0.13, 0.9  # The band of heights. On its back, the torso is below it.
_FULL_CONTACT = 10  # The force in newtons at which a contact reads 1.


@compose.term
def _forward_speed(physics: pt.Physics) -> Array:
    return physics.named.data.sensordata["ant/travel"][..., 0][()]


@compose.term
def _contacts(physics: pt.Physics, forces: Reader) -> Array:
    return np.clip(forces(physics) / _FULL_CONTACT, -1, 1)


@compose.term
def _squared(physics: pt.Physics, reader: Reader) -> Array:
    values = reader(physics)
    return dot(values, values)


@compose.term
def _outside_band(physics: pt.Physics, height: Reader) -> Array:
    return abs(height(physics) - (_LOWEST + _HIGHEST) / 2) > (_HIGHEST - _LOWEST) / 2


@compose.term
def _clearance(physics: pt.Physics, ground_below: Reader) -> Array:
    return -ground_below(physics)[..., 0]


class Run(compose.ComposedTask):
    """Run along +x. The episode ends if the torso leaves the heights of 0.13 to 0.9 m.

    Observations: `joint_angles`, `joint_velocities`, the torso's `height`, `orientation` (a
    rotation matrix) and `velocity` (linear and angular, in its own frame), and `contacts` (the
    force on the torso and on each shin, in units of 10 N, clipped to ±1).

    Reward: the forward speed in m/s, less 0.005 |action|² and 0.0005 |contacts|², plus 0.05.
    """

    def __init__(self, scene: compose.Scene, height: Reader, **senses: Reader) -> None:
        parts = ["ant/torso", *(f"ant/{leg}_shin" for leg in _LEGS)]
        contacts = _contacts(terms.joined(*map(scene.contact_force, parts)))
        super().__init__(
            observations={
                "joint_angles": terms.joint_positions("ant"),
                "joint_velocities": terms.joint_velocities("ant"),
                "height": height,
                "orientation": terms.orientation("ant"),
                "velocity": terms.joined(terms.sensor("ant/velocity"), terms.sensor("ant/spin")),
                "contacts": contacts,
                **senses,
            },
            reward=terms.total(
                forward=_forward_speed(),
                control=-0.005 * terms.effort(),
                contact=-0.0005 * _squared(contacts),
                alive=terms.constant(0.05),
            ),
            terminations={"fell": _outside_band(height)},
            initializers=[
                initializers.random_joints(spread=0.1),
                initializers.random_velocities(deviation=0.1),
            ],
        )


@dataclasses.dataclass
class Hill(Built, Run):
    """Run along +x over hills that rise to `difficulty` times half a metre.

    The episode ends if the torso leaves the heights of 0.13 to 0.9 m above the ground, as it does
    on falling off the strip, which is 12 m wide and 100 m long.

    Observations: `joint_angles`, `joint_velocities`, the torso's `height` above the ground,
    `orientation` (a rotation matrix) and `velocity` (linear and angular, in its own frame),
    `contacts` (the force on the torso and on each shin, in units of 10 N, clipped to ±1), and
    `terrain` (the ground's height relative to the torso at 15 points around and ahead of it).

    Reward: the forward speed in m/s, less 0.005 |action|² and 0.0005 |contacts|², plus 0.05.
    """

    scene: dataclasses.InitVar[compose.Scene]
    difficulty: float

    fixed = ("difficulty",)

    def __post_init__(self, scene: compose.Scene) -> None:
        height = _clearance(terms.terrain_heights("ant", [(0, 0)]))
        super().__init__(scene, height, terrain=terms.terrain_heights("ant", _AROUND))


def _scene(arena: compose.scene.Source) -> compose.Scene:
    scene = compose.Scene(arena)
    scene.attach("ant", arenas.XML / "ant.xml.mako")
    scene.spec.stat.extent, scene.spec.stat.center = 2, (0, 0, 0.3)  # Frames the free camera.
    return scene


def _environment(scene: compose.Scene, task: Run) -> pt.Environment:
    return pt.Environment(scene.compile(), task, time_limit=25, control_timestep=0.05)


def _make_run() -> pt.Environment:
    scene = _scene(arenas.floor(size=150))
    return _environment(scene, Run(scene, terms.height("ant")))


def _make_hill(difficulty: float = 1.0) -> pt.Environment:
    difficulty = require_positive("difficulty", difficulty, or_zero=True)
    scene = _scene(files.load_spec(arenas.XML / "hills.xml.mako", {"difficulty": difficulty}))
    return _environment(scene, Hill(scene, difficulty))


run = define("ant run", "own", _make_run)
hill = define("ant hill", "own", _make_hill)
