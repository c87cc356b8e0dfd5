<mujoco model="rover">
  <option timestep="0.01" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="0.002"/>
    <velocity kv="0.05" ctrlrange="-20 20"/>
  </default>
  <worldbody>
    <body name="chassis" pos="0 0 0.06">
      <freejoint/>
      <geom type="box" pos="0.05 0 0" size="0.11 0.07 0.025" mass="1" rgba="0.2 0.4 0.8 1"/>
      <geom pos="0.12 0 -0.03" size="0.03" condim="1" priority="1"/>
      <body pos="0 0.1 0">
        <joint name="left"/>
        <geom size="0.06" mass="0.1" rgba="0.1 0.1 0.1 1"/>
      </body>
      <body pos="0 -0.1 0">
        <joint name="right"/>
        <geom size="0.06" mass="0.1" rgba="0.1 0.1 0.1 1"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity name="left" joint="left"/>
    <velocity name="right" joint="right"/>
  </actuator>
</mujoco>
