"""A small task whose episodes end in every way, for the adapters to agents' libraries."""

import dataclasses

import numpy as np

import physics_tasks as pt

XML = """
<mujoco>
  <option timestep="0.05" gravity="0 0 0"/>
  <worldbody>
    <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>
  </worldbody>
  <actuator><motor name="push" joint="x" gear="50" {limit}/></actuator>
</mujoco>
"""


@dataclasses.dataclass
class Slide(pt.ArrayTask):
    """Slide to a goal. Passing `edge` ends the episode for good."""

    edge: float

    def initialize_episode(self, physics):
        physics.data.qpos[:] = self.random.uniform(-0.4, 0.4)
        self.episode.goal = self.random.uniform(-0.4, 0.4, 1)

    def get_observation(self, physics):
        return pt.Observation(
            observation=physics.data.qvel[..., 0],
            achieved_goal=physics.data.qpos,
            desired_goal=self.episode.goal,
        )

    def compute_reward(self, achieved, desired, info):
        return -abs(achieved - desired)[..., 0]

    def get_reward(self, physics):
        return self.compute_reward(physics.data.qpos, self.episode.goal, {})

    def get_termination(self, physics):
        return pt.end_where(abs(physics.data.qpos[..., 0]) > self.edge)

    def get_info(self, physics):
        reward = self.get_reward(physics)
        return {"is_success": reward > -0.2, "reward_parts": {"near": reward}}


def make(edge=0.5, limited=True):
    """Episodes of at most 5 steps."""
    xml = XML.format(limit='ctrlrange="-1 1"' if limited else "")
    return pt.Environment(pt.Physics.from_xml_string(xml), Slide(edge), time_limit=0.25)


def actions(*leading):
    return np.random.default_rng(0).uniform(-1, 1, (*leading, 1)).astype(np.float32)
