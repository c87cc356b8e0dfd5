"""Swimmer: a planar chain of links in a fluid."""

import numpy as np

import physics_tasks as pt
from physics_tasks import randomizers
from physics_tasks.arrays import Array, in_frame, norm
from physics_tasks.physics.model import Model, per_model
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.registry import define, factory


def get_model_and_assets(n_joints: int) -> common.ModelAndAssets:
    """The model with `n_joints` links, the head among them, and the files that it includes."""
    if n_joints < 3:
        raise ValueError(f"a swimmer needs at least 3 links, got {n_joints}")
    root = common.parse("swimmer.xml")
    body = common.named(root, "body", "head")
    for camera in body.iterfind("camera[@mode='trackcom']"):  # Placed for six links.
        position = (float(x) * (n_joints / 6) for x in camera.get("pos").split())
        camera.set("pos", " ".join(map(str, position)))
    motors, sensors, bend = common.add(root, "actuator"), root.find("sensor"), 360 / n_joints
    for i in range(n_joints - 1):
        body = common.add(body, "body", name=f"segment_{i}", pos=(0, 0.1, 0))
        for role in ("visual", "inertial"):
            common.add(body, "geom", name=f"{role}_{i}", class_=role)
        common.add(body, "site", name=f"site_{i}")
        common.add(body, "joint", name=f"joint_{i}", range=(-bend, bend))
        common.add(motors, "motor", name=f"motor_{i}", joint=f"joint_{i}")
        for sensor in ("velocimeter", "gyro"):
            common.add(sensors, sensor, name=f"{sensor}_{i}", site=f"site_{i}")
    return common.with_assets(root)


@per_model
def _planar_velocities(model: Model) -> np.ndarray:
    """After four 3-vectors, the sensors are a velocimeter and a gyro for each link."""
    return np.arange(12, model.nsensordata).reshape(-1, 6)[:, [0, 1, 5]].ravel()


class Physics(pt.Physics):
    def nose_to_target(self) -> Array:
        """The vector from the nose to the target, in the head's frame and the plane."""
        data = self.named.data
        offset = data.geom_xpos["target"] - data.geom_xpos["nose"]
        return in_frame(offset, data.xmat["head"])[..., :2]

    def nose_to_target_dist(self) -> Array:
        """Its length."""
        return norm(self.nose_to_target())

    def body_velocities(self) -> Array:
        """Each link's velocity along x and y, and about z, in its own frame."""
        return self.data.sensordata.take(_planar_velocities(self.model), -1)

    def joints(self) -> Array:
        """The angles between the links."""
        return self.data.qpos[..., 3:].copy()


class Swimmer(SuiteTask):
    """Swim until the nose is in the target. One episode in five has it close by.

    Observations: `joints`, `to_target` (from the nose, in the head's frame) and `body_velocities`.

    Reward: 1 within the target, with a long tail that is 0.1 five radii outside it.
    """

    model_edits = ("geom_pos", "light_pos")

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        spread = 0.3 if self.random.rand() < 0.2 else 2
        model, place = physics.named.model, self.random.uniform(-spread, spread, 2)
        with physics.unfollowed_edits():
            model.geom_pos["target"][:2] = model.light_pos["target_light"][:2] = place
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(
            joints=physics.joints(),
            to_target=physics.nose_to_target(),
            body_velocities=physics.body_velocities(),
        )

    def get_reward(self, physics: Physics) -> Array:
        radius = physics.named.model.geom_size["target", 0]
        return tolerance(physics.nose_to_target_dist(), (0, radius), 5 * radius, "long_tail")


def _make(n_links: int = 3) -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(n_links))
    return pt.Environment(physics, Swimmer(), time_limit=30, control_timestep=0.03)


swimmer6 = define("swimmer swimmer6", "benchmarking", _make, 6)
swimmer15 = define("swimmer swimmer15", "benchmarking", _make, 15)
swimmer = factory("swimmer", _make)
