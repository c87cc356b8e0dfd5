"""Cheetah: a planar runner on two legs."""

import physics_tasks as pt
from physics_tasks.arrays import Array, components
from physics_tasks.models import log
from physics_tasks.suite import common
from physics_tasks.suite.base import SuiteTask, at_least
from physics_tasks.suite.registry import define


def get_model_and_assets() -> common.ModelAndAssets:
    """The model and the files that it includes."""
    return common.with_assets("cheetah.xml")


class Physics(pt.Physics):
    def speed(self) -> Array:
        """The forward velocity of the centre of mass."""
        return components(self.named.data.sensordata["torso_subtreelinvel"])[0]


class Cheetah(SuiteTask):
    """Run forward at 10 m/s.

    Observations: `position` (all joints but the distance run) and `velocity`.

    Reward: the forward speed over 10 m/s, clipped to [0, 1].
    """

    parallel_resets = True

    def initialize_episode(self, physics: Physics) -> None:
        limited = physics.model.jnt_limited.astype(bool)
        physics.data.qpos[limited] = self.random.uniform(*physics.model.jnt_range[limited].T)
        settling = 200
        if physics.legacy_step:
            # dm_control's first step has the forces of the pose from before this write, and its
            # initial states are the published ones.
            physics.finish_step()
            settling -= 1
        physics.step(settling)
        physics.data.time = 0
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> pt.Observation:
        return pt.Observation(position=physics.data.qpos[..., 1:], velocity=physics.data.qvel)

    def get_reward(self, physics: Physics) -> Array:
        return at_least(physics.speed(), 10, margin=10)


def _make() -> pt.Environment:
    with log.ignoring("settotalmass"):  # Deprecated, but the file is not the user's to mend.
        physics = Physics.from_xml_string(*get_model_and_assets())
    return pt.Environment(physics, Cheetah(), time_limit=10)


run = define("cheetah run", "benchmarking", _make)
