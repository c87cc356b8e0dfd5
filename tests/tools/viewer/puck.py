"""A task that fills the picture, is cheap to draw, and tells a file what happens to it."""

import json
from pathlib import Path
from typing import ClassVar

import physics_tasks as pt
from physics_tasks import suite

XML = """
<mujoco>
  <option timestep="0.01" gravity="0 0 0" integrator="implicitfast"/>
  <worldbody>
    <camera name="above" pos="0 0 2"/>
    <body name="puck">
      <joint name="x" type="slide" axis="1 0 0" stiffness="1000" damping="100"/>
      <joint name="y" type="slide" axis="0 1 0" stiffness="1000" damping="100"/>
      <geom name="puck" type="box" size="3 3 0.1" mass="1" rgba="1 0 0 1"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="east" joint="x" ctrlrange="-1 1"/>
    <motor name="north" joint="y" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
"""


class Puck(pt.Task):
    key_actions: ClassVar = {"right": {"east": 1}}

    def __init__(self, report=None):
        self.report, self.resets = report, 0

    def initialize_episode(self, physics):
        self.resets += 1
        self.drawn = self.random.uniform()
        # Seed 0 draws 0.55, and seed 1 draws 0.42.
        physics.named.model.geom_rgba["puck"] = [1, 0, 0, 1] if self.drawn > 0.5 else [0, 1, 0, 1]

    def get_observation(self, physics):
        if self.report:
            facts = {
                "resets": self.resets,
                "drawn": self.drawn,
                "time": physics.time(),
                "ctrl": physics.control().tolist(),
                "force": physics.data.xfrc_applied[1, :3].tolist(),
            }
            Path(f"{self.report}.new").write_text(json.dumps(facts))
            Path(f"{self.report}.new").replace(self.report)
        return {"position": physics.position()}

    def get_reward(self, physics):
        return 0.25 + physics.data.ctrl[0]

    def get_info(self, physics):
        return {"reward_parts": {"%s %n ##east": physics.data.ctrl[0]}}


def make(report=None, **settings):
    return pt.Environment(pt.Physics.from_xml_string(XML), Puck(report), **settings)


def broken_policy(time_step):
    raise KeyError("velocity")


if __name__ == "puck":  # As `--import` names it: the tests' own registry stays as it is.

    @suite.register("puck", "slide")
    def slide(report=None):
        return make(report)
