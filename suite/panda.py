"""Panda: Franka's arm and gripper, from MuJoCo Menagerie, with a cube to lift.

The task changes Menagerie's model. It does not collide with itself, takes physics steps of 5 ms,
carries its own weight, and has softer servos and a stronger grip. The setting `observation_type` is
"state" by default, or "image".
"""

import math

import dm_env
import numpy as np

import physics_tasks as pt
from physics_tasks import compose, robots
from physics_tasks.compose import actions, arenas, initializers, props, terms
from physics_tasks.errors import unknown
from physics_tasks.suite.registry import define

_CUBE, _HIGH = 0.02, 0.15  # Half its side, and the height that counts as lifted.
_GRIP, _STRIDE, _TURN = "panda/grip", 0.02, 0.1
_BOX = (0.2, -0.4, 0.012), (0.75, 0.4, 0.6)  # The corners of the space that the grip stays in.
# The model's own servos are so stiff that the wrist would chatter, and shake the cube loose.
_KP, _KV = {"*": 1000, "joint[567]": 500}, {"*": 50, "joint[567]": 25}
_TASK = """Pick up a cube, and hold it 15 cm above the floor. Success does not end the episode.

The action moves the grip by up to 2 cm along each axis, turns it by up to 0.1 rad about each, and
shuts or opens the fingers. `suite.panda.expert` is a policy that succeeds.

Observations: `actor` and `critic` (the cube's position from the grip and its orientation, then the
grip's position, orientation and velocity, and the joints' positions). If `observation_type` is
"image", `actor` has nothing of the cube, and `wrist` is an 84 × 84 picture from the hand.

Reward: up to 0.25 for nearing the cube, 0.25 for holding it, and 0.5 for lifting it.
"""


def _make(observation_type: str = "state") -> pt.Environment:
    if observation_type not in ("state", "image"):
        raise ValueError(unknown("observation_type", observation_type, ("state", "image")))
    robot = robots.load("franka_emika_panda")
    robot.body("hand").add_site(name="grip", pos=(0, 0, 0.1034), group=4)
    for body in robot.bodies:
        body.gravcomp = 1  # As its real controller does.
    fingers = robot.actuator("actuator8")  # In the model they hold the cube with only 1 N each.
    fingers.gainprm[0], fingers.biasprm[1] = 4 * fingers.gainprm[0], 4 * fingers.biasprm[1]
    scene = compose.Scene(arenas.floor(size=2), timestep=0.005)
    scene.attach("panda", robot, self_collisions=False)
    scene.attach("cube", props.box([_CUBE] * 3, mass=0.05), position=(0.5, 0, _CUBE))
    scene.add_camera("front", (1.45, -0.75, 0.75), look_at=(0.35, 0, 0.3))
    scene.add_camera("wrist", (0.07, 0, 0.03), (0.01, 0, 0.2), 75, on="panda/hand", up=(1, 0, 0))
    cube = terms.position("cube") - terms.position(_GRIP)
    grip = terms.position(_GRIP), terms.orientation(_GRIP), terms.velocity(_GRIP)
    arm = terms.joined(*grip, terms.joint_positions("panda"))
    state = terms.joined(cube, terms.orientation("cube"), arm)
    seen = {"state": {"actor": state}, "image": {"actor": arm, "wrist": terms.image("wrist")}}
    left, right = (scene.touching(f"panda/{side}_finger", "cube") for side in ("left", "right"))
    held = left & right
    hand = actions.end_effector(_GRIP, _STRIDE, _TURN, workspace=_BOX, stiffness=_KP, damping=_KV)
    task = compose.ComposedTask(
        actions=[hand, actions.gripper("panda/actuator8")],
        observations=seen[observation_type] | {"critic": state},
        reward=terms.total(
            reach=0.25 * terms.near(_GRIP, "cube", margin=0.4, sigmoid="long_tail"),
            hold=0.25 * held,
            lift=0.5 * held * np.clip((terms.height("cube") - _CUBE) / (_HIGH - _CUBE), 0, 1),
        ),
        success=(terms.height("cube") > _HIGH) & (np.linalg.norm(cube) < 2 * _CUBE),
        initializers=[
            initializers.keyframe("panda/home", noise=0.05),
            initializers.place("cube", (0.4, -0.15, _CUBE), (0.6, 0.15, _CUBE), turn=math.pi),
        ],
        description=_TASK,
    )
    return pt.Environment(scene.compile(), task, time_limit=5, control_timestep=0.04)


def expert(time_step: dm_env.TimeStep) -> np.ndarray:
    """A scripted policy for `panda lift`, for one environment or a batch. It reads `critic`."""
    state = time_step.observation["critic"]
    cube, cube_axes, grip, axes, speed, joints = np.split(state, [3, 12, 15, 24, 27], axis=-1)
    heading, own = (np.arctan2(one[..., 3], one[..., 0]) for one in (cube_axes, axes))
    askew = (heading - own + math.pi / 4) % (math.pi / 2) - math.pi / 4  # From the nearest face.
    turn = np.stack([-axes[..., 5], axes[..., 2], askew], -1)  # It also keeps pointing down.
    aside = np.hypot(cube[..., 0], cube[..., 1]) + 0.05 * abs(askew)
    is_there = (aside < 0.015) & (abs(cube[..., 2]) < 0.008)
    is_held = (np.linalg.norm(cube, axis=-1) < 0.025) & (joints[..., -1] < _CUBE + 0.002)
    way = cube + np.minimum(3 * np.maximum(aside - 0.008, 0), 0.1)[..., None] * (0, 0, 1)
    way = np.where(is_held[..., None], (_HIGH + 0.08 - grip[..., 2:]) * (0, 0, 1), way)
    move = 0.4 * (way - 0.15 * speed) / _STRIDE
    fingers = np.where(is_there | is_held, -1, 1)[..., None]
    return np.concatenate([move, 0.25 * turn / _TURN, fingers], -1).clip(-1, 1)


lift = define("panda lift", "own robots", _make)
