<mujoco model="scene">
  <!-- What every arena has: a sky, a sun, and a ground material with half-metre squares. -->
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="sky" type="skybox" builtin="gradient" width="32" height="192"
             rgb1="0.42 0.6 0.84" rgb2="0.93 0.95 0.97"/>
    <texture name="ground" type="2d" builtin="checker" width="128" height="128"
             rgb1="0.58 0.61 0.6" rgb2="0.49 0.53 0.53"/>
    <material name="ground" texture="ground" texuniform="true" texrepeat="2 2" specular="0"/>
  </asset>
  <worldbody>
    <light name="sun" type="directional" pos="-1 -2 4" dir="0.25 0.5 -1" diffuse="0.55 0.55 0.52"
           specular="0.1 0.1 0.1"/>
  </worldbody>
</mujoco>
