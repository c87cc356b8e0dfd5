<%
  # Each leg's name, and its direction in degrees from straight ahead (+x).
  legs = {"front_left": 45, "back_left": 135, "back_right": -135, "front_right": -45}
%>
<mujoco model="ant">
  <option timestep="0.01" integrator="implicitfast"/>

  <default>
    <geom type="capsule" density="600" rgba="0.62 0.25 0.12 1"/>
    <joint armature="0.03" damping="0.7"/>
    <motor ctrlrange="-1 1" gear="7"/>
    <default class="leg">
      <geom rgba="0.3 0.16 0.1 1"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" mass="0" rgba="0.08 0.08 0.08 1"/>
    </default>
  </default>

  <worldbody>
    <body name="torso" pos="0 0 0.34">
      <freejoint name="root"/>
      <camera name="follow" mode="trackcom" pos="0.5 -1.9 0.9" xyaxes="19 5 0 -1.05 4 9"/>
      <site name="imu"/>
      <geom name="thorax" fromto="-0.04 0 0 0.06 0 0" size="0.07"/>
      <geom name="abdomen" type="sphere" pos="-0.16 0 0.02" size="0.085" density="300"/>
      <geom name="head" type="sphere" pos="0.17 0 0.02" size="0.062"/>
      % for y in (-1, 1):
      <geom class="trim" type="sphere" pos="0.21 ${0.032 * y} 0.042" size="0.016"/>
      <geom class="trim" fromto="0.2 ${0.02 * y} 0.07 0.3 ${0.07 * y} 0.14" size="0.004"/>
      % endfor

      % for leg, direction in legs.items():
      <body name="${leg}_thigh" euler="0 0 ${direction}" childclass="leg">
        <joint name="${leg}_hip" pos="0.08 0 0" axis="0 0 1" range="-35 35"/>
        <geom name="${leg}_thigh" fromto="0.08 0 0 0.28 0 0" size="0.024"/>
        <body name="${leg}_shin" pos="0.28 0 0" euler="0 55 0">
          <joint name="${leg}_knee" axis="0 1 0" range="-25 25"/>
          <geom name="${leg}_shin" fromto="0 0 0 0.34 0 0" size="0.02"/>
        </body>
      </body>
      % endfor
    </body>
  </worldbody>

  <actuator>
    % for leg in legs:
    <motor name="${leg}_hip" joint="${leg}_hip"/>
    <motor name="${leg}_knee" joint="${leg}_knee"/>
    % endfor
  </actuator>

  <sensor>
    <velocimeter name="velocity" site="imu"/>
    <gyro name="spin" site="imu"/>
    <subtreelinvel name="travel" body="torso"/>
  </sensor>
</mujoco>
