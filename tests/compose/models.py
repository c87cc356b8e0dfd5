"""Small entities for the tests of composition."""

import mujoco

PENDULUM = """
<mujoco>
  {header}
  <worldbody>
    <body name="pole" pos="0 0 1">
      <joint name="swing" axis="0 1 0" range="-45 45"/>
      <geom name="rod" type="capsule" fromto="0 0 0 0 0 -0.5" size="0.02"/>
      <site name="tip" pos="0 0 -0.5" euler="90 0 0"/>
      <body pos="0 0 -0.5">
        <joint type="ball"/>
        <geom size="0.05"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="push" joint="swing" ctrlrange="-1 1"/>
    <motor joint="swing"/>
  </actuator>
  <sensor><jointpos name="angle" joint="swing"/></sensor>
</mujoco>
"""


def pendulum(header=""):
    return mujoco.MjSpec.from_string(PENDULUM.format(header=header))
