"""What manipulator and stacker share: a planar arm with a thumb and a finger."""

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, distance, join
from physics_tasks.physics.named import Key

_HAND = ["finger", "fingertip", "thumb", "thumbtip"]
ARM_JOINTS = pt.key[[*(f"arm_{part}" for part in ("root", "shoulder", "elbow", "wrist")), *_HAND]]


class ArmPhysics(pt.Physics):
    touch_sensors = pt.key[:]

    def bounded_joint_pos(self, joint_names: list[str] | Key) -> Array:
        """The sine and cosine of each joint's angle, `(..., joints, 2)`."""
        angles = self.named.data.qpos[joint_names][..., None]
        return join(np.sin(angles), np.cos(angles))

    def joint_vel(self, joint_names: list[str] | Key) -> Array:
        """The joints' velocities."""
        return self.named.data.qvel[joint_names]

    def body_2d_pose(self, body_names: str | list[str], orientation: bool = True) -> Array:
        """The x and z of a body or of each of several, and with `orientation` its qw and qy."""
        position = self.named.data.xpos[body_names][..., ::2]
        if not orientation:
            return position.copy()
        return join(position, self.named.data.xquat[body_names][..., ::2])

    def touch(self) -> Array:
        """log(1 + force) at the hand's five touch sensors."""
        return np.log1p(self.named.data.sensordata[self.touch_sensors])

    def site_distance(self, site1: str, site2: str) -> Array:
        """The distance between two sites."""
        sites = self.named.data.site_xpos
        return distance(sites[site1], sites[site2])


def randomize_arm(physics: ArmPhysics, random: np.random.RandomState) -> None:
    """Draws the arm's joints within their ranges, with the finger mirroring the thumb."""
    model, qpos = physics.named.model, physics.named.data.qpos
    limited = model.jnt_limited[ARM_JOINTS].astype(bool)[:, None]
    ranges = np.where(limited, model.jnt_range[ARM_JOINTS], [-np.pi, np.pi])
    qpos[ARM_JOINTS] = random.uniform(*ranges.T)
    qpos["finger"] = qpos["thumb"]


def observe_arm(physics: ArmPhysics) -> pt.Observation:
    """What the arm senses of itself."""
    return pt.Observation(
        arm_pos=physics.bounded_joint_pos(ARM_JOINTS),
        arm_vel=physics.joint_vel(ARM_JOINTS),
        touch=physics.touch(),
    )
