"""Small entities for the tests of composition."""

import mujoco

import physics_tasks as pt
from physics_tasks.compose import ComposedTask, Scene, terms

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


# A box on two legs, with position servos, a keyframe, and knees whose limits leave out 0.
HOPPER = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005"/>
  <default>
    <joint axis="0 1 0" damping="0.5" armature="0.02" frictionloss="0.05"/>
    <geom type="capsule" size="0.03"/>
    <position kp="30" inheritrange="1" forcerange="-20 20"/>
  </default>
  <worldbody>
    <body name="trunk" pos="0 0 0.5">
      <freejoint/>
      <geom name="trunk" fromto="-0.2 0 0 0.2 0 0" size="0.06"/>
      <body name="front" pos="0.2 0 0">
        <joint name="front_knee" range="0.1 1.5"/>
        <geom name="front_leg" fromto="0 -0.1 -0.2 0 0.1 -0.2"/>
      </body>
      <body name="back" pos="-0.2 0 0">
        <joint name="back_knee" range="-1.5 -0.1"/>
        <geom name="back_leg" fromto="0 -0.1 -0.2 0 0.1 -0.2"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="back" joint="back_knee"/>
    <position name="front" joint="front_knee"/>
  </actuator>
  <keyframe><key name="home" qpos="0 0 0.23 1 0 0 0 0.4 -0.4" ctrl="-0.4 0.4"/></keyframe>
</mujoco>
"""


def hopper():
    return mujoco.MjSpec.from_string(HOPPER)


def arm(actuator='<position joint="{0}" kp="800" kv="40"/>'):
    """Six hinges and a slide in no gravity, bent so that the tip can move and turn every way."""
    axes = ["0 0 1", "0 1 0", "0 1 0", "1 0 0", "0 1 0", "0 0 1"]
    links = "".join(
        f'<body pos="0.12 0 {0.2 - 0.07 * i}"><joint name="j{i}" axis="{axis}"/><geom size="0.03"/>'
        for i, axis in enumerate(axes)
    )
    tip = '<body><joint name="j6" type="slide"/><geom size="0.02"/><site name="tip" pos="0.05 0 0" '
    actuators = "".join(actuator.format(f"j{i}") for i in range(7))
    return mujoco.MjSpec.from_string(
        '<mujoco><option gravity="0 0 0" integrator="implicitfast"/>'
        '<default><joint armature="0.1"/><geom contype="0" conaffinity="0"/></default>'
        f'<worldbody>{links}{tip}euler="20 30 0"/>{"</body>" * 7}</worldbody>'
        f"<actuator>{actuators}</actuator></mujoco>"
    )


def environment(entity, observations=None, reward=None, arena=None, seed=0, **parts):
    """One entity, called "r", in steps of 0.02 s."""
    scene = Scene(arena)
    scene.attach("r", entity)
    reward = terms.constant(0) if reward is None else reward
    task = ComposedTask(observations or {}, reward, random=seed, **parts)
    return pt.Environment(scene.compile(), task, control_timestep=0.02)
