"""G1: Unitree's humanoid with 29 joints, from MuJoCo Menagerie.

This is Menagerie's variant that is made of capsules. Here it does not collide with itself, and
takes physics steps of 5 ms. The settings `pushes` and `randomize` are true by default.
"""

import math

import numpy as np

import physics_tasks as pt
from physics_tasks import compose, robots
from physics_tasks.compose import actions, arenas, commands, events, initializers, terms
from physics_tasks.errors import require_flags
from physics_tasks.suite.registry import define

_FEET = ("g1/left_ankle_roll_link", "g1/right_ankle_roll_link")
_LEGS = {"*hip_pitch*": -0.25, "*knee*": 0.55, "*ankle_pitch*": -0.3}
_ARMS = {"*shoulder_pitch*": 0.2, "l*shoulder_roll*": 0.25, "r*shoulder_roll*": -0.25, "*elbow*": 1}
_SCALES = {"*": 0.1, "*hip*": 0.2, "*hip_pitch*": 0.35, "*knee*": 0.35, "*ankle*": 0.3}
_GAINS = {"*hip*": 100, "*knee*": 150, "*ankle*": 40, "waist*": 150}
_STRIDE = 0.8  # The seconds of two steps.
_TASK = """Go ahead, go sideways and turn as told, at up to 1 m/s, 0.3 m/s and 0.5 rad/s.

A push comes every 3 to 6 s, and each episode has other masses, friction, gains and delays. The
episode ends if the pelvis sinks below 0.5 m or tilts by 45 degrees.

Observations: `actor` (the pelvis's velocity and spin and the direction of gravity, all in its own
frame, and the joints' positions from "home" and their velocities, all with noise; then the last
action, the command and the phase of the stride) and `critic` (the same without noise, then the
feet's contacts and heights).

Reward: up to 2 for the velocity, 0.8 for the turn and 1 for stepping in time, less small costs.
"""


def _make(pushes: bool = True, randomize: bool = True) -> pt.Environment:
    require_flags(pushes=pushes, randomize=randomize)
    robot = robots.load("unitree_g1", "g1_mjx")
    for geom in (one for one in robot.geoms if one.group == 3):  # That file leaves them off.
        geom.contype = geom.conaffinity = 1
        geom.condim, geom.priority = 3, 1
    scene = compose.Scene(arenas.floor(size=30), timestep=0.005, iterations=100, ls_iterations=50)
    scene.attach("g1", robot, self_collisions=False)
    scene.add_keyframe("g1/home", _LEGS | _ARMS, position=(0, 0, 0.78))
    scene.add_camera("side", (1.2, -2.4, 0.3), look_at=(0, 0, -0.1), follow="g1")
    aim = commands.velocity(x=(-0.5, 1), y=(-0.3, 0.3), turn=(-0.5, 0.5), every=(4, 8))
    speed, spin = terms.velocity("g1", seen_from="g1"), terms.angular_velocity("g1", seen_from="g1")
    down, pose = terms.gravity("g1"), terms.joint_positions("g1", around="home")
    feet, rates = scene.feet(*_FEET), terms.joint_velocities("g1")
    phase = 2 * math.pi / _STRIDE * terms.time()
    swing = np.sin(phase) * [1, -1]  # Each foot is to be up while its number is above 0.
    told = terms.last_action(), aim, np.sin(phase), np.cos(phase)
    senses = [(speed, 0.1), (spin, 0.2), (down, 0.05), (pose, 0.01), (rates, 1.0)]
    exact = speed, spin, down, pose, rates, *told, feet.contact, feet.height
    noisy = [terms.noisy(*pair) for pair in senses]
    task = compose.ComposedTask(
        actions=actions.joint_targets(scale=_SCALES, limit=3, stiffness=_GAINS, delay=(0, 0.01)),
        observations={"actor": terms.joined(*noisy, *told), "critic": terms.joined(*exact)},
        reward=terms.total(
            velocity=2 * terms.near(speed[:2], aim[:2], margin=0.75),
            turn=0.8 * terms.near(spin[2], aim[2], margin=1),
            in_time=np.mean(feet.contact ^ (swing > 0.2)),
            clearance=-5 * np.sum(np.maximum(0.04 + 0.08 * swing - feet.height, 0)),
            level=-2 * np.sum(down[:2] ** 2),
            steady=-0.5 * speed[2] ** 2 - 0.03 * np.sum(spin[:2] ** 2),
            pose=0.5 * np.exp(-np.sum(pose**2)),
            slip=-0.1 * np.sum(feet.slip**2),
            smooth=-0.005 * terms.action_rate(),
            limits=-0.1 * np.sum(terms.limit_nearness("g1")),
        ),
        terminations={"fell": terms.height("g1") < 0.5, "tilted": terms.upright("g1") < 0.85},
        initializers=[initializers.keyframe("g1/home", noise=0.03, turn=math.pi)],
        events=[events.push("g1", every=(3, 6), speed=0.4)] if pushes else [],
        description=_TASK,
    )
    env = pt.Environment(scene.compile(), task, time_limit=20, control_timestep=0.02)
    if randomize:
        pt.randomize(env, friction={"g1/*foot?_collision": pt.shared(0.5, 1.2)}, gain=(0.9, 1.1))
        pt.randomize(env, mass=(0.9, 1.1), centre_of_mass={"g1/torso_link": (-0.02, 0.02)})
    return env


walk = define("g1 walk", "own robots", _make)
