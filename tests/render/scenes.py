"""Small models that between them use everything the renderers draw."""

import os
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import mujoco
import numpy as np

_TEMPLATE = """
<mujoco>
  <statistic extent="3" center="0 0 .3"/>
  <visual><quality shadowsize="1024" {quality}/><headlight {headlight}/></visual>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="64" height="64"
             rgb1=".9 .8 .3" rgb2=".2 .4 .7" mark="edge" markrgb=".8 .1 .1"/>
    <texture name="dice" type="cube" builtin="gradient" width="32"
             rgb1=".9 .3 .2" rgb2=".1 .5 .9" mark="cross" markrgb="1 1 1"/>
    <material name="tiles" texture="tiles" texrepeat="2 3"/>
    <material name="metric" texture="tiles" texrepeat="3 2" texuniform="true"/>
    <material name="dice" texture="dice"/>
    <material name="mirror" rgba=".3 .3 .4 1" reflectance=".6"/>
    <material name="glow" rgba=".2 .7 .3 1" emission=".6" specular="1" shininess=".1"/>
    {assets}
  </asset>
  <worldbody>
    <camera name="front" pos=".3 -2.4 1.5" xyaxes="1 .1 0 0 .45 .9" {camera}/>
    {lights}
    <geom name="floor" type="plane" {floor}/>
    {world}
  </worldbody>
  {rest}
</mujoco>
"""
SKY = """<texture name="sky" type="skybox" builtin="gradient" width="128" rgb1=".4 .6 .9"
                  rgb2=".1 0 .1"/>"""
WEDGE = """<mesh name="wedge" vertex="-.4 -.3 0  .4 -.3 0  .4 .3 0  -.4 .3 0  0 .1 .6"/>"""
HILLS = """<hfield name="hills" nrow="4" ncol="5" size=".9 .7 .4 .1"
                   elevation="0 1 2 1 0  1 4 2 3 1  2 1 0 5 2  0 1 3 1 0"/>"""
_SHEET = """vertex="-.6 0 0  .6 0 0  .6 .3 .8  -.6 .3 .8" texcoord="0 0 1 0 1 1 0 1"
            face="0 1 2 0 2 3" """
_TABLE = """<mesh name="table" vertex="-1 -1 0  1 -1 0  1 1 0  -1 1 0  0 0 -.3"
                  texcoord="0 0 1 0 1 1 0 1 .5 .5" face="0 1 2 0 2 3 1 0 4 2 1 4 3 2 4 0 3 4"/>"""
BALL = """<body name="ball" pos="0 0 .5"><freejoint/>
            <geom name="ball" size=".3" rgba=".8 .3 .2 1"/></body>"""


def primitives(look='rgba=".8 .6 .3 1"'):
    return f"""
      <geom type="sphere" size=".25" pos="-.8 0 .4" euler="20 30 0" {look}/>
      <geom type="capsule" size=".15 .3" pos="-.2 .3 .5" euler="30 20 0" {look}/>
      <geom type="ellipsoid" size=".3 .15 .2" pos=".4 .4 .6" euler="0 30 20" {look}/>
      <geom type="cylinder" size=".2 .2" pos=".8 -.2 .3" euler="40 10 0" {look}/>
      <geom type="box" size=".25 .15 .2" pos="0 -.5 .25" euler="10 20 30" {look}/>"""


def model_xml(world=BALL, **parts):
    defaults = dict.fromkeys(["assets", "camera", "rest", "quality", "headlight"], "")
    defaults["floor"] = 'size="2 2 .1" rgba=".5 .5 .6 1"'
    defaults["lights"] = '<light name="lamp" pos="1 -1 4" dir="-.2 .2 -1" cutoff="60"/>'
    return _TEMPLATE.format(**(defaults | parts), world=world)


def _flex(attributes):
    return f'<flexcomp name="soft" type="grid" pos="0 0 .5" euler="40 0 10" {attributes}'


_STIFF = '><edge equality="true"/></flexcomp>'
SCENES = {
    "primitives": model_xml(primitives()),
    "wrapped_textures": model_xml(primitives('material="tiles"')),
    "uniform_textures": model_xml(primitives('material="metric"')),
    "cube_textures": model_xml(primitives('material="dice"')),
    "materials": model_xml(primitives('material="glow"')),
    "transparency": model_xml(primitives('rgba=".9 .2 .4 .3"') + BALL),
    "floor_reflection": model_xml(primitives(), floor='size="2 2 .1" material="mirror"'),
    "box_reflection": model_xml(BALL + '<geom type="box" size="1 1 .1" material="mirror"/>'),
    "sky_and_haze": model_xml(
        assets=SKY, floor='size="0 0 .1" material="tiles"', camera='fovy="80"'
    ),
    "plane_from_below": model_xml(
        BALL + '<geom type="plane" size=".5 .5 .1" pos="0 -.6 .7" zaxis="0 1 0"/>'
    ),
    "sun_and_spot": model_xml(
        primitives(),
        lights="""<light type="directional" pos="0 0 3" dir=".5 .2 -1" diffuse=".4 .4 .2"/>
                  <light pos="1 -1 2" dir="-1 1 -2" cutoff="30" attenuation="1 .1 .05"/>""",
    ),
    "point_light": model_xml(primitives(), lights='<light type="point" pos="1 -1 2"/>'),
    "no_lights": model_xml(primitives(), lights="", headlight='active="0"'),
    "no_shadow_cast": model_xml(primitives('castshadow="false"')),
    "no_multisampling": model_xml(primitives(), quality='offsamples="0"'),
    "orthographic": model_xml(primitives(), camera='projection="orthographic" fovy="2.5"'),
    "intrinsics": model_xml(
        primitives(),
        camera='resolution="96 72" sensorsize=".04 .03" focal=".04 .03" principal=".004 -.003"',
    ),
    "mesh": model_xml(
        """<geom type="mesh" mesh="wedge" pos="-.5 0 .1"/>
           <geom type="mesh" mesh="wedge" pos=".5 0 .1" material="tiles"/>
           <geom type="mesh" mesh="ring" pos="0 -.7 .3" material="dice"/>""",
        assets=WEDGE
        + '<mesh name="ring" builtin="supertorus" params="16 .4 1 1" scale=".3 .3 .3"/>',
    ),
    "mesh_texcoords": model_xml(
        '<geom type="mesh" mesh="sheet" material="tiles" contype="0" conaffinity="0"/>',
        assets=f'<mesh name="sheet" inertia="shell" {_SHEET}/>',
    ),
    "mesh_under_lamps": model_xml(  # It is lit at its corners, which the lamps hardly reach.
        '<geom type="mesh" mesh="table" pos="0 0 .3" material="tiles"/>',
        assets=_TABLE,
        lights="".join(f'<light pos="{x} 0 2" cutoff="55"/>' for x in (-0.5, 0, 0.5)),
    ),
    "coarse_shadows": model_xml(primitives()).replace('shadowsize="1024"', 'shadowsize="64"'),
    "height_field": model_xml(
        '<geom type="hfield" hfield="hills" pos="0 0 .2" material="tiles"/>', assets=HILLS
    ),
    "skin": model_xml(
        BALL,
        rest=f"""<deformable><skin material="tiles" {_SHEET}>
                   <bone body="ball" bindpos="0 .3 .4" bindquat="1 0 0 0" vertid="0 1 2 3"
                         vertweight="1 1 1 1"/></skin></deformable>""",
    ),
    "cloth": model_xml(
        _flex('count="4 4 1" spacing=".3 .3 .3" dim="2" radius=".02" material="tiles"') + _STIFF
    ),
    "soft_body": model_xml(_flex('count="3 3 3" spacing=".2 .2 .2" dim="3" radius=".02"') + _STIFF),
    "rope": model_xml(_flex('count="5 1 1" spacing=".3 .3 .3" dim="1" radius=".06"') + _STIFF),
    "sites_and_tendons": model_xml(
        """<site name="a" pos="-.7 0 .8" size=".15" rgba="1 0 0 1"/>
           <site name="b" pos=".7 0 .4" type="box" size=".1 .1 .1" rgba="0 1 0 .5"/>""",
        rest="""<tendon><spatial width=".04" rgba="0 .3 1 1">
                  <site site="a"/><site site="b"/></spatial></tendon>""",
    ),
}


class Physics:
    """The least that `render` asks of a physics."""

    def __init__(self, xml=None):
        self.load(xml or model_xml())

    def load(self, xml):
        self.m = mujoco.MjModel.from_xml_string(xml)
        self.d = mujoco.MjData(self.m)
        self.model, self.data = types.SimpleNamespace(ptr=self.m), types.SimpleNamespace(ptr=self.d)


def add_geom(kind, size, pos=(0, -0.6, 0.5), rgba=(0.1, 0.9, 0.3, 1)):
    """A scene callback that adds one tilted geom."""

    def callback(physics, scene):
        tilt = np.zeros(9)
        mujoco.mju_quat2Mat(tilt, np.array([0.9, 0.3, 0.3, 0.1]))
        scene.ngeom += 1
        mujoco.mjv_initGeom(scene.geoms[-1], kind, np.ones(3), np.array(pos), tilt, np.array(rgba))
        scene.geoms[-1].size[:] = size

    return callback


def option_with(*flags, **attributes):
    option = mujoco.MjvOption()
    for flag in flags:
        option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{flag}")] ^= 1
    for name, value in attributes.items():
        setattr(option, name, value)
    return option


def run_python(code, **environment):
    """Runs `code` in a new process in which no renderer is chosen, and returns how it ended."""
    ours = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "PHYSICS_TASKS_RENDERER")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    prologue = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})\n"
    done = subprocess.run(
        [sys.executable, "-c", prologue + textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stderr
    return done


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((a.astype(float) - b) ** 2), 1e-9))
