<mujoco model="arm">
  <!--
    Seven joints and a parallel gripper, without meshes. The links carry their own weight, and
    start with the gripper pointing down.

    It has three sets of actuators. The motors do nothing at a control of 0. Group 29 drives the
    joints' velocities and group 30 the position of the grip: enable one of them to use it.
  -->
  <!-- With softer friction, what the fingers hold creeps out of them. -->
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="5"
          actuatorgroupdisable="29 30"/>

  <default>
    <geom type="capsule" density="350" rgba="0.88 0.89 0.92 1" solref="0.005 1"/>
    <joint axis="0 0 1" range="-170 170" armature="0.1" damping="3"/>
    <default class="bend">
      <joint axis="0 1 0"/>
      <geom type="cylinder" zaxis="0 1 0" rgba="0.15 0.4 0.72 1"/>
    </default>
    <default class="finger">
      <joint type="slide" range="0 0.035" armature="0.2" damping="10" solreflimit="0.005 1"/>
      <geom type="box" size="0.005 0.012 0.04" rgba="0.2 0.21 0.24 1" friction="0.8" priority="2"/>
    </default>
    <default class="torque">
      <motor ctrlrange="-1 1"/>
    </default>
    <default class="speed">
      <velocity group="29" kv="150" ctrlrange="-1.5 1.5" forcerange="-30 30"/>
    </default>
    <default class="servo">
      <position group="30" kp="3000" kv="130" forcerange="-80 80"/>
      <default class="aim">
        <position kp="150" kv="6" forcerange="-15 15"/>
      </default>
    </default>
  </default>

  <worldbody>
    <site name="origin" group="4"/>
    <site name="downward" euler="0 180 0" group="4"/>
    <body name="base">
      <geom name="base" type="cylinder" pos="0 0 0.06" size="0.085 0.06" rgba="0.2 0.21 0.24 1"/>
      <body name="turret" pos="0 0 0.25" gravcomp="1">
        <joint name="turret" armature="0.3" damping="6"/>
        <geom name="turret" fromto="0 0 -0.1 0 0 -0.02" size="0.055"/>
        <body name="shoulder" euler="0 25 0" gravcomp="1">
          <joint name="shoulder" class="bend" ref="25" range="-60 110" armature="0.3" damping="6"/>
          <geom name="shoulder" class="bend" size="0.06 0.065"/>
          <geom name="upper_arm_root" fromto="0 0 0 0 0 0.2" size="0.045"/>
          <body name="upper_arm" pos="0 0 0.2" gravcomp="1">
            <joint name="upper_arm"/>
            <geom name="upper_arm" fromto="0 0 0 0 0 0.2" size="0.04"/>
            <body name="elbow" pos="0 0 0.22" euler="0 108 0" gravcomp="1">
              <joint name="elbow" class="bend" ref="108" range="-10 150" armature="0.2"/>
              <geom name="elbow" class="bend" size="0.05 0.052"/>
              <geom name="forearm_root" fromto="0 0 0 0 0 0.2" size="0.036"/>
              <body name="forearm" pos="0 0 0.2" gravcomp="1">
                <joint name="forearm" armature="0.05" damping="1"/>
                <geom name="forearm" fromto="0 0 0 0 0 0.19" size="0.031"/>
                <body name="wrist" pos="0 0 0.2" euler="0 47 0" gravcomp="1">
                  <joint name="wrist" class="bend" ref="47" range="-100 100" armature="0.05"
                         damping="1"/>
                  <geom name="wrist" class="bend" size="0.038 0.04"/>
                  <geom name="wrist_stem" fromto="0 0 0 0 0 0.07" size="0.026"/>
                  <body name="hand" pos="0 0 0.1" gravcomp="1">
                    <joint name="hand" armature="0.05" damping="1"/>
                    <geom name="palm" type="box" size="0.05 0.022 0.018" rgba="0.15 0.4 0.72 1"/>
                    <site name="grip" pos="0 0 0.086" group="4"/>
                    <body name="left_finger" pos="0.005 0 0.056" gravcomp="1" childclass="finger">
                      <joint name="left_finger" axis="1 0 0"/>
                      <geom name="left_finger"/>
                    </body>
                    <body name="right_finger" pos="-0.005 0 0.056" gravcomp="1" childclass="finger">
                      <joint name="right_finger" axis="-1 0 0"/>
                      <geom name="right_finger"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="base" body2="turret"/>
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <tendon>
    <fixed name="opening">
      <joint joint="left_finger" coef="1"/>
      <joint joint="right_finger" coef="1"/>
    </fixed>
  </tendon>

  <equality>
    <joint joint1="left_finger" joint2="right_finger" solref="0.005 1"/>
  </equality>

  <actuator>
    <motor name="turret" joint="turret" class="torque" gear="20"/>
    <motor name="shoulder" joint="shoulder" class="torque" gear="20"/>
    <motor name="upper_arm" joint="upper_arm" class="torque" gear="10"/>
    <motor name="elbow" joint="elbow" class="torque" gear="10"/>
    <motor name="forearm" joint="forearm" class="torque" gear="4"/>
    <motor name="wrist" joint="wrist" class="torque" gear="4"/>
    <motor name="hand" joint="hand" class="torque" gear="4"/>

    <velocity name="turret_speed" joint="turret" class="speed"/>
    <velocity name="shoulder_speed" joint="shoulder" class="speed"/>
    <velocity name="upper_arm_speed" joint="upper_arm" class="speed"/>
    <velocity name="elbow_speed" joint="elbow" class="speed"/>
    <velocity name="forearm_speed" joint="forearm" class="speed" kv="40" forcerange="-8 8"/>
    <velocity name="wrist_speed" joint="wrist" class="speed" kv="40" forcerange="-8 8"/>
    <velocity name="hand_speed" joint="hand" class="speed" kv="40" forcerange="-8 8"/>

    <position name="x" site="grip" refsite="origin" class="servo" gear="1 0 0 0 0 0"/>
    <position name="y" site="grip" refsite="origin" class="servo" gear="0 1 0 0 0 0"/>
    <position name="z" site="grip" refsite="origin" class="servo" gear="0 0 1 0 0 0"/>
    <position name="roll" site="grip" refsite="downward" class="aim" gear="0 0 0 1 0 0"/>
    <position name="pitch" site="grip" refsite="downward" class="aim" gear="0 0 0 0 1 0"/>
    <position name="yaw" site="grip" refsite="downward" class="aim" gear="0 0 0 0 0 1"/>
    <!-- Seven joints leave one motion over. This keeps the elbow up. -->
    <position name="posture" joint="upper_arm" class="aim"/>

    <!-- The opening that it aims at is 0.035 (1 + control) metres. -->
    <general name="gripper" tendon="opening" ctrlrange="-1 1" biastype="affine" gainprm="14"
             biasprm="14 -400 0" forcerange="-10 10"/>
  </actuator>
</mujoco>
