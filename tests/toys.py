"""Small models and tasks."""

import collections
import dataclasses

import numpy as np

import physics_tasks as pt

SLIDER = """
<mujoco model="slider">
  <option timestep="0.01"/>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 1"/>
    <site name="goal" pos="0 0 .5"/>
    <body name="puck" pos="0 0 .1">
      <joint name="x" type="slide" axis="1 0 0" damping=".5"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <geom name="puck" size=".1" mass="1"/>
      <site name="skin" size=".11"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="push" joint="x" ctrlrange="-1 1" gear="20"/>
    <motor name="lift" joint="z"/>
  </actuator>
  <sensor><touch name="touch" site="skin"/><jointpos name="x" joint="x"/></sensor>
  <keyframe><key qpos=".5 .25"/></keyframe>
</mujoco>"""
EXPLOSIVE = np.array([0, 9e9])  # Finite, and within the bounds of "lift", but too much.


def slider():
    physics = pt.Physics.from_xml_string(SLIDER)
    physics.model.actuator_gear[1, 0] = 5
    return physics


@dataclasses.dataclass
class Reach(pt.ArrayTask):
    """Uses all that a task may: variables, model edits, draws at step time and an early end."""

    reach: float = 0.3

    model_edits = ("site_pos", "dof_damping")

    def initialize_episode(self, physics):
        self.episode.goal = self.random.uniform(-1, 1)
        self.episode.effort = np.zeros(2)
        physics.named.model.site_pos["goal", "x"] = self.episode.goal
        physics.model.dof_damping[0] = self.random.uniform(0, 2)
        physics.data.qvel[0] = 3 * self.random.randn()

    def before_step(self, action, physics):
        super().before_step(action, physics)
        self.episode.effort += abs(action)

    def get_observation(self, physics):
        return pt.Observation(
            position=physics.data.qpos,
            goal=physics.named.data.site_xpos["goal", "x"],
            touch=physics.named.data.sensordata["touch"],
            effort=self.episode.effort,
            noise=self.random.normal(size=(*physics.batch_shape, 2)),
        )

    def get_reward(self, physics):
        return -abs(physics.data.qpos[..., 0] - self.episode.goal)

    def get_termination(self, physics):
        return pt.end_where(abs(physics.data.qpos[..., 0]) > self.reach)


class Classic(pt.Task):
    """As tasks for dm_control are written: scalar, with its state on `self`."""

    def __init__(self, random=None):
        self._visited = []
        super().__init__(random=random)

    def initialize_episode(self, physics):
        self._goal = self.random.uniform(-1, 1)
        self._visited = []
        physics.named.model.geom_size["puck", 0] = self.random.uniform(0.05, 0.1)
        physics.named.data.qvel["x"] = 3 * self.random.randn()
        super().initialize_episode(physics)

    def get_observation(self, physics):
        obs = collections.OrderedDict()
        obs["position"] = physics.data.qpos
        obs["steps"] = len(self._visited)
        return obs

    def get_reward(self, physics):
        self._visited.append(float(physics.data.qpos[0]))
        return -np.linalg.norm(np.mean(self._visited) - self._goal)

    def get_termination(self, physics):
        return 0.0 if abs(physics.data.qpos[0]) > 0.3 else None


def sleeping():
    """An environment that the compiled back end refuses."""
    xml = SLIDER.replace('"0.01"/>', '"0.01"><flag sleep="enable"/></option>')
    return pt.Environment(pt.Physics.from_xml_string(xml), Reach(), time_limit=0.02)


def make(task=Reach, random=0, **settings):
    env = pt.Environment(slider(), task(), **{"time_limit": 0.2, "n_sub_steps": 2} | settings)
    if random is not None:
        env.reseed(random)
    return env


def actions(*leading, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (*leading, 2))
