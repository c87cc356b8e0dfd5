"""Rope: the 7-joint arm, and a rope of 15 links to bring into a shape.

It is a goal task with the arm's settings. Each reset simulates the push that makes its goal, and so
takes as long as dozens of steps. With `use_dof="gripper"` the arm cannot come to the rope, so no
goal can be met.
"""

import dataclasses
import functools
import math

import mujoco
import numpy as np

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.arrays import Array, ravel
from physics_tasks.compose import arenas, initializers, terms
from physics_tasks.suite import arm_base
from physics_tasks.suite.registry import define

LINKS = 15
PUSH_HEIGHT = 0.014  # Of the grip, whose fingertips then pass 4 mm above the floor.
PUSH_STRIDE = 0.015  # Metres a control step.

_ROPE = [f"rope/link{link}" for link in range(LINKS)]
_GHOST = [f"rope/goal{link}" for link in range(LINKS)]
_SWAYS = [f"rope/sway{link}" for link in range(LINKS) if link != LINKS // 2]
_ROPE_XY, _GHOST_XY, _ROPE_Z = pt.key[_ROPE, :2], pt.key[_GHOST, :2], pt.key[_ROPE, "z"]

_RUN_UP = 0.05  # How far from the rope a push starts.
_APPROACH_STEPS, _SETTLING_STEPS = 8, 4


@compose.term
def _shape(physics: pt.Physics) -> Array:
    return ravel(physics.named.data.xpos[_ROPE_XY])


@compose.term
def _goal(physics: pt.Physics) -> Array:
    return ravel(physics.named.data.xpos[_GHOST_XY])


@compose.term
def _heights(physics: pt.Physics) -> Array:
    return physics.named.data.xpos[_ROPE_Z]


def _draw_push(physics: pt.Physics, random: np.random.RandomState) -> np.ndarray:
    """The two ends of a stroke that crosses the rope at a random link, from either side."""
    link = physics.named.data.xpos[_ROPE[random.randint(2, LINKS - 2)], :2]
    angle = random.uniform(-0.5, 0.5) + math.pi * random.randint(2)
    direction = np.array([math.cos(angle), math.sin(angle)])
    ends = link + np.outer([-_RUN_UP, random.uniform(0.08, 0.14)], direction)
    return np.c_[ends, [PUSH_HEIGHT] * 2].clip(*arm_base.WORKSPACE)


def _play_push(physics: pt.Physics, start: np.ndarray, end: np.ndarray) -> None:
    """Makes the stroke with the shut gripper, under the end-effector servo."""
    options, ctrl = physics.model.opt, physics.named.data.ctrl
    chosen, options.disableactuator = options.disableactuator, arm_base.DISABLED["end_effector"]
    try:
        with physics.model.disable("contact", "gravity"):  # The rope waits, and costs little.
            ctrl[arm_base.AIM] = start
            physics.step(_APPROACH_STEPS * arm_base.TIMESTEPS_A_STEP)
        for aim in np.linspace(start, end, math.ceil(math.dist(start, end) / PUSH_STRIDE) + 1)[1:]:
            ctrl[arm_base.AIM] = aim
            physics.step(arm_base.TIMESTEPS_A_STEP)
        physics.step(_SETTLING_STEPS * arm_base.TIMESTEPS_A_STEP)
    finally:
        options.disableactuator = chosen


@dataclasses.dataclass
class Shape(arm_base.ArmTask):
    """Bring the rope into the shape of its translucent twin.

    That shape is where one random push of the gripper leaves this very rope, so the arm can reach
    it. `task.episode.push` holds the two ends of that push.

    Observations: `observation` (the positions and velocities of the grip and the joints, then the
    links' positions and the rope's joint velocities, or an image), `achieved_goal` (x and y of
    each link) and `desired_goal`.

    Reward: if sparse, 0 within `distance_threshold` of the goal and -1 elsewhere. If dense, minus
    the distance.
    """

    parallel_resets = True

    def __post_init__(self) -> None:
        senses = [_shape(), _heights(), 0.1 * terms.joint_velocities("rope/root", "rope")]
        starts = [
            initializers.place("rope", (0.44, -0.03, 0.01), (0.5, 0.03, 0.01), turn=0.1),
            initializers.random_joints(*_SWAYS, spread=0.1),
        ]
        self.define(_shape(), _goal(), senses, starts)

    def initialize_episode(self, physics: pt.Physics) -> None:
        super().initialize_episode(physics)
        physics.after_reset()
        data, everything = physics.named.data, mujoco.mjtState.mjSTATE_INTEGRATION
        start = physics.get_state(everything)
        self.episode.push = _draw_push(physics, self.random)
        _play_push(physics, *self.episode.push)
        positions, orientations = data.xpos[_ROPE], data.xquat[_ROPE]
        physics.set_state(start, everything)
        data.mocap_pos[_GHOST], data.mocap_quat[_GHOST] = positions, orientations


def _add_rope(scene: compose.Scene) -> None:
    scene.attach("rope", arenas.XML / "rope.xml.mako", (0.47, 0, 0), template_args={"links": LINKS})


_make = functools.partial(arm_base.make, action_type="torque", use_dof="both")
shape = define("rope shape", "own", _make, Shape, _add_rope, 200)
