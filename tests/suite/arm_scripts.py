"""Scripted players of the arm's tasks."""

import mujoco
import numpy as np

from physics_tasks.suite import arm_base, rope

_UP = np.array([0, 0, 1])
_LAG = 0.045  # Seconds by which the grip trails the servo's aim.


def toward(observation, point, speed=1.0):
    """The end-effector action that moves the grip straight to a point. It takes a batch too."""
    state = observation["observation"]
    action = (point - state[..., :3] - _LAG * state[..., 3:6]) / arm_base.STRIDE
    return action / np.maximum(np.linalg.norm(action, axis=-1, keepdims=True) / speed, 1)


def reach(observation):
    return toward(observation, observation["desired_goal"])


def push(observation):
    """Gets behind the block by going over it, and shoves it while they stay in line."""
    grip, block = observation["observation"][:3], observation["achieved_goal"]
    way = observation["desired_goal"] - block
    way[2] = 0
    if np.linalg.norm(way) < 0.02:
        return np.zeros(3)
    way /= np.linalg.norm(way)
    offset = (grip - block) * (1, 1, 0)
    behind, aside = -offset @ way, np.linalg.norm(offset - (offset @ way) * way)
    start = block - 0.06 * way
    if behind > 0.02 and aside < 0.02 and grip[2] < 0.035:
        return toward(observation, block, speed=0.4)
    if np.linalg.norm((grip - start)[:2]) < 0.012:
        return toward(observation, start)
    return toward(observation, np.r_[(start if grip[2] > 0.07 else grip)[:2], 0.1])


def _joint_speeds(env, point):
    """The joint velocities that carry the grip to a point in one step, and keep it downward."""
    model, data = env.physics.model.ptr, env.physics.data.ptr
    grip, jacobian = data.site("arm/grip"), np.zeros((6, model.nv))
    mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], grip.id)
    tilt = np.cross(grip.xmat.reshape(3, 3).T, np.diag([-1, 1, -1])).sum(axis=0) / 2
    wanted = np.r_[point - grip.xpos, tilt] / env.control_timestep()
    return np.linalg.lstsq(jacobian[:, :7], wanted)[0]


def drive(env, point):
    """The arm's action, of whichever type the task takes, that heads for a nearby point."""
    physics = env.physics
    if env.task.action_type == "end_effector":
        return (point - physics.named.data.ctrl[arm_base.AIM]) / arm_base.STRIDE
    speeds = 0.7 * _joint_speeds(env, point)
    if env.task.action_type == "velocity":
        action = speeds / 1.5
    else:
        change, torques = np.zeros(physics.model.nv), np.zeros(physics.model.nv)
        change[:7] = (speeds - physics.data.qvel[:7]) / env.control_timestep()
        mujoco.mj_mulM(physics.model.ptr, physics.data.ptr, torques, change)
        torques = torques[:7] + physics.model.dof_damping[:7] * speeds
        action = torques / physics.model.actuator_gear[:7, 0]
    return action / max(abs(action).max(), 1)


def travel(env, end, stride, gripper=-1, rest=4, watch=None):
    """Takes the grip along a line, `stride` metres a step, and rests there."""
    start = env.physics.named.data.site_xpos["arm/grip"].copy()
    steps = int(np.ceil(np.linalg.norm(end - start) / stride))
    for point in [*np.linspace(start, end, steps + 1)[1:], *[end] * rest]:
        time_step = env.step(np.r_[drive(env, point), gripper])
        assert time_step.mid()
        if watch:
            watch()
    return time_step


def shape_rope(env, watch=None):
    """Repeats, through the task's actions, the push that made the goal."""
    start, end = env.task.episode.push
    travel(env, start + 0.04 * _UP, 0.02, rest=0, watch=watch)
    travel(env, start, 0.015, watch=watch)
    return travel(env, end, rope.PUSH_STRIDE, watch=watch)


def lift_rope(env, watch=None):
    """Grasps the middle link and raises it by 25 cm."""
    link = env.physics.named.data.xpos["rope/link7"].copy()
    low = np.r_[link[:2], rope.PUSH_HEIGHT]
    travel(env, low + 0.05 * _UP, 0.02, gripper=1, watch=watch)
    travel(env, low, 0.015, gripper=1, watch=watch)
    travel(env, low, 0.015, rest=6, watch=watch)
    return travel(env, low + 0.25 * _UP, 0.01, rest=25, watch=watch)
