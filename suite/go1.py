"""Go1: Unitree's quadruped, from MuJoCo Menagerie, on level and on rough ground.

The tasks change Menagerie's model. It does not collide with itself, takes physics steps of 5 ms,
and has softer servos. Its feet have only sliding friction, in a pyramidal cone. The settings
`pushes` and `randomize` are true by default.
"""

import math

import mujoco
import numpy as np

import physics_tasks as pt
from physics_tasks import compose, robots
from physics_tasks.compose import actions, arenas, commands, events, initializers, terms, terrains
from physics_tasks.errors import require_flags
from physics_tasks.suite.registry import define

_FEET = ("go1/FR", "go1/FL", "go1/RR", "go1/RL")
_PYRAMIDS: list[terrains.Tile] = [terrains.slopes, terrains.stairs]
_TILES = (*_PYRAMIDS, *map(terrains.inverted, _PYRAMIDS), terrains.bumps)
_NOISE = np.repeat([0.1, 0.2, 0.05, 0.01, 1.0], [3, 3, 3, 12, 12])  # On each of the senses.
_STRIDE = 0.5  # The seconds in which each foot takes one step.
_TASK = """Go ahead, go sideways and turn as told, at up to 1 m/s, 0.5 m/s and 1 rad/s.

{ground} A push comes every 1 to 3 s, and each episode has other masses, friction, gains, delays and
encoder biases. The episode ends if the trunk tilts by 60 degrees or touches the ground.

Observations: `actor` (the trunk's velocity and spin and the direction of gravity, all in its own
frame, the joints' positions from "home" and their velocities{scan}, all with noise; then the last
action, the command and the phase of the stride) and `critic` (the same without noise, then the
feet's contacts, air times and heights).

Reward: up to 2 for the velocity, 1 for the turn and 0.8 for trotting in time, less small costs.
"""
_FLAT = _TASK.format(ground="The ground is level.", scan="")
_ROUGH = _TASK.format(
    ground="The ground has slopes, stairs and bumps, which get harder as the robot gets better.",
    scan=", and the ground's height at 77 points",
)


def _scene(arena: mujoco.MjSpec) -> compose.Scene:
    robot = robots.load("unitree_go1")
    for joint in robot.joints[1:]:
        joint.damping[0] = 0  # The model's stands for that of its servos, which the action sets.
    for foot in _FEET:
        robot.geom(foot.removeprefix("go1/")).condim = 3
    scene = compose.Scene(arena, timestep=0.005, cone=mujoco.mjtCone.mjCONE_PYRAMIDAL, impratio=1)
    scene.attach("go1", robot, self_collisions=False)
    scene.add_camera("side", (0.5, -1.2, 0.3), look_at=(0, 0, -0.05), follow="go1")
    return scene


def _make(is_rough: bool, /, pushes: bool = True, randomize: bool = True) -> pt.Environment:
    require_flags(pushes=pushes, randomize=randomize)
    scene = _scene(arenas.terrain_grid(_TILES, levels=6) if is_rough else arenas.floor(size=30))
    aim = commands.velocity(x=(-1, 1), y=(-0.5, 0.5), turn=(-1, 1), every=(3, 8), standing=0.1)
    speed = terms.velocity("go1", seen_from="go1")
    spin = terms.angular_velocity("go1", seen_from="go1")
    down, pose = terms.gravity("go1"), terms.joint_positions("go1", around="home")
    encoders = terms.encoders("go1", bias=0.015, around="home")
    feet, rates = scene.feet(*_FEET), terms.joint_velocities("go1")
    phase, moving = 2 * math.pi / _STRIDE * terms.time(), np.linalg.norm(aim) > 0.05
    swing = moving * np.sin(phase) * [1, -1, -1, 1]  # A trot: each foot is up while this is.
    told = terms.last_action(), aim, np.sin(phase), np.cos(phase)
    scan = [terms.height_scan("go1", size=(1.0, 0.6))] if is_rough else []
    senses = terms.joined(speed, spin, down, encoders, rates)
    noisy = terms.noisy(senses, _NOISE), *(terms.noisy(one, 0.02) for one in scan)
    exact = speed, spin, down, pose, rates, *scan, *told, feet.contact, feet.air_time, feet.height
    task = compose.ComposedTask(
        actions=actions.joint_targets(
            "go1", scale=0.3, limit=3, stiffness=35, damping=0.8, delay=(0, 0.02), encoders=encoders
        ),
        observations={"actor": terms.joined(*noisy, *told), "critic": terms.joined(*exact)},
        reward=terms.total(
            velocity=2 * terms.near(speed[:2], aim[:2], margin=0.75),
            turn=terms.near(spin[2], aim[2], margin=0.9),
            in_time=0.8 * np.mean(feet.contact ^ (swing > 0.1)),
            clearance=-4 * np.sum(np.maximum(0.02 + 0.08 * swing - feet.height, 0)),
            steady=-0.5 * speed[2] ** 2 - 0.03 * np.sum(spin[:2] ** 2),
            level=(-0.5 if is_rough else -3) * np.sum(down[:2] ** 2),
            pose=0.4 * np.exp(-np.sum(np.tile([4, 0.7, 0.4], 4) * pose**2)),
            slip=-0.05 * np.sum(feet.slip**2),
            smooth=-0.01 * terms.action_rate(),
            torque=-1e-4 * np.sum(terms.torques("go1") ** 2),
            limits=-0.2 * np.sum(terms.limit_nearness("go1")),
        ),
        terminations={"tilted": terms.upright("go1") < 0.75, "fell": scene.touching("go1/trunk")},
        truncations={"off_terrain": terms.off_terrain("go1")} if is_rough else {},
        initializers=[initializers.keyframe("go1/home", noise=0.1, shift=0.2, turn=math.pi)],
        events=[events.push("go1", every=(1, 3), speed=0.5, spin=0.5)] if pushes else [],
        curriculum=compose.curricula.terrain_levels("go1", aim, first=1) if is_rough else None,
        description=_ROUGH if is_rough else _FLAT,
    )
    env = pt.Environment(scene.compile(), task, time_limit=20, control_timestep=0.02)
    if randomize:
        pt.randomize(env, friction={_FEET: pt.shared(0.5, 1.5)}, mass=(0.9, 1.1), gain=(0.9, 1.1))
        pt.randomize(env, added_mass={"go1/trunk": (-0.5, 1.5)}, friction_loss=(0.5, 1.5))
        pt.randomize(env, centre_of_mass={"go1/trunk": (-0.025, 0.025)})
    return env


walk = define("go1 walk", "own robots", _make, False)
rough = define("go1 rough", "own robots", _make, True)
