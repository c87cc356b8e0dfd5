"""Quadruped: four legs, on a floor, in a bowl of hills, or with a ball."""

import dataclasses
import functools
import itertools
import math

import mujoco
import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, all_in_frame, components, in_frame, join, norm, ravel, unit
from physics_tasks.physics.model import Model, per_model
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import HingedPhysics, SuiteTask, at_least
from physics_tasks.suite.registry import define

_TOES = [f"toe_{leg}" for leg in ("front_left", "back_left", "back_right", "front_right")]
_TIME_LIMIT = 20
_LIFT = 0.01  # The height gained by each try to start clear of the ground, in metres.


def make_model(
    floor_size: float | None = None,
    terrain: bool = False,
    rangefinders: bool = False,
    walls_and_ball: bool = False,
) -> bytes:
    """The model's text, with only the parts asked for."""
    root = common.parse("quadruped.xml")
    if floor_size is not None:
        common.named(root, "geom", "floor").set("size", f"{floor_size} {floor_size} .5")
    if not terrain:
        common.remove(root, "geom", ["terrain"])
    if not rangefinders:
        common.remove(root, "rangefinder", root.xpath("//rangefinder/@name"))
    if not walls_and_ball:
        common.remove(root, "geom", common.WALLS)
        common.remove(root, "body", ["ball"])
        common.remove(root, "site", ["target"])
    return common.with_assets(root)[0]


class Physics(HingedPhysics):
    def _readings(self, *kinds: str) -> Array:
        return self.data.sensordata.take(_sensor_entries(self.model, kinds), axis=-1)

    def _in_torso_frame(self, vectors: Array) -> Array:
        return all_in_frame(vectors, self.named.data.xmat["torso"])

    def _from_torso(self, point: Array) -> Array:
        data = self.named.data
        return in_frame(point - data.xpos["torso"], data.xmat["torso"])

    def torso_upright(self) -> Array:
        """The cosine of the torso's tilt."""
        return self.named.data.xmat["torso", "zz"]

    def torso_velocity(self) -> Array:
        """The torso's velocity, in its own frame."""
        return self.named.data.sensordata["velocimeter"].copy()

    def egocentric_state(self) -> Array:
        """The hinges' angles and velocities, and the actuators' activations."""
        return join(self.joint_angles(), self.joint_velocities(), self.data.act)

    def toe_positions(self) -> Array:
        """The toes, `(..., 4, 3)`, in the torso's frame."""
        bodies = self.named.data.xpos
        return self._in_torso_frame(bodies[_TOES] - bodies["torso"][..., None, :])

    def force_torque(self) -> Array:
        """The arcsinh of the forces and torques at the toes."""
        return np.arcsinh(self._readings("FORCE", "TORQUE"))

    def imu(self) -> Array:
        """The accelerometer and the gyro."""
        return self._readings("GYRO", "ACCELEROMETER")

    def rangefinder(self) -> Array:
        """The tanh of each ray's length, and 1 for a ray that hits nothing."""
        distances = self._readings("RANGEFINDER")
        return np.where(distances == -1, 1.0, np.tanh(distances))

    def origin(self) -> Array:
        """The world's origin, in the torso's frame."""
        return self._from_torso(0.0)

    def origin_distance(self) -> Array:
        """The distance from the origin to the workspace, a site in front of the torso."""
        return norm(self.named.data.site_xpos["workspace"])

    def ball_state(self) -> Array:
        """The ball's relative position, relative velocity and spin, in the torso's frame."""
        data = self.named.data
        ball, own = data.qvel["ball_root"], data.qvel["root"]
        parts = data.xpos["ball"] - data.xpos["torso"], ball[..., :3] - own[..., :3], ball[..., 3:]
        return ravel(self._in_torso_frame(np.stack(parts, axis=-2)))

    def target_position(self) -> Array:
        """The target, in the torso's frame."""
        return self._from_torso(self.named.data.site_xpos["target"])

    def _to_ball(self, site: str) -> Array:
        return norm((self.named.data.site_xpos[site] - self.named.data.xpos["ball"])[..., :2])

    def ball_to_target_distance(self) -> Array:
        """The horizontal distance from the ball to the target."""
        return self._to_ball("target")

    def self_to_ball_distance(self) -> Array:
        """The horizontal distance from the workspace to the ball."""
        return self._to_ball("workspace")


@per_model
def _sensor_entries(model: Model, kinds: tuple[str, ...]) -> np.ndarray:
    types = [int(getattr(mujoco.mjtSensor, f"mjSENS_{kind}")) for kind in kinds]
    return np.flatnonzero(np.repeat(np.isin(model.sensor_type, types), model.sensor_dim))


def _set_down(physics: Physics, orientation: Array, x: float = 0, y: float = 0) -> None:
    """Puts the torso at the lowest multiple of `_LIFT` at which nothing is in contact."""
    root = physics.named.data.qpos["root"]
    root[:] = x, y, 0, *orientation
    physics.count_contacts()
    # The floor is level, so no try can succeed until it is clear of the floor's deepest contact.
    contact = physics.data.contact
    on_floor = (contact.geom == physics.model.name2id("floor", "geom")).any(axis=1)
    hopeless = -contact.dist[on_floor].min(initial=0) - _LIFT
    heights = itertools.accumulate(itertools.repeat(_LIFT), initial=0.0)
    tries = (height for height in heights if height > hopeless)
    randomizers.retry_until_free(physics, lambda: root.put(2, next(tries)))


def _upright(physics: Physics, slack_degrees: float = 0) -> Array:
    """1 within the slack of upright, falling in a straight line to 0 upside down."""
    cosine = math.cos(math.radians(slack_degrees))
    return at_least(physics.torso_upright(), cosine, margin=1 + cosine)


class _Quadruped(SuiteTask):
    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            egocentric_state=physics.egocentric_state(),
            torso_velocity=physics.torso_velocity(),
            torso_upright=physics.torso_upright(),
            imu=physics.imu(),
            force_torque=physics.force_torque(),
        )


@dataclasses.dataclass
class Move(_Quadruped):
    """Get upright from any orientation, and move forward at `desired_speed` m/s.

    Observations: `egocentric_state` (joints and activations), `torso_velocity`, `torso_upright`,
    `imu` and `force_torque` (at the toes).

    Reward: uprightness, times a term that goes from 0.5 at rest to 1 at `desired_speed`.
    """

    desired_speed: float

    def initialize_episode(self, physics: Physics) -> None:
        _set_down(physics, unit(self.random.randn(4)))
        super().initialize_episode(physics)

    def get_reward(self, physics: Physics) -> Array:
        forward, goal = components(physics.torso_velocity())[0], self.desired_speed
        return _upright(physics) * at_least(forward, goal, margin=goal, value_at_margin=0.5)


@functools.cache
def _bowl(cells: int) -> np.ndarray:
    """A ring of hills, 0 in the middle and at the rim and 1 halfway, with a flat centre."""
    (axis,) = np.ogrid[(slice(-1, 1, cells * 1j),)]
    radius = np.sqrt(axis**2 + axis[:, None] ** 2).clip(0.04, 1)
    return 0.5 - np.cos(2 * np.pi * radius) / 2


class Escape(_Quadruped):
    """Climb out of a bowl of hills, which is new in each episode.

    Observations: `egocentric_state` (joints and activations), `torso_velocity`, `torso_upright`,
    `imu`, `force_torque` (at the toes), `origin` (in the torso's frame) and `rangefinder`.

    Reward: uprightness, times the distance from the origin over the terrain's 30 m radius.
    """

    model_edits = ("hfield_data",)
    parallel_resets = True

    def initialize_episode(self, physics: Physics) -> None:
        from scipy import ndimage  # Slow to import, and only this task needs it.

        model = physics.model
        cells, knots = model.hfield_nrow[0], int(model.hfield_size[0, 0])  # A knot every 2 m.
        bumps = ndimage.zoom(self.random.uniform(0.15, 1, (knots, knots)), cells / knots)
        with physics.unfollowed_edits():  # As in dm_control, some hills overshoot a height of 1.
            model.hfield_data[: cells * cells] = (_bowl(cells) * bumps).ravel()
        super().initialize_episode(physics)
        _set_down(physics, unit(self.random.randn(4)))

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = super().get_observation(physics)
        observation.update(origin=physics.origin(), rangefinder=physics.rangefinder())
        return observation

    def get_reward(self, physics: Physics) -> Array:
        radius = physics.named.model.hfield_size["terrain", 0]
        return _upright(physics, 20) * at_least(physics.origin_distance(), radius, margin=radius)


class Fetch(_Quadruped):
    """Bring a thrown ball to the middle of the arena.

    Observations: `egocentric_state` (joints and activations), `torso_velocity`, `torso_upright`,
    `imu`, `force_torque` (at the toes), `ball_state` and `target_position`.

    Reward: uprightness, times nearness to the ball, times a term that goes from 0.5 to 1 as the
    ball nears the target.
    """

    def initialize_episode(self, physics: Physics) -> None:
        random, data = self.random, physics.named.data
        spread = 0.9 * physics.named.model.geom_size["floor", 0]
        heading = randomizers.about_vertical(random.uniform(0, 2 * np.pi))
        _set_down(physics, heading, *random.uniform(-spread, spread, 2))
        data.qpos["ball_root"][:3] = *random.uniform(-spread, spread, 2), 2
        data.qvel["ball_root"][:2] = 5 * random.randn(2)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        observation = super().get_observation(physics)
        observation.update(
            ball_state=physics.ball_state(), target_position=physics.target_position()
        )
        return observation

    def get_reward(self, physics: Physics) -> Array:
        geoms, sites = physics.named.model.geom_size, physics.named.model.site_size

        def within(gap: Array, radius: Array) -> Array:
            return tolerance(gap, (0, radius), geoms["floor", 0] * math.sqrt(2), "linear", 0)

        reached = within(physics.self_to_ball_distance(), sites["workspace", 0] + geoms["ball", 0])
        brought = within(physics.ball_to_target_distance(), sites["target", 0])
        return _upright(physics) * reached * (1 + brought) / 2


def _make(task: _Quadruped, model: bytes) -> pt.Environment:
    physics = Physics.from_xml_string(model, common.ASSETS)
    return pt.Environment(physics, task, time_limit=_TIME_LIMIT, control_timestep=0.02)


def _make_move(speed: float) -> pt.Environment:
    return _make(Move(speed), make_model(floor_size=_TIME_LIMIT * speed))


def _make_escape() -> pt.Environment:
    return _make(Escape(), make_model(floor_size=40, terrain=True, rangefinders=True))


def _make_fetch() -> pt.Environment:
    return _make(Fetch(), make_model(walls_and_ball=True))


walk = define("quadruped walk", "", _make_move, 0.5)
run = define("quadruped run", "", _make_move, 5)
escape = define("quadruped escape", "", _make_escape)
fetch = define("quadruped fetch", "", _make_fetch)
