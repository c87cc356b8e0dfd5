<%page args="segments=4, length=0.2"/>
## A chain of capsules that can wriggle along the floor.

<%def name="segment(number)">
  <body name="segment_${number}" pos="${-length} 0 0">
    <joint name="bend_${number}"/>
    <geom/>
    % if number < segments - 1:
      ${segment(number + 1)}
    % endif
  </body>
</%def>

<mujoco model="crawler">
  <option timestep="0.005"/>
  <custom>
    <numeric name="frame_skip" data="4"/>
  </custom>
  <default>
    <default class="crawler">
      <joint axis="0 1 0" range="-50 50" damping="0.3" armature="0.02"/>
      <geom type="capsule" fromto="0 0 0 ${-length} 0 0" size="0.03" rgba="0.9 0.5 0.2 1"/>
    </default>
  </default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="64" height="64"
             rgb1="0.3 0.4 0.5" rgb2="0.4 0.5 0.6"/>
    <material name="tiles" texture="tiles" texrepeat="4 4" texuniform="true"/>
  </asset>
  <worldbody>
    <light pos="0 -1 3" dir="0 0.3 -1" directional="true"/>
    <geom name="floor" type="plane" size="20 20 1" material="tiles"/>
    <body name="head" pos="0 0 0.04" childclass="crawler">
      <camera name="side" mode="trackcom" pos="${-segments * length / 2} -1.4 0.6" euler="68 0 0"/>
      <joint name="x" type="slide" axis="1 0 0" class="main"/>
      <joint name="z" type="slide" axis="0 0 1" class="main"/>
      <joint name="pitch" axis="0 1 0" class="main"/>
      <geom/>
      ${segment(1)}
    </body>
  </worldbody>
  <actuator>
    % for number in range(1, segments):
      <motor name="bend_${number}" joint="bend_${number}" gear="3" ctrlrange="-1 1"/>
    % endfor
  </actuator>
</mujoco>
