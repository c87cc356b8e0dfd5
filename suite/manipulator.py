"""Manipulator: a planar arm that brings a ball or a peg to a target."""

import dataclasses

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, distance, join
from physics_tasks.physics.named import Key
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.registry import define

_HAND = ["finger", "fingertip", "thumb", "thumbtip"]
_ARM_JOINTS = pt.key[[*(f"arm_{part}" for part in ("root", "shoulder", "elbow", "wrist")), *_HAND]]
_RECEPTACLES = {"ball": "cup", "peg": "slot"}
_PROP_JOINTS = {prop: pt.key[[f"{prop}_{axis}" for axis in "xzy"]] for prop in _RECEPTACLES}
_PADS = ("palm", "finger", "thumb", "fingertip", "thumbtip")


def make_model(use_peg: bool, insert: bool) -> common.ModelAndAssets:
    """The model with only the props of one task, and the files that it includes."""
    root = common.parse("manipulator.xml")
    prop, other = ("peg", "ball") if use_peg else ("ball", "peg")
    common.remove(root, "body", [other, f"target_{other}", _RECEPTACLES[other]])
    if not insert:
        common.remove(root, "body", [_RECEPTACLES[prop]])
    return common.with_assets(root)


class Physics(pt.Physics):
    touch_sensors = pt.key[[f"{pad}_touch" for pad in _PADS]]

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


def randomize_arm(physics: Physics, random: np.random.RandomState) -> None:
    """Draws the arm's joints within their ranges, with the finger mirroring the thumb."""
    model, qpos = physics.named.model, physics.named.data.qpos
    limited = model.jnt_limited[_ARM_JOINTS].astype(bool)[:, None]
    ranges = np.where(limited, model.jnt_range[_ARM_JOINTS], [-np.pi, np.pi])
    qpos[_ARM_JOINTS] = random.uniform(*ranges.T)
    qpos["finger"] = qpos["thumb"]


def observe_arm(physics: Physics) -> pt.Observation:
    """What the arm senses of itself."""
    return pt.Observation(
        arm_pos=physics.bounded_joint_pos(_ARM_JOINTS),
        arm_vel=physics.joint_vel(_ARM_JOINTS),
        touch=physics.touch(),
    )


@dataclasses.dataclass
class Bring(SuiteTask):
    """Bring a ball or a peg to a target pose, which with `insert` lies in a cup or a slot.

    One episode in ten starts with the prop in the hand, and one in ten with it at the target.

    Observations: `arm_pos` (sines and cosines), `arm_vel` and `touch`. If `fully_observable`, also
    `hand_pos`, `object_pos`, `object_vel` and `target_pos`.

    Reward: 1 with the prop within 1 cm of the target, and 0.1 at 3 cm. Both ends of the peg count,
    and holding it earns up to 1/3.
    """

    use_peg: bool
    insert: bool
    fully_observable: bool

    model_edits = ("body_pos", "body_quat")
    fixed = ("use_peg", "fully_observable", "_target", "_object", "_object_joints", "_receptacle")

    @property
    def _prop(self) -> str:
        return "peg" if self.use_peg else "ball"

    def initialize_episode(self, physics: Physics) -> None:
        def place_all() -> None:
            randomize_arm(physics, self.random)
            pose = self._draw_prop_pose(physics, self._place_target(physics))
            physics.named.data.qpos[_PROP_JOINTS[self._prop]] = pose

        with physics.unfollowed_edits():
            randomizers.retry_until_free(physics, place_all)
        super().initialize_episode(physics)

    def _place_target(self, physics: Physics) -> tuple[float, float, float]:
        uniform, tilt = self.random.uniform, np.pi / 3 if self.insert else np.pi
        x, z, angle = uniform(-0.4, 0.4), uniform(0.1, 0.4), uniform(-tilt, tilt)
        for body in [f"target_{self._prop}", _RECEPTACLES[self._prop]][: 1 + self.insert]:
            physics.named.model.body_pos[body][::2] = x, z
            physics.named.model.body_quat[body][::2] = np.cos(angle / 2), np.sin(angle / 2)
        return x, z, angle

    def _draw_prop_pose(self, physics: Physics, target: tuple[float, ...]) -> tuple[float, ...]:
        data, uniform = physics.named.data, self.random.uniform
        start = self.random.choice(3, p=[0.1, 0.1, 0.8])
        if start == 0:  # In the hand.
            physics.after_reset()
            grasp = data.site_xmat["grasp"]
            return *data.site_xpos["grasp"][::2], np.pi - np.arctan2(grasp[6], grasp[0])
        if start == 1:
            return target
        pose = uniform(-0.5, 0.5), uniform(0, 0.7), uniform(0, 2 * np.pi)
        # As in dm_control, this throw stays even if the pose is rejected.
        data.qvel[f"{self._prop}_x"] = uniform(-5, 5)
        return pose

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = observe_arm(physics)
        if self.fully_observable:
            observation.update(
                hand_pos=physics.body_2d_pose("hand"),
                object_pos=physics.body_2d_pose(self._prop),
                object_vel=physics.joint_vel(_PROP_JOINTS[self._prop]),
                target_pos=physics.body_2d_pose(f"target_{self._prop}"),
            )
        return observation

    def get_reward(self, physics: Physics) -> Array:
        def near(site: str, other: str) -> Array:
            return tolerance(physics.site_distance(site, other), (0, 0.01), margin=0.02)

        if not self.use_peg:
            return near("ball", "target_ball")
        placed = (near("peg", "target_peg") + near("peg_tip", "target_peg_tip")) / 2
        held = (near("peg_grasp", "grasp") + near("peg_pinch", "pinch")) / 2
        return np.maximum(placed, held / 3)


def _make(use_peg: bool, insert: bool, fully_observable: bool = True) -> pt.Environment:
    physics = Physics.from_xml_string(*make_model(use_peg, insert))
    task = Bring(use_peg, insert, fully_observable)
    return pt.Environment(physics, task, time_limit=10, control_timestep=0.01)


bring_ball = define("manipulator bring_ball", "benchmarking hard", _make, False, False)
bring_peg = define("manipulator bring_peg", "hard", _make, True, False)
insert_ball = define("manipulator insert_ball", "hard", _make, False, True)
insert_peg = define("manipulator insert_peg", "hard", _make, True, True)
