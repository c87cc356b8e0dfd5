"""Dog: a pharaoh hound's skeleton, with 38 actuators."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import (
    Array,
    components,
    distance,
    in_frame,
    join,
    mean,
    norm,
    ravel,
    total,
    vector,
)
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import HingedPhysics, SuiteTask, at_least
from physics_tasks.suite.registry import define

_TIME_LIMIT = 15
_NEARLY_UPRIGHT = math.cos(math.radians(30))


def make_model(floor_size: float, remove_ball: bool) -> bytes:
    """The model's text, with or without the ball and its arena."""
    root = common.parse("dog.xml")
    common.named(root, "geom", "floor").set("size", f"{floor_size} {floor_size} .1")
    if remove_ball:
        common.remove(root, "camera", ["ball", "head"])
        common.remove(root, "geom", ["target", *common.WALLS])
        common.remove(root, "body", ["ball"])
    return common.with_assets(root)[0]


def get_model_and_assets(floor_size: float = 10, remove_ball: bool = True) -> common.ModelAndAssets:
    """The model and its meshes, skin and textures."""
    files = (path for path in (common.folder() / "dog_assets").iterdir() if path.is_file())
    assets = common.ASSETS | {path.name: path.read_bytes() for path in files}
    return make_model(floor_size, remove_ball), assets


class Physics(HingedPhysics):
    def torso_pelvis_height(self) -> Array:
        """The heights of the torso and the pelvis."""
        return self.named.data.xpos[["torso", "pelvis"], "z"]

    def z_projection(self) -> Array:
        """The world's vertical in the frames of the skull, torso and pelvis, `(..., 3, 3)`."""
        return self.named.data.xmat[["skull", "torso", "pelvis"], 6:]

    def upright(self) -> Array:
        """The cosine of the tilt of each of those."""
        return self.z_projection()[..., 2]

    def center_of_mass_velocity(self) -> Array:
        """The velocity of the centre of mass."""
        return self.named.data.sensordata["torso_linvel"]

    def torso_com_velocity(self) -> Array:
        """That velocity in the torso's frame."""
        return in_frame(self.center_of_mass_velocity(), self.named.data.xmat["torso"])

    def com_forward_velocity(self) -> Array:
        """Its forward part."""
        return components(self.torso_com_velocity())[0]

    def inertial_sensors(self) -> Array:
        """The accelerometer, the velocimeter and the gyro."""
        return self.named.data.sensordata[["accelerometer", "velocimeter", "gyro"]]

    def touch_sensors(self) -> Array:
        """The normal force under each paw, front ones first."""
        return self.named.data.sensordata[["palm_L", "palm_R", "sole_L", "sole_R"]]

    def foot_forces(self) -> Array:
        """The force in each ankle and wrist, hind ones first."""
        return self.named.data.sensordata[["foot_L", "foot_R", "hand_L", "hand_R"]]

    def _from_head(self, geom: str) -> Array:
        data = self.named.data
        return in_frame(data.geom_xpos[geom] - data.site_xpos["head"], data.site_xmat["head"])

    def ball_in_head_frame(self) -> Array:
        """The ball's position and velocity, relative to the head and in its frame."""
        data = self.data
        motion = data.object_velocity("ball", "geom") - data.object_velocity("head", "site")
        velocity = in_frame(motion[..., 0, :], self.named.data.site_xmat["head"])
        return join(self._from_head("ball"), velocity)

    def target_in_head_frame(self) -> Array:
        """The target, relative to the head and in its frame."""
        return self._from_head("target")

    def ball_to_mouth_distance(self) -> Array:
        """The mean distance from the ball to the two jaws."""
        data = self.named.data
        jaws = data.site_xpos[["upper_bite", "lower_bite"]]
        return mean(norm(jaws - data.geom_xpos["ball"][..., None, :]))

    def ball_to_target_distance(self) -> Array:
        """The distance from the ball to the target."""
        geoms = self.named.data.geom_xpos
        return distance(geoms["ball"], geoms["target"])


@dataclasses.dataclass
class Stand(SuiteTask):
    """Stay standing, after a shove.

    Observations: `joint_angles`, `joint_velocites` (dm_control's spelling), `torso_pelvis_height`,
    `z_projection`, `torso_com_velocity`, `inertial_sensors`, `foot_forces`, `touch_sensors` and
    `actuator_state`.

    Reward: the product of terms for a torso and pelvis at 90% of their first height, a skull, torso
    and pelvis within 30° of upright, and the whole weight on the paws.
    """

    observe_reward_factors: bool = dataclasses.field(default=False, kw_only=True)

    fixed = ("observe_reward_factors", "_stand_height", "_body_weight")

    def initialize_episode(self, physics: Physics) -> None:
        random, model, data = self.random, physics.model, physics.data
        self.episode.stand_height = 0.9 * physics.torso_pelvis_height()
        self.episode.weight = -model.opt.gravity[2] * physics.named.model.body_subtreemass["torso"]
        heading = randomizers.about_vertical(random.uniform(0, 2 * np.pi))
        physics.named.data.qpos["root"][3:] = heading
        data.qvel[[0, 1, 5]] = 2 * random.randn(3)  # Along the floor, and about the vertical.
        data.act[:] = random.uniform(*model.actuator_ctrlrange.T)

    def get_observation_components(self, physics: Physics) -> pt.Observation:
        """The observation, without the reward's factors."""
        return pt.Observation(
            joint_angles=physics.joint_angles(),
            joint_velocites=physics.joint_velocities(),
            torso_pelvis_height=physics.torso_pelvis_height(),
            z_projection=ravel(physics.z_projection()),
            torso_com_velocity=physics.torso_com_velocity(),
            inertial_sensors=physics.inertial_sensors(),
            foot_forces=physics.foot_forces(),
            touch_sensors=physics.touch_sensors(),
            actuator_state=physics.data.act,
        )

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = self.get_observation_components(physics)
        if self.observe_reward_factors:
            observation["reward_factors"] = self.get_reward_factors(physics)
        return observation

    def get_reward_factors(self, physics: Physics) -> Array:
        """The terms whose product is the reward."""
        height, weight = self.episode.stand_height, self.episode.weight
        tall = tolerance(physics.torso_pelvis_height(), (height, math.inf), margin=height)
        upright = at_least(physics.upright(), _NEARLY_UPRIGHT, margin=1 + _NEARLY_UPRIGHT)
        carried = at_least(total(physics.touch_sensors()), weight, weight, value_at_margin=0.9)
        return join(tall, upright, vector(carried))

    def get_reward(self, physics: Physics) -> Array:
        return self.get_reward_factors(physics).prod(axis=-1)


@dataclasses.dataclass
class Move(Stand):
    """Move forward at one to two times `move_speed` m/s.

    Observations: `joint_angles`, `joint_velocites` (dm_control's spelling), `torso_pelvis_height`,
    `z_projection`, `torso_com_velocity`, `inertial_sensors`, `foot_forces`, `touch_sensors` and
    `actuator_state`.

    Reward: that of standing, times a term that goes from 0.2 at rest to 1 at that speed.
    """

    move_speed: float

    def get_reward_factors(self, physics: Physics) -> Array:
        speed, goal = physics.com_forward_velocity(), self.move_speed
        pace = tolerance(speed, (goal, 2 * goal), max(1, goal), "linear", 0)
        return join(super().get_reward_factors(physics), vector((1 + 4 * pace) / 5))


class Fetch(Stand):
    """Bring a thrown ball to the target.

    Observations: `joint_angles`, `joint_velocites` (dm_control's spelling), `torso_pelvis_height`,
    `z_projection`, `torso_com_velocity`, `inertial_sensors`, `foot_forces`, `touch_sensors`,
    `actuator_state`, `ball_state` and `target_position` (both in the head's frame).

    Reward: that of standing, times terms for the mouth's nearness to the ball and the ball's to
    the target. Within two radii of the target, the dog may let go.
    """

    def initialize_episode(self, physics: Physics) -> None:
        super().initialize_episode(physics)
        random, data = self.random, physics.named.data
        bearing = random.uniform(0, 2 * np.pi)
        outward = np.array([np.sin(bearing), np.cos(bearing)])
        start = 0.75 * physics.named.model.geom_size["floor", 0] * outward
        data.qpos["ball_root"][:3] = *start, 0.05
        # Thrown roughly at the middle, to a random height: v² = 2 g h.
        rise = np.sqrt(2 * -physics.model.opt.gravity[2] * random.uniform(0, 3))
        throw = random.uniform(0, 5) * (0.05 * random.randn(2) - outward)
        data.qvel["ball_root"][:3] = *throw, rise

    def get_observation_components(self, physics: Physics) -> pt.Observation:
        observation = super().get_observation_components(physics)
        observation["ball_state"] = physics.ball_in_head_frame()
        observation["target_position"] = physics.target_in_head_frame()
        return observation

    def get_reward_factors(self, physics: Physics) -> Array:
        model, remaining = physics.named.model, physics.ball_to_target_distance()
        bite, radius = model.site_size["upper_bite", 0], model.geom_size["target", 0]
        bitten = tolerance(physics.ball_to_mouth_distance(), (0, bite), 2, "reciprocal")
        brought = tolerance(remaining, (0, radius), model.geom_size["floor", 0], "reciprocal")
        reached = np.where(remaining < 2 * radius, 1, (1 + 6 * bitten) / 7)
        return join(super().get_reward_factors(physics), vector(reached, (1 + brought) / 2))


def _make(task: Callable[[], Stand], floor_size: float) -> pt.Environment:
    model = get_model_and_assets(floor_size, remove_ball=task is not Fetch)
    physics = Physics.from_xml_string(*model)
    return pt.Environment(physics, task(), time_limit=_TIME_LIMIT, control_timestep=0.015)


def _make_move(speed: float) -> pt.Environment:
    return _make(lambda: Move(speed), floor_size=_TIME_LIMIT * speed)


stand = define("dog stand", "no_reward_visualization", _make, Stand, _TIME_LIMIT)
walk = define("dog walk", "no_reward_visualization", _make_move, 1)
trot = define("dog trot", "no_reward_visualization", _make_move, 3)
run = define("dog run", "no_reward_visualization", _make_move, 9)
fetch = define("dog fetch", "no_reward_visualization hard", _make, Fetch, 10)
