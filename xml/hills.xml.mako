<%doc>
  A strip of hills, 100 m along +x and 12 m wide, level around the origin.
  difficulty: scales the heights. At 1 the hills rise to about half a metre.
</%doc>
<%
  import math

  half_length, half_width, start, spacing = 50, 6, 4, 0.4
  columns, rows = (round(2 * half / spacing) + 1 for half in (half_length, half_width))

  def level(x, y):
      """From 0 to 1: three waves that never line up, faded in between 1 m and 3 m out."""
      waves = math.sin(1.1 * x) * math.cos(0.8 * y) + math.sin(0.47 * x + 0.6 * y + 2)
      waves += 0.3 * math.sin(2.3 * x - 1.9 * y)
      fade = min(max((math.hypot(x, y) - 1) / 2, 0), 1)
      return (0.5 + waves / 4.6) * math.sin(math.pi / 2 * fade) ** 2
%>
<mujoco model="hills">
  <include file="outdoors.xml"/>
  <asset>
    <!-- MuJoCo wants a height above 0, and lists the rows from +y down. -->
    <hfield name="floor" nrow="${rows}" ncol="${columns}"
            size="${half_length} ${half_width} ${max(0.5 * difficulty, 1e-9)} 0.5" elevation="
      % for row in range(rows):
      ${" ".join(f"{level(column * spacing - start, half_width - row * spacing):.3f}" for column in range(columns))}
      % endfor
    "/>
  </asset>
  <worldbody>
    <geom name="floor" type="hfield" hfield="floor" pos="${half_length - start} 0 0"
          material="ground" rgba="0.75 0.95 0.6 1"/>
  </worldbody>
</mujoco>
