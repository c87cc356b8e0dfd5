"""Cartpole: a cart on a rail, carrying a chain of unpowered poles."""

import dataclasses

import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, components, join, least, ravel
from physics_tasks.rewards import tolerance
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask, small_control
from physics_tasks.suite.registry import define

_POLE_ANGLES = pt.key[2:, ["zz", "xz"]]


def get_model_and_assets(num_poles: int = 1) -> common.ModelAndAssets:
    """The model, with `num_poles` poles end to end, and the files that it includes."""
    if num_poles < 1:
        raise ValueError(f"num_poles must be at least 1, got {num_poles}")
    root = common.parse("cartpole.xml")
    body = common.named(root, "body", "pole_1")
    for i in range(2, num_poles + 1):
        body = common.add(body, "body", name=f"pole_{i}", pos=(0, 0, 1), childclass="pole")
        common.add(body, "joint", name=f"hinge_{i}")
        common.add(body, "geom", name=f"pole_{i}")
    if num_poles > 1:  # Room for the longer chain to hang, and to be seen.
        common.named(root, "geom", "floor").set("pos", f"0 0 {1 - num_poles - 0.05}")
        common.named(root, "camera", "fixed").set("pos", f"0 {-1 - 2 * num_poles} 1")
        common.named(root, "camera", "lookatcart").set("pos", f"0 {-2 * num_poles} 2")
    return common.with_assets(root)


class Physics(pt.Physics):
    def cart_position(self) -> Array:
        """The cart's distance along the rail."""
        return components(self.data.qpos)[0]

    def angular_vel(self) -> Array:
        """The hinges' angular velocities."""
        return self.data.qvel[..., 1:]

    def pole_angle_cosine(self) -> Array:
        """The cosine of each pole's angle from upright."""
        return self.data.xmat[..., 2:, 8]

    def bounded_position(self) -> Array:
        """The cart's position, then the cosine and sine of each pole's angle."""
        return join(self.data.qpos[..., :1], ravel(self.named.data.xmat[_POLE_ANGLES]))


@dataclasses.dataclass
class Balance(SuiteTask):
    """Hold the poles upright over the middle of the rail. With `swing_up` they start hanging.

    Observations: `position` (the cart's, then each pole's cosine and sine) and `velocity`.

    Reward: if `sparse`, 1 with the cart within 0.25 m of the middle and every pole's cosine above
    0.995. Otherwise the product of terms for upright poles, a centred cart, a small control and
    slow hinges.
    """

    swing_up: bool
    sparse: bool

    key_actions = {"left": {"slide": -1}, "right": {"slide": 1}}  # noqa: RUF012

    def initialize_episode(self, physics: Physics) -> None:
        qpos, random = physics.data.qpos, self.random
        if self.swing_up:
            qpos[:2] = [0, np.pi] + 0.01 * random.randn(2)
            qpos[2:] = 0.1 * random.randn(qpos.size - 2)
        else:
            qpos[0] = random.uniform(-0.1, 0.1)
            qpos[1:] = random.uniform(-0.034, 0.034, qpos.size - 1)
        physics.data.qvel[:] = 0.01 * random.randn(qpos.size)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(position=physics.bounded_position(), velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        cart, cosines = physics.cart_position(), components(physics.pole_angle_cosine())
        if self.sparse:
            balanced = least([tolerance(c, (0.995, 1)) for c in cosines])
            return tolerance(cart, (-0.25, 0.25)) * balanced
        upright = (1 + sum(cosines) / len(cosines)) / 2
        centred = (1 + tolerance(cart, margin=2)) / 2
        slow = (1 + least([tolerance(w, margin=5) for w in components(physics.angular_vel())])) / 2
        return upright * centred * small_control(physics) * slow


def _make(swing_up: bool, sparse: bool, num_poles: int, /) -> pt.Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(num_poles))
    return pt.Environment(physics, Balance(swing_up, sparse), time_limit=10)


def _make_chain(num_poles: int = 3, sparse: bool = False) -> pt.Environment:
    return _make(True, sparse, num_poles)


balance = define("cartpole balance", "benchmarking", _make, False, False, 1)
balance_sparse = define("cartpole balance_sparse", "benchmarking", _make, False, True, 1)
swingup = define("cartpole swingup", "benchmarking", _make, True, False, 1)
swingup_sparse = define("cartpole swingup_sparse", "benchmarking", _make, True, True, 1)
two_poles = define("cartpole two_poles", "", _make, True, False, 2)
three_poles = define("cartpole three_poles", "", _make_chain)
