<%doc>
  A rope along y with two hinges between links, and a mocap ghost of each link to show a goal.
  links: how many, 4 cm apart and 1 cm in radius.
</%doc>
<% middle = links // 2 %>
## The tree starts from the middle link, which halves its depth.
<%def name="chain(link, side)">
  % if 0 <= link < links:
  <body name="link${link}" pos="0 ${0.04 * side} 0">
    <joint name="sway${link}" pos="0 ${-0.02 * side} 0" axis="0 0 1"/>
    <joint name="sag${link}" pos="0 ${-0.02 * side} 0" axis="1 0 0"/>
    <geom name="link${link}" rgba="${'0.85 0.25 0.15 1' if link % 2 else '0.95 0.6 0.25 1'}"/>
    ${capture(chain, link + side, side) | n}
  </body>
  % endif
</%def>
<mujoco model="rope">
  <default>
    <!-- With a floor's friction of 1, it rolls up the fingers that push it. -->
    <geom type="capsule" size="0.01 0.02" zaxis="0 1 0" mass="0.015" solref="0.005 1"
          friction="0.5" priority="1"/>
    <joint range="-75 75" armature="2e-5" damping="3e-3"/>
  </default>
  <worldbody>
    <body name="link${middle}" pos="0 0 0.01">
      <freejoint name="root"/>
      <geom name="link${middle}" rgba="${'0.85 0.25 0.15 1' if middle % 2 else '0.95 0.6 0.25 1'}"/>
      ${capture(chain, middle - 1, -1) | n}
      ${capture(chain, middle + 1, 1) | n}
    </body>
    % for link in range(links):
    <body name="goal${link}" mocap="true" pos="0 ${0.04 * (link - middle)} 0.01">
      <geom name="goal${link}" size="0.009 0.02" contype="0" conaffinity="0" rgba="0.1 0.8 0.3 0.2"/>
    </body>
    % endfor
  </worldbody>
</mujoco>
