"""LQR: masses on springs, with linear dynamics and a quadratic cost. See also `lqr_solver`."""

import dataclasses
import math

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, dot, norm
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.registry import define


def get_model_and_assets(n_bodies: int, n_actuators: int) -> common.ModelAndAssets:
    """A chain of masses, the first `n_actuators` with motors. The task draws their stiffness."""
    if not 1 <= n_actuators <= n_bodies:
        raise ValueError(f"n_actuators must be from 1 to n_bodies, {n_bodies}, got {n_actuators}")
    root = common.parse("lqr.xml")
    body = root.find("worldbody")
    motors, tendons = common.add(root, "actuator"), common.add(root, "tendon")
    for i in range(n_bodies):
        body = common.add(body, "body", name=f"body_{i}", pos=(0.25, 0, 0 if i else 0.1))
        common.add(body, "joint", name=f"joint_{i}", stiffness=20)
        common.add(body, "geom", name=f"geom_{i}")
        common.add(body, "site", name=f"site_{i}")
    for i in range(n_actuators):
        common.add(motors, "motor", name=f"motor_{i}", joint=f"joint_{i}")
    for i in range(n_bodies - 1):  # These only show the springs.
        tendon = common.add(tendons, "spatial", name=f"tendon_{i}")
        for end in (i, i + 1):
            common.add(tendon, "site", site=f"site_{end}")
    return common.with_assets(root)


class Physics(pt.Physics):
    def state_norm(self) -> Array:
        """The length of the vector of positions and velocities."""
        return norm(self.state())


@dataclasses.dataclass
class LQRLevel(SuiteTask):
    """Bring the masses to rest at the origin. The seed fixes the springs, at 15 to 25 N/m.

    There is no time limit: an episode ends, with discount 0, once the state's norm is below 1e-6.

    Observations: `position` and `velocity`.

    Reward: 1 - (|position|² + `control_cost_coef` |control|²) / 2, which has no lower bound.
    """

    control_cost_coef: float

    model_edits = ("jnt_stiffness",)

    def initialize_model(self, physics: Physics) -> None:
        # dm_control draws a damping after each stiffness, from a range that holds only 0.
        draws = self.random.uniform([15, 0], [25, 0], (physics.model.njnt, 2))
        physics.model.jnt_stiffness[:] = draws[:, 0]

    def initialize_episode(self, physics: Physics) -> None:
        direction = self.random.randn(physics.model.nq)
        physics.data.qpos[:] = math.sqrt(2) * direction / np.linalg.norm(direction)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(position=physics.data.qpos, velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        position, control = physics.data.qpos, physics.data.ctrl
        return 1 - (dot(position, position) + self.control_cost_coef * dot(control, control)) / 2

    def get_evaluation(self, physics: Physics) -> Array:
        """1 if the state's norm is at most 0.01, else 0."""
        return tolerance(physics.state_norm(), (0, 0.01))

    def get_termination(self, physics: Physics) -> Array:
        return pt.end_where(physics.state_norm() < 1e-6)


def _make(n_bodies: int, n_actuators: int) -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(n_bodies, n_actuators))
    return pt.Environment(physics, LQRLevel(control_cost_coef=0.1))


lqr_2_1 = define("lqr lqr_2_1", "", _make, 2, 1)
lqr_6_2 = define("lqr lqr_6_2", "", _make, 6, 2)
