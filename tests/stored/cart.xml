<mujoco model="cart">
  <option timestep="0.01"/>
  <worldbody>
    <site name="goal" pos="0 0 1"/>
    <body name="cart" pos="0 0 .2">
      <joint name="x" type="slide" axis="1 0 0" damping="1"/><geom type="box" size=".1 .1 .1"/>
    </body>
  </worldbody>
  <actuator><motor name="push" joint="x" gear="30" ctrlrange="-1 1"/></actuator>
</mujoco>
