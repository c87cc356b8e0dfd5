"""What the tasks of the 7-joint arm share: its scene, its senses and its three kinds of action."""

import dataclasses
from collections.abc import Callable

import numpy as np

import physics_tasks as pt
from physics_tasks import compose
from physics_tasks.compose import actions, arenas, terms
from physics_tasks.compose.initializers import Initializer
from physics_tasks.compose.term import Reader
from physics_tasks.errors import unknown
from physics_tasks.suite.base import Built

TIMESTEPS_A_STEP = 20
STRIDE = 0.025  # The metres that an end-effector action of 1 moves the grip.
WORKSPACE = np.array([(0.25, -0.34, 0.012), (0.68, 0.34, 0.33)])  # The corners of the grip's box.

_TOP_SPEED = 1.5  # The rad/s of a velocity action of 1.
_IMAGE_SIZE = 84

_JOINTS = ("turret", "shoulder", "upper_arm", "elbow", "forearm", "wrist", "hand")
_ACTIONS: dict[str, Callable[[], actions.Action]] = {
    "torque": lambda: actions.torques(*(f"arm/{joint}" for joint in _JOINTS)),
    "velocity": lambda: actions.velocities(*(f"arm/{j}_speed" for j in _JOINTS), scale=_TOP_SPEED),
    "end_effector": lambda: actions.end_effector("arm/grip", STRIDE, workspace=WORKSPACE),
}
AIM = pt.key[["arm/x", "arm/y", "arm/z"]]  # The controls of the servo on the grip.

# The actuator groups that each kind of action switches off: see arm.xml.
DISABLED = {"torque": 1 << 29 | 1 << 30, "velocity": 1 << 30, "end_effector": 1 << 29}

_CHOICES = {
    "action_type": tuple(_ACTIONS),
    "use_dof": ("both", "arm", "gripper"),
    "observation_type": ("state", "image"),
}


def _scene() -> compose.Scene:
    """The arm on a floor, with a camera that faces it and one that looks down on its work."""
    scene = compose.Scene(arenas.floor(size=4))
    scene.attach("arm", arenas.XML / "arm.xml")
    scene.add_camera("front", (1.35, -0.65, 0.8), look_at=(0.33, 0, 0.22))
    scene.add_camera("work", (1.05, 0, 0.75), look_at=(0.47, 0, 0.04), fovy=48)
    scene.spec.stat.extent, scene.spec.stat.center = 1, (0.33, 0, 0.2)  # Frames the free camera.
    scene.spec.visual.global_.azimuth, scene.spec.visual.global_.elevation = 140, -25
    return scene


def _shut_gripper(physics: pt.Physics, random: np.random.RandomState) -> None:
    physics.named.data.ctrl["arm/gripper"] = -1


@dataclasses.dataclass
class ArmTask(Built, compose.GoalTask):
    """A goal task on the arm. A subclass calls `define` from its `__post_init__`.

    Attributes:
        action_type: Each action lies in ±1, and is a joint's "torque", a joint's "velocity" in
            units of 1.5 rad/s, or the displacement of the "end_effector" in units of 2.5 cm.
        use_dof: Whether to drive the "arm", the "gripper" (-1 shuts it, 1 opens it) or "both".
        observation_type: "state", or an 84 × 84 "image".
        reward_type: "sparse" or "dense".
        distance_threshold: How near the goal counts as success, in metres.
    """

    action_type: str
    use_dof: str
    observation_type: str
    reward_type: str
    distance_threshold: float

    fixed = ("action_type", "observation_type")

    def define(
        self,
        achieved: Reader,
        desired: Reader,
        senses: list[compose.Term],
        starts: list[Initializer],
    ) -> None:
        """Composes the task. `senses` follow the arm's own in a state observation."""
        for option, choices in _CHOICES.items():
            if getattr(self, option) not in choices:
                raise ValueError(unknown(option, getattr(self, option), choices))
        state = terms.joined(
            terms.position("arm/grip"),
            terms.velocity("arm/grip"),
            terms.joint_positions("arm"),
            0.1 * terms.joint_velocities("arm"),  # To about the size of the others.
            *senses,
        )
        image = terms.image("work", _IMAGE_SIZE, _IMAGE_SIZE)
        super().__init__(
            state if self.observation_type == "state" else image,
            achieved,
            desired,
            distance_threshold=self.distance_threshold,
            reward_type=self.reward_type,
            initializers=[_shut_gripper, *starts],
            actions=[_ACTIONS[self.action_type](), actions.gripper("arm/gripper")],
        )

    @property
    def action_parts(self) -> tuple[actions.Action, ...]:
        arm, gripper = self.definition.actions
        return {"arm": (arm,), "gripper": (gripper,), "both": (arm, gripper)}[self.use_dof]


def make(
    kind: type[ArmTask],
    add_entities: Callable[[compose.Scene], None],
    steps: int,
    /,
    action_type: str = "end_effector",
    use_dof: str = "arm",
    observation_type: str = "state",
    reward_type: str = "sparse",
    distance_threshold: float = 0.05,
) -> pt.Environment:
    """A task in the arm's scene, with episodes of so many steps. The options are `ArmTask`'s."""
    task = kind(action_type, use_dof, observation_type, reward_type, distance_threshold)
    scene = _scene()
    add_entities(scene)
    scene.spec.option.disableactuator = DISABLED[action_type]
    seconds = steps * TIMESTEPS_A_STEP * scene.spec.option.timestep
    return pt.Environment(scene.compile(), task, seconds, n_sub_steps=TIMESTEPS_A_STEP)
